"""A study from start to end. This is where the other folders meet."""
