"""Laying one picture over another, to tell whether it is a copy.

Places in a picture run from -1 to 1. A move is a 3×3 matrix from one picture's places to another's.
"""

from functools import cache

import cv2
import numpy as np

MIRROR = np.diag([-1.0, 1, 1])
REFINING_SIDES, REFINED_MATCH = (32, 64), 0.6
RADIUS = 0.85  # of the disc that is compared, away from labels and from a turn's empty corners
WHITE = 0.98  # where brightening may have clipped the detail away
MIN_OVERLAP = 0.2  # of that disc, which also bounds the zoom
# Look-alikes share a few strong patterns, and copies each weak one too. See docs/images.md.
DETAIL_MATCH, PHASE_MATCH = 0.9, 0.4
PHASE_BAND = 0.1, 0.3  # cycles per pixel


def is_copy(a: np.ndarray, b: np.ndarray, move: np.ndarray) -> bool:
    """Whether `b` shows the picture `a`, given roughly the move from `a` to `b`."""
    detail, phase = likeness(a, b, move)
    return detail >= DETAIL_MATCH and phase >= PHASE_MATCH


def likeness(a: np.ndarray, b: np.ndarray, move: np.ndarray) -> tuple[float, float]:
    """Where they overlap: the cosine of their details, and the mean cosine of their phases."""
    if (refined := _refine(a, b, move)) is None:
        return 0, 0
    side = len(a)
    overlap = _disc(side) & warp(_disc(side), _in_pixels(refined, side), side)
    pair = a, warp(b, _in_pixels(refined, side), side, cv2.INTER_CUBIC)
    overlap &= cv2.erode((np.maximum(*pair) < WHITE).astype(np.uint8), np.ones((3, 3), np.uint8))
    if overlap.mean() * min(1, abs(np.linalg.det(refined))) < MIN_OVERLAP * _disc(side).mean():
        return 0, 0
    x, y = (band_pass(picture, 0.8)[overlap > 0] for picture in pair)
    detail = x @ y / (np.linalg.norm(x) * np.linalg.norm(y) or 1)
    window = cv2.GaussianBlur(overlap.astype(np.float32), (0, 0), 2)
    x, y = (np.fft.rfft2(band_pass(picture, 0.5) * window) for picture in pair)
    frequency = np.hypot(np.fft.rfftfreq(side), np.fft.fftfreq(side)[:, None])
    in_band = (PHASE_BAND[0] < frequency) & (frequency < PHASE_BAND[1])
    return float(detail), float(np.cos(np.angle((x * y.conj())[in_band])).mean())


def shrink(picture: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)


def to_pixels(side: int) -> np.ndarray:
    return np.array([[side / 2, 0, (side - 1) / 2], [0, side / 2, (side - 1) / 2], [0, 0, 1]])


def warp(
    picture: np.ndarray, sources: np.ndarray, side: int, interpolation: int = cv2.INTER_LINEAR
) -> np.ndarray:
    """`sources` is the matrix from the result's pixels to the picture's."""
    flags, border = interpolation | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    return cv2.warpAffine(picture, sources[:2], (side, side), flags=flags, borderMode=border)


def band_pass(picture: np.ndarray, blur: float) -> np.ndarray:
    detail = cv2.GaussianBlur(picture, (0, 0), blur) - cv2.GaussianBlur(picture, (0, 0), 2)
    return soften(detail)


def soften(detail: np.ndarray) -> np.ndarray:
    """So that neither a few strong edges nor the rounding error in flat areas decides."""
    return np.sign(detail) * np.sqrt(np.maximum(np.abs(detail) - 1e-5, 0))


def _refine(a: np.ndarray, b: np.ndarray, move: np.ndarray) -> np.ndarray | None:
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 3e-3
    for side in REFINING_SIDES:
        fixed, moving = (band_pass(shrink(picture, side), 0.7) for picture in (a, b))
        start = _in_pixels(move, side)[:2].astype(np.float32)
        try:
            match, found = cv2.findTransformECCWithMask(
                fixed, moving, _disc(side), _disc(side), start, cv2.MOTION_AFFINE, until, 1
            )
        except cv2.error:  # as it reports that the pictures are unrelated
            return None
        if not match >= REFINED_MATCH:
            return None
        move = np.linalg.inv(to_pixels(side)) @ np.vstack([found, [0, 0, 1]]) @ to_pixels(side)
    return move


def _in_pixels(move: np.ndarray, side: int) -> np.ndarray:
    return to_pixels(side) @ move @ np.linalg.inv(to_pixels(side))


@cache
def _disc(side: int) -> np.ndarray:
    x = (2 * np.arange(side) + 1) / side - 1
    return (np.hypot(x, x[:, None]) < RADIUS).astype(np.uint8)
