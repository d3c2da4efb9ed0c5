"""Ways to name the samples' patients, and the choice between them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wtban.data.entries import Entry

FEWEST = 8  # patients: the four that each of two classes needs
MANY = 20  # this many codes are patients even if each has more samples than there are codes
MOST_SAMPLES = 300  # per patient, on average
FEW_SAMPLES = 20  # fewer may well be of one or two patients, as when a model is applied

# Words for what else samples have in common.
OTHER_THINGS = re.compile(
    r"(?<![a-z])(age|sex|gender|site|hospital|cent(er|re)|clinic|ward|institution|source|scanner"
    r"|device|reader|rad|radiologist|view|position|batch|part|fold|shard|date|time|year|month|day"
    r"|width|height|weight|size|row|column|offset|label|class|finding|diagnosis)s?(?![a-z])"
)


@dataclass
class Naming:
    source: str  # it can follow "found in", and holds no ID
    ids: Sequence[str]  # one per sample; "" where it has none
    is_sure: bool = False  # whether a word or an option says that these are patients

    @property
    def groups(self) -> int:
        return len(set(self.ids) - {""}) + self.ids.count("")


def assign(entries: Sequence[Entry], namings: Iterable[Naming]) -> None:
    """Give a patient to the entries that lack one. Of the guesses, the one that joins most leads,
    since joining too little inflates scores."""
    for naming in sorted(namings, key=lambda naming: 0 if naming.is_sure else naming.groups):
        for entry, patient in zip(entries, naming.ids, strict=True):
            if patient and not entry.patient:
                entry.patient, entry.patient_from = patient, naming.source


def are_many(ids: Sequence[str], labels: Sequence[str], classes: Counter[str]) -> bool:
    """Whether the IDs make many small groups, as patients do and wards or sites do not.
    `classes` counts the labels of the whole data set."""
    groups = set(ids) - {""}
    known = len(ids) - ids.count("")
    fewest = math.sqrt(known)
    if fewest > MANY and sum(bool(re.search(r"\d", name)) for name in groups) >= MANY:
        fewest = max(MANY, known / MOST_SAMPLES)
    if len(groups) < max(FEWEST, fewest):
        return False
    sizes = Counter(zip(ids, labels, strict=True)).items()
    in_large = sum(n for (name, label), n in sizes if name and n > max(1, classes[label] / 4))
    return in_large < known / 2


def collapse(ids: Sequence[str], labels: Sequence[str]) -> bool:
    """Whether there are enough samples to tell that the IDs are too few to be patients."""
    known = len(ids) - ids.count("")
    return known >= FEW_SAMPLES and not are_many(ids, labels, Counter(labels))
