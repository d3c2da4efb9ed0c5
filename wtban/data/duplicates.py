"""Finding copies of one picture, including rescaled and re-encoded ones."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import numpy as np
from PIL import Image
from scipy.cluster.hierarchy import DisjointSet
from scipy.ndimage import uniform_filter

# Chests share their outline, so pictures are compared by local detail: first coarsely, to find
# candidates among all pairs, and then finely. Both are cosines; docs/data.md has the margins.
COARSE_MATCH = 0.8
FINE_MATCH, FINE_CERTAIN = 0.75, 0.85
GRAIN_MATCH = 0.55  # decides between those two
COARSE_SIDE, FINE_SIDE = 32, 128
MAX_SHIFT = 2  # pixels at FINE_SIDE, for copies that were cropped slightly
MAX_CANDIDATES = 3  # per image, which bounds the work on sets of look-alikes
BLOCK = 1024
SKETCH_BITS, SKETCH_MATCH = 512, 0.92  # stricter, as no fine comparison follows


def group_copies(images: np.ndarray, digests: Sequence[str]) -> np.ndarray:
    """Number the groups of copies from 0, in order of their first member."""
    copies = DisjointSet(range(len(images)))
    first_with: dict[str, int] = {}
    for index, digest in enumerate(digests):
        copies.merge(first_with.setdefault(digest, index), index)

    @lru_cache(maxsize=256)
    def fine(index: int) -> np.ndarray:
        return _detail(images[index], FINE_SIDE, inner=2, outer=6)

    def are_copies(a: int, b: int) -> bool:
        cosine = _best_cosine(fine(a), fine(b))
        if not FINE_MATCH <= cosine < FINE_CERTAIN:
            return cosine >= FINE_CERTAIN
        grains = (_detail(images[index], FINE_SIDE, inner=1, outer=3) for index in (a, b))
        return _best_cosine(*grains) >= GRAIN_MATCH

    distinct = list(first_with.values())
    for a, b in _candidates([images[index] for index in distinct]):
        a, b = distinct[a], distinct[b]
        if not copies.connected(a, b) and are_copies(a, b):
            copies.merge(a, b)
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(copies[i], len(numbers)) for i in range(len(images))])


def sketch(sample: np.ndarray) -> np.ndarray:
    """Bits that copies of a picture mostly share, one per random direction of its coarse detail.
    For a row of a table they are a hash, which only an exact copy matches."""
    if sample.ndim == 1:
        return np.unpackbits(np.frombuffer(hashlib.sha512(sample.tobytes()).digest(), np.uint8)) > 0
    return _hyperplanes() @ _coarse(sample) > 0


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


def _coarse(image: np.ndarray) -> np.ndarray:
    return _detail(image, COARSE_SIDE, inner=1, outer=3).ravel()


def _candidates(images: list[np.ndarray]) -> Iterator[tuple[int, int]]:
    signatures = np.stack([_coarse(image) for image in images])
    for start in range(0, len(images), BLOCK):
        cosines = signatures[start : start + BLOCK] @ signatures[: start + BLOCK].T
        for a, row in enumerate(cosines, start):
            close = np.flatnonzero(row[:a] >= COARSE_MATCH)
            yield from ((a, b) for b in close[np.argsort(-row[close])[:MAX_CANDIDATES]])


def _detail(image: np.ndarray, side: int, inner: int, outer: int) -> np.ndarray:
    """A band-passed unit vector of the picture's middle, away from frames and labels."""
    small = np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BOX))
    middle = slice(side // 8, -side // 8)
    detail = (uniform_filter(small, inner) - uniform_filter(small, outer))[middle, middle]
    detail[np.abs(detail) < 1e-5] = 0  # rounding error in flat areas
    detail = np.copysign(np.sqrt(np.abs(detail)), detail)  # a few strong edges must not decide
    return detail / (np.linalg.norm(detail) or 1)


def _best_cosine(a: np.ndarray, b: np.ndarray) -> float:
    shifted = np.lib.stride_tricks.sliding_window_view(np.pad(b, MAX_SHIFT), a.shape)
    return float(np.einsum("ij,klij->kl", a, shifted).max())
