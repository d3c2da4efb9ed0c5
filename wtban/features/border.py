"""The frame of an image, where there is no lung to see."""

import numpy as np

from wtban.features.base import ImageExtractor

DEPTH = 6 / 128  # of the shorter side


class BorderPixels(ImageExtractor):
    """The outer 6 pixels of a 128×128 image, and as large a share at other sizes."""

    def _extract(self, images: np.ndarray) -> np.ndarray:
        depth = max(1, round(DEPTH * min(images.shape[1:])))
        frame = np.ones(images.shape[1:], bool)
        frame[depth:-depth, depth:-depth] = False
        return images[:, frame]
