"""Working on a large array piece by piece, without a copy of the whole."""

from collections.abc import Callable, Iterator

import numpy as np

TILE_CELLS = 2**18
MIN_TILE_WIDTH = 128


def in_blocks(compute: Callable[[slice], np.ndarray], count: int, size: int) -> np.ndarray:
    """The rows that `compute` gives for each block of `count` rows, in one array."""
    first = compute(slice(0, size))
    whole = np.empty((count, *first.shape[1:]), first.dtype)
    whole[:size] = first
    for start in range(size, count, size):
        whole[start : start + size] = compute(slice(start, start + size))
    return whole


def shifted_tiles(X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of columns in float64, minus the first row. Each overwrites the one before.

    The shift makes a constant column exactly zero, and keeps sums of squares from cancelling.
    """
    n, width = X.shape
    step = max(MIN_TILE_WIDTH, TILE_CELLS // n)
    buffer = np.empty((n, min(step, width)))
    for start in range(0, width, step):
        columns = slice(start, min(start + step, width))
        tile = buffer[:, : columns.stop - start]
        np.subtract(X[:, columns], X[0, columns].astype(np.float64), out=tile)
        yield columns, tile
