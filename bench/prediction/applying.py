"""Decoding samples and putting them through a model, a block at a time."""

import numpy as np
import pandas as pd

from wtban.data.dataset import Samples, picture_digest
from wtban.data.entries import Entry, folded
from wtban.data.images import PATIENT, attempt_each, read_image, read_masks
from wtban.errors import InputError
from wtban.models.backend import quiet_stderr
from wtban.saving import SavedModel
from wtban.steps import Kind

BLOCK = 1024  # files at a time, so that memory does not grow with their number
COLUMNS = "probabilities", "training_image", "unlike_training", "patient", "digest", "profile"


def apply_model(model: SavedModel, sources: list[list[Entry]]) -> tuple[pd.DataFrame, dict]:
    """A row of `COLUMNS` for each entry that could be read, and an error for each of the others,
    both by the entry's number."""
    rows, errors = dict[int, tuple](), dict[int, str]()
    for block in _blocks(model, sources):
        decoded = dict(enumerate(_decode(block, model), len(rows) + len(errors)))
        errors |= {n: str(x) for n, x in decoded.items() if isinstance(x, InputError)}
        if not (read := {n: x for n, x in decoded.items() if not isinstance(x, InputError)}):
            continue
        values, masks, patients = zip(*read.values(), strict=True)
        samples = Samples(np.array(values), None if masks[0] is None else np.array(masks))
        with quiet_stderr():
            probabilities = model.predict_proba(samples.images, samples.masks)
        marks = model.was_trained_on(samples.images), model.differences(samples.images)
        names = map(folded, patients), map(picture_digest, values)
        found = zip(
            probabilities, *marks, *names, model.memory.profiles(samples.images), strict=True
        )
        rows.update(zip(read, found, strict=True))
    return pd.DataFrame(rows.values(), list(rows), COLUMNS), errors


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
