"""Float64 arithmetic on a wide table, without a float64 copy of it."""

from collections.abc import Iterator

import numpy as np

TILE_CELLS = 2**18
MIN_TILE_WIDTH = 128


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
