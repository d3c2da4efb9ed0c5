"""Patients in a column: by its heading, or by how its values repeat."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
from scipy import stats

from wtban.data.entries import folded
from wtban.data.patients.namings import FEWEST, OTHER_THINGS, Naming, are_many, collapse

_PERSON = "patient(en)?|paciente|paziente|subject|subj|participant|person|individual"
_CODE = "u?id|identifier|code|key|no|nr|num|number"
_PREFIX = "(anon(ymi[sz]ed|ymous)?|pseudo|hashed|unique|study)?"
# Of headings, without their spaces and signs.
SURE = re.compile(
    rf"{_PREFIX}(({_PERSON}|donor|pat|pt)({_CODE})|subid|id({_PERSON})|mrn)"
    r"|patient|subject|participant|pid|medicalrecord(no|number)"
)
LIKELY = re.compile(
    rf"({_PERSON}|case)(s?name|ref|index|{_CODE})?|(pat|pt)name"
    rf"|.*({_PERSON})({_CODE})|(hospital|clinic)(no|nr|num|number)"
)
SOME_ID = re.compile(r"(.* )?(u?id|accession( .*)?)")
# Values with digits that are no codes: ages, dates and sizes.
MEASURE = re.compile(
    r"[\d.,]+ ?(y|yr|years?|mm|cm|kg)|\d+([-/.]\d+){2}\b.*|\d+ ?[x×] ?\d+|\d*[.,]\d+"
)

OLDEST = 105  # years
CHANCE = 0.001  # that any column of a file is taken for the patient by accident
COMPARED = 64  # features, in which one patient's rows should be alike


def is_patient_heading(heading: str) -> bool:
    return bool(SURE.fullmatch(_squeezed(heading)))


def may_name_patients(heading: str) -> bool:
    return bool(LIKELY.fullmatch(_squeezed(heading)))


def source(heading: str) -> str:
    return f"the column {' '.join(heading.split())}"


def in_columns(
    texts: Mapping[str, Sequence[str]],
    labels: Sequence[str],
    features: Sequence[str] = (),
    values: np.ndarray | None = None,
) -> dict[str, Naming]:
    """The columns that name patients, by heading. `texts` holds columns of cells, and `values` a
    table's numbers, whose columns may be patients too if `features` names them."""
    found, unknown = {}, dict[str, np.ndarray]()
    for heading, cells in texts.items():
        words = _words(heading)
        if is_patient_heading(heading):
            found[heading] = Naming(source(heading), cells, is_sure=True)
        elif may_name_patients(heading):
            if not collapse(cells, labels):
                found[heading] = Naming(source(heading), cells)
        elif OTHER_THINGS.search(words) or len(set(cells) - {""}) == sum(map(bool, cells)):
            continue
        elif SOME_ID.fullmatch(words):
            if are_many(cells, labels, Counter(labels)):
                found[heading] = Naming(source(heading), cells)
        elif all(re.fullmatch(r"(\d+([.,]0)?)?", cell) for cell in set(cells)):
            unknown[heading] = np.array([folded(cell) or "nan" for cell in cells], float)
        else:
            unknown[heading] = np.array([folded(cell) for cell in cells])
    if any(naming.is_sure for naming in found.values()):
        return found
    if values is not None and features:
        for column in np.flatnonzero(~(values[:100] % 1 > 0).any(axis=0)).tolist():
            if not OTHER_THINGS.search(_words(features[column])):
                unknown[features[column]] = values[:, column]
    return found | _by_repeats(unknown, labels, values)


def _by_repeats(
    columns: dict[str, np.ndarray], labels: Sequence[str], values: np.ndarray | None
) -> dict[str, Naming]:
    """At most one: what else is constant in a patient, such as a blood count, is a feature."""

    @cache
    def ranks() -> np.ndarray | None:
        if values is None or values.shape[1] < 4:
            return None
        some = values[:, :: -(-values.shape[1] // COMPARED)]
        return stats.rankdata(np.nan_to_num(some), axis=0)

    candidates, classes, label_array = [], Counter(labels), np.array(labels)
    for heading, column in columns.items():
        if is_numeric := column.dtype.kind == "f":
            if not _could_number_people(column):
                continue
            ids = ["" if np.isnan(value) else f"{value:.0f}" for value in column]
        else:
            ids = column.tolist()
        distinct = set(ids) - {""}
        if any(map(MEASURE.fullmatch, distinct)) or not are_many(ids, labels, classes):
            continue
        is_code = not is_numeric and all(re.fullmatch(r"\S*\d\S*", name) for name in distinct)
        rows = np.flatnonzero(np.array(ids) != "")
        if (
            is_code
            or _come_in_runs(column[rows], is_feature=is_numeric and values is not None)
            or _repeats_are_alike(column, rows, label_array, ranks(), CHANCE / len(columns))
        ):
            mixed = len({pair for pair in zip(ids, labels, strict=True) if pair[0]}) - len(distinct)
            candidates.append(((is_numeric, mixed, len(distinct)), heading, ids))
    if not candidates:
        return {}
    _, heading, ids = min(candidates, key=lambda candidate: candidate[0])
    return {heading: Naming(source(heading), ids)}


def _could_number_people(column: np.ndarray) -> bool:
    """Whole numbers that repeat, and are long or were counted off. Ages are neither."""
    known = column[~np.isnan(column)]
    numbers = np.unique(known)
    if not FEWEST <= len(numbers) <= 0.9 * len(known) or numbers[0] < 0 or (numbers % 1).any():
        return False
    density = len(numbers) / (numbers[-1] - numbers[0] + 1)
    return bool(
        np.median(numbers) >= 1000
        or (density >= 0.5 and numbers[0] <= 5)
        or (density >= 0.9 and numbers[-1] > OLDEST)
    )


def _come_in_runs(column: np.ndarray, is_feature: bool) -> bool:
    """Sorting a table by a feature makes runs too, in order and of uneven length."""
    starts = np.flatnonzero(np.append(True, column[1:] != column[:-1]))
    distinct, sizes = np.unique(column, return_counts=True)
    if len(starts) - len(distinct) > 0.1 * (len(column) - len(distinct)):
        return False
    is_unsorted = 0.1 < np.mean(np.diff(column[starts]) > 0) < 0.9 if is_feature else True
    return bool(is_unsorted or not np.ptp(sizes))


def _repeats_are_alike(
    column: np.ndarray, rows: np.ndarray, labels: np.ndarray, ranks: np.ndarray | None, level: float
) -> bool:
    """Under a feature, however strong, rows with equal values are about as alike as rows with
    neighbouring values. Under an ID they are far more alike, in label or in the features."""
    rows = np.random.default_rng(0).permutation(rows)  # the file's order must not make the pairs
    rows = rows[np.argsort(column[rows], kind="stable")]
    first, second = rows[:-1], rows[1:]
    same = column[first] == column[second]
    distances = [(labels[first] != labels[second], 0.25)]
    if ranks is not None:
        apart = np.abs(ranks[first] - ranks[second]).mean(axis=1)
        is_new = apart > 0  # copies of a row say nothing of this column
        same, distances = same[is_new], [(distances[0][0][is_new], 0.25), (apart[is_new], 0.8)]
    return min(same.sum(), (~same).sum()) >= FEWEST - 1 and any(
        distance[same].mean() < ratio * distance[~same].mean()
        and stats.mannwhitneyu(1.0 * distance[same], 1.0 * distance[~same]).pvalue < level
        for distance, ratio in distances
    )


def _words(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()))


def _squeezed(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())
