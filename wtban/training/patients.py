"""Recognising training patients by ID and values together, since a hash of an ID alone could be
read back by trying every ID."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wtban.data.dataset import Dataset
from wtban.data.entries import folded
from wtban.data.patients.columns import source
from wtban.seeds import derive_seed
from wtban.training.chance import beyond_chance

UNKNOWN = -1
IN_COLUMN = source("")
PATIENTS_PER_LIST, LEAST_LIST = 2, 8
CHANCE = 0.005  # that a stranger matches
SAMPLE = 2000


def patient_keys(patients: Sequence[str]) -> np.ndarray:
    """Numbers that stand for IDs while a study runs. They are as private as the IDs."""
    return np.array([derive_seed(folded(name)) if name else UNKNOWN for name in patients], int)


def found_column(data: Dataset) -> dict[str, str]:
    """As an option, the column in which patients were found. New data with one row for each
    patient would not show it."""
    headings = [text.removeprefix(IN_COLUMN) for text in data.patients_from if IN_COLUMN in text]
    return {"patient_column": headings[0]} if headings else {}


@dataclass
class KnownPatients:
    """Every possible ID leads to one of a few lists of sketches. A training patient's list has
    their own, and all lists are filled to one length with other people's. So the lists show
    neither whether an ID was among the training patients nor how many lead to each."""

    centre: np.ndarray  # of the profiles
    sketches: np.ndarray  # (patients, bits): the signs of each one's mean profile
    lists: np.ndarray  # (lists, length), of indices into `sketches`
    threshold: float  # a likeness that different patients seldom reach
    recall: float  # the share of training patients who reach it with their own sketch

    @classmethod
    def of(cls, keys: np.ndarray, profiles: np.ndarray) -> Self | None:
        """`profiles` is a few numbers for each sample."""
        keys, means, _ = _by_patient(keys, profiles - (centre := profiles.mean(axis=0)))
        if len(keys) < LEAST_LIST:
            return None
        # Seeded by what is not stored: the same in every run, yet not to be retraced.
        rng = np.random.default_rng(list(hashlib.sha256(means.tobytes()).digest()))
        order = rng.permutation(len(keys))
        homes, means = keys[order] % (count := len(keys) // PATIENTS_PER_LIST), means[order]
        sizes = np.bincount(homes, minlength=count)
        is_own = np.arange(max(LEAST_LIST, sizes.max())) < sizes[:, None]
        lists = np.empty(is_own.shape, np.int32)
        lists[is_own] = np.argsort(homes)
        lists[~is_own] = rng.permutation(np.arange((~is_own).sum()) % len(keys))
        some = means[:SAMPLE]
        strangers = (_unit(some) @ _unit(np.sign(some)).T)[~np.eye(len(some), dtype=bool)]
        threshold = np.quantile(strangers, 1 - CHANCE / len(lists[0]), method="higher")
        recall = np.mean(np.sum(_unit(means) * _unit(np.sign(means)), axis=1) > threshold)
        return cls(centre, means > 0, np.sort(lists, axis=1), float(threshold), float(recall))

    def find(self, keys: np.ndarray, profiles: np.ndarray) -> np.ndarray:
        found = np.zeros(len(keys), bool)
        distinct, means, patient_of = _by_patient(keys, profiles - self.centre)
        listed = _unit(2.0 * self.sketches - 1)[self.lists[distinct % len(self.lists)]]
        likeness = np.einsum("pb,plb->pl", _unit(means), listed).max(axis=1)
        # Few patients give few pairs, and so cannot show that a match is as rare as was aimed for.
        chance = max(CHANCE, 2 * self.lists.shape[1] / len(self.sketches) ** 2)
        found[keys != UNKNOWN] = beyond_chance(likeness > self.threshold, chance)[patient_of]
        return found


def _by_patient(keys: np.ndarray, profiles: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct keys, the direction of each one's mean, and each known sample's patient."""
    distinct, patient_of = np.unique(keys[keys != UNKNOWN], return_inverse=True)
    sums = np.zeros((len(distinct), profiles.shape[1]))
    np.add.at(sums, patient_of, profiles[keys != UNKNOWN])
    return distinct, sums, patient_of


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
