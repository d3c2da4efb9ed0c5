"""An image too small to show a finding."""

import numpy as np
from PIL import Image

from wtban.checks import Count
from wtban.features.base import ImageExtractor


class Thumbnail(ImageExtractor):
    """The means of a square grid of cells."""

    def __init__(self, side: Count = 8) -> None:
        self.side = side

    def _extract(self, images: np.ndarray) -> np.ndarray:
        pictures = map(Image.fromarray, images.astype(np.float32, copy=False))
        small = [np.asarray(p.resize((self.side,) * 2, Image.Resampling.BOX)) for p in pictures]
        return np.reshape(small, (len(images), -1))
