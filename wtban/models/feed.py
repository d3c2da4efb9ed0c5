"""Laying rows of a table out as the training graph reads them."""

import math

import numpy as np

from wtban.jit import compiled

ALIGNMENT = 64  # bytes; TensorFlow borrows memory only at this alignment
PATCH = 10  # a 3×3 window, and a 1 for the bias
ZERO, BIAS = -1, -2  # in place of a column number


class Feed:
    """A reused buffer of rows. For a CNN, each row is cut into its first layer's windows, which
    turns that layer into one matrix product."""

    def __init__(self, width: int, convolutional: bool, batch_size: int, budget: int) -> None:
        """The buffer holds as many whole batches as fit in `budget` bytes, and at least one."""
        layout = _windows(width) if convolutional else np.arange(width)
        self._targets = np.flatnonzero(layout >= 0).astype(np.uint32)
        self._sources = layout.ravel()[self._targets].astype(np.uint32)
        self.capacity = batch_size * max(1, budget // (4 * layout.size * batch_size))
        memory = np.zeros(4 * self.capacity * layout.size + ALIGNMENT, np.uint8)
        start = -memory.ctypes.data % ALIGNMENT
        aligned = memory[start : start + len(memory) - ALIGNMENT]
        self.buffer = aligned.view(np.float32).reshape(self.capacity, *layout.shape)
        if convolutional:
            self.buffer[..., -1] = layout[..., -1] == BIAS

    def fill(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Overwrite the start of the buffer with these rows, and return that part."""
        _copy(X, rows, self._sources, self._targets, self.buffer.reshape(self.capacity, -1))
        return self.buffer[: len(rows)]


def _windows(width: int) -> np.ndarray:
    """The column under each cell of each window (stride 2, "same" padding).

    The windows make a square of even side. Where that takes another row and column, they are
    all zeros, and stand in for the second layer's padding.
    """
    side = math.ceil(math.sqrt(width))
    square = np.pad(np.arange(width), (0, side * side - width), constant_values=ZERO)
    padded = np.pad(square.reshape(side, side), (side % 2, 1), constant_values=ZERO)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))[::2, ::2]
    cells = windows.reshape(*windows.shape[:2], PATCH - 1)
    cells = np.pad(cells, [(0, 0), (0, 0), (0, 1)], constant_values=BIAS)
    return np.pad(cells, [(len(cells) % 2, 0)] * 2 + [(0, 0)], constant_values=ZERO)


@compiled
def _copy(
    X: np.ndarray, rows: np.ndarray, sources: np.ndarray, targets: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(rows)):
        source, target = X[rows[i]], out[i]
        for j in range(len(sources)):
            target[targets[j]] = source[sources[j]]
