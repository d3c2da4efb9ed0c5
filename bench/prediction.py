"""Applying a saved model to files, and scoring it where their folders give labels."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console

from bench.export import write_csv
from bench.results.comparison import metrics_table
from bench.terminal import show_table
from wtban.data.dataset import picture_digest
from wtban.data.folders import list_images
from wtban.data.images import read_images
from wtban.errors import InputError, listed
from wtban.models.backend import use_one_cpu_thread
from wtban.saving import SavedModel, load_model, prediction_table
from wtban.stats.intervals import Bootstrap

BLOCK = 1024  # files at a time, so that memory does not grow with their number


def predict_files(folder: Path, paths: list[Path], out: Path, console: Console) -> None:
    left_out: Counter[str] = Counter()
    found = _find(paths, left_out)
    _check_out(out)
    use_one_cpu_thread()  # as in the study, so that the same image gets the same numbers
    with _quiet_stderr():
        model = load_model(folder)
    files, blocks, seen = list(found), [], []
    digests: list[str] = []
    for start in range(0, len(files), BLOCK):
        images, _ = read_images(files[start : start + BLOCK], model.image_size)
        with _quiet_stderr():
            blocks.append(model.predict_proba(images))
        digests += map(picture_digest, images)
        seen += model.was_trained_on(images).tolist()
    probabilities = np.concatenate(blocks)
    table = prediction_table(probabilities, model.classes)
    table.insert(0, "sample", [file.as_posix() for file in files])
    labels = pd.Series([_label(names, model.classes) for names in found.values()], dtype=object)
    if labels.notna().any():
        table["label"] = labels
    table["training_image"] = seen
    write_csv(table, out)

    console.print(f"Wrote {len(table)} predictions to {out}.")
    if left_out:
        console.print(f"Files left out: {', '.join(f'{n} {why}' for why, n in left_out.items())}.")
    if any(seen):
        console.print(
            f"! {sum(seen)} of these were training images, or copies, and are not scored.",
            style="yellow",
        )
    scorable = (labels.notna() & ~table["training_image"]).to_numpy()
    if scorable.any():
        if unlabelled := labels.isna().sum():
            console.print(f"{unlabelled} images are in no class's folder, and are not scored.")
        truth = np.array([model.classes.index(label) for label in labels[scorable]])
        _show_scores(console, model, truth, probabilities[scorable], np.array(digests)[scorable])


def _find(paths: list[Path], left_out: Counter[str]) -> dict[Path, list[str]]:
    """Each file, with the folders between it and the path that was given, innermost first."""
    found = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        files = list_images(path, left_out) if path.is_dir() else [path]
        if not files:
            raise InputError(f"{path} holds no PNG or JPEG files.")
        for file in files:
            inside = file.relative_to(path).parts[-2::-1] if path.is_dir() else None
            found[file] = [] if inside is None else [*inside, *path.resolve().parts[:-3:-1]]
    return found


def _label(folders: list[str], classes: list[str]) -> str | None:
    spellings = {name.casefold(): name for name in classes} | {name: name for name in classes}
    matches = (spellings.get(name) or spellings.get(name.casefold()) for name in folders)
    return next(filter(None, matches), None)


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
            f"There are no images of {listed(missing)}, so no mean over classes is given."
        )
        overall &= table["metric"] == "accuracy"
    show_table(console, f"External test on {len(truth)} images", table[overall | by_class])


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
