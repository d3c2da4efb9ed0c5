"""Selectors that score each feature with a library's method, and keep the k best."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import mutual_info_classif

from wtban.checks import Count
from wtban.selectors.base import ColumnSelector, largest, units

NEIGHBOURS = 10
TREES = 300
SEED = 0  # so that scores depend on the data alone, and all values of k can share them


def mutual_information(X: np.ndarray, y: np.ndarray, groups: object = None) -> np.ndarray:
    return mutual_info_classif(X, y, random_state=SEED)


def relieff(X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    from fast_select import ReliefF

    if groups is not None:  # or a sample's nearest neighbours would be its own patient's
        rows = np.sort(units(np.unique(y, return_inverse=True)[1], groups)[0])
        X, y = X[rows], y[rows]
    neighbours = int(np.clip(np.bincount(y).min() - 1, 1, NEIGHBOURS))
    return (
        ReliefF(1, n_neighbors=neighbours, backend="cpu", n_jobs=1).fit(X, y).feature_importances_
    )


def extra_trees(X: np.ndarray, y: np.ndarray, groups: object = None) -> np.ndarray:
    forest = ExtraTreesClassifier(TREES, class_weight="balanced", random_state=SEED)
    return forest.fit(X, y).feature_importances_


class _RankingSelector(ColumnSelector):
    _score: ClassVar

    def __init__(self, k: Count = 10) -> None:
        self.k = k

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        statistic: np.ndarray | None = None,
    ) -> Self:
        """X is (n, features). `statistic` is the scores, if they are known already."""
        data = self._read(X, y, groups)
        self.scores_ = self._score(*data) if statistic is None else statistic
        self._keep(largest(self.scores_, self.k))
        return self


class MutualInformation(_RankingSelector):
    """By scikit-learn's nearest-neighbour estimate of the information about the class."""

    _score = staticmethod(mutual_information)


class ReliefF(_RankingSelector):
    """By fast-select's ReliefF with ten neighbours. It finds features that only act together."""

    _score = staticmethod(relieff)

    def warm_up(self) -> None:
        relieff(np.arange(24.0).reshape(12, 2), np.arange(12) % 2)


class ExtraTrees(_RankingSelector):
    """By the impurity importances of 300 extremely randomised trees."""

    _score = staticmethod(extra_trees)
