"""Features of a region's outline, in pixels."""

import math

import numpy as np

from wtban.jit import compiled


def shape(levels: np.ndarray) -> dict[str, float]:
    """The region is where `levels` is not zero; it must not touch the array's edge."""
    inside = levels != 0
    area, perimeter = _mesh(inside)
    pixels, major, minor = _principal_variances(inside)
    rows = np.flatnonzero(inside.any(axis=1))
    lefts = inside.argmax(axis=1)[rows]
    rights = inside.shape[1] - 1 - inside[:, ::-1].argmax(axis=1)[rows]
    return {
        "Elongation": math.sqrt(minor / major) if major else 1,
        "MajorAxisLength": 4 * math.sqrt(major),
        "MaximumDiameter": math.sqrt(_squared_diameter(rows, lefts, rights)),
        "MeshSurface": area,
        "MinorAxisLength": 4 * math.sqrt(minor),
        "Perimeter": perimeter,
        "PerimeterSurfaceRatio": perimeter / area,
        "PixelSurface": pixels,
        "Sphericity": 2 * math.sqrt(math.pi * area) / perimeter,
    }


def _mesh(inside: np.ndarray) -> tuple[float, float]:
    """Area and perimeter by marching squares. Pixels that meet only at a corner stay apart."""
    ones = inside.view(np.uint8)
    tall = ones[:-1] + ones[1:]
    corners = tall[:, :-1] + tall[:, 1:]
    one, two, three, four = (int(np.count_nonzero(corners == count)) for count in (1, 2, 3, 4))
    saddles = int(np.count_nonzero((corners == 2) & (inside[:-1, :-1] == inside[1:, 1:])))
    halves, tips = two - saddles, one + 2 * saddles
    return four + three * 7 / 8 + halves / 2 + tips / 8, halves + (tips + three) * math.sqrt(0.5)


def _principal_variances(inside: np.ndarray) -> tuple[int, float, float]:
    """The number of pixels, and the larger and smaller eigenvalues of their covariance."""
    per_row = np.zeros((3, len(inside)), np.int64)
    _column_moments(inside, per_row)
    # Python's integers cannot overflow or cancel, so a straight line has no width at all.
    counts, sums, squares = per_row.astype(object)
    rows = np.arange(len(inside)).astype(object)
    pixels, row_sum, column_sum = counts.sum(), counts @ rows, sums.sum()
    tall = pixels * (counts @ (rows * rows)) - row_sum**2
    wide = pixels * squares.sum() - column_sum**2
    slant = pixels * (sums @ rows) - row_sum * column_sum
    major = (tall + wide + math.hypot(tall - wide, 2 * slant)) / 2
    minor = (tall * wide - slant**2) / major if major else 0
    return pixels, major / pixels**2, minor / pixels**2


@compiled
def _column_moments(inside: np.ndarray, per_row: np.ndarray) -> None:
    for row in range(inside.shape[0]):
        count = total = squares = 0
        for column in range(inside.shape[1]):
            if inside[row, column]:
                count += 1
                total += column
                squares += column * column
        per_row[0, row], per_row[1, row], per_row[2, row] = count, total, squares


@compiled
def _squared_diameter(rows: np.ndarray, lefts: np.ndarray, rights: np.ndarray) -> int:
    """The mesh's vertices are the middles of pixels' sides, which adds a pixel along one axis."""
    longest = 0
    for first in range(len(rows)):
        for second in range(len(rows)):
            down, across = abs(rows[first] - rows[second]), abs(rights[first] - lefts[second])
            longest = max(longest, down * down + across * across + 2 * max(down, across) + 1)
    return longest
