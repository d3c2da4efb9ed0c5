"""Z-scoring."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from wtban.tiles import shifted_tiles

FLOATS = [np.float64, np.float32]


class Standardizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """`StandardScaler` for wide tables: it makes no float64 copy.

    With `copy=False`, `transform` overwrites its input if that is writeable.
    """

    def __init__(self, copy: bool = True) -> None:
        self.copy = copy

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        table = validate_data(self, X, dtype=FLOATS)
        mean, variance = np.empty((2, table.shape[1]))
        for columns, tile in shifted_tiles(table):
            mean[columns] = tile.mean(axis=0)
            variance[columns] = np.einsum("ij,ij->j", tile, tile) / len(tile) - mean[columns] ** 2
        self.mean_ = mean + table[0]
        self.scale_ = np.sqrt(np.where(variance > 0, variance, 1))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        table = validate_data(self, X, dtype=FLOATS, reset=False)
        out = table if not self.copy and table.flags.writeable else None
        scaled = np.subtract(table, self.mean_.astype(table.dtype), out=out)
        scaled /= self.scale_.astype(table.dtype)
        return scaled

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        table = validate_data(self, X, dtype=FLOATS, reset=False)
        return table * self.scale_.astype(table.dtype) + self.mean_.astype(table.dtype)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
