"""Counting pairs, runs, neighbours and zones of grey levels.

`levels` is as `grey_levels` gives it: uint16, 0 outside the region and in a frame around it.
Row i of a matrix is for level i + 1. The loops add only integers, so their results are exact,
and they are handed their arrays, since allocating in numba is slow to compile.
"""

import numpy as np

from wtban.jit import compiled

DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))  # (down, right)
NEIGHBOURS = 8


def pairs_and_runs(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The symmetric GLCM (directions, levels, levels) and the GLRLM (directions, levels, lengths).

    As in PyRadiomics, the GLCM leaves out a direction with no pair of neighbours, and the GLRLM
    one with no two pixels in line. If none is left, each pixel is its own pair, or its own run.
    """
    size = int(levels.max()) + 1
    pairs = np.zeros((len(DIRECTIONS), size, size), np.int64)
    runs = np.zeros((len(DIRECTIONS), size, max(levels.shape)), np.int64)
    flat = levels.ravel()
    for index, (down, right) in enumerate(DIRECTIONS):
        step = down * levels.shape[1] + right
        lengths = np.zeros(flat.size, np.uint32)
        _count_runs(flat, flat[step:], lengths, lengths[step:], pairs[index], runs[index])
    pairs, runs = pairs[:, 1:, 1:], runs[:, 1:]
    paired = [bool(matrix.any()) for matrix in pairs]
    lined_up = [
        pair or _any_two_in_line(levels, *direction)
        for pair, direction in zip(paired, DIRECTIONS, strict=True)
    ]
    pairs = pairs[paired] if any(paired) else np.diag(runs[0, :, 0])[None]
    return pairs + pairs.transpose(0, 2, 1), runs[lined_up] if any(lined_up) else runs[:1]


def neighbourhoods(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The GLDM (levels, 0 to 8 equal neighbours), and the NGTDM's sum for each level of how far
    its pixels are from the mean of their neighbours."""
    centre = levels[1:-1, 1:-1]
    inside = (levels != 0).view(np.uint8)
    equal = np.zeros(centre.shape, np.uint8)
    for row in range(3):
        for column in range(3):
            shifted = levels[row : row + centre.shape[0], column : column + centre.shape[1]]
            equal += (shifted == centre).view(np.uint8)
    # The 3×3 window holds its own centre, which adds one to each count and nothing to a gap.
    window_sizes = _window_sums(inside)
    gaps = np.abs(_window_sums(levels.view(np.int16)) - centre.view(np.int16) * window_sizes)
    dependences, gap_sums = np.zeros((2, int(levels.max()) + 1, NEIGHBOURS + 2), np.int64)
    _tally(
        centre.flatten(), equal.ravel(), window_sizes.ravel(), gaps.ravel(), dependences, gap_sums
    )
    return dependences[1:, 1:], (gap_sums[1:, 2:] / np.arange(1, NEIGHBOURS + 1)).sum(axis=1)


def zones(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The GLSZM (levels, sizes), with a column only for each size that occurs, and those sizes."""
    flat = levels.ravel()
    starts = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    run_levels, sizes = flat[starts[:-1]], np.diff(starts)
    _merge_runs(starts, run_levels, levels.shape[1], np.arange(len(sizes)), sizes)
    is_zone = (sizes > 0) & (run_levels > 0)
    distinct, columns = np.unique(sizes[is_zone], return_inverse=True)
    cells = (run_levels[is_zone].astype(np.int64) - 1) * len(distinct) + columns
    counts = np.bincount(cells, minlength=int(run_levels.max()) * len(distinct))
    return counts.reshape(-1, len(distinct)), distinct


def _any_two_in_line(levels: np.ndarray, down: int, right: int) -> bool:
    rows, columns = np.nonzero(levels)
    return len(np.unique(rows * right - columns * down)) < len(rows)


def _window_sums(image: np.ndarray) -> np.ndarray:
    tall = image[:-2] + image[1:-1] + image[2:]
    return tall[:, :-2] + tall[:, 1:-1] + tall[:, 2:]


@compiled
def _count_runs(
    levels: np.ndarray,
    next_levels: np.ndarray,
    behind: np.ndarray,
    next_behind: np.ndarray,
    pairs: np.ndarray,
    runs: np.ndarray,
) -> None:
    """`behind` counts the pixels of a run before each one; the `next_` views are a step ahead."""
    for pixel in range(len(next_levels)):
        level = levels[pixel]
        if level == 0:
            continue
        if next_levels[pixel] == level:
            next_behind[pixel] = behind[pixel] + 1
        else:
            runs[level, behind[pixel]] += 1
            pairs[level, level] += behind[pixel]
            pairs[level, next_levels[pixel]] += 1


@compiled
def _tally(
    levels: np.ndarray,
    equal: np.ndarray,
    window_sizes: np.ndarray,
    gaps: np.ndarray,
    dependences: np.ndarray,
    gap_sums: np.ndarray,
) -> None:
    for pixel in range(len(levels)):
        level = levels[pixel]
        if level != 0:
            dependences[level, equal[pixel]] += 1
            gap_sums[level, window_sizes[pixel]] += gaps[pixel]


@compiled
def _merge_runs(
    starts: np.ndarray, levels: np.ndarray, width: int, parents: np.ndarray, sizes: np.ndarray
) -> None:
    """Union-find over the runs along rows: a zone's last run gets its size, and the others 0."""
    first_above = 0
    for run in range(len(levels)):
        if levels[run] == 0:
            continue
        while starts[first_above + 1] < starts[run] - width:
            first_above += 1
        above = first_above
        while starts[above] <= starts[run + 1] - width:
            if levels[above] == levels[run]:
                root = above
                while parents[root] != root:
                    parents[root] = parents[parents[root]]
                    root = parents[root]
                if root != run:
                    parents[root] = run
                    sizes[run] += sizes[root]
                    sizes[root] = 0
            above += 1
