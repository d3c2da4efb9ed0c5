"""Telling real matches from those that a lossy sketch gives by chance."""

import numpy as np
from scipy.stats import binom

ALPHA = 0.01


def beyond_chance(matches: np.ndarray, chance: float) -> np.ndarray:
    """The matches if there are more than chance explains, and otherwise none."""
    return matches & (binom.sf(matches.sum() - 1, len(matches), chance) <= ALPHA)
