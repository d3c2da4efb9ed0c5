"""Putting a table's columns on one scale, for sketches of its rows."""

from dataclasses import dataclass

import numpy as np

# Rounding to a few decimals or digits blurs a column whose spread is below these.
LEAST_SPREAD, LEAST_RELATIVE_SPREAD = 0.25, 0.1


@dataclass
class ColumnScales:
    centres: np.ndarray
    scales: np.ndarray

    @staticmethod
    def of_rounded(table: np.ndarray) -> "ColumnScales":
        """Columns count for less where rounding would blur them. The mean variance is 1."""
        filled = np.ma.masked_invalid(table)
        centres, spreads = filled.mean(axis=0).filled(0), filled.std(axis=0).filled(0)
        scales = np.maximum(spreads, np.maximum(LEAST_SPREAD, LEAST_RELATIVE_SPREAD * abs(centres)))
        return ColumnScales(centres, scales * (np.sqrt(np.mean((spreads / scales) ** 2)) or 1))

    def apply(self, table: np.ndarray) -> np.ndarray:
        return np.nan_to_num((table - self.centres) / self.scales, nan=0, posinf=0, neginf=0)


def directions(width: int, count: int, seed: int) -> np.ndarray:
    """(width, count) random unit vectors, at right angles as far as the width allows."""
    # Saved models depend on these, and NumPy guarantees only the legacy generator's stream.
    drawn = np.random.RandomState(seed).standard_normal((width, count))
    if count > width:
        return drawn / np.linalg.norm(drawn, axis=0)
    left, _, right = np.linalg.svd(drawn, full_matrices=False)
    return left @ right
