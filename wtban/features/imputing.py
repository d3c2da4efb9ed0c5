"""Filling the gaps in a table."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.utils.validation import check_is_fitted, validate_data

CHECKS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class MedianImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A missing value becomes its column's median in the training rows, or 0 if they have none."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        table = validate_data(self, X, **CHECKS)
        # `SimpleImputer` is slow, so it gets only the columns that need it.
        self.medians_, gaps = np.median(table, axis=0), np.isnan(table).any(axis=0)
        if gaps.any():
            imputer = SimpleImputer(strategy="median", keep_empty_features=True)
            self.medians_[gaps] = imputer.fit(table[:, gaps]).statistics_
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        table = validate_data(self, X, **CHECKS, reset=False)
        return np.where(np.isnan(table), self.medians_, table)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
