"""A ridge fit on any subset of a table's columns, at a cost that does not depend on its rows."""

import numpy as np
from scipy import linalg

from wtban.selectors.base import units
from wtban.selectors.factors import loadings
from wtban.stats.scores import balanced_weights

PENALTY = 6  # times k√k: a small subset must shun redundancy, and a large one must not fit noise


class ExplainedVariance:
    """The share of the one-hot labels' variance that a ridge fit on k standardised columns
    explains. Classes weigh the same, and the rows of one group and label weigh as one.

    Columns are known only by their `loadings`. What the factors leave of a column is taken to be
    noise of its own, so the fit is exact for a table with no more columns, or rows, than there
    are components. If `rows` are given, the others do not count.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray | None,
        k: int,
        rows: np.ndarray | slice = slice(None),
    ) -> None:
        first, unit = units(y[rows], None if groups is None else groups[rows])
        weights = np.zeros(len(y))
        weights[rows] = (balanced_weights(y[rows][first]) / np.bincount(unit))[unit] / len(first)
        self._targets = int(y.max())  # the first factors are the contrasts between the classes
        shared = loadings(X, y, weights)
        noise = np.maximum(1 - np.einsum("ij,ij->i", shared, shared), 0)
        self._signals = shared / np.sqrt(noise + PENALTY * k**1.5 / len(first))[:, None]
        self._identity = np.eye(shared.shape[1])

    def __call__(self, subsets: np.ndarray) -> list[float]:
        return [1 - float(self._unexplained(subset).trace()) / self._targets for subset in subsets]

    def merits(self, subset: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """How fast the fitness of `subset` would rise with the weight of each of `columns`."""
        unexplained = self._unexplained(subset).astype(self._signals.dtype)
        overlap = unexplained.T @ self._signals.take(columns, axis=0).T
        return np.einsum("ij,ij->j", overlap, overlap)

    def forward(self, k: int) -> list[int]:
        """k columns, each of which raises the fitness most, given those before it."""
        signals, covariance = self._signals, self._identity.copy()
        overlap = signals[:, : self._targets].T.copy()
        variance = 1 + np.einsum("ij,ij->i", signals, signals)
        chosen: list[int] = []
        taken = np.zeros(len(signals), bool)
        for _ in range(k):
            gains = np.einsum("ij,ij->j", overlap, overlap) / variance
            best = int(np.where(taken, -1, gains).argmax())
            chosen.append(best)
            taken[best] = True
            step = covariance @ signals[best]
            step /= np.sqrt(1 + step @ signals[best])
            covariance -= np.outer(step, step)
            step = step.astype(signals.dtype)
            along = signals @ step
            overlap -= np.outer(step[: self._targets], along)
            variance = np.maximum(variance - along**2, 1)
        return chosen

    def _unexplained(self, subset: np.ndarray) -> np.ndarray:
        """The covariance of each factor with each target, once `subset` is known."""
        signals = self._signals.take(subset, axis=0)
        precision = signals.T @ signals + self._identity
        return linalg.lapack.dposv(precision, self._identity[:, : self._targets])[1]
