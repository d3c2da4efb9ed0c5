"""What extractors have in common."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from wtban.checks import check_settings
from wtban.tiles import in_blocks

BLOCK = 16  # images at a time, so that temporaries stay in the CPU's cache


class TakesImages:
    """X is (n, height, width), or (n, 2, height, width) for images stacked with their masks."""

    def _images(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray | None]:
        array = check_array(X, dtype=[np.float32, np.float64], allow_nd=True, estimator=self)
        if array.ndim == 4 and array.shape[1] == 2:
            return array[:, 0], array[:, 1] != 0
        if array.ndim != 3:
            raise ValueError(
                "X should have the shape (n, height, width), or (n, 2, height, width) for images "
                f"and their masks; got {array.shape}"
            )
        return array, None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


def confined(images: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
    return images if masks is None else images * masks


class ImageExtractor(TakesImages, TransformerMixin, BaseEstimator):
    """Turns images into an (n, features) table. Pixels outside a mask count as black.

    Subclasses write `_extract` or, to see the masks, `_extract_within`.
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Note the image shape; nothing is learnt from the pixels."""
        check_settings(self)
        self.image_shape_ = np.array(self._images(X)[0].shape[1:])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        images, masks = self._images(X)
        if images.shape[1:] != (fitted := tuple(self.image_shape_.tolist())):
            raise ValueError(f"X should hold images of shape {fitted}; got {images.shape[1:]}")
        return in_blocks(
            lambda rows: self._extract_within(images[rows], None if masks is None else masks[rows]),
            len(images),
            BLOCK,
        )

    def _extract_within(self, images: np.ndarray, masks: np.ndarray | None) -> np.ndarray:
        return self._extract(confined(images, masks))

    def _extract(self, images: np.ndarray) -> np.ndarray:
        raise NotImplementedError
