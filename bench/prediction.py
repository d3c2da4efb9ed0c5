"""Applying a saved model to files, and scoring it where they have labels."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console

from bench.export import write_csv
from bench.results.comparison import metrics_table
from bench.terminal import show_table
from wtban.data.columns import LABELS
from wtban.data.dataset import picture_digest
from wtban.data.entries import Entry, folded
from wtban.data.folders import list_entries
from wtban.data.images import FORMATS, PATIENT, is_image, read_images, read_masks
from wtban.data.manifests import IMAGES, check_files, read_manifest
from wtban.data.options import DataOptions
from wtban.data.sheets import Sheet, column_name, open_sheet
from wtban.data.tables import read_mat, read_table
from wtban.errors import InputError, listed
from wtban.models.backend import use_one_cpu_thread
from wtban.saving import SavedModel, load_model, prediction_table
from wtban.stats.intervals import Bootstrap
from wtban.steps import Kind

BLOCK = 1024  # files at a time, so that memory does not grow with their number


def predict_files(folder: Path, paths: list[Path], out: Path, console: Console) -> None:
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    _check_out(out)
    use_one_cpu_thread()  # as in the study, so that the same image gets the same numbers
    with _quiet_stderr():
        model = load_model(folder)
    left_out: Counter[str] = Counter()
    entries = [entry for path in paths for entry in _entries(path, model, left_out)]
    if model.takes == Kind.MASKED and (bare := [e.sample for e in entries if not e.mask]):
        raise InputError(
            f"This model needs lung masks, and there is none for {listed(bare, 5)}. Give a folder "
            "that has a masks/ folder, or a manifest with a mask column."
        )
    blocks, seen, groups = [], [], []
    for start in range(0, len(entries), BLOCK):
        values, masks, block_groups = _decode(entries[start : start + BLOCK], model)
        with _quiet_stderr():
            blocks.append(model.predict_proba(values, masks))
        seen += model.was_trained_on(values).tolist()
        groups += block_groups
    probabilities = np.concatenate(blocks)
    table = prediction_table(probabilities, model.classes)
    table.insert(0, "sample", [entry.sample for entry in entries])
    labels = pd.Series(
        [_class_among([e.label], model.classes) or None for e in entries], dtype=object
    )
    if labels.notna().any():
        table["label"] = labels
    table["training_image"] = seen
    write_csv(table, out)

    noun = "rows" if model.columns else "images"
    console.print(f"Wrote {len(table)} predictions to {out}.")
    if left_out:
        console.print(f"Left out: {', '.join(f'{n} {why}' for why, n in left_out.items())}.")
    if any(seen):
        console.print(
            f"! {sum(seen)} of these were training {noun}, or copies, and are not scored.",
            style="yellow",
        )
    scorable = (labels.notna() & ~table["training_image"]).to_numpy()
    if scorable.any():
        if unlabelled := labels.isna().sum():
            console.print(
                f"{unlabelled} {noun} are of none of the model's classes, and are not scored."
            )
        truth = np.array([model.classes.index(label) for label in labels[scorable]])
        _show_scores(console, model, truth, probabilities[scorable], np.array(groups)[scorable])


def _entries(path: Path, model: SavedModel, left_out: Counter[str]) -> list[Entry]:
    if model.columns:
        found = _rows(path, model, model.columns)
    elif path.is_dir():
        found = list_entries(path, left_out)
        outer = path.resolve().parts[:-3:-1]
        for entry in found:  # the innermost folder that is named after a class gives the label
            folders = [*Path(entry.sample).parts[-2::-1], *outer]
            entry.label = _class_among(folders, model.classes)
            entry.sample = (path / entry.sample).as_posix()
    elif is_image(path):
        found = [Entry(path.as_posix(), "", path)]
    else:
        with open_sheet(path, [*IMAGES, *model.column_options.values()]) as sheet:
            options = _as_in_the_study(sheet, model)
            if sheet.find(options.image_column, IMAGES) is None:
                raise InputError(f"{path} has no column named image, and this model takes images.")
            check_files(found := read_manifest(sheet, options, left_out), path)
    if not found:
        raise InputError(f"{path} holds no {'rows' if model.columns else FORMATS + ' files'}.")
    return found


def _as_in_the_study(sheet: Sheet, model: SavedModel) -> DataOptions:
    """Where the study's target is absent, no other column passes for it."""
    names = set(map(column_name, sheet.headings))
    given: dict[str, Any] = {
        k: v for k, v in model.column_options.items() if column_name(v) in names
    }
    if "target" in model.column_options and "target" not in given:
        sheet.headings = [h if column_name(h) not in LABELS else "" for h in sheet.headings]
    return DataOptions(**given)


def _rows(path: Path, model: SavedModel, columns: list[str]) -> list[Entry]:
    if path.suffix.lower() != ".mat":
        with open_sheet(path, columns, "This model takes a table.") as sheet:
            return read_table(sheet, _as_in_the_study(sheet, model), columns)[0]
    entries, found = read_mat(path)
    if found != columns:
        raise InputError(f"{path} has {len(found)} columns, and the model takes {len(columns)}.")
    return entries


def _decode(entries: list[Entry], model: SavedModel) -> tuple[np.ndarray, Any, list[str]]:
    """Their values, their masks, and names that are equal for one patient or one picture."""
    masks, patients = None, [""] * len(entries)
    if model.image_size is None:
        values = np.array([entry.row for entry in entries])
    else:
        values, properties = read_images([e.file for e in entries if e.file], model.image_size)
        patients = properties[PATIENT]
        if model.takes == Kind.MASKED:
            masks = read_masks([e.mask for e in entries if e.mask], model.image_size)
    known = zip(entries, patients, values, strict=True)
    return values, masks, [e.patient or patient or picture_digest(x) for e, patient, x in known]


def _class_among(names: list[str], classes: list[str]) -> str:
    spellings = {folded(name): name for name in classes}
    return next((spellings[name] for name in map(folded, names) if name in spellings), "")


def _check_out(out: Path) -> None:
    if out.is_dir():
        raise InputError(f"--out should be a file; {out} is a folder.")
    if out.is_file():
        with out.open("rb") as existing:
            if existing.read(17) not in (b"", b"sample,predicted,"):
                raise InputError(f"{out} exists and holds no predictions. Give another --out.")


def _show_scores(
    console: Console,
    model: SavedModel,
    truth: np.ndarray,
    probabilities: np.ndarray,
    groups: np.ndarray,
) -> None:
    table = metrics_table(Bootstrap(truth, groups).estimates(probabilities[None]), model.classes)
    present = [model.classes[label] for label in np.unique(truth)]
    overall = table["class"] == "overall"
    by_class = table["class"].isin(present) & (table["metric"] == "sensitivity") & ~overall
    if missing := [name for name in model.classes if name not in present]:
        console.print(
            f"There are no samples of {listed(missing)}, so no mean over classes is given."
        )
        overall &= table["metric"] == "accuracy"
    show_table(console, f"External test on {len(truth)} samples", table[overall | by_class])


@contextmanager
def _quiet_stderr() -> Iterator[None]:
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
