"""Finding copies of one picture, including rescaled, re-encoded and augmented ones."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from wtban.data.images import resize
from wtban.data.sketches import coarse, detail_of

# Chests share their outline, so pictures are compared by local detail: first coarsely, to find
# candidates among all pairs, and then finely. Both are cosines; docs/images.md has the margins.
COARSE_MATCH = 0.8
FINE_MATCH, FINE_CERTAIN = 0.75, 0.85
GRAIN_MATCH = 0.55  # decides between those two
FINE_SIDE = 128
MAX_SHIFT = 2  # pixels at FINE_SIDE, for copies that were cropped slightly
MAX_CANDIDATES = 3  # per image, which bounds the work on sets of look-alikes
BLOCK = 1024


def group_copies(
    images: np.ndarray, digests: Sequence[str], labels: Sequence[str] = ()
) -> np.ndarray:
    """Number the groups of copies from 0, in order of their first member. Images that were read
    at FINE_SIDE serve best."""
    from wtban.data.augmented import join_augmented  # which imports OpenCV

    copies = DisjointSet(range(len(images)))
    first_with: dict[str, int] = {}
    for index, digest in enumerate(digests):
        copies.merge(first_with.setdefault(digest, index), index)

    @lru_cache(maxsize=256)
    def fine(index: int) -> np.ndarray:
        return detail_of(images[index], FINE_SIDE, inner=2, outer=6)

    def are_copies(a: int, b: int) -> bool:
        cosine = _best_cosine(fine(a), fine(b))
        if not FINE_MATCH <= cosine < FINE_CERTAIN:
            return cosine >= FINE_CERTAIN
        grains = (detail_of(images[index], FINE_SIDE, inner=1, outer=3) for index in (a, b))
        return _best_cosine(*grains) >= GRAIN_MATCH

    distinct = list(first_with.values())
    for a, b in _candidates([images[index] for index in distinct]):
        a, b = distinct[a], distinct[b]
        if not copies.connected(a, b) and are_copies(a, b):
            copies.merge(a, b)
    firsts = sorted(map(min, copies.subsets()))
    pictures = [images[index] for index in firsts]
    if images.shape[1] != FINE_SIDE:
        pictures = [resize(picture, FINE_SIDE) for picture in pictures]
    augmented = join_augmented(pictures, [labels[index] for index in firsts if labels])
    for number, index in enumerate(firsts):
        copies.merge(index, firsts[augmented[number]])
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(copies[i], len(numbers)) for i in range(len(images))])


def _candidates(images: list[np.ndarray]) -> Iterator[tuple[int, int]]:
    signatures = np.stack([coarse(image) for image in images])
    for start in range(0, len(images), BLOCK):
        cosines = signatures[start : start + BLOCK] @ signatures[: start + BLOCK].T
        for a, row in enumerate(cosines, start):
            close = np.flatnonzero(row[:a] >= COARSE_MATCH)
            yield from ((a, b) for b in close[np.argsort(-row[close])[:MAX_CANDIDATES]])


def _best_cosine(a: np.ndarray, b: np.ndarray) -> float:
    shifted = np.lib.stride_tricks.sliding_window_view(np.pad(b, MAX_SHIFT), a.shape)
    return float(np.einsum("ij,klij->kl", a, shifted).max())
