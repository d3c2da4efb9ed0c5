"""Telling images that are unlike the training images, from a few statistics of those."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wtban.data.images import resize

SIDE = 12
PENALTY = 1.0
TAIL, MARGIN = 0.02, 1.3  # a limit lies beyond the tail by this times its way from the median
REASONS = [  # below and above the limits
    ("too dark", "too bright"),
    ("too little contrast", "too much contrast"),
    ("too smooth", "too noisy"),
]
OTHER_LAYOUT = "inverted, or another kind of picture"


@dataclass
class UsualImages:
    limits: np.ndarray  # (2, statistics)
    layout: np.ndarray  # weights under which a training thumbnail scores 1, and its negative -1
    least_fit: float

    @classmethod
    def of(cls, images: np.ndarray, rows: np.ndarray) -> Self:
        statistics = np.array([_statistics(images[row]) for row in rows])
        low, middle, high = np.quantile(statistics, [TAIL, 0.5, 1 - TAIL], axis=0)
        limits = np.array([low - MARGIN * (middle - low), high + MARGIN * (high - middle)])
        thumbnails = np.array([_thumbnail(images[row]) for row in rows])
        solved = np.linalg.solve(
            thumbnails.T @ thumbnails + PENALTY * np.eye(SIDE**2), thumbnails.T
        )
        layout, leverage = solved.sum(axis=1), np.einsum("ij,ji->i", thumbnails, solved)
        unseen = (thumbnails @ layout - leverage) / (1 - leverage)  # each as if it were left out
        low, middle = np.quantile(unseen, [TAIL, 0.5])
        limits += np.array([[-1e-3], [1e-3]])  # where all images agree, rounding must not count
        return cls(limits, layout, min(0.25, low - MARGIN * (middle - low)))

    def differences(self, images: np.ndarray) -> list[str]:
        """For each image, how it differs, or "" if it does not."""
        return [self._difference(image) for image in images]

    def _difference(self, image: np.ndarray) -> str:
        if not np.ptp(image) > 1e-4:
            return "blank"
        if _thumbnail(image) @ self.layout < self.least_fit:
            return OTHER_LAYOUT
        checks = zip(_statistics(image), *self.limits, REASONS, strict=True)
        return ", ".join(why[int(x > high)] for x, low, high, why in checks if not low <= x <= high)


def _statistics(image: np.ndarray) -> np.ndarray:
    contrast = image.std() + 1e-4
    roughness = np.abs(np.diff(image, axis=0)).mean() + np.abs(np.diff(image, axis=1)).mean() + 1e-4
    return np.array([image.mean(), np.log(contrast), np.log(roughness / contrast)])


def _thumbnail(image: np.ndarray) -> np.ndarray:
    small = resize(image, SIDE).ravel().astype(float)
    small -= small.mean()
    return small / max(float(np.linalg.norm(small)), 1e-4)
