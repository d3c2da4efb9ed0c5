"""Steps that keep some columns of a table."""
