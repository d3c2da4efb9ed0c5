"""A task is one cut of the data: a set of classes, a training size, a test set."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel

from wtban.data.dataset import Dataset

MAIN = "main"  # the task whose winner is saved

Fold = tuple[np.ndarray, np.ndarray]


class Task(BaseModel, frozen=True):
    classes: list[int]
    test_set: str = MAIN  # tasks that share one are pooled like seeds, and others like folds
    suffix: str = ""  # of its rows' names, where it has only some of the classes
    chooses_winner: bool = False  # among the rows with its suffix
    size: int | None = None  # on a learning curve, the images for training and validation
    folds: int = 1  # that validate each trial
    headline: bool = True  # unless a learning curve goes on to a larger size
    repeat: int = 0  # among the tasks of one size and test set

    @property
    def chance(self) -> float:
        return 1 / len(self.classes)

    @property
    def refits(self) -> bool:
        return self.size is None

    def renumber(self, labels: np.ndarray) -> np.ndarray:
        """The data set's labels, as numbers among this task's classes."""
        return np.searchsorted(self.classes, labels)


@dataclass(frozen=True)
class Split:
    """A task's rows of the data set."""

    task: Task
    folds: list[Fold]  # (train, validation)
    test: np.ndarray

    @property
    def development(self) -> np.ndarray:
        """Training and validation rows, on which finalists are refitted."""
        return np.union1d(*self.folds[0])


Splits = dict[str, Split]  # by the task's name


def splits_table(data: Dataset, splits: Splits) -> pd.DataFrame:
    """One row per task and sample of it. Under K folds, `fold` says where a sample is validated."""
    samples = pd.DataFrame({"number": range(len(data.samples)), "sample": data.samples})
    samples["label"], samples["group"] = np.array(data.classes)[data.labels], data.groups
    samples["patient"], tables = data.patients or "", []
    for name, split in splits.items():
        table = samples.assign(split="train", fold=pd.array([None] * len(samples), "Int64"))
        table.insert(0, "task", name)
        table.loc[split.test, "split"] = "test"
        if len(split.folds) == 1:
            table.loc[split.folds[0][1], "split"] = "validation"
        else:
            for number, (_, validation) in enumerate(split.folds, 1):
                table.loc[validation, "fold"] = number
        tables.append(table.loc[np.union1d(split.development, split.test)])
    return pd.concat(tables)
