"""Choosing the part of each image that a pipeline sees."""

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from wtban.features.base import TakesImages


class Region(TakesImages, TransformerMixin, BaseEstimator):
    """Gives (n, 2, height, width): each image, and the mask of the part to use."""

    def __init__(self, part: Literal["lungs", "outside_lungs", "whole"] = "lungs") -> None:
        self.part = part

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        images, lungs = self._images(X)
        if self.part == "whole":
            return np.stack([images, np.ones_like(images)], axis=1)
        if lungs is None:
            raise ValueError("X should have the shape (n, 2, height, width), with lung masks")
        return np.stack([images, lungs if self.part == "lungs" else ~lungs], axis=1)

    def __sklearn_is_fitted__(self) -> bool:
        return True
