"""Greedy forward selection."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from wtban.checks import Count
from wtban.selectors.base import ColumnSelector
from wtban.selectors.explained_variance import ExplainedVariance


class ForwardSelector(ColumnSelector):
    """Add, k times, the feature that most improves the ridge fit that the guided GA is scored by.

    After `fit`, `order_` has the kept columns in the order of their choice, and `fitness_` is the
    share of the labels' variance that they explain.

    >>> y = np.arange(80) % 2
    >>> X = np.random.default_rng(0).normal(size=(80, 6)) + np.outer(y, [0, 2, 0, 0, 4, 0])
    >>> ForwardSelector(k=2).fit(X, y).order_.tolist()
    [4, 1]
    """

    def __init__(self, k: Count = 10) -> None:
        self.k = k

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """X is (n, features)."""
        table, labels, groups = self._read(X, y, groups, check_finite=False)
        k = min(self.k, table.shape[1])
        ridge = ExplainedVariance(table, labels, groups, k)
        self.order_ = np.array(ridge.forward(k))
        [self.fitness_] = ridge(self.order_[None])
        self._keep(self.order_)
        return self
