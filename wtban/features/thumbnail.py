"""An image too small to show a finding."""

from functools import lru_cache

import numpy as np
from PIL import Image

from wtban.checks import Count
from wtban.features.base import ImageExtractor


class Thumbnail(ImageExtractor):
    """The means of a square grid of cells."""

    def __init__(self, side: Count = 8) -> None:
        self.side = side

    def _extract(self, images: np.ndarray) -> np.ndarray:
        down, across = (_shares(length, self.side) for length in images.shape[1:])
        return (down @ images.astype(np.float32, copy=False) @ across.T).reshape(len(images), -1)


@lru_cache
def _shares(length: int, cells: int) -> np.ndarray:
    """(cells, length): each pixel's share in each cell, as Pillow's box filter has it."""
    identity = Image.fromarray(np.eye(length, dtype=np.float32))
    return np.asarray(identity.resize((length, cells), Image.Resampling.BOX))
