"""Selection by one-way ANOVA."""

from typing import Annotated, NamedTuple, Self

import numpy as np
from annotated_types import Gt, Le
from numpy.typing import ArrayLike
from scipy import sparse, special, stats
from sklearn.utils import assert_all_finite

from wtban.checks import Count
from wtban.selectors.base import ColumnSelector, largest, units
from wtban.tiles import shifted_tiles


class Anova(NamedTuple):
    scores: np.ndarray  # F of each column; 0 for a constant one
    df_between: int
    df_within: int


def anova(X: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> Anova:
    """F statistics in float64. Rows of one group and label count as their mean, once."""
    classes, labels = np.unique(y, return_inverse=True)
    average_repeats = None
    if groups is not None:
        first, unit_of_row = units(labels, groups)
        if len(first) < len(labels):
            average_repeats, labels = _averaging(unit_of_row), labels[first]
    counts = np.bincount(labels)
    df_between, df_within = len(classes) - 1, len(labels) - len(classes)
    if df_within < 1:
        raise ValueError("ANOVA needs more samples (or groups) than classes")

    average_classes = _averaging(labels).toarray()
    means, squares = np.empty((len(classes), X.shape[1])), np.empty(X.shape[1])
    with np.errstate(invalid="ignore"):
        for columns, tile in shifted_tiles(X):
            rows = tile if average_repeats is None else average_repeats @ tile
            means[:, columns] = average_classes @ rows
            squares[columns] = np.einsum("ij,ij->j", rows, rows)
    if not np.isfinite(squares).all():  # which saves a pass over X
        assert_all_finite(X, input_name="X")
    between = counts @ (means - counts @ means / len(labels)) ** 2
    within = np.maximum(squares - counts @ means**2, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = (between / df_between) / (within / df_within)
    # Averaging repeats can leave a column constant up to rounding.
    return Anova(np.where(between > 1e-24 * squares, scores, 0), df_between, df_within)


def _averaging(part_of_row: np.ndarray) -> sparse.csr_array:
    shares = 1 / np.bincount(part_of_row)[part_of_row]
    return sparse.csr_array((shares, (part_of_row, np.arange(len(part_of_row)))))


class AnovaSelector(ColumnSelector):
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        statistic: Anova | None = None,
    ) -> Self:
        """X is (n, features). `statistic` is `anova(X, y, groups)`, if that is known already."""
        data = self._read(X, y, groups, check_finite=False)
        self.scores_, self.df_between_, self.df_within_ = statistic or anova(*data)
        self._keep(self._choose(data[0]))
        return self

    @property
    def pvalues_(self) -> np.ndarray:
        """Unadjusted. The smallest underflow to 0, so selection uses F."""
        return special.fdtrc(self.df_between_, self.df_within_, self.scores_)

    def _choose(self, table: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class BonferroniAnova(AnovaSelector):
    """Keep the features whose p-value is under alpha / (number of features). That may be none.

    >>> X = [[0.0, 1], [0.1, 3], [0.2, 2], [5.0, 2], [5.1, 1], [5.2, 3]]
    >>> BonferroniAnova(alpha=0.05).fit(X, [0, 0, 0, 1, 1, 1]).get_support().tolist()
    [True, False]
    """

    def __init__(self, alpha: Annotated[float, Gt(0), Le(1)] = 0.05) -> None:
        self.alpha = alpha

    def _choose(self, table: np.ndarray) -> np.ndarray:
        # F's tail is a beta integral, whose inverse stays exact for tiny probabilities.
        p = self.alpha / len(self.scores_)
        x = special.betaincinv(self.df_within_ / 2, self.df_between_ / 2, p)
        with np.errstate(divide="ignore", over="ignore"):
            critical = self.df_within_ * (1 - x) / (self.df_between_ * x)
        return np.flatnonzero(self.scores_ > critical)


class FdrAnova(AnovaSelector):
    """Keep what Benjamini and Hochberg's procedure passes at the false discovery rate alpha."""

    def __init__(self, alpha: Annotated[float, Gt(0), Le(1)] = 0.05) -> None:
        self.alpha = alpha

    def _choose(self, table: np.ndarray) -> np.ndarray:
        passes = stats.false_discovery_control(self.pvalues_) <= self.alpha
        return np.flatnonzero(passes & (self.scores_ > 0))


class TopKAnova(AnovaSelector):
    """Keep the k features with the largest F, or all if there are fewer. Ties go to the first.

    >>> X = [[0.0, 1], [0.1, 3], [0.2, 2], [5.0, 2], [5.1, 1], [5.2, 3]]
    >>> TopKAnova(k=1).fit(X, [0, 0, 0, 1, 1, 1]).get_support().tolist()
    [True, False]
    """

    def __init__(self, k: Count = 10) -> None:
        self.k = k

    def _choose(self, table: np.ndarray) -> np.ndarray:
        return largest(self.scores_, self.k)
