"""Minimum redundancy, maximum relevance."""

import numpy as np

from wtban.checks import Count
from wtban.selectors.anova import AnovaSelector

LEAST_REDUNDANCY = 1e-9


class Mrmr(AnovaSelector):
    """Add, k times, the feature with the largest F over its mean absolute correlation with those
    chosen so far. It chooses as feature-engine's `MRMR("FCQ")` does, in one product per step."""

    def __init__(self, k: Count = 10) -> None:
        self.k = k

    def _choose(self, table: np.ndarray) -> np.ndarray:
        unit = table - table.mean(axis=0)
        unit /= np.maximum(np.linalg.norm(unit, axis=0), np.finfo(unit.dtype).tiny)
        chosen, redundancy = [int(self.scores_.argmax())], np.zeros(table.shape[1])
        while len(chosen) < min(self.k, table.shape[1]):
            redundancy += np.abs(unit[:, chosen[-1]] @ unit)
            merit = self.scores_ / np.maximum(redundancy, LEAST_REDUNDANCY)
            merit[chosen] = -1
            chosen.append(int(merit.argmax()))
        return np.array(chosen)
