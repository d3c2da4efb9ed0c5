"""python -m bench.run"""

from pathlib import Path
from typing import Annotated, Any

import typer

from bench.command import run_command


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


Text = str | None
File = Path | None
Count = int | None
Number = float | None


def main(
    data: Annotated[
        File, _option("PATH", "Class folders, a manifest, or a feature table. Default: phantoms.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the data is read and what would run.")
    ] = False,
    trials: Annotated[
        Count, _option("N", "Trials, shared equally by the arms. Default: the space's.")
    ] = None,
    space: Annotated[
        Text,
        _option(
            "NAME|FILE",
            "selectors (the default), all-selectors, wtban, radiomics, multiresolution, or a file.",
        ),
    ] = None,
    out: Annotated[
        File, _option("DIR", "The study folder. Default: named after the data and settings.")
    ] = None,
    classes: Annotated[Text, _option("A,B", "Use only these classes.")] = None,
    per_class: Annotated[Count, _option("N", "Use this many images of each class.")] = None,
    target: Annotated[
        Text, _option("COLUMN", "The labels. Default: label, target or the like.")
    ] = None,
    id: Annotated[Text, _option("COLUMN", "A table's IDs. Default: id or the like.")] = None,
    image_column: Annotated[Text, _option("COLUMN", "Default: image.")] = None,
    mask_column: Annotated[Text, _option("COLUMN", "Default: mask.")] = None,
    patient_column: Annotated[Text, _option("COLUMN", "Default: patient.")] = None,
    split_column: Annotated[Text, _option("COLUMN", "Default: split.")] = None,
    pattern: Annotated[
        Text, _option("TEXT", "Read file names, as in '{patient}_{label}_*'.")
    ] = None,
    by: Annotated[
        Text, _option("COLUMN,...", "Break the test scores down by these columns.")
    ] = None,
    hold_out: Annotated[
        Text, _option("COLUMN", "Test on each of its values in turn, such as sites.")
    ] = None,
    region: Annotated[
        Text, _option("lungs|whole", "Confine every arm to the lungs, or use no masks.")
    ] = None,
    train_sizes: Annotated[
        Text, _option("N,N,...", "Draw learning curves over these sizes.")
    ] = None,
    test_size: Annotated[
        Number, _option("X", "A share, or a number of images per class. Default: 0.2.")
    ] = None,
    test: Annotated[
        bool, typer.Option(help="Score the test set at the end, or explore without looking.")
    ] = True,
    folds: Annotated[Count, _option("K", "Validate in K folds. Default: a 20% holdout.")] = None,
    outer_folds: Annotated[
        Count, _option("K", "Nest the whole search in K test folds. For small data sets.")
    ] = None,
    positive: Annotated[
        Text, _option("CLASS", "Of two classes, give this one's sensitivity at a set specificity.")
    ] = None,
    two_class: Annotated[
        Text, _option("A,B", "Also compare the arms on just these two classes.")
    ] = None,
    backbone: Annotated[
        Text,
        _option(
            "NAME", "The pretrained trunk: vgg19, vgg19:weights.h5, hf://timm/resnet18.a1_in1k."
        ),
    ] = None,
    full_size: Annotated[
        bool | None,
        typer.Option(help="Run a paper's space as published. Default: only with a GPU."),
    ] = None,
    seed: Annotated[Count, _option("N", "Default: 0.")] = None,
    workers: Annotated[
        Count, _option("N", "Trials at a time. Default: what the cores and memory allow.")
    ] = None,
    address: Annotated[
        Text, _option("HOST:PORT", "Join this Ray cluster, from one of its nodes.")
    ] = None,
    gpus_per_trial: Annotated[
        Number, _option("X", "A trial's share of a GPU, from 0 to 1. Default: by the trials' size.")
    ] = None,
    trial_timeout: Annotated[
        Text, _option("T", "A trial that takes longer fails. Default: the space's, or 2h.")
    ] = None,
    time_budget: Annotated[
        Text, _option("T", "Search for this long (90s, 10m, 2h), with equal compute per arm.")
    ] = None,
    prune: Annotated[bool, typer.Option(help="Stop hopeless trials early.")] = False,
    sampler: Annotated[Text, _option("tpe|random", "Default: tpe.")] = None,
    lag: Annotated[
        Count, _option("N", "Trials that an arm may have under way at once. Default: 6.")
    ] = None,
    cache_gb: Annotated[
        Number, _option("X", "The most memory for work that trials share. Default: 5.2.")
    ] = None,
    tracking_uri: Annotated[
        Text, _option("URI", "Where MLflow logs. Default: sqlite:///mlflow.db.")
    ] = None,
    replay: Annotated[
        File, _option("FILE", "Run just the trials in this CSV, and no finalists.")
    ] = None,
) -> None:
    """Find out which features, selector and model suit your chest X-rays, how sure that is, and
    what each costs. The same command again resumes or extends the study."""
    options = dict(locals())
    from bench.study import run_study

    run_study(**options)


if __name__ == "__main__":
    run_command(main, "Stopped. Finished trials are kept; run the same command to go on.")
