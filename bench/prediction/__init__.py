"""Applying a saved model to files, and scoring it where they have labels."""

from bench.prediction.command import predict_files

__all__ = ["predict_files"]
