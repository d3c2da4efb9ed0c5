"""What extractors have in common."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from wtban.checks import check_settings

BLOCK = 16  # images at a time, so that temporaries stay in the CPU's cache


class ImageExtractor(TransformerMixin, BaseEstimator):
    """Turns (n, height, width) images into an (n, features) table. Subclasses write `_extract`."""

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Note the image shape; nothing is learnt from the pixels."""
        check_settings(self)
        self.image_shape_ = np.array(self._images(X).shape[1:])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        images = self._images(X)
        if images.shape[1:] != (fitted := tuple(self.image_shape_.tolist())):
            raise ValueError(f"X should hold images of shape {fitted}; got {images.shape[1:]}")
        table = np.empty((len(images), self._extract(images[:1]).shape[1]), images.dtype)
        for start in range(0, len(images), BLOCK):
            table[start : start + BLOCK] = self._extract(images[start : start + BLOCK])
        return table

    def _extract(self, images: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _images(self, X: ArrayLike) -> np.ndarray:
        images = check_array(X, dtype=[np.float32, np.float64], allow_nd=True, estimator=self)
        if images.ndim != 3:
            raise ValueError(f"X should have the shape (n, height, width); got {images.shape}")
        return images

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags
