"""Selectors that fit a model to all the features at once. Standardise those first."""

import warnings
from typing import Annotated, Self

import numpy as np
from annotated_types import Gt, Lt
from numpy.typing import ArrayLike
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE
from sklearn.linear_model import RidgeClassifier
from sklearn.svm import LinearSVC

from wtban.checks import Count, Positive
from wtban.selectors.base import ColumnSelector

DROPPED_SHARE = 0.1  # of all the features, in each round of elimination
BORUTA_TREES, BORUTA_DEPTH = 100, 7


class L1Selector(ColumnSelector):
    """Keep the features to which a linear SVM with an L1 penalty gives weight. That may be none."""

    def __init__(self, C: Positive = 0.1, random_state: int | None = None) -> None:
        self.C = C
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        table, labels, _ = self._read(X, y, groups)
        svm = LinearSVC(
            "l1", C=self.C, tol=1e-3, class_weight="balanced", random_state=self.random_state
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the zeros settle long before
            self._keep(np.flatnonzero(svm.fit(table, labels).coef_.any(axis=0)))
        return self


class RidgeRfe(ColumnSelector):
    """scikit-learn's recursive elimination, with a ridge classifier, down to k features."""

    def __init__(self, k: Count = 10) -> None:
        self.k = k

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        table, labels, _ = self._read(X, y, groups)
        kept = np.arange(table.shape[1])
        if self.k < len(kept):
            ridge = RidgeClassifier(alpha=len(table), class_weight="balanced")
            search = RFE(ridge, n_features_to_select=self.k, step=DROPPED_SHARE)
            kept = search.fit(table, labels).get_support(indices=True)
        self._keep(kept)
        return self


class Boruta(ColumnSelector):
    """Keep the features that a random forest prefers to shuffled ones, by the boruta package.

    Those that it leaves undecided are kept if they do better than the shuffled ones on the whole.
    """

    def __init__(
        self,
        alpha: Annotated[float, Gt(0), Lt(1)] = 0.05,
        rounds: Count = 30,
        random_state: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.rounds = rounds
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        from boruta import BorutaPy

        table, labels, _ = self._read(X, y, groups)
        forest = RandomForestClassifier(max_depth=BORUTA_DEPTH, class_weight="balanced")
        settings = {
            "alpha": self.alpha,
            "max_iter": self.rounds + 1,
            "random_state": self.random_state,
        }
        search = BorutaPy(forest, BORUTA_TREES, **settings).fit(table, labels)
        self._keep(np.flatnonzero(search.support_ | search.support_weak_))
        return self
