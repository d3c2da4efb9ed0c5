"""The objective, and the class weights that match it."""

import numpy as np


def balanced_weights(labels: np.ndarray) -> np.ndarray:
    """Row weights with mean 1 that give each class the same total. Labels are integers."""
    counts = np.bincount(labels)
    return len(labels) / (np.count_nonzero(counts) * counts[labels])


def balanced_accuracy(labels: np.ndarray, predicted: np.ndarray) -> float:
    # Rounded, so that equal scores tie whatever order they were summed in.
    return round(float(np.mean(balanced_weights(labels) * (labels == predicted))), 12)
