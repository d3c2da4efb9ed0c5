"""What `bench.predict` does, from start to end."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console

from bench.prediction.applying import apply_model
from bench.prediction.inputs import check_masks, class_among, find_entries
from bench.prediction.showing import show_marks, show_scores
from bench.prediction.training_data import find_overlap
from bench.results.export import write_csv
from wtban.data.options import DataOptions
from wtban.errors import InputError
from wtban.models.backend import quiet_stderr, use_one_cpu_thread
from wtban.saving import load_model, model_folder, prediction_table

MARKS = ["training_image", "training_patient", "unlike_training"]


def predict_files(
    folder: Path, paths: list[Path], out: Path, console: Console, options: DataOptions | None = None
) -> None:
    """Files that cannot be read raise an `InputError` once the others are written."""
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    _check_out(out)
    use_one_cpu_thread()  # as in the study, so that the same image gets the same numbers
    with quiet_stderr():
        model = load_model(folder := model_folder(folder))
    left_out: Counter[str] = Counter()
    sources = [find_entries(path, model, options or DataOptions(), left_out) for path in paths]
    check_masks(entries := [entry for source in sources for entry in source], model)
    applied, errors = apply_model(model, sources)
    read = [entries[number] for number in applied.index]
    applied["training_patient"], notes, is_external = find_overlap(model, folder, applied, read)
    applied["given"] = given = [entry.label for entry in read]
    applied["label"] = applied["given"].map(
        {n: class_among([n], model.classes) for n in set(given)}
    )

    probabilities = np.reshape([*applied["probabilities"]], (-1, len(model.classes)))
    table = prediction_table(probabilities, model.classes).set_axis(applied.index)
    marks = ["label"] * any(applied["label"]) + MARKS
    rows = table.join(applied[marks]).reindex(range(len(entries)))
    rows.insert(0, "sample", [entry.sample for entry in entries])
    write_csv(rows.assign(error=pd.Series(errors, dtype=object)), out)

    console.print(f"Wrote {len(table)} predictions to {out}.")
    if left_out := +left_out:
        console.print(f"Left out: {', '.join(f'{n} {why}' for why, n in left_out.items())}.")
    show_marks(console, model, applied, notes)
    show_scores(console, model, applied, is_external)
    if errors:
        raise InputError(
            f"{len(errors)} of {len(entries)} files could not be used. Their rows in {out} "
            f"say why, under error. The first: {next(iter(errors.values()))}"
        )


def _check_out(out: Path) -> None:
    if out.is_dir():
        raise InputError(f"--out should be a file; {out} is a folder.")
    if out.is_file():
        with out.open("rb") as existing:
            if existing.read(17) not in (b"", b"sample,predicted,"):
                raise InputError(f"{out} exists and holds no predictions. Give another --out.")
