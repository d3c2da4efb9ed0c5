"""Cutting a data set into tasks, each with its own test set and validation folds."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from bench.study.options import Protocol
from bench.study.splits import MAIN, Fold, Split, Splits, Task
from search_spaces import Space
from wtban.data.dataset import Dataset, choose_classes
from wtban.data.few_groups import why_so_few
from wtban.data.splits import hold_out, k_folds
from wtban.errors import InputError
from wtban.seeds import derive_seed

TWO_CLASS = "_2class"
TEST_SIZE = VALIDATION_SIZE = 0.2
# With fewer groups than these, a holdout says too little, and folds take its place.
FEW_TO_TEST, OUTER_FOLDS = 1000, 5
FEW_TO_VALIDATE, INNER_FOLDS = 250, 3
LEAST_GIVEN_VALIDATION = 0.05  # of each class
CURVE_FOLDS = 5
NEARLY_ALL = 0.98  # outer folds differ in size by a few rows
MIN_TRAINING_GROUPS = 2  # per class: the GA splits them once more


def make_splits(data: Dataset, protocol: Protocol, space: Space, may_fold: bool = True) -> Splits:
    """With several test sets, each has its tasks, and the main task searches on all the data.
    Unless `may_fold`, a small data set gets only the folds that are asked for."""
    for outer, inner in [(True, True), (True, False), (False, True)] if may_fold else []:
        with suppress(InputError):  # a few large groups may leave a fold without a class
            return _cut(data, protocol, space, outer, inner)
    return _cut(data, protocol, space, may_nest=False, may_fold=False)


def _cut(data: Dataset, protocol: Protocol, space: Space, may_nest: bool, may_fold: bool) -> Splits:
    sizes = protocol.train_sizes or space.train_sizes
    test_sets = _test_sets(data, protocol, space, bool(sizes), may_nest)
    # Every task validates alike, so that outer folds score the search that chooses the winner.
    least = min((rest for rest, _ in test_sets.values()), key=len)
    is_small = may_fold and _is_small(data, least, FEW_TO_VALIDATE, INNER_FOLDS)
    count = protocol.folds or (INNER_FOLDS if is_small else 1)
    splits: Splits = {}
    for name, (rest, test) in test_sets.items():
        task = Task(
            classes=list(range(len(data.classes))), test_set=name, chooses_winner=name == MAIN
        )
        if sizes and len(test):
            splits |= _curve(data, task, sizes, test_sets, protocol)
        else:
            folds = _given_validation(data, rest, protocol) or _validation(
                data, name, rest, count, protocol.seed
            )
            splits[name] = Split(task.model_copy(update={"folds": len(folds)}), folds, test)
    if pair := _pair(data.classes, protocol.two_class, space.two_class):
        headline = {name: split for name, split in splits.items() if split.task.headline}
        splits |= {k + TWO_CLASS: _restricted(v, data.labels, pair) for k, v in headline.items()}
    return splits


def kept_out(data: Dataset, splits: Splits) -> list[int]:
    """Rows that a given split or site leaves for training, but whose group is in its test set."""
    left = np.zeros(len(data.labels), bool)
    for test in {s.task.test_set: s.test for s in splits.values() if not s.task.suffix}.values():
        left[np.setdiff1d(np.flatnonzero(np.isin(data.groups, data.groups[test])), test)] = True
    return np.flatnonzero(left).tolist()


def _test_sets(
    data: Dataset, protocol: Protocol, space: Space, balanced: bool, may_nest: bool
) -> dict[str, Fold]:
    seed, everything = derive_seed(protocol.seed, "test"), np.arange(len(data.labels))
    _require(data, everything, 2 + MIN_TRAINING_GROUPS, "its splits")
    given = everything[:0] if data.splits is None else np.flatnonzero(data.splits == "test")
    is_small = (
        may_nest and data.splits is None and _is_small(data, everything, FEW_TO_TEST, OUTER_FOLDS)
    )
    by_default = None if protocol.test_size else space.outer_folds or OUTER_FOLDS * is_small
    if protocol.hold_out:
        sites = data.subgroups[protocol.hold_out]
        if len(values := np.unique(sites)) < 2:
            raise InputError(f"--hold-out needs two values or more in {protocol.hold_out}.")
        tests = [np.flatnonzero(sites == value) for value in values]
        for value, test in zip(values, tests, strict=True):
            purpose = f"training without {protocol.hold_out} {value}"
            _require(data, _apart_from(data, test), 1 + MIN_TRAINING_GROUPS, purpose)
    elif len(given):
        if protocol.outer_folds or protocol.test_size:
            raise InputError(
                "The data has its own test set. Leave out --outer-folds and --test-size."
            )
        _require(data, given, 1, "the given test set")
        return {MAIN: (_apart_from(data, given), given)}
    elif count := protocol.outer_folds or by_default:
        _require(data, everything, count, f"--outer-folds {count}")
        tests = [test for _, test in k_folds(data.labels, data.groups, count, seed)]
        for test in () if protocol.outer_folds or space.outer_folds else tests:
            _require(data, test, 1, "outer folds")
    else:
        size = protocol.test_size or TEST_SIZE
        if balanced and size < 1:
            size = max(1, round(size * np.bincount(data.labels).min()))
        rest, test = hold_out(data.labels, data.groups, size, seed)
        _require(data, test, 1, "a test set")
        return {MAIN: (rest, test)}
    folds = {f"fold_{n}": (_apart_from(data, test), test) for n, test in enumerate(tests, 1)}
    return folds | {MAIN: (everything, everything[:0])}


def _is_small(data: Dataset, rows: np.ndarray, few: int, folds: int) -> bool:
    """Whether the rows have few groups, and yet enough of each class for so many folds."""
    groups, labels = data.groups[rows], data.labels[rows]
    rarest = min(len(np.unique(groups[labels == label])) for label in range(len(data.classes)))
    return len(np.unique(groups)) < few and rarest >= 2 * folds


def _apart_from(data: Dataset, rows: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~np.isin(data.groups, data.groups[rows]))


def _given_validation(data: Dataset, rows: np.ndarray, protocol: Protocol) -> list[Fold]:
    """The data's own, unless it is too small to choose by. Its groups stay whole."""
    if data.splits is None or (protocol.folds or 1) > 1:
        return []
    is_held = np.isin(data.groups[rows], data.groups[rows[data.splits[rows] == "validation"]])
    counts = [
        np.bincount(data.labels[part], minlength=len(data.classes))
        for part in (rows[is_held], rows)
    ]
    if (counts[0] < np.maximum(1, LEAST_GIVEN_VALIDATION * counts[1])).any():
        return []
    _require(data, rows[~is_held], MIN_TRAINING_GROUPS, "training, beside the given validation set")
    return [(rows[~is_held], rows[is_held])]


def _validation(data: Dataset, name: str, rows: np.ndarray, count: int, seed: int) -> list[Fold]:
    _require(data, rows, count, f"{count} folds" if count > 1 else "training")
    labels, groups = data.labels[rows], data.groups[rows]
    seed = derive_seed(seed, name, "validation")
    if count > 1:
        inner = k_folds(labels, groups, count, seed)
    else:
        inner = [hold_out(labels, groups, VALIDATION_SIZE, seed)]
    folds = [(rows[train], rows[validation]) for train, validation in inner]
    for train, validation in folds:
        _require(data, train, MIN_TRAINING_GROUPS, "training, once the test set is taken out")
        _require(data, validation, 1, "a validation set")
    return folds


def _curve(
    data: Dataset, whole: Task, sizes: list[int], test_sets: dict[str, Fold], protocol: Protocol
) -> Splits:
    """Nested subsets, as far as the data goes. A lone test set has a task for each of their
    folds; several test sets are folds already."""
    available = min(len(rest) for rest, _ in test_sets.values())
    count = (protocol.folds or CURVE_FOLDS) if len(test_sets) == 1 else 1
    (rows, test), splits = test_sets[whole.test_set], Splits()
    for size in sorted({min(size, available) for size in sizes}, reverse=True):
        if size < NEARLY_ALL * len(rows):
            seed = derive_seed(protocol.seed, whole.test_set, size)
            rows = rows[hold_out(data.labels[rows], data.groups[rows], size / len(rows), seed)[1]]
        try:
            folds = _validation(data, f"{whole.test_set} {size}", rows, count, protocol.seed)
        except InputError:
            if splits:
                break  # the rarest class has run out
            raise
        place = {"size": size, "headline": not splits}
        for repeat, fold in enumerate(folds):
            is_main = whole.chooses_winner and not splits
            name = f"size_{size}_{f'fold_{repeat + 1}' if count > 1 else whole.test_set}"
            task = whole.model_copy(update=place | {"repeat": repeat, "chooses_winner": is_main})
            splits[MAIN if is_main else name] = Split(task, [fold], test)
    return splits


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


def _restricted(split: Split, labels: np.ndarray, pair: list[int]) -> Split:
    """Each image keeps its side of every split."""

    def only(rows: np.ndarray) -> np.ndarray:
        return rows[np.isin(labels[rows], pair)]

    folds = [(only(train), only(validation)) for train, validation in split.folds]
    task = split.task.model_copy(update={"classes": pair, "suffix": TWO_CLASS})
    return Split(task, folds, only(split.test))


def _require(data: Dataset, rows: np.ndarray, count: int, purpose: str) -> None:
    for label, name in enumerate(data.classes):
        if len(np.unique(data.groups[rows][data.labels[rows] == label])) < count:
            distinct = len(np.unique(data.groups[data.labels == label]))
            raise InputError(
                why_so_few(data, label, count)
                or f"Class {name!r} has {distinct} distinct samples (copies, and one patient's, "
                f"count as one), too few for {purpose}. Add some, leave it out with --classes, or "
                "use fewer folds or a smaller --test-size."
            )
