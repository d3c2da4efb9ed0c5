"""The frame of an image, where there is no lung to see."""

from typing import Any

import numpy as np

from wtban.features.base import ImageExtractor

DEPTH = 6 / 128  # of the shorter side


class BorderPixels(ImageExtractor):
    """The outer 6 pixels of a 128×128 image, and as large a share at other sizes."""

    def fit_transform(self, X: Any, y: object = None) -> np.ndarray:
        """Checks the pixels once, since that takes as long as cutting the frames out."""
        return self.fit(X[:1]).transform(X)

    def _extract(self, images: np.ndarray) -> np.ndarray:
        n, height, width = images.shape
        depth = max(1, round(DEPTH * min(height, width)))
        pixels = images.reshape(n, -1)
        if min(height, width) <= 2 * depth:
            return pixels
        # The end of one row and the start of the next are one run.
        first, last = depth * width + depth, (height - depth) * width - depth
        sides = pixels[:, first : last + 2 * depth].reshape(n, -1, width)[..., -2 * depth :]
        parts = pixels[:, :first], sides.reshape(n, -1), pixels[:, last + 2 * depth :]
        return np.concatenate(parts, axis=1)
