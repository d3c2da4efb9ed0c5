"""Stratified splits that keep each group on one side."""

import numpy as np


def hold_out(
    labels: np.ndarray, groups: np.ndarray | None, size: float, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Split row numbers into (kept, held).

    `size` is a share of each class or, from 1 up, a count per class. A group may have several
    labels. Whole groups are drawn in random order while they bring the counts closer to `size`.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    groups = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, labels.max() + 1), int)
    np.add.at(counts, (groups, labels), 1)
    totals = counts.sum(axis=0)
    quota = np.maximum(1, np.round(totals * size)) if size < 1 else np.full(len(totals), size)

    order = np.random.default_rng(seed).permutation(len(counts))
    is_held = np.zeros(len(counts), bool)
    held = np.zeros_like(totals)
    distance = quota.sum()
    for group in order:
        after = held + counts[group]
        if (closer := np.abs(quota - after).sum()) < distance and (after < totals).all():
            is_held[group], held, distance = True, after, closer
            if distance == 0:
                break
    # A class whose groups all overshoot its quota still needs one of them.
    for label in range(len(totals)):
        fitting = (counts[order, label] > 0) & (held + counts[order] < totals).all(axis=1)
        if held[label] == 0 and fitting.any():
            group = order[fitting][counts[order[fitting]].sum(axis=1).argmin()]
            is_held[group], held = True, held + counts[group]
    return np.flatnonzero(~is_held[groups]), np.flatnonzero(is_held[groups])


def k_folds(
    labels: np.ndarray, groups: np.ndarray | None, k: int, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """K (kept, held) pairs whose held parts cover every row once."""
    everything = rest = np.arange(len(labels))
    groups = everything if groups is None else groups
    parts = []
    for remaining in range(k, 1, -1):
        kept, held = hold_out(labels[rest], groups[rest], 1 / remaining, seed + remaining)
        parts.append(rest[held])
        rest = rest[kept]
    return [(np.setdiff1d(everything, part), part) for part in [*parts, rest]]
