"""How much a selection depends on the sample."""

from collections.abc import Sequence

import numpy as np


def nogueira_stability(subsets: Sequence[Sequence[int]], width: int) -> float:
    """1 for identical subsets and about 0 for random ones (Nogueira et al. 2018). NaN where it
    is undefined: with one subset, or if all are empty or all are full."""
    chosen = np.zeros((len(subsets), width))
    for row, subset in zip(chosen, subsets, strict=True):
        row[list(subset)] = 1
    if len(subsets) < 2 or not 0 < (share := chosen.mean()) < 1:
        return np.nan
    return float(1 - chosen.var(axis=0, ddof=1).mean() / (share * (1 - share)))
