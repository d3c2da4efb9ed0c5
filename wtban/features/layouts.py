"""The two ways to hand a selection to a convolutional model."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from wtban.tiles import in_blocks

BLOCK = 16
SAMPLE = 1_000_000  # values from which the range is taken


class Packed(TransformerMixin, BaseEstimator):
    """Each row of a table as a square image, filled line by line and padded with grey.

    The middle 99% of the training values is mapped to 0 to 1, which a pretrained backbone expects.
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        table = validate_data(self, X, dtype=np.float32)
        self.low_, self.high_ = np.percentile(table[:: 1 + table.size // SAMPLE], [0.5, 99.5])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        table = validate_data(self, X, dtype=np.float32, reset=False)
        side = math.ceil(math.sqrt(table.shape[1]))
        images = np.full((len(table), side * side), 0.5, np.float32)
        filled = np.subtract(table, float(self.low_), out=images[:, : table.shape[1]])
        filled /= float(self.high_ - self.low_) or 1
        return images.clip(0, 1, out=images).reshape(-1, side, side)


class Reconstructed(TransformerMixin, BaseEstimator):
    """Images rebuilt from the coefficients that `selection` keeps.

    `selection` is a pipeline of an invertible transform, a scaler and a selector. A dropped
    coefficient becomes its training mean or, with no scaler, zero.

    >>> from sklearn.pipeline import make_pipeline
    >>> from wtban import Standardizer, TopKAnova, WaveletFeatures
    >>> images = np.random.default_rng(0).random((6, 8, 8))
    >>> selection = make_pipeline(WaveletFeatures(), Standardizer(), TopKAnova(k=64))
    >>> np.allclose(Reconstructed(selection).fit_transform(images, [0, 1] * 3), images)
    True
    """

    def __init__(self, selection: Pipeline | None = None) -> None:
        self.selection = selection

    def follow(self, fitted: Sequence[Any]) -> None:
        """Stand after these steps in a pipeline, and take their output in place of images."""
        self.steps_ = [step for step in fitted if hasattr(step, "inverse_transform")]

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        if self.selection is not None:
            self.steps_ = list(clone(self.selection).fit(X, y))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        given = np.asarray(X)

        def rebuild(rows: slice) -> np.ndarray:
            values = given[rows]
            for step in [] if self.selection is None else self.steps_:
                values = step.transform(values)
            for step in reversed(self.steps_):
                values = step.inverse_transform(values)
            return values

        return in_blocks(rebuild, len(given), BLOCK)
