"""The baseline that any selector should beat."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from wtban.checks import Count
from wtban.selectors.base import ColumnSelector


class RandomSelector(ColumnSelector):
    """Keep k features at random, or all if there are fewer."""

    def __init__(self, k: Count = 10, random_state: int | None = None) -> None:
        self.k = k
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        self._read(X, y, groups)
        rng = np.random.default_rng(self.random_state)
        self._keep(rng.permutation(self.n_features_in_)[: self.k])
        return self
