"""Bits by which a saved model knows its training images. Stored models depend on every line."""

from functools import cache

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter

COARSE_SIDE = 32
SKETCH_BITS, SKETCH_MATCH = 512, 0.92  # strict, as no fine comparison follows


def sketch(image: np.ndarray) -> np.ndarray:
    """Bits that copies of a picture mostly share, one per random direction of its coarse detail."""
    return _hyperplanes() @ coarse(image) > 0


def matches_a_sketch(sketches: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each of (n, SKETCH_BITS) sketches, whether it is of a copy of a known picture."""
    new, old = (2 * bits.astype(np.float32) - 1 for bits in (sketches, known))
    # The share of differing bits is the angle between two signatures, over pi.
    differing = (1 - (new @ old.T).max(axis=1) / SKETCH_BITS) / 2
    return np.cos(np.pi * differing) >= SKETCH_MATCH


@cache
def _hyperplanes() -> np.ndarray:
    # Saved models depend on these, and NumPy guarantees only the legacy generator's stream.
    return np.random.RandomState(0).standard_normal((SKETCH_BITS, (COARSE_SIDE * 3 // 4) ** 2))


def coarse(image: np.ndarray) -> np.ndarray:
    return detail_of(image, COARSE_SIDE, inner=1, outer=3).ravel()


def detail_of(image: np.ndarray, side: int, inner: int, outer: int) -> np.ndarray:
    """A band-passed unit vector of the picture's middle, away from frames and labels."""
    small = np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BOX))
    middle = slice(side // 8, -side // 8)
    detail = (uniform_filter(small, inner) - uniform_filter(small, outer))[middle, middle]
    detail[np.abs(detail) < 1e-5] = 0  # rounding error in flat areas
    detail = np.copysign(np.sqrt(np.abs(detail)), detail)  # a few strong edges must not decide
    return detail / (np.linalg.norm(detail) or 1)
