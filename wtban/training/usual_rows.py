"""Telling rows that are unlike the training rows, from a few statistics of each column."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wtban.errors import listed

ENOUGH_ROWS = 15  # to judge a column as a whole
OTHER_SCALE = 30
MARGIN = 2.5  # times the excess that 98% of the training rows stay under


@dataclass
class UsualRows:
    ranges: np.ndarray  # (2, columns), of the middle 80%
    widths: np.ndarray  # of those, or else of a normal curve with the column's variance
    gaps: np.ndarray  # the share that is missing
    most_excess: float

    @classmethod
    def of(cls, table: np.ndarray) -> Self:
        ranges, spreads = _ranges(table), np.ma.masked_invalid(table).std(axis=0).filled(0)
        widths = np.where(ranges[1] > ranges[0], ranges[1] - ranges[0], 2.56 * spreads)
        widths = np.where(ranges[1] + widths / 1e6 > ranges[1], widths, np.fmax(abs(ranges[1]), 1))
        usual = cls(ranges, widths, np.isnan(table).mean(axis=0), 0)
        usual.most_excess = MARGIN * float(np.quantile(usual._excess(table), 0.98)) + 0.01
        return usual

    def differences(self, table: np.ndarray, columns: Sequence[str]) -> list[str]:
        """For each row of one table, how it differs, or "" if it does not."""
        missing, names = np.isnan(table), np.array(columns)
        empty = missing.all(axis=0) & (self.gaps ** len(table) < 0.01)
        whole = {"empty": empty, "on another scale": self._on_another_scale(table)}
        common = [
            f"{why}: {listed(names[some].tolist(), 3)}" for why, some in whole.items() if some.any()
        ]
        if common:
            return ["; ".join(common)] * len(table)
        is_bare = missing.mean(axis=1) > (1 + self.gaps.mean()) / 2
        is_far = self._excess(table) > self.most_excess
        return np.select([is_bare, is_far], ["mostly empty", "values out of range"], "").tolist()

    def _excess(self, table: np.ndarray) -> np.ndarray:
        beyond = np.fmax(0, np.fmax(self.ranges[0] - table, table - self.ranges[1]))
        return np.log1p(beyond / self.widths).mean(axis=1)

    def _on_another_scale(self, table: np.ndarray) -> np.ndarray:
        (low, high), (was_low, was_high) = _ranges(table), self.ranges
        apart = np.fmax(low - was_high, was_low - high) > self.widths / 10
        ratio = (high - low) / self.widths
        stretched = (ratio > OTHER_SCALE) | ((ratio > 0) & (ratio < 1 / OTHER_SCALE))
        enough = np.isfinite(table).sum(axis=0) >= ENOUGH_ROWS
        return enough & (apart | (stretched & (was_high > was_low)))


def _ranges(table: np.ndarray) -> np.ndarray:
    quantile = np.nanquantile if np.isnan(table).any() else np.quantile  # the first is slow
    with warnings.catch_warnings(action="ignore"):  # an empty column gets NaN
        return quantile(table, [0.1, 0.9], axis=0)
