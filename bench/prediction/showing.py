"""What the terminal says of the predictions."""

from collections import Counter

import numpy as np
import pandas as pd
from rich.console import Console

from bench.cli.terminal import show_table
from bench.prediction.applying import Applied
from bench.prediction.training_data import Overlap
from bench.results.comparison import metrics_table
from wtban.errors import listed
from wtban.saving import PRIVATE, SavedModel
from wtban.stats.intervals import Bootstrap


def show_marks(console: Console, model: SavedModel, applied: Applied, overlap: Overlap) -> None:
    noun, warnings = _noun(model), []
    if count := overlap.copies.sum():
        warnings.append(f"{count} of these were training {noun}, or copies, and are not scored.")
    if count := (overlap.patients & ~overlap.copies).sum():
        warnings.append(
            f"{count} new {noun} are of training patients, and are not scored. If they are of "
            "other people who have the same IDs, give them other IDs."
        )
    if reasons := Counter(filter(None, applied.differences)):
        why = listed([f"{reason} ({n})" for reason, n in reasons.most_common()], 4)
        warnings.append(
            f"{reasons.total()} {noun} are unlike the training data, so do not trust their "
            f"predictions: {why}. See the column unlike_training."
        )
    for warning in warnings:
        console.print(f"! {warning}", style="yellow")
    for note in overlap.notes + [PRIVATE] * model.is_private:
        console.print(note)
    if model.memory.is_format_1:
        console.print(f"An earlier release saved this model, so unusual {noun} are not marked.")


def show_scores(
    console: Console,
    model: SavedModel,
    applied: Applied,
    overlap: Overlap,
    given: pd.Series,
    labels: pd.Series,
) -> None:
    """`labels` has the model's class for each of the `given` ones, or ""."""
    noun, is_known = _noun(model), (labels != "").to_numpy(bool)
    if len(strange := given[~is_known & (given != "")]):
        console.print(
            f"! {len(strange)} {noun} are labelled {listed(sorted(set(strange)), 5)}, which is "
            f"none of the model's classes ({listed(model.classes)}), and are not scored.",
            style="yellow",
        )
    if not (scorable := is_known & ~overlap.copies & ~overlap.patients).any():
        return
    if unlabelled := (given == "").sum():
        console.print(f"{unlabelled} {noun} have no label, and are not scored.")
    truth = np.array([model.classes.index(label) for label in labels[scorable]])
    groups = [own or other for own, other in zip(applied.patients, applied.digests, strict=True)]
    bootstrap = Bootstrap(truth, np.array(groups)[scorable])
    table = metrics_table(bootstrap.estimates(applied.probabilities[scorable][None]), model.classes)
    present = [model.classes[label] for label in np.unique(truth)]
    overall = table["class"] == "overall"
    by_class = table["class"].isin(present) & (table["metric"] == "sensitivity") & ~overall
    if missing := [name for name in model.classes if name not in present]:
        console.print(
            f"There are no samples of {listed(missing)}, so no mean over classes is given."
        )
        overall &= table["metric"] == "accuracy"
    title = f"External test on {len(truth)} samples"
    if not overlap.is_ruled_out:
        title = f"Scores on {len(truth)} samples, which may come from the study's own data"
    show_table(console, title, table[overall | by_class])


def _noun(model: SavedModel) -> str:
    return "rows" if model.columns else "images"
