"""What `bench.predict` does, from start to end."""

from collections import Counter
from pathlib import Path

import pandas as pd
from rich.console import Console

from bench.prediction.applying import apply_model, quiet_stderr
from bench.prediction.inputs import check_masks, class_among, find_entries
from bench.prediction.showing import show_marks, show_scores
from bench.prediction.training_data import find_overlap
from bench.results.export import write_csv
from wtban.errors import InputError
from wtban.models.backend import use_one_cpu_thread
from wtban.saving import load_model, model_folder, prediction_table


def predict_files(folder: Path, paths: list[Path], out: Path, console: Console) -> None:
    """Files that cannot be read raise an `InputError` once the others are written."""
    if missing := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist.")
    _check_out(out)
    use_one_cpu_thread()  # as in the study, so that the same image gets the same numbers
    with quiet_stderr():
        model = load_model(folder := model_folder(folder))
    left_out: Counter[str] = Counter()
    sources = [find_entries(path, model, left_out) for path in paths]
    check_masks(entries := [entry for source in sources for entry in source], model)
    applied = apply_model(model, sources)
    overlap = find_overlap(model, folder, applied, [entries[number] for number in applied.read])

    table = prediction_table(applied.probabilities, model.classes)
    given = pd.Series([entries[number].label for number in applied.read], dtype=object)
    labels = given.map({name: class_among([name], model.classes) for name in set(given)})
    marks = {"label": labels} if labels.any() else {}
    table = table.assign(
        **marks,
        training_image=overlap.copies,
        training_patient=overlap.patients,
        unlike_training=applied.differences,
    )
    rows = table.set_axis(applied.read).reindex(range(len(entries)))
    rows.insert(0, "sample", [entry.sample for entry in entries])
    write_csv(rows.assign(error=pd.Series(applied.errors, dtype=object)), out)

    console.print(f"Wrote {len(table)} predictions to {out}.")
    if left_out := +left_out:
        console.print(f"Left out: {', '.join(f'{n} {why}' for why, n in left_out.items())}.")
    show_marks(console, model, applied, overlap)
    show_scores(console, model, applied, overlap, given, labels)
    if applied.errors:
        raise InputError(
            f"{len(applied.errors)} of {len(entries)} files could not be used. Their rows in {out} "
            f"say why, under error. The first: {next(iter(applied.errors.values()))}"
        )


def _check_out(out: Path) -> None:
    if out.is_dir():
        raise InputError(f"--out should be a file; {out} is a folder.")
    if out.is_file():
        with out.open("rb") as existing:
            if existing.read(17) not in (b"", b"sample,predicted,"):
                raise InputError(f"{out} exists and holds no predictions. Give another --out.")
