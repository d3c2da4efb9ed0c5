"""Our guess at the 32,768 features of the WTBAN paper."""

import numpy as np

from wtban.data.images import resize
from wtban.features.base import ImageExtractor
from wtban.features.wavelet import haar

SIDE = 128


class EightBands(ImageExtractor):
    """A, H, V and D of two Haar levels at 128×128, the second level's repeated up to 64×64.

    Bands are scaled and named as in the paper's equations 2 to 9. There is no inverse.
    """

    def _extract(self, images: np.ndarray) -> np.ndarray:
        first = _bands(np.array([resize(image, SIDE) for image in images]))
        second = _bands(first[:, 0]).repeat(2, axis=2).repeat(2, axis=3)
        return np.concatenate([first, second], axis=1).reshape(len(images), -1)


def _bands(images: np.ndarray) -> np.ndarray:
    half = images.shape[1] // 2
    quadrants = haar(images, 1).reshape(-1, 2, half, 2, half).swapaxes(2, 3)
    return quadrants.reshape(-1, 4, half, half) / 2
