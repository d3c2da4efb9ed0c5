"""An image too small to show a finding."""

import numpy as np
from PIL import Image

from wtban.features.base import ImageExtractor

SIDE = 8


class Thumbnail(ImageExtractor):
    """The means of an 8×8 grid of cells."""

    def _extract(self, images: np.ndarray) -> np.ndarray:
        pictures = map(Image.fromarray, images.astype(np.float32, copy=False))
        small = [np.asarray(p.resize((SIDE, SIDE), Image.Resampling.BOX)) for p in pictures]
        return np.reshape(small, (len(images), -1))
