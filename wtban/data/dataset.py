"""A labelled set of images or of rows, held in memory."""

import hashlib
import re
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
    images: np.ndarray  # (n, side, side) float32 from 0 to 1, or a table's (n, columns)
    labels: np.ndarray  # (n,) indices into `classes`
    classes: list[str]
    samples: list[str]  # paths relative to the data, or IDs; private
    copies: np.ndarray  # (n,) equal for copies of one picture
    groups: np.ndarray  # (n,) equal for copies and for one patient's; they stay on one side
    digests: list[str]  # equal for identical pictures
    masks: np.ndarray | None = None  # (n, side, side), true in the lungs
    columns: list[str] | None = None  # of a table
    patients: list[str] = field(default_factory=list)  # "" where unknown; private
    patients_from: list[str] = field(default_factory=list)  # such as "file names"
    set_aside: dict[str, str] = field(default_factory=dict)  # column → why it is no feature
    splits: np.ndarray | None = None  # (n,) where the data comes split
    subgroups: dict[str, np.ndarray] = field(default_factory=dict)  # (n,) text, by column
    properties: dict[str, list] = field(default_factory=dict)  # of the files
    left_out: dict[str, int] = field(default_factory=dict)  # reason → number of files
    notes: list[str] = field(default_factory=list)  # for the terminal; they may name files
    findings: np.ndarray | None = None  # (side, side) where phantoms have findings planted

    @property
    def fingerprint(self) -> str:
        masks = None if self.masks is None else picture_digest(np.packbits(self.masks))
        return digest(self.digests, self.labels.tolist(), self.classes, masks, self.columns)


def picture_digest(image: np.ndarray) -> str:
    return hashlib.sha256(image.tobytes()).hexdigest()[:32]


def choose_classes(known: Sequence[str], wanted: Sequence[str] | None) -> list[str]:
    """The known classes that `wanted` names, in any letter case and with or without
    a closing "." or ".0"; all of them by default."""
    if wanted is None:
        return list(known)
    chosen = set()
    for name in wanted:
        matches = [k for k in known if _plain(k) == _plain(name)]
        if name not in known and len(matches) != 1:
            raise InputError(f"There is no class {name!r}. Choose from: {listed(known)}.")
        chosen.add(name if name in known else matches[0])
    return [name for name in known if name in chosen]


def _plain(name: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", name.casefold().removesuffix("."))
