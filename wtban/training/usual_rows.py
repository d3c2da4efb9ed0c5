"""Telling rows that are unlike the training rows, from a few statistics of each column."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wtban.errors import listed

ENOUGH_ROWS = 15  # to judge a column as a whole
OTHER_SCALE = 10
NORMAL_WIDTH = 2.56  # of the middle 80%, in standard deviations
MARGIN = 2.5  # times the excess that 98% of the training rows stay under


@dataclass
class UsualRows:
    deciles: np.ndarray  # (3, columns): the first, the fifth and the ninth
    spreads: np.ndarray  # standard deviations
    gaps: np.ndarray  # the share that is missing
    most_excess: float

    @classmethod
    def of(cls, table: np.ndarray) -> Self:
        spreads = np.ma.masked_invalid(table).std(axis=0).filled(0)
        usual = cls(_deciles(table), spreads, np.isnan(table).mean(axis=0), 0)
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

    def _widths(self) -> np.ndarray:
        """Of the middle 80%, or else of a normal curve's with that spread. Never zero."""
        low, _, high = self.deciles
        widths = np.where(high > low, high - low, NORMAL_WIDTH * self.spreads)
        return np.where(widths > abs(high) / 1e9, widths, np.fmax(abs(high), 1))

    def _excess(self, table: np.ndarray) -> np.ndarray:
        beyond = np.fmax(0, np.fmax(self.deciles[0] - table, table - self.deciles[2]))
        return np.log1p(beyond / self._widths()).mean(axis=1)

    def _on_another_scale(self, table: np.ndarray) -> np.ndarray:
        (low, _, high), (was_low, _, was_high) = _deciles(table), self.deciles
        apart = np.fmax(low - was_high, was_low - high) > self._widths() / 10
        # A skewed column has a narrow side and a long tail, and a few rows may show only one.
        wider = high - low > OTHER_SCALE * np.fmax(self._widths(), NORMAL_WIDTH * self.spreads)
        wider &= was_high > was_low
        span = np.fmax.reduce(table) - np.fmin.reduce(table)
        narrower = (span > 0) & (OTHER_SCALE * span < np.diff(self.deciles, axis=0).min(axis=0))
        return (np.isfinite(table).sum(axis=0) >= ENOUGH_ROWS) & (apart | wider | narrower)


def _deciles(table: np.ndarray) -> np.ndarray:
    quantile = np.nanquantile if np.isnan(table).any() else np.quantile  # the first is slow
    with warnings.catch_warnings(action="ignore"):  # an empty column gets NaN
        return quantile(table, [0.1, 0.5, 0.9], axis=0)
