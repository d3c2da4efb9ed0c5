"""All that a saved model remembers of its training data, and the files that hold it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from wtban.data.sketches import coarse
from wtban.training.columns import ColumnScales, directions
from wtban.training.copies import HashedRows, KnownImages, KnownRows
from wtban.training.patients import KnownPatients
from wtban.training.usual_images import UsualImages
from wtban.training.usual_rows import UsualRows

FILE, FORMAT_1_FILE = "training.npz", "trained_on.npy"
MOST_CHANCE = 0.2
IMAGE_BITS, ROW_BITS = 256, 32  # in a patient's sketch, and never more than one for each column


@dataclass
class Memory:
    copies: KnownImages | KnownRows | HashedRows
    usual: UsualImages | UsualRows | None = None  # format 1 has neither of these
    patients: KnownPatients | None = None

    @classmethod
    def of(cls, samples: np.ndarray, rows: np.ndarray, patients: np.ndarray | None = None) -> Self:
        """Of these rows of the images or the table. `patients` has all the samples' keys."""
        if samples.ndim == 2:
            memory = cls(KnownRows.of(table := samples[rows]), UsualRows.of(table))
        else:
            memory = cls(KnownImages.of(samples, rows), UsualImages.of(samples, rows))
        if patients is not None and len(patients):
            memory.patients = KnownPatients.of(patients[rows], memory.profiles(samples, rows))
        return memory

    @property
    def is_format_1(self) -> bool:
        return self.usual is None

    @property
    def knows_copies(self) -> bool:
        """Whether finding no copy of a training sample means that there is none."""
        if isinstance(self.copies, KnownRows):
            return bool(self.copies.chance < MOST_CHANCE)
        return isinstance(self.copies, KnownImages)

    def profiles(self, samples: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """A few numbers for each sample, which are alike for one patient's."""
        rows = np.arange(len(samples)) if rows is None else rows
        if isinstance(self.copies, ColumnScales):
            values, bits = self.copies.apply(samples[rows]), ROW_BITS
        elif isinstance(self.copies, KnownImages):
            values, bits = np.array([coarse(samples[row]) for row in rows]), IMAGE_BITS
        else:
            return np.zeros((len(rows), 0))
        return values @ directions(values.shape[1], min(bits, values.shape[1]), seed=2)

    def differences(self, samples: np.ndarray, columns: Sequence[str] | None) -> list[str]:
        if isinstance(self.usual, UsualRows):
            return self.usual.differences(samples, columns or [])
        return self.usual.differences(samples) if self.usual else [""] * len(samples)

    def save(self, folder: Path) -> None:
        parts = {name: vars(part) for name, part in vars(self).items() if part}
        arrays = {f"{name}.{k}": value for name in parts for k, value in parts[name].items()}
        np.savez_compressed(folder / FILE, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, folder: Path, of_table: bool, stored_format: int) -> Self:
        if stored_format == 1:
            return cls((HashedRows if of_table else KnownImages)(np.load(folder / FORMAT_1_FILE)))
        with np.load(folder / FILE) as stored:

            def part(name: str, kind: Any) -> Any:
                return kind(*(stored[f"{name}.{field.name}"][()] for field in fields(kind)))

            copies, usual = (KnownRows, UsualRows) if of_table else (KnownImages, UsualImages)
            patients = part("patients", KnownPatients) if "patients.lists" in stored else None
            return cls(part("copies", copies), part("usual", usual), patients)
