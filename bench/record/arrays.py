"""What results need to know of the samples, without the samples themselves."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from bench.study.description import Study
from bench.study.splits import Splits
from wtban.data.dataset import Dataset
from wtban.errors import InputError
from wtban.files import replacing


class DamagedArrays(InputError):
    """They can be computed again, from the data."""


@dataclass(frozen=True)
class Arrays:
    labels: np.ndarray
    groups: np.ndarray
    mean_image: np.ndarray
    findings: np.ndarray | None  # where phantoms have them
    subgroups: list[np.ndarray]  # in the protocol's order
    test: dict[str, np.ndarray]  # rows, by task
    validation: dict[str, np.ndarray]  # with its folds one after another

    @classmethod
    def of(cls, data: Dataset, splits: Splits) -> Self:
        test = {name: split.test for name, split in splits.items()}
        held = {name: np.concatenate([v for _, v in s.folds]) for name, s in splits.items()}
        mean, subgroups = data.images.mean(axis=0), list(data.subgroups.values())
        return cls(data.labels, data.groups, mean, data.findings, subgroups, test, held)

    @classmethod
    def load(cls, file: Path, study: Study) -> Self:
        try:
            with np.load(file) as stored:
                return cls(
                    stored["labels"],
                    stored["groups"],
                    stored["mean_image"],
                    stored.get("findings"),
                    [stored[f"subgroup_{n}"] for n in range(len(study.protocol.subgroups))],
                    {task: stored[f"test_{task}"] for task in study.tasks},
                    {task: stored[f"validation_{task}"] for task in study.tasks},
                )
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
            raise DamagedArrays(
                f"{file} is damaged or missing. Run the study's command again, which computes it "
                "from the data."
            ) from None

    def save(self, file: Path) -> None:
        findings: dict[str, Any] = {} if self.findings is None else {"findings": self.findings}
        with replacing(file) as partial:
            np.savez_compressed(partial, mean_image=self.mean_image, **findings | self._rows())

    def splits_like(self, other: Self) -> bool:
        ours, theirs = self._rows(), other._rows()
        return all(np.array_equal(ours.get(name, 0), theirs.get(name, 0)) for name in ours | theirs)

    def _rows(self) -> dict[str, Any]:
        named = {"labels": self.labels, "groups": self.groups}
        named |= {f"subgroup_{number}": values for number, values in enumerate(self.subgroups)}
        named |= {f"test_{task}": rows for task, rows in self.test.items()}
        return named | {f"validation_{task}": rows for task, rows in self.validation.items()}
