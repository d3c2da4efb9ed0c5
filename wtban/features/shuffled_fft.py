"""An inverse real FFT for callers to whom the order of its values does not matter."""

from functools import lru_cache

import numpy as np
from scipy import fft

from wtban.jit import compiled


def shuffled_irfft(lines: np.ndarray, first: int, size: int) -> np.ndarray:
    """The values of `irfft(half, size, axis=0, norm="forward")`, in float32 and in some order.

    `half` is zero but for its rows from `first` on, which are the complex64 `lines`.
    """
    if size & (size - 1) or lines.shape[1] % 2:
        half = np.zeros((size // 2 + 1, lines.shape[1]), np.complex64)
        half[first : first + len(lines)] = lines
        return fft.irfft(half, size, axis=0, norm="forward")
    planes = _paired(np.ascontiguousarray(lines).view(np.float32), first, size)
    _butterflies(planes, _turns(size))
    return planes


@lru_cache(maxsize=4)
def _turns(size: int) -> np.ndarray:
    return np.exp(2j * np.pi * np.arange(size) / size).astype(np.complex64)


@compiled
def _paired(lines: np.ndarray, first: int, size: int) -> np.ndarray:
    """The whole spectrum of a + ib for neighbouring columns a and b, as (size, 2, columns / 2).

    Both are real signals, so one complex transform gives a and b as its two parts.
    """
    pairs = lines.shape[1] // 4
    planes = np.zeros((size, 2, pairs), np.float32)
    for number in range(len(lines)):
        line, k = lines[number], first + number
        row, mirror = planes[k], planes[-k]
        if k == 0 or 2 * k == size:
            for i in range(pairs):
                row[0, i], row[1, i] = line[4 * i], line[4 * i + 2]
        else:
            for i in range(pairs):
                ar, ai, br, bi = line[4 * i], line[4 * i + 1], line[4 * i + 2], line[4 * i + 3]
                row[0, i], row[1, i] = ar - bi, br + ai
                mirror[0, i], mirror[1, i] = ar + bi, br - ai
    return planes


@compiled
def _butterflies(planes: np.ndarray, turns: np.ndarray) -> None:
    """Radix-4 decimation in frequency, in place, without the final reordering.

    The inner loops run along whole rows, so they fill vector registers of any width.
    """
    size, _, columns = planes.shape
    span = size
    while span >= 4:
        quarter = span // 4
        for start in range(0, size, span):
            for k in range(quarter):
                top, step = start + k, k * (size // span)
                a, b = planes[top], planes[top + quarter]
                c, d = planes[top + 2 * quarter], planes[top + 3 * quarter]
                once, twice, thrice = turns[step], turns[2 * step], turns[3 * step]
                for i in range(columns):
                    w, x = complex(a[0, i], a[1, i]), complex(b[0, i], b[1, i])
                    y, z = complex(c[0, i], c[1, i]), complex(d[0, i], d[1, i])
                    turned = complex(z.imag - x.imag, x.real - z.real)  # i(x − z)
                    w, x, y, z = (
                        (w + y) + (x + z),
                        (w - y + turned) * once,
                        (w + y - (x + z)) * twice,
                        (w - y - turned) * thrice,
                    )
                    a[0, i], a[1, i], b[0, i], b[1, i] = w.real, w.imag, x.real, x.imag
                    c[0, i], c[1, i], d[0, i], d[1, i] = y.real, y.imag, z.real, z.imag
        span = quarter
    if span == 2:
        rows = planes.reshape(size, 2 * columns)
        for top in range(0, size, 2):
            a, b = rows[top], rows[top + 1]
            for i in range(2 * columns):
                a[i], b[i] = a[i] + b[i], a[i] - b[i]
