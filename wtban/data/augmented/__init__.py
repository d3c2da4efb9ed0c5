"""Finding copies that were flipped, turned, zoomed or cropped.

Every set gets a cheap probe, which finds most such copies. Only a set in which it finds enough of
them pays for the search by keypoints, which finds nearly all.
"""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from wtban.data.augmented.keypoints import pairs_by_keypoints
from wtban.data.augmented.overlay import is_copy
from wtban.data.augmented.poses import Poses

SAMPLE = 2000  # pictures that a probe compares with all others, in time that is linear
MISSES_PER_COPY = 4  # each copy that it finds buys a probe more tries
AUGMENTED_SHARE = 0.04  # sets that nobody augmented hold a few cropped copies too
CLASS_SHARE = 0.2  # a small class may have been augmented alone, to balance the set


def join_augmented(pictures: Sequence[np.ndarray], labels: Sequence[str] = ()) -> DisjointSet:
    """The groups of copies among square pictures of one size, by their indices."""
    copies, poses = DisjointSet(range(len(pictures))), Poses(pictures)

    def joins(a: int, b: int, move: np.ndarray) -> bool:
        if copies.connected(a, b) or is_copy(pictures[a], pictures[b], move):
            copies.merge(a, b)
        return copies.connected(a, b)

    def search(rows: Sequence[int]) -> None:
        some = [pictures[row] for row in rows]
        for a, b, move in pairs_by_keypoints(some, lambda a, b: copies.connected(rows[a], rows[b])):
            joins(rows[a], rows[b], move)

    order = np.random.RandomState(0).permutation(len(pictures))
    for start in range(0, len(order), SAMPLE):
        sample = order[start : start + SAMPLE]
        misses_left = 16 + len(sample) // 100
        for pair in poses.pairs(sample):
            misses_left += MISSES_PER_COPY if joins(*pair) else -1
            if not misses_left:
                break
        with_copy = sum(copies.subset_size(index) > 1 for index in sample)
        if not with_copy:
            break
        if with_copy >= AUGMENTED_SHARE * min(SAMPLE, len(pictures)):
            search(range(len(pictures)))
            return copies
    for label in sorted(set(labels)):
        rows = [row for row, own in enumerate(labels) if own == label]
        if sum(copies.subset_size(row) > 1 for row in rows) >= max(4, CLASS_SHARE * len(rows)):
            search(rows)
    return copies
