"""Cutting a data set into tasks, each with its own test set and validation folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wtban.data.dataset import Dataset
from wtban.data.splits import hold_out, k_folds
from wtban.errors import InputError
from wtban.seeds import derive_seed

MAIN = "main"  # the task whose winner is saved
VALIDATION_SIZE = 0.2
MIN_TRAINING_GROUPS = 2  # per class: the GA splits them once more


@dataclass(frozen=True)
class Task:
    """Row numbers into the data set."""

    name: str
    folds: list[tuple[np.ndarray, np.ndarray]]  # (train, validation)
    test: np.ndarray

    @property
    def development(self) -> np.ndarray:
        """Training and validation rows, on which finalists are refitted."""
        return np.union1d(*self.folds[0])


def make_tasks(
    data: Dataset, seed: int, test_size: float, folds: int | None, outer_folds: int | None
) -> list[Task]:
    """With outer folds, each is a task, and the main task searches on all the data."""
    test_seed = derive_seed(seed, "test")
    everything = np.arange(len(data.labels))
    _require(data, everything, 2 + MIN_TRAINING_GROUPS, "its splits")
    if outer_folds:
        _require(data, everything, outer_folds, f"--outer-folds {outer_folds}")
        outer = k_folds(data.labels, data.groups, outer_folds, test_seed)
        cuts = {f"fold_{number}": cut for number, cut in enumerate(outer, 1)}
        cuts[MAIN] = everything, everything[:0]
    else:
        cuts = {MAIN: hold_out(data.labels, data.groups, test_size, test_seed)}
    return [_make_task(data, name, *cut, folds, seed) for name, cut in cuts.items()]


def _make_task(
    data: Dataset, name: str, rest: np.ndarray, test: np.ndarray, folds: int | None, seed: int
) -> Task:
    if len(test):
        _require(data, test, 1, "a test set")
    _require(data, rest, folds or 1, f"--folds {folds}")
    labels, groups = data.labels[rest], data.groups[rest]
    seed = derive_seed(seed, name, "validation")
    if folds:
        inner = k_folds(labels, groups, folds, seed)
    else:
        inner = [hold_out(labels, groups, VALIDATION_SIZE, seed)]
    task = Task(name, [(rest[train], rest[validation]) for train, validation in inner], test)
    for train, validation in task.folds:
        _require(data, train, MIN_TRAINING_GROUPS, "training, once the test set is taken out")
        _require(data, validation, 1, "a validation set")
    return task


def _require(data: Dataset, rows: np.ndarray, count: int, purpose: str) -> None:
    for label, name in enumerate(data.classes):
        if len(np.unique(data.groups[rows][data.labels[rows] == label])) < count:
            distinct = len(np.unique(data.groups[data.labels == label]))
            raise InputError(
                f"Class {name!r} has {distinct} distinct images (copies count as one), too few "
                f"for {purpose}. Add images, leave it out with --classes, or use fewer folds or "
                "a smaller --test-size."
            )


def splits_table(data: Dataset, tasks: list[Task]) -> pd.DataFrame:
    """One row per task and sample. Under K folds, `fold` says where a sample is validated."""
    tables = []
    for task in tasks:
        table = pd.DataFrame(
            {
                "task": task.name,
                "number": range(len(data.samples)),
                "sample": data.samples,
                "label": np.array(data.classes)[data.labels],
                "group": data.groups,
                "split": "train",
                "fold": pd.array([None] * len(data.samples), "Int64"),
            }
        )
        table.loc[task.test, "split"] = "test"
        if len(task.folds) == 1:
            table.loc[task.folds[0][1], "split"] = "validation"
        else:
            for number, (_, validation) in enumerate(task.folds, 1):
                table.loc[validation, "fold"] = number
        tables.append(table)
    return pd.concat(tables)
