"""A labelled set of images, held in memory."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wtban.errors import InputError, listed
from wtban.seeds import digest
from wtban.steps import Kind


@dataclass(frozen=True)
class Samples:
    """What pipelines are applied to."""

    images: np.ndarray
    masks: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.images)

    def only(self, rows: np.ndarray) -> "Samples":
        return Samples(self.images[rows], None if self.masks is None else self.masks[rows])

    def take(self, rows: np.ndarray, kind: Kind) -> np.ndarray:
        """A copy of these rows, as a step that takes `kind` wants them."""
        if kind != Kind.MASKED:
            return self.images[rows]
        assert self.masks is not None
        return np.stack([self.images[rows], self.masks[rows]], axis=1)


@dataclass
class Dataset:
    images: np.ndarray  # (n, side, side) float32, from 0 to 1
    labels: np.ndarray  # (n,) indices into `classes`
    classes: list[str]
    samples: list[str]  # paths relative to the data; private
    groups: np.ndarray  # (n,) equal for samples that must stay on one side of a split
    digests: list[str]  # equal for identical pictures
    properties: dict[str, list] = field(default_factory=dict)  # of the files
    left_out: dict[str, int] = field(default_factory=dict)  # reason → number of files
    findings: np.ndarray | None = None  # (side, side) where phantoms have findings planted

    @property
    def fingerprint(self) -> str:
        return digest(self.digests, self.labels.tolist(), self.classes)


def picture_digest(image: np.ndarray) -> str:
    return hashlib.sha256(image.tobytes()).hexdigest()[:32]


def choose_classes(known: Sequence[str], wanted: Sequence[str] | None) -> list[str]:
    """The known classes that `wanted` names, in any letter case; all of them by default."""
    if wanted is None:
        return list(known)
    chosen = set()
    for name in wanted:
        matches = [k for k in known if k.casefold() == name.casefold()]
        if name not in known and len(matches) != 1:
            raise InputError(f"There is no class {name!r}. Choose from: {listed(known)}.")
        chosen.add(name if name in known else matches[0])
    return [name for name in known if name in chosen]
