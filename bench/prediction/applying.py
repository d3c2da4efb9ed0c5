"""Decoding samples and putting them through a model, a block at a time."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from wtban.data.dataset import Samples, picture_digest
from wtban.data.entries import Entry, folded
from wtban.data.images import PATIENT, attempt_each, read_image, read_masks
from wtban.errors import InputError
from wtban.saving import SavedModel
from wtban.steps import Kind

BLOCK = 1024  # files at a time, so that memory does not grow with their number


@dataclass
class Applied:
    """All but `errors` have one item for each sample that could be read."""

    probabilities: np.ndarray
    errors: dict[int, str] = field(default_factory=dict)  # by the entry's number
    read: list[int] = field(default_factory=list)  # the entries' numbers
    copies: list[bool] = field(default_factory=list)  # of training samples
    differences: list[str] = field(default_factory=list)  # from the training data
    patients: list[str] = field(default_factory=list)
    digests: list[str] = field(default_factory=list)
    profiles: list[np.ndarray] = field(default_factory=list)


def apply_model(model: SavedModel, sources: list[list[Entry]]) -> Applied:
    applied = Applied(np.empty((0, len(model.classes))))
    probabilities, start = [applied.probabilities], 0
    for block in _blocks(model, sources):
        decoded = dict(enumerate(_decode(block, model), start))
        start += len(block)
        applied.errors |= {n: str(x) for n, x in decoded.items() if isinstance(x, InputError)}
        if not (read := {n: x for n, x in decoded.items() if not isinstance(x, InputError)}):
            continue
        values, masks, patients = zip(*read.values(), strict=True)
        samples = Samples(np.array(values), None if masks[0] is None else np.array(masks))
        with quiet_stderr():
            probabilities.append(model.predict_proba(samples.images, samples.masks))
        applied.read += read
        applied.copies += model.was_trained_on(samples.images).tolist()
        applied.differences += model.differences(samples.images)
        applied.patients += map(folded, patients)
        applied.digests += map(picture_digest, values)
        applied.profiles += list(model.memory.profiles(samples.images))
    applied.probabilities = np.concatenate(probabilities)
    return applied


def _blocks(model: SavedModel, sources: list[list[Entry]]) -> list[list[Entry]]:
    if model.columns:  # each table is judged as a whole
        return sources
    entries = [entry for source in sources for entry in source]
    return [entries[start : start + BLOCK] for start in range(0, len(entries), BLOCK)]


def _decode(entries: list[Entry], model: SavedModel) -> list[tuple | InputError]:
    """Each one's values, mask and patient."""
    if (side := model.image_size) is None:
        return [(entry.row, None, entry.patient) for entry in entries]
    needs_masks = model.takes == Kind.MASKED

    def read(index: int) -> tuple:
        entry = entries[index]
        assert entry.file
        if needs_masks and not entry.mask:
            raise InputError(f"This model needs a lung mask, and {entry.file} has none.")
        image, properties = read_image(entry.file, side)
        mask = read_masks([entry.mask], side)[0] if needs_masks and entry.mask else None
        return image, mask, entry.patient or properties[PATIENT]

    return attempt_each(read, len(entries))


@contextmanager
def quiet_stderr() -> Iterator[None]:
    """TensorFlow's C++ side prints banners that no setting turns off."""
    sys.stderr.flush()
    saved = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
