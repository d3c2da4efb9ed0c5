"""The small CNN's convolutions and pooling on the CPU, one image at a time.

An image's activations then stay in the CPU's cache, and the backward pass visits only the one
window in four that max-pooling chose.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from wtban.jit import compiled
from wtban.models.buffers import Buffer
from wtban.models.lanes import (
    LANES,
    add,
    add_product,
    equal_bits,
    if_greater,
    load,
    lowest_bit,
    spread,
    store,
    zeros,
)

FIRST, SECOND = LANES, 2 * LANES  # the filters of each convolution
RUN = 3 * FIRST  # cells in one row of the second convolution's window
STRIP = 32  # pools whose windows stay in the fastest cache while every filter reads them

_inlined = register_jitable(forceinline=True, no_cfunc_wrapper=True)  # for compiled code to call


class _Image(NamedTuple):
    """Room for one image's passes, and offsets into it."""

    square: np.ndarray  # the image, padded
    hidden: np.ndarray  # the first layer's output, padded
    for_hidden: np.ndarray  # its gradient
    for_pooled: np.ndarray  # the output's gradient, where ReLU lets it pass
    side: int
    lines: np.ndarray  # where each line of the image starts in `square`
    pixels: int  # of the first layer
    windows: np.ndarray  # each pixel's window in `square`; the last repeats to fill a four
    places: np.ndarray  # each pixel in `hidden`, likewise
    pools: np.ndarray  # each pool's four windows in `hidden`; one at the edge has some twice


class Convolutions:
    """Its arrays serve batch after batch, since fresh memory would add a third to a pass."""

    def __init__(self) -> None:
        self._width = 0
        self._pooled, self._winners = Buffer(np.float32), Buffer(np.int32)
        self._kernel2 = _zeros(3, 3, FIRST, SECOND)
        self._filters = _zeros(SECOND + 1, 3, 3, FIRST)  # the same by filter, and one of zeros
        self._for_filters = _zeros(SECOND, 3, 3, FIRST)

    def forward(self, rows: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        """The flattened output, until the next call. `weights` are each kernel and its bias."""
        if rows.shape[1] != self._width:
            self._image, self._width = _lay_out(rows.shape[1]), rows.shape[1]
        kernel1, bias1, self._kernel2[:], bias2 = weights
        shape = len(rows), len(self._image.for_pooled)
        pooled = self._pooled.shaped(shape)
        self._batch = self._image, rows, kernel1, bias1, pooled, self._winners.shaped(shape)
        _forward(*self._batch, self._kernel2, bias2)
        return pooled

    def backward(self, upstream: np.ndarray) -> list[np.ndarray]:
        """The gradients for the weights, given that for the last output."""
        self._filters[:-1], self._for_filters[:] = self._kernel2.transpose(3, 0, 1, 2), 0
        sums = [np.zeros(shape, np.float32) for shape in ((3, 3, 1, FIRST), FIRST, SECOND)]
        _backward(*self._batch, upstream, self._filters, self._for_filters, *sums)
        return [*sums[:2], self._for_filters.transpose(1, 2, 3, 0).copy(), sums[2]]


def _lay_out(width: int) -> _Image:
    """Both convolutions are 3×3 with stride 2. "Same" padding puts a row and column of zeros
    after a square, and another before it if its side is odd."""
    side = math.ceil(math.sqrt(width))
    half, quarter = math.ceil(side / 2), math.ceil(side / 4)
    square = _zeros(2 * half + 1, 2 * half + 1)
    hidden = _zeros(2 * quarter + 1, (2 * quarter + 1) * FIRST)
    in_square = np.arange(square.size, dtype=np.int32).reshape(square.shape)
    in_hidden = np.arange(0, hidden.size, FIRST, dtype=np.int32).reshape(len(hidden), -1)
    lines = in_square[side % 2 : -1, side % 2].copy()
    windows, places = (
        np.pad(part.ravel(), (0, -part.size % 4), "edge")
        for part in (in_square[:-1:2, :-1:2], in_hidden[half % 2 : -1, half % 2 : -1])
    )
    pools = np.pad(in_hidden[:-1:2, :-1:2], (0, quarter % 2), "edge")
    pools = pools.reshape(len(pools) // 2, 2, -1, 2).swapaxes(1, 2).flatten()
    gradients = _zeros(hidden.size), _zeros(len(pools) // 4 * SECOND)
    return _Image(square, hidden, *gradients, side, lines, half**2, windows, places, pools)


def _zeros(*shape: int) -> np.ndarray:
    return Buffer(np.float32).shaped(shape)


@compiled
def _forward(
    image: _Image,
    rows: np.ndarray,
    kernel1: np.ndarray,
    bias1: np.ndarray,
    pooled: np.ndarray,
    winners: np.ndarray,
    kernel2: np.ndarray,
    bias2: np.ndarray,
) -> None:
    """`winners` gets the window that each pooled value came from."""
    hidden, pools = image.hidden, image.pools
    for i in range(len(rows)):
        _first_layer(image, rows[i], kernel1, bias1)
        for at in range(0, len(pools), 4):
            for first in range(0, SECOND, LANES):
                sums = _four_windows(hidden, pools, at, RUN, kernel2, first, SECOND)
                best, winner = sums[0], spread(pools, at)
                for rival in range(1, 4):
                    winner = if_greater(sums[rival], best, spread(pools, at + rival), winner)
                    best = if_greater(sums[rival], best, sums[rival], best)
                out = i * pooled.shape[1] + at // 4 * SECOND + first
                store(pooled, out, _relu(add(best, load(bias2, first))))
                store(winners, out, winner)


@compiled
def _backward(
    image: _Image,
    rows: np.ndarray,
    kernel1: np.ndarray,
    bias1: np.ndarray,
    pooled: np.ndarray,
    winners: np.ndarray,
    upstream: np.ndarray,
    filters: np.ndarray,
    for_filters: np.ndarray,
    for_kernel1: np.ndarray,
    for_bias1: np.ndarray,
    for_bias2: np.ndarray,
) -> None:
    for i in range(len(rows)):
        _first_layer(image, rows[i], kernel1, bias1)  # again, as a batch's would not stay in cache
        for at in range(0, pooled.shape[1], LANES):
            gradient = _past_relu(pooled, upstream, i * pooled.shape[1] + at)
            store(image.for_pooled, at, gradient)
            _accumulate(for_bias2, at % SECOND, gradient)
        _to_filters(image, winners[i], for_filters)
        _to_hidden(image, winners[i], filters)
        _to_first_layer(image, for_kernel1, for_bias1)


@_inlined
def _first_layer(image: _Image, row: np.ndarray, kernel: np.ndarray, bias: np.ndarray) -> None:
    square, hidden, places = image.square, image.hidden, image.places
    for line in range(image.side):
        source, target = line * image.side, image.lines[line]
        for column in range(min(image.side, len(row) - source)):
            # Unsigned indices spare numba's test for negative ones.
            square[0, np.uintp(target + column)] = row[np.uintp(source + column)]
    for at in range(0, len(places), 4):
        sums = _four_windows(square, image.windows, at, 3, kernel, 0, FIRST)
        for pixel in range(4):
            store(hidden, places[at + pixel], _relu(add(sums[pixel], load(bias, 0))))


@_inlined
def _four_windows(
    source: Any, starts: Any, at: int, run: int, kernel: Any, first: int, filters: int
) -> Any:
    """Sixteen filters, from `first` on, over the four windows at `starts[at:]`."""
    p, q, r, s = starts[at], starts[at + 1], starts[at + 2], starts[at + 3]
    a = b = c = d = zeros()
    for row in range(3):
        for cell in range(run):
            weights = load(kernel, first + (row * run + cell) * filters)
            step = row * source.shape[1] + cell
            a = add_product(a, weights, spread(source, p + step))
            b = add_product(b, weights, spread(source, q + step))
            c = add_product(c, weights, spread(source, r + step))
            d = add_product(d, weights, spread(source, s + step))
    return a, b, c, d


@_inlined
def _to_filters(image: _Image, winners: np.ndarray, for_filters: np.ndarray) -> None:
    """Each filter's gradient is a weighted sum of the windows where it won."""
    hidden, count = image.hidden, len(winners) // SECOND
    for start in range(0, count, STRIP):
        for row in range(3):
            for number in range(SECOND):
                a = b = c = zeros()
                for pool in range(start, min(start + STRIP, count)):
                    cell = pool * SECOND + number
                    at = winners[np.uintp(cell)] + row * hidden.shape[1]
                    gradient = spread(image.for_pooled, cell)
                    a = add_product(a, gradient, load(hidden, at))
                    b = add_product(b, gradient, load(hidden, at + FIRST))
                    c = add_product(c, gradient, load(hidden, at + 2 * FIRST))
                for column, total in enumerate((a, b, c)):
                    _accumulate(for_filters, (3 * number + row) * RUN + column * FIRST, total)


@_inlined
def _to_hidden(image: _Image, winners: np.ndarray, filters: np.ndarray) -> None:
    """Each window's gradient is a weighted sum of the filters that won there. They are added in
    fours, since writing is the slow part; the filter of zeros fills up the last four."""
    for_hidden, for_pooled, pools = image.for_hidden, image.for_pooled, image.pools
    for at in range(0, len(for_hidden), LANES):
        store(for_hidden, at, zeros())
    for pool in range(len(pools) // 4):
        first = pool * SECOND
        done = _filters_with(for_pooled, first, zeros())
        for corner in range(4 * pool, 4 * pool + 4):
            window, left = pools[corner], _filters_with(winners, first, spread(pools, corner))
            left, done = left & ~done, left | done
            while left:
                p, a, left = _next_filter(left, for_pooled, first)
                q, b, left = _next_filter(left, for_pooled, first)
                r, c, left = _next_filter(left, for_pooled, first)
                s, d, left = _next_filter(left, for_pooled, first)
                for row in range(3):
                    for cell in range(0, RUN, FIRST):
                        at, tap = window + row * image.hidden.shape[1] + cell, row * RUN + cell
                        total = add_product(load(for_hidden, at), a, load(filters, p + tap))
                        total = add_product(total, b, load(filters, q + tap))
                        total = add_product(total, c, load(filters, r + tap))
                        store(for_hidden, at, add_product(total, d, load(filters, s + tap)))


@_inlined
def _filters_with(array: np.ndarray, at: int, value: Any) -> int:
    """A bit for each filter whose cell, in the pool at this offset, has this value."""
    return equal_bits(load(array, at), value) | equal_bits(load(array, at + LANES), value) << LANES


@_inlined
def _next_filter(bits: int, for_pooled: np.ndarray, first: int) -> Any:
    """The offset of the lowest bit's filter, its gradient, and the other bits."""
    number = lowest_bit(bits | 1 << SECOND)
    return number * 3 * RUN, spread(for_pooled, first + number % SECOND), bits & (bits - 1)


@_inlined
def _to_first_layer(image: _Image, for_kernel: np.ndarray, for_bias: np.ndarray) -> None:
    square = image.square
    for start in range(0, image.pixels, 4 * STRIP):
        for row in range(3):
            a = b = c = d = zeros()
            for pixel in range(start, min(start + 4 * STRIP, image.pixels)):
                at = image.windows[np.uintp(pixel)] + row * square.shape[1]
                gradient = _past_relu(image.hidden, image.for_hidden, image.places[np.uintp(pixel)])
                a = add_product(a, gradient, spread(square, at))
                b = add_product(b, gradient, spread(square, at + 1))
                c = add_product(c, gradient, spread(square, at + 2))
                d = add(d, gradient)
            for column, total in enumerate((a, b, c)):
                _accumulate(for_kernel, row * RUN + column * FIRST, total)
            if row == 0:
                _accumulate(for_bias, 0, d)


@_inlined
def _relu(value: Any) -> Any:
    return if_greater(zeros(), value, zeros(), value)  # this way round, NaN stays NaN


@_inlined
def _past_relu(output: np.ndarray, gradient: np.ndarray, at: int) -> Any:
    return if_greater(load(output, at), zeros(), load(gradient, at), zeros())


@_inlined
def _accumulate(array: np.ndarray, at: int, value: Any) -> None:
    store(array, at, add(load(array, at), value))
