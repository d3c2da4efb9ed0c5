"""MLflow and its leaderboard."""
