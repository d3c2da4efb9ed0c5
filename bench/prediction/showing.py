"""What the terminal says of the predictions."""

from collections import Counter

import numpy as np
import pandas as pd
from rich.console import Console

from bench.cli.terminal import show_table, warn
from bench.results.comparison import metrics_table
from wtban.errors import listed
from wtban.saving import PRIVATE, SavedModel
from wtban.stats.intervals import Bootstrap


def show_marks(
    console: Console, model: SavedModel, applied: pd.DataFrame, notes: list[str]
) -> None:
    noun, copies = _noun(model), applied["training_image"]
    if count := copies.sum():
        warn(console, f"{count} of these were training {noun}, or copies, and are not scored.")
    if count := (applied["training_patient"] & ~copies).sum():
        warn(
            console,
            f"{count} new {noun} are of training patients, and are not scored. If they are of "
            "other people who have the same IDs, give them other IDs.",
        )
    if reasons := Counter(filter(None, applied["unlike_training"])):
        why = listed([f"{reason} ({n})" for reason, n in reasons.most_common()], 4)
        warn(
            console,
            f"{reasons.total()} {noun} are unlike the training data, so do not trust their "
            f"predictions: {why}. See the column unlike_training.",
        )
    for note in notes + [PRIVATE] * model.is_private:
        console.print(note)
    if model.memory.is_format_1:
        console.print(f"An earlier release saved this model, so unusual {noun} are not marked.")


def show_scores(console: Console, model: SavedModel, applied: pd.DataFrame, external: bool) -> None:
    """The column `label` has the model's class for each of the `given` ones, or ""."""
    noun, given, is_known = _noun(model), applied["given"], applied["label"] != ""
    if len(strange := given[~is_known & (given != "")]):
        warn(
            console,
            f"{len(strange)} {noun} are labelled {listed(sorted(set(strange)), 5)}, which is "
            f"none of the model's classes ({listed(model.classes)}), and are not scored.",
        )
    scored = applied[is_known & ~applied["training_image"] & ~applied["training_patient"]]
    if scored.empty:
        return
    if unlabelled := (given == "").sum():
        console.print(f"{unlabelled} {noun} have no label, and are not scored.")
    truth = np.array([model.classes.index(label) for label in scored["label"]])
    groups = scored["patient"].mask(scored["patient"] == "", scored["digest"]).to_numpy(str)
    estimates = Bootstrap(truth, groups).estimates(np.stack([*scored["probabilities"]])[None])
    table = metrics_table(estimates, model.classes)
    present = [model.classes[label] for label in np.unique(truth)]
    overall = table["class"] == "overall"
    by_class = table["class"].isin(present) & (table["metric"] == "sensitivity") & ~overall
    if missing := [name for name in model.classes if name not in present]:
        console.print(
            f"There are no samples of {listed(missing)}, so no mean over classes is given."
        )
        overall &= table["metric"] == "accuracy"
    title = f"External test on {len(truth)} samples"
    if not external:
        title = f"Scores on {len(truth)} samples, which may come from the study's own data"
    show_table(console, title, table[overall | by_class])


def _noun(model: SavedModel) -> str:
    return "rows" if model.columns else "images"
