"""Likely copies, by their coarse detail once each chest has been moved to one standard pose.

The pose is where two dark blobs best fit the lungs. It need not be right, only the same for copies.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import cv2
import numpy as np
from scipy.ndimage import uniform_filter

from wtban.data.augmented.overlay import shrink, soften, to_pixels, warp

THUMBNAIL, PATCH = 32, 16  # sides
FITTED_REACH, COMPARED_REACH = 0.85, 0.7  # half the side of the square that a patch shows
LUNG_X, LUNG_WIDTH, LUNG_HEIGHT = 0.42, 0.21, 0.52
STEPS, MAX_STEP = 10, 0.1
FLIPS = [(1, 1), (-1, 1), (1, -1), (-1, -1)]  # of x and y; the blobs look the same after each
BLOCK = 1024


class Poses:
    def __init__(self, pictures: Sequence[np.ndarray]) -> None:
        starts = range(0, len(pictures), BLOCK)
        blocks = [_posed(pictures[start : start + BLOCK]) for start in starts]
        self.moves, details = map(np.concatenate, zip(*blocks, strict=True))
        # What all chests share would hide what sets one apart.
        details -= np.mean([details.mean(axis=0)[::y, ::x] for x, y in FLIPS], axis=0)
        self.details = details / np.linalg.norm(details, axis=(1, 2), keepdims=True).clip(1e-6)

    def pairs(self, sample: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each sampled picture, the one most like it and the move to that; the likeliest first."""
        signatures, found = self.details.reshape(-1, PATCH**2), {}
        for rows in np.array_split(sample, 1 + len(sample) // 128):
            views = np.stack([self.details[rows, ::y, ::x] for x, y in FLIPS], axis=1)
            cosines = views.reshape(-1, PATCH**2) @ signatures.T
            for a, row in zip(rows, cosines.reshape(len(rows), len(FLIPS), -1), strict=True):
                row[:, a] = -1
                flip, b = divmod(int(row.argmax()), len(signatures))
                found[frozenset((a, b))] = -row[flip, b], a, b, flip
        for _, a, b, flip in sorted(found.values()):
            yield a, b, self.moves[b] @ np.diag([*FLIPS[flip], 1]) @ np.linalg.inv(self.moves[a])


def _posed(pictures: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The move from the standard pose to each picture, and the picture's detail in that pose."""
    thumbnails = [shrink(picture, THUMBNAIL) for picture in pictures]
    poses = _fit_poses([cv2.GaussianBlur(small, (0, 0), 1.3) for small in thumbnails])
    patches = _patches(thumbnails, poses, COMPARED_REACH)
    return poses, soften(patches - uniform_filter(patches, (1, 3, 3)))


def _fit_poses(thumbnails: list[np.ndarray]) -> np.ndarray:
    """By Gauss-Newton steps, from upright or from lying on one side, whichever fits better."""

    def measure(turn: np.ndarray, shift: np.ndarray) -> np.ndarray:
        patches = _patches(thumbnails, _as_moves(turn, shift), FITTED_REACH)
        return _regression() @ patches.reshape(len(patches), -1).T

    # As complex numbers: a pose takes z to turn × z + shift.
    upright, shift = np.ones(len(thumbnails), complex), np.zeros(len(thumbnails), complex)
    turn = np.where(measure(upright, shift)[0] >= measure(1j * upright, shift)[0], 1, 1j)
    for _ in range(STEPS):
        contrast, *errors = measure(turn, shift)
        x, y, zoom, angle = np.clip(-np.array(errors) / contrast.clip(0.05), -MAX_STEP, MAX_STEP)
        shift = shift + turn * (x + 1j * y)
        turn = turn * np.exp(zoom + 1j * angle)
        turn *= abs(turn).clip(0.6, 1.5) / abs(turn)
    return _as_moves(turn, shift)


@cache
def _regression() -> np.ndarray:
    """From a patch to the blobs' contrast in it, and that times their x, y, zoom and angle."""
    x, y = np.meshgrid(*2 * [((2 * np.arange(PATCH) + 1) / PATCH - 1) * FITTED_REACH])
    across, down = (abs(x) - LUNG_X) / LUNG_WIDTH, y / LUNG_HEIGHT
    blobs = -np.exp(-(across**2) - down**2)
    dx, dy = -2 * np.sign(x) * across / LUNG_WIDTH * blobs, -2 * down / LUNG_HEIGHT * blobs
    shading = [np.ones_like(x), x, y, x**2, y**2]  # which must not move the pose
    terms = np.reshape([blobs, dx, dy, dx * x + dy * y, dy * x - dx * y, *shading], (-1, PATCH**2))
    weights = np.sqrt(np.cos(1.4 * x / FITTED_REACH) * np.cos(1.4 * y / FITTED_REACH)).ravel()
    return np.linalg.pinv((terms * weights).T)[:5] * weights


def _as_moves(turn: np.ndarray, shift: np.ndarray) -> np.ndarray:
    columns = np.stack([turn, 1j * turn, shift], axis=1)
    return np.stack([columns.real, columns.imag, np.broadcast_to([0, 0, 1], columns.shape)], axis=1)


def _patches(thumbnails: list[np.ndarray], poses: np.ndarray, reach: float) -> np.ndarray:
    to_places = np.diag([reach, reach, 1]) @ np.linalg.inv(to_pixels(PATCH))
    sources = to_pixels(THUMBNAIL) @ poses @ to_places
    return np.array([warp(*pair, PATCH) for pair in zip(thumbnails, sources, strict=True)])
