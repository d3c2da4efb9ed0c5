"""Which job is next: Optuna, pruning, the finals, and the adapter for Tune."""
