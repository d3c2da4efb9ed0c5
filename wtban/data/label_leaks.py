"""Columns of a table that give the label away, told from strong features by their values."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import gammaln

RECODED = "it is the label in another code"
COUNTER = "it numbers rows that are in order of class"
BLANK = "it is blank in some classes and filled in the others"
SLIPS = 0.01  # the share of a class that may be miscoded
CHANCE = 0.001  # that any column of a table looks recoded by accident
GLANCE = 60  # rows, which rule out most columns at once
FEWEST_ROWS = 8


def leaking_columns(rows: Sequence[np.ndarray], labels: Sequence[str]) -> dict[int, str]:
    """The reason for each, by its number. The rows are in the file's order."""
    if len(rows) < FEWEST_ROWS:
        return {}
    y = np.unique(labels, return_inverse=True)[1]
    members = [np.flatnonzero(y == label)[:GLANCE] for label in range(y.max() + 1)]
    heads = [np.array([rows[row] for row in some]) for some in members]
    head = max(heads, key=len)
    repeats = (np.diff(np.sort(head, axis=0), axis=0) == 0).sum(axis=0)
    known = (~np.isnan(head)).sum(axis=0)
    parts_classes = np.any(
        [(a[: len(b)] == b[: len(a)]).sum(axis=0) <= 3 for a, b in pairwise(heads)], axis=0
    )
    may_be_code = parts_classes & (known - repeats <= 2 * len(heads) + 2)
    steps = np.diff(head, axis=0)
    is_ordered = np.minimum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)) <= 0.2 * (
        known - repeats - 1
    )
    may_count = is_ordered | ((repeats == 0) & ~(np.floor(head) < head).any(axis=0))

    found = {}
    may_be_blank = np.any([np.isnan(some).mean(axis=0) > 0.9 for some in heads], axis=0)
    suspects = np.flatnonzero(may_be_code | may_count | may_be_blank)
    for number, column in zip(suspects, np.array([row[suspects] for row in rows]).T, strict=True):
        x, classes = column[~np.isnan(column)], y[~np.isnan(column)]
        # Blanks all become one median, by which a model can know the class.
        if may_be_blank[number] and _is_recoded(np.isnan(column), y, CHANCE / head.shape[1]):
            found[int(number)] = BLANK
        elif len(x) < FEWEST_ROWS:
            continue
        elif may_be_code[number] and _is_recoded(x, classes, CHANCE / head.shape[1]):
            found[int(number)] = RECODED
        elif (_counts_rows(x, classes) or _never_repeats(x, classes)) and (
            _are_clustered(classes) or _are_clustered(classes[np.argsort(x, kind="stable")])
        ):
            found[int(number)] = COUNTER
    if list(found.values()).count(COUNTER) > 2:  # features that were turned into ranks
        return {
            number: reason
            for number, reason in found.items()
            if reason != COUNTER or is_ordered[number]
        }
    return found


def _is_recoded(x: np.ndarray, y: np.ndarray, level: float) -> bool:
    """Each class has one value, as in a one-hot piece, or each of a few values has one class."""
    values, classes = (np.unique(part, return_inverse=True)[1] for part in (x, y))
    table = np.zeros((classes.max() + 1, values.max() + 1))
    np.add.at(table, (classes, values), 1)

    def follows(table: np.ndarray) -> bool:
        """Whether a row settles the column, in more ways than chance could arrange."""
        if (table.max(axis=1) < (1 - SLIPS) * table.sum(axis=1)).any():
            return False
        sizes = np.bincount(table.argmax(axis=1), table.sum(axis=1))
        return bool(gammaln(len(x) + 1) - gammaln(sizes + 1).sum() > -np.log(level))

    return follows(table) or (table.shape[1] <= 2 * len(table) + 1 and follows(table.T))


def _counts_rows(x: np.ndarray, y: np.ndarray) -> bool:
    """It goes up or down the file, perhaps with gaps or restarts. A feature by which the file
    was sorted has fractions, ties, or wide and uneven steps."""
    steps = np.diff(x)
    if np.mean(steps < 0) > np.mean(steps > 0):
        steps = -steps
    usual = np.median(steps)
    if usual > 0 and np.isclose(steps, usual).mean() >= 0.8:
        return True
    if (x % 1).any():
        return False
    if np.mean(steps > 0) >= 0.8 and np.mean(steps == 0) <= 0.02 and usual <= 3:
        return True
    is_by_class = np.count_nonzero(np.diff(y)) == len(np.unique(y)) - 1
    return bool(is_by_class and (steps >= 0).all() and np.mean(steps > 0) > 0.2)


def _never_repeats(x: np.ndarray, y: np.ndarray) -> bool:
    """In any order, whole numbers that lie so close within a class would tie, if measured."""
    gaps = np.concatenate([np.diff(np.sort(x[y == label])) for label in np.unique(y)])
    if (x % 1).any() or not len(gaps) or not gaps.all():
        return False
    expected_ties = len(gaps) / (3 * np.median(gaps))
    return bool(expected_ties >= 12)


def _are_clustered(y: np.ndarray) -> bool:
    """Whether the class changes less than half as often as in a shuffled table."""
    by_chance = 1 - ((np.bincount(y) / len(y)) ** 2).sum()
    return bool(np.mean(np.diff(y) != 0) < by_chance / 2)
