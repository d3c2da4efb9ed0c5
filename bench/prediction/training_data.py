"""Which of the new samples the model was trained on, or come from its training patients."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from bench.results.export import FORMULA_STARTS
from bench.study.splits import MAIN
from wtban.data.entries import Entry, folded
from wtban.data.patients.paths import without_visit
from wtban.saving import SavedModel
from wtban.training.patients import patient_keys

LEAST_RECALL = 0.5
AWAY = "Training patients are checked by ID only in the study folder, beside its splits.csv."


def find_overlap(
    model: SavedModel, folder: Path, applied: pd.DataFrame, entries: list[Entry]
) -> tuple[np.ndarray, list[str], bool]:
    """Which samples are of training patients; notes on what could not be checked; and whether
    overlap is ruled out, as none was found by checks that would have found some."""
    copies, names = applied["training_image"].to_numpy(bool), applied["patient"].to_numpy(str)
    notes, is_able = [], model.memory.knows_copies
    if not is_able:
        notes.append("This model cannot tell for sure whether a row was among its training rows.")
    patients = np.isin(names, names[copies & (names != "")])
    if (known := _listed_patients(folder.resolve().parent / "splits.csv", model)) is not None:
        listed = zip(applied["patient"], entries, strict=True)
        patients |= np.array([not known.isdisjoint(_ids(*sample)) for sample in listed], bool)
    elif any(names):
        if sketched := model.memory.patients:
            patients |= sketched.find(patient_keys(names.tolist()), np.stack([*applied["profile"]]))
        if sketched or model.memory.is_format_1:
            is_able &= bool(sketched and sketched.recall >= LEAST_RECALL)
            notes.append(f"{AWAY} Here, some may be missed.")
    return patients, notes, is_able and not (copies | patients).any()


def _ids(patient: str, entry: Entry) -> list[str]:
    """One file of each patient does not show which part of its path is the ID, so try each."""
    if patient or not entry.file:
        return [patient]
    name = folded(entry.file.name)
    parts = [n[: w.end()] for n in (name, without_visit(name)) for w in re.finditer(r"[^\W_]+", n)]
    parts += map(folded, entry.file.parts[-4:-1])
    return [part for part in parts if not re.fullmatch(r"\d{1,4}", part)]  # or running numbers


def _listed_patients(file: Path, model: SavedModel) -> set[str] | None:
    """The training patients in the study's splits.csv, if it is there and names any."""
    wanted = {"task", "split", "sample", "patient"}
    try:
        rows = pd.read_csv(file, dtype=str, keep_default_na=False, usecols=wanted.__contains__)
        rows = rows[(rows["task"] == MAIN) & (rows["split"] != "test")]
        # Format 1 lists no patients, but a table's rows go by their IDs.
        names = rows["sample" if model.columns and "patient" not in rows else "patient"]
    except (OSError, ValueError, KeyError):
        return None
    names = names[(names != "") & ~names.str.fullmatch(r"row \d+")]
    plain = (n[1:] if n[0] == "'" and n[1:].startswith(FORMULA_STARTS) else n for n in names)
    return set(map(folded, plain)) or None
