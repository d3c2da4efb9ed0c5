"""Samples as a folder, a manifest or a table lists them, and the choice of some."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from wtban.data.dataset import choose_classes
from wtban.data.options import DataOptions
from wtban.errors import InputError, listed
from wtban.seeds import derive_seed

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(["val", "valid", "validation", "dev"], "validation")
MAX_CLASSES, MAX_SUBGROUPS = 100, 50
MOST_GRADES, FEWEST_SAMPLES = 10, 4
QUANTITY = re.compile(r"[-+−]?[\d.,]+(e[-+]?\d+)? ?(y|yr|years?)?", re.IGNORECASE)


@dataclass
class Entry:
    sample: str  # a path relative to the data, or a row's ID; private
    label: str
    file: Path | None = None
    mask: Path | tuple[Path, ...] | None = None  # a tuple has a file per lung
    row: np.ndarray | None = None  # of a feature table
    patient: str = ""
    patient_from: str = ""  # it can follow "found in", and holds no ID
    split: str = ""
    subgroups: dict[str, str] = field(default_factory=dict)
    why_unlabelled: str = "rows with no label"  # it can follow a count


@lru_cache(maxsize=2**16)
def folded(text: str) -> str:
    """Equal for spellings that a person would take for the same word."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0$|(?<=[^\W\d_])\.$", r"\1", plain)


def one_spelling(texts: Sequence[str]) -> list[str]:
    """Each text in its commonest spelling."""
    spellings: dict[str, str] = {}
    for text, _ in Counter(texts).most_common():
        spellings.setdefault(folded(text), text)
    return [spellings[folded(text)] for text in texts]


def chosen(
    entries: list[Entry], options: DataOptions, left_out: Counter[str], origin: Path
) -> list[Entry]:
    """Those that the options ask for, by class."""
    by_class = defaultdict(list)
    for entry, label in zip(entries, one_spelling([e.label for e in entries]), strict=True):
        entry.label = label
        by_class[label].append(entry)
    classes = choose_classes(sorted(by_class), options.classes)
    if len(classes) < 2:
        found = f"only the class {classes[0]}" if classes else "no labelled samples"
        raise InputError(f"{origin} gives {found}, and a study needs two classes or more.")
    if len(classes) > MOST_GRADES and all(map(QUANTITY.fullmatch, classes)):
        is_age = re.search(r"(?<![A-Za-z])age|Age|AGE", options.target or "")
        smallest = min(len(by_class[name]) for name in classes)
        if is_age or len(classes) > MAX_CLASSES or smallest < FEWEST_SAMPLES:
            raise InputError(
                f"The labels of {origin} are {len(classes)} different numbers "
                f"({listed(classes, 3)}), so they look like a measurement, such as an age. A study "
                "predicts classes: name another column with --target, or bin this one."
            )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{origin} gives {len(classes)} classes ({listed(classes, 3)}), over the limit of "
            f"{MAX_CLASSES}. Check where the labels come from, or choose some with --classes."
        )
    kept = []
    for name in classes:
        kept += (some := _sample(by_class[name], name, options))
        left_out["beyond --per-class"] += len(by_class[name]) - len(some)
    return kept


def describe(
    entries: list[Entry], copies: np.ndarray, other_ids: Sequence[str] = ()
) -> dict[str, Any]:
    """A `Dataset`'s fields that follow from its entries and its groups of copies. `other_ids`
    are the patients in the entries' DICOM headers."""
    patients = [folded(entry.patient) for entry in entries]
    sources = [entry.patient_from for entry in entries] + ["DICOM headers"] * any(other_ids)
    classes = list(dict.fromkeys(entry.label for entry in entries))
    return {
        "classes": classes,
        "labels": np.array([classes.index(entry.label) for entry in entries]),
        "samples": [entry.sample for entry in entries],
        "copies": copies,
        "groups": _groups(copies, patients, other_ids),
        "patients": [own or other or "" for own, other in zip_longest(patients, other_ids)],
        "patients_from": list(dict.fromkeys(filter(None, sources))),
        "splits": np.array([e.split for e in entries]) if any(e.split for e in entries) else None,
        "subgroups": {name: _subgroup(entries, name) for name in entries[0].subgroups},
    }


def _sample(entries: list[Entry], name: str, options: DataOptions) -> list[Entry]:
    """A test set that came with the data stays whole, so that scores on it can be compared."""
    if (count := options.per_class) is None:
        return entries
    pool = [index for index, entry in enumerate(entries) if entry.split != "test"]
    if len(pool) < count:
        where = " outside the test set" * (len(pool) < len(entries))
        raise InputError(
            f"Class {name!r} has {len(pool)} images{where}, too few for --per-class {count}. "
            f"Use --per-class {len(pool)} or less."
        )
    rng = np.random.default_rng(derive_seed(options.seed, "per class", name))
    beyond = {pool[index] for index in rng.permutation(len(pool))[count:]}
    return [entry for index, entry in enumerate(entries) if index not in beyond]


def _groups(copies: np.ndarray, *namings: Sequence[str]) -> np.ndarray:
    """Copies and patients together, numbered in order of their first member."""
    joined = DisjointSet(copies.tolist())
    for patients in namings:
        first_of: dict[str, int] = {}
        for copy, patient in zip(copies.tolist(), patients, strict=False):
            if patient:
                joined.merge(first_of.setdefault(patient, copy), copy)
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(joined[copy], len(numbers)) for copy in copies.tolist()])


def _subgroup(entries: list[Entry], name: str) -> np.ndarray:
    values = one_spelling([entry.subgroups[name] or "unknown" for entry in entries])
    if (count := len(set(values))) > MAX_SUBGROUPS:
        raise InputError(
            f"The column {name} has {count} values. Bin them into {MAX_SUBGROUPS} or fewer."
        )
    return np.array(values)
