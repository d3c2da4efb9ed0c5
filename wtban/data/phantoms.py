"""Synthetic chest images with findings planted at known places."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

from wtban.data.dataset import Dataset, choose_classes, picture_digest
from wtban.errors import InputError
from wtban.seeds import derive_seed

DEFAULT_PER_CLASS = 300


@dataclass(frozen=True)
class Finding:
    """A soft spot, in coordinates that run from -1 to 1."""

    x: float
    y: float
    radius: float
    contrast: float
    stripes: float = 0  # cycles across the image; 0 is a smooth spot


FINDINGS = {
    "consolidation": Finding(x=-0.42, y=0.27, radius=0.17, contrast=0.13),
    "nodule": Finding(x=0.38, y=-0.33, radius=0.07, contrast=0.20),
    "normal": None,
    "reticular": Finding(x=-0.38, y=-0.25, radius=0.15, contrast=0.075, stripes=16),
}
JITTER = 0.03


@dataclass
class Phantoms:
    """A recipe for a set of phantoms. More per class extend the set and keep its first images."""

    classes: Sequence[str]
    per_class: int
    seed: int
    columns = None  # which a table has

    def __len__(self) -> int:
        return len(self.classes) * self.per_class

    def load(self, side: int, masks: str = "none") -> Dataset:
        axis = np.linspace(-1, 1, side, dtype=np.float32)
        x, y = axis[None, :], axis[:, None]
        images = np.empty((len(self), side, side), np.float32)
        lungs = np.empty(images.shape, bool)
        planted = np.zeros((side, side), bool)
        for label, name in enumerate(self.classes):
            rng = np.random.default_rng(derive_seed(self.seed, "phantoms", name))
            finding = FINDINGS[name]
            for number in range(self.per_class):
                row = label * self.per_class + number
                images[row], lungs[row] = _draw(x, y, finding, rng)
            if finding:
                planted |= np.hypot(x - finding.x, y - finding.y) < 1.5 * finding.radius + JITTER
        return Dataset(
            images=images,
            labels=np.repeat(np.arange(len(self.classes)), self.per_class),
            classes=list(self.classes),
            samples=[f"{name}/{n}" for name in self.classes for n in range(self.per_class)],
            copies=np.arange(len(self)),
            groups=np.arange(len(self)),
            masks=None if masks == "none" else lungs,
            digests=[picture_digest(image) for image in images],
            findings=planted,
        )


def phantoms(
    classes: Sequence[str] | None = None, per_class: int | None = None, seed: int = 0
) -> Phantoms:
    chosen = choose_classes(list(FINDINGS), classes)
    if len(chosen) < 2:
        raise InputError("--classes must name two classes or more.")
    return Phantoms(chosen, per_class or DEFAULT_PER_CLASS, seed)


def _draw(
    x: np.ndarray, y: np.ndarray, finding: Finding | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """An image, and its lung mask."""
    image, lungs = _chest(x, y, rng)
    if finding:
        dx, dy = x - rng.normal(finding.x, JITTER), y - rng.normal(finding.y, JITTER)
        spot = np.exp(-(dx**2) / finding.radius**2) * np.exp(-(dy**2) / finding.radius**2)
        texture = np.cos(np.pi * finding.stripes * x + rng.normal(0, 0.4)) if finding.stripes else 1
        image += finding.contrast * rng.uniform(0.3, 1.7) * spot * texture
    image = np.clip(image, 0, None) ** rng.uniform(0.85, 1.15)
    image += rng.uniform(0.01, 0.03) * rng.standard_normal(image.shape, np.float32)
    # The side marker is the brightest thing, so scaling by the maximum says nothing of the class.
    image[(np.abs(x - 0.8) < 0.04) & (np.abs(y + 0.8) < 0.05)] = 1
    return np.clip(image, 0, 1), lungs > 0.25


def _chest(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    u = (x - rng.normal(0, 0.025)) / rng.normal(1, 0.04)
    v = (y - rng.normal(0, 0.025)) / rng.normal(1, 0.04)
    body = _ellipse(u, v - 0.15, 0.88, 1.2)
    heart = _ellipse(u - 0.12, v - 0.3, rng.normal(0.27, 0.02), 0.27)
    lungs = _ellipse(np.abs(u) - 0.4, v, 0.3, rng.normal(0.62, 0.03)) * (1 - heart)
    ribs = np.sin(rng.normal(30, 2) * (v - 0.5 * u**2) + rng.uniform(0, 2 * np.pi))
    spine = np.exp(-((u / 0.08) ** 2))
    side = body.shape[0]
    tissue = gaussian_filter(rng.standard_normal(body.shape, np.float32), side / 48) * side / 14
    return 0.08 + body * (0.55 + 0.1 * spine + 0.03 * tissue) + lungs * (0.035 * ribs - 0.35), lungs


def _ellipse(x: np.ndarray, y: np.ndarray, width: float, height: float) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(6 * (1 - (x / width) ** 2 - (y / height) ** 2))
