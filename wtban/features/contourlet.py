"""Do and Vetterli's contourlet transform: a Laplacian pyramid, each level split by direction."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from wtban.features.band_energy import BandEnergy, energy_and_entropy
from wtban.features.directional_bank import (
    PKVA,
    ROOT_2,
    merge_directions,
    periodic_filter,
    split_directions,
)
from wtban.tiles import in_blocks

DEPTHS = (1, 2, 3)  # of each level's directional tree, coarsest first
SIDE_STEP = 2 ** len(DEPTHS)
AT_ONCE = 2**16  # pixels, so that temporaries stay in the CPU's cache


def contourlet_transform(images: np.ndarray) -> list[np.ndarray]:
    """The 15 bands of (n, side, side) images: the low-pass band, then 2, 4 and 8 directions.

    They are those of the Contourlet Toolbox's `pdfbdec(x, 'pkva', 'pkva', [1 2 3])`, with
    periodic edges. float32 stays float32.
    """
    _check_shape(images.shape[1:])
    images = images if images.dtype == np.float32 else np.asarray(images, np.float64)
    bands: list[np.ndarray] = []
    for depth in reversed(DEPTHS):
        shrink, expand = _pyramid_filters(images.shape[1], images.dtype)
        coarse = shrink @ images @ shrink.T
        bands = split_directions(images - expand @ coarse @ expand.T, depth) + bands
        images = coarse
    return [images, *bands]


def inverse_contourlet_transform(bands: Sequence[np.ndarray]) -> np.ndarray:
    """The (n, side, side) images that have these 15 bands."""
    images = bands[0]
    for depth in DEPTHS:
        detail = merge_directions(bands[2**depth - 1 : 2 ** (depth + 1) - 1])
        shrink, expand = _pyramid_filters(detail.shape[1], detail.dtype)
        # Unlike a plain sum, this drops coarse content from edited details.
        images = detail + expand @ (images - shrink @ detail @ shrink.T) @ expand.T
    return images


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] % SIDE_STEP or not shape[0]:
        raise ValueError(
            "The contourlet transform takes square images whose side is a multiple of "
            f"{SIDE_STEP}, such as 128, 224 or 256; got images of shape {shape}"
        )


@lru_cache(maxsize=12)
def _pyramid_filters(side: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """Matrices that filter and halve one axis, and that double and filter it."""
    spread = np.zeros(2 * len(PKVA) - 1)
    spread[::2] = PKVA
    analysis = (_impulse(len(spread)) + spread) / 2  # 23 taps
    high_pass = _impulse(2 * len(spread) - 1) - np.convolve(spread, analysis)
    synthesis = high_pass * (-1) ** np.arange(len(high_pass))  # 45 taps
    shrink, expand = (
        periodic_filter(ROOT_2 * taps, side, len(taps) // 2) for taps in (analysis, synthesis)
    )
    return shrink[::2].astype(dtype), expand[:, ::2].astype(dtype)


def _impulse(length: int) -> np.ndarray:
    return np.arange(length) == length // 2


class ContourletEnergy(BandEnergy):
    """Energy and entropy of every contourlet band.

    Takes (n, side, side), where the side is a multiple of 8, and gives (n, 30): the low-pass
    band, then each scale from the coarsest.

    >>> features = ContourletEnergy().fit(np.ones((1, 32, 32)))
    >>> features.transform(np.ones((3, 32, 32))).shape
    (3, 30)
    >>> features.get_feature_names_out()[:3].tolist()
    ['low_energy', 'low_entropy', 'scale1_direction0_energy']
    """

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        super().fit(X)
        _check_shape(tuple(self.image_shape_.tolist()))
        return self

    def _band_names(self) -> list[str]:
        scales = enumerate(DEPTHS, 1)
        return ["low", *(f"scale{s}_direction{d}" for s, depth in scales for d in range(2**depth))]

    def _extract(self, images: np.ndarray) -> np.ndarray:
        def features(rows: slice) -> np.ndarray:
            return np.hstack([*map(energy_and_entropy, contourlet_transform(images[rows]))])

        return in_blocks(features, len(images), max(1, AT_ONCE // images[0].size))
