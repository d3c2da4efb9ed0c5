"""Applying a saved model to files, and scoring it where they have labels."""
