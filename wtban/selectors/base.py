"""What selectors have in common."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from wtban.checks import check_settings


def largest(scores: np.ndarray, k: int) -> np.ndarray:
    """Ties go to the first."""
    return np.argsort(-scores, kind="stable")[:k]


def units(labels: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each unit, and each row's unit. A unit is the rows of one group and label.
    Labels run from 0."""
    owners = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    return np.unique(owners * (labels.max() + 1) + labels, True, True)[1:]


class ColumnSelector(SelectorMixin, BaseEstimator):
    """A selector whose `fit` calls `_read` and then `_keep`."""

    __metadata_request__fit: ClassVar = {"groups": True}

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The kept columns, in their first order."""
        check_is_fitted(self)
        table = validate_data(self, X, dtype=None, reset=False)
        return np.take(table, np.flatnonzero(self.support_), axis=1)

    def _read(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, check_finite: bool = True
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The table, labels numbered from 0, and groups."""
        check_settings(self)
        table, labels = validate_data(
            self, X, y, dtype=[np.float64, np.float32], ensure_all_finite=check_finite
        )
        check_classification_targets(labels)
        check_consistent_length(labels, groups)
        classes, labels = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y should have two classes or more; got 1 class")
        return table, labels, None if groups is None else np.asarray(groups)

    def _keep(self, columns: np.ndarray) -> None:
        self.support_ = np.zeros(self.n_features_in_, bool)
        self.support_[columns] = True

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
