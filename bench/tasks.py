"""Cutting a data set into tasks, each with its own test set and validation folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel

from bench.settings import Protocol
from search_spaces import Space
from wtban.data.dataset import Dataset, choose_classes
from wtban.data.splits import hold_out, k_folds
from wtban.errors import InputError
from wtban.seeds import derive_seed

MAIN = "main"  # the task whose winner is saved
TWO_CLASS = "_2class"
VALIDATION_SIZE = 0.2
MIN_TRAINING_GROUPS = 2  # per class: the GA splits them once more

Fold = tuple[np.ndarray, np.ndarray]


class TaskPlan(BaseModel):
    """A task's place in the study."""

    classes: list[int]
    test_set: str = MAIN  # tasks that share one are pooled like seeds, and others like folds
    suffix: str = ""  # of its rows' names, where it has only some of the classes
    leads: bool = False  # it chooses the winner among the rows with its suffix
    size: int | None = None  # on a learning curve, the images for training and validation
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
class Task:
    """Row numbers into the data set."""

    name: str
    folds: list[Fold]  # (train, validation)
    test: np.ndarray
    plan: TaskPlan

    @property
    def development(self) -> np.ndarray:
        """Training and validation rows, on which finalists are refitted."""
        return np.union1d(*self.folds[0])


def make_tasks(data: Dataset, protocol: Protocol, space: Space) -> list[Task]:
    """With outer folds, each is a task, and the main task searches on all the data."""
    tasks = []
    for name, (rest, test) in _test_sets(data, protocol).items():
        plan = TaskPlan(classes=list(range(len(data.classes))), test_set=name, leads=name == MAIN)
        tasks.append(Task(name, _validation(data, name, rest, protocol), test, plan))
    if pair := _pair(data.classes, protocol.two_class, space.two_class):
        tasks += [_restricted(task, data.labels, pair) for task in tasks]
    return tasks


def _test_sets(data: Dataset, protocol: Protocol) -> dict[str, Fold]:
    seed, everything = derive_seed(protocol.seed, "test"), np.arange(len(data.labels))
    _require(data, everything, 2 + MIN_TRAINING_GROUPS, "its splits")
    if count := protocol.outer_folds:
        _require(data, everything, count, f"--outer-folds {count}")
        outer = k_folds(data.labels, data.groups, count, seed)
        cuts = {f"fold_{number}": cut for number, cut in enumerate(outer, 1)}
    else:
        cuts = {MAIN: hold_out(data.labels, data.groups, protocol.test_size, seed)}
    for _, test in cuts.values():
        _require(data, test, 1, "a test set")
    return cuts | {MAIN: cuts.get(MAIN, (everything, everything[:0]))}


def _validation(data: Dataset, name: str, rows: np.ndarray, protocol: Protocol) -> list[Fold]:
    count = protocol.folds
    _require(data, rows, count or 1, f"--folds {count}")
    labels, groups = data.labels[rows], data.groups[rows]
    seed = derive_seed(protocol.seed, name, "validation")
    if count:
        inner = k_folds(labels, groups, count, seed)
    else:
        inner = [hold_out(labels, groups, VALIDATION_SIZE, seed)]
    folds = [(rows[train], rows[validation]) for train, validation in inner]
    for train, validation in folds:
        _require(data, train, MIN_TRAINING_GROUPS, "training, once the test set is taken out")
        _require(data, validation, 1, "a validation set")
    return folds


def _pair(
    classes: list[str], asked: Sequence[str] | None, usual: Sequence[str] | None
) -> list[int] | None:
    """Where the data lacks one of the space's pair, its first other class stands in."""
    if asked:
        chosen = choose_classes(classes, asked)
        if len(chosen) != 2:
            raise InputError("--two-class should name two different classes, as in A,B.")
    else:
        wanted = [name.casefold() for name in usual or []]
        chosen = sorted(classes, key=lambda name: name.casefold() not in wanted)[: len(wanted)]
    return sorted(map(classes.index, chosen)) if len(classes) > 2 else None


def _restricted(task: Task, labels: np.ndarray, pair: list[int]) -> Task:
    """Each image keeps its side of every split."""

    def only(rows: np.ndarray) -> np.ndarray:
        return rows[np.isin(labels[rows], pair)]

    folds = [(only(train), only(validation)) for train, validation in task.folds]
    plan = task.plan.model_copy(update={"classes": pair, "suffix": TWO_CLASS})
    return Task(task.name + TWO_CLASS, folds, only(task.test), plan)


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
    """One row per task and sample of it. Under K folds, `fold` says where a sample is validated."""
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
        tables.append(table.loc[np.union1d(task.development, task.test)])
    return pd.concat(tables)
