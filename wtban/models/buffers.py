"""Arrays that start on a cache line. TensorFlow borrows only those, and copies any other."""

import math

import numpy as np
from numpy.typing import DTypeLike

ALIGNMENT = 64  # bytes


class Buffer:
    """Memory for one array at a time, which grows as needed. It starts as zeros."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._cells = np.empty(0, dtype)

    def shaped(self, shape: tuple[int, ...]) -> np.ndarray:
        size = math.prod(shape)
        if size > len(self._cells):
            memory = np.zeros(size + ALIGNMENT, self._cells.dtype)
            self._cells = memory[-memory.ctypes.data % ALIGNMENT // memory.itemsize :][:size]
        return self._cells[:size].reshape(shape)
