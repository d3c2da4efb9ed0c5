"""A directional filter bank: a binary tree of two-channel ladders.

Each node splits its samples into two cosets of a lattice, predicts one from the other and
updates the second in turn. All of it happens in place, so the tree is only a list of positions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import circulant

# Phoong, Kim, Vaidyanathan and Ansari's 12-tap filter, which interpolates half-way between samples.
_HALF = np.array([0.6300, -0.1930, 0.0972, -0.0526, 0.0272, -0.0144])
PKVA = np.concatenate([_HALF[::-1], _HALF])
FAN = PKVA * (-1) ** np.arange(len(PKVA))  # modulation turns a diamond pass band into a fan
ROOT_2 = 2**0.5


def split_directions(images: np.ndarray, depth: int) -> list[np.ndarray]:
    """The 2**depth wedges of (n, side, side) images, for a depth of 1 to 3."""
    ladders, places = _tree(images.shape[1], depth)
    samples = images.reshape(len(images), -1).copy()
    for ladder in ladders:
        even, odd = samples.take(ladder.even, axis=1), samples.take(ladder.odd, axis=1)
        even = (even - ladder.filter(odd, delay=1)) / ROOT_2
        ladder.put(samples, even, -ROOT_2 * odd - ladder.filter(even, delay=0))
    return [samples.take(place, axis=1) for place in places]


def merge_directions(bands: Sequence[np.ndarray]) -> np.ndarray:
    """The inverse of `split_directions`."""
    count, side = len(bands[0]), round((len(bands) * bands[0][0].size) ** 0.5)
    ladders, places = _tree(side, len(bands).bit_length() - 1)
    samples = np.empty((count, side * side), bands[0].dtype)
    for band, place in zip(bands, places, strict=True):
        samples[:, place] = band
    for ladder in reversed(ladders):
        even, odd = samples.take(ladder.even, axis=1), samples.take(ladder.odd, axis=1)
        odd = (odd + ladder.filter(even, delay=0)) / -ROOT_2
        ladder.put(samples, ROOT_2 * even + ladder.filter(odd, delay=1), odd)
    return samples.reshape(count, side, side)


def periodic_filter(taps: np.ndarray, size: int, centre: int) -> np.ndarray:
    """The matrix that convolves `size` periodic samples with `taps`, whose origin is `centre`."""
    return circulant(np.bincount((np.arange(len(taps)) - centre) % size, taps, size))


@dataclass(frozen=True)
class _Ladder:
    even: np.ndarray  # a coset, as a grid of positions in the flattened image
    odd: np.ndarray
    # A quincunx grid of a periodic image comes back half a row along when it wraps downwards.
    twisted: bool = False

    def filter(self, coset: np.ndarray, delay: int) -> np.ndarray:
        height, width = self.even.shape
        coset = coset @ _fan_filter(width, delay, coset.dtype).T
        if self.twisted:
            coset = np.concatenate([coset, np.roll(coset, height, axis=2)], axis=1)
        return _fan_filter(coset.shape[1], delay, coset.dtype)[:height] @ coset

    def put(self, samples: np.ndarray, even: np.ndarray, odd: np.ndarray) -> None:
        # Image by image, which is several times as fast as one indexed assignment.
        for image, its_even, its_odd in zip(samples, even, odd, strict=True):
            image[self.even], image[self.odd] = its_even, its_odd


@lru_cache(maxsize=32)
def _fan_filter(size: int, delay: int, dtype: np.dtype) -> np.ndarray:
    return periodic_filter(FAN, size, len(FAN) // 2 - delay).astype(dtype)


@lru_cache(maxsize=6)
def _tree(side: int, depth: int) -> tuple[list[_Ladder], list[np.ndarray]]:
    """The ladders from the root down, and the positions of each band's coefficients."""
    if depth not in (1, 2, 3):
        raise ValueError(f"depth should be 1, 2 or 3; got {depth!r}")
    image, half = np.arange(side * side).reshape(side, side), side // 2

    i, j = np.indices((half, side))
    ladders = [_Ladder(_at(image, i - j, i + j), _at(image, i - j, i + j + 1), twisted=True)]
    if depth == 1:
        return ladders, [_at(image, 2 * i - j % 2, j + coset) for coset in (0, 1)]

    # Two quincunx steps make a plain decimation by 2.
    i, j = 2 * np.indices((half, half))
    ladders += [_Ladder(_at(image, i, j + c), _at(image, i + 1, j + c + 1)) for c in (0, 1)]
    bands = [coset for ladder in ladders[1:] for coset in (ladder.odd, ladder.even)]

    if depth == 3:
        # Shearing each wedge into a fan lets the same ladder halve it. The last two wedges are
        # the first two with the axes exchanged.
        i, j = np.indices((half // 2, half))
        wedges, bands = bands, []
        for number, wedge in enumerate(wedges):
            shear, offset = (-1, 0) if number % 2 else (1, 1)
            axes = (0, 1) if number < 2 else (1, 0)
            cosets = [(2 * i, j), (2 * i + 1, j + offset)]
            grid = wedge.transpose(axes)
            even, odd = (_at(grid, r, c + shear * i).transpose(axes) for r, c in cosets)
            ladders.append(_Ladder(even, odd))
            bands += [_at(grid, r, c).transpose(axes) for r, c in reversed(cosets)]
    middle = len(bands) // 2
    return ladders, bands[:middle] + bands[middle:][::-1]  # in order of angle


def _at(grid: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return grid[rows % grid.shape[0], columns % grid.shape[1]]
