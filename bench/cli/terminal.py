"""What a study shows before it runs, and afterwards."""

from collections import Counter
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.segment import Segments
from rich.table import Table

from bench.cluster.pool import Allotment
from bench.record.folder import Record
from bench.results.across import Across
from bench.results.display import readable
from bench.results.methods import counts_table, describe_reading, describe_splits
from bench.results.summary import Results
from bench.results.verdict import describe_params
from bench.results.warnings import SYNTHETIC, data_warnings, regrouped, scaling
from bench.study.description import Study
from bench.study.splits import MAIN
from wtban.data.dataset import Dataset
from wtban.errors import listed
from wtban.saving import PRIVATE, is_private

MOST_ADVICE = 3  # arms; the report has all
TITLES = {
    "equal_k": "Selectors at equal sizes, on test data (differences are from ANOVA, top_k)",
    "ranking": "Selectors, ranked (1 is best)",
    "subgroups": "Test scores by subgroup",
    "learning_curve": "Learning curves (means over folds, on test data)",
}


def warn(console: Console, *warnings: str) -> None:
    for warning in warnings:
        console.print(f"! {warning}", style="yellow")


def show_data(console: Console, study: Study, data: Dataset, stored: Record | None) -> None:
    audit = study.audit
    splits = {split: sum(counts.values()) for split, counts in audit.counts[MAIN].items()}
    parts = ", ".join(f"{splits[s]} {s}" for s in ("train", "validation", "test") if s in splits)
    width = f" and {study.width} features" if study.width else ""
    parts = f": {parts}" * ("test" in splits)  # with outer folds, each has its own
    console.print(f"{len(data.labels)} {study.noun}{width} of {listed(study.classes)}{parts}.")
    if study.synthetic:
        console.print(SYNTHETIC, style="yellow")
    for fact in data.notes + describe_reading(study) + describe_splits(study):
        console.print(fact)
    if audit.left_out:
        reasons = ", ".join(f"{count} {reason}" for reason, count in audit.left_out.items())
        console.print(f"Left out: {reasons}.")
    for suffix, task in study.deciding_tasks.items():
        if suffix:
            console.print(f"Rows that end in {suffix}: {' against '.join(study.classes_of(task))}.")
    warn(console, *scaling(study), *(regrouped(stored) if stored else []))


def show_dry_run(
    console: Console, study: Study, trials: int, allotment: Allotment, folder: Path
) -> None:
    show_table(console, f"{study.noun.capitalize()} by split", counts_table(study))
    counts = Counter(job.arm for job in study.replay or []) or study.space.trials_per_arm(trials)
    where = f"in each of {len(study.tasks)} task(s), on {allotment.workers} worker(s)"
    arms = pd.DataFrame(counts.items(), columns=["arm", "trials"])
    show_table(console, f"What would run, {where}", arms)
    console.print()
    warn(console, *data_warnings(study))
    console.print(f"Nothing was run. In {folder}: splits.csv, audit_files.csv")


def show_start(console: Console, record: Record, allotment: Allotment, notices: list[str]) -> None:
    study = record.study
    warn(console, *notices)
    if record.damaged_lines:
        warn(console, f"{record.damaged_lines} damaged line(s) of the record are ignored.")
    workers, lanes = allotment.workers, len(study.tasks) * len(study.arms)
    if not study.replay and workers > (most := lanes * study.protocol.lag):
        fix = f"To keep all busy, begin a study with --lag {-(-2 * workers // lanes)}."
        warn(console, f"Only {most} trials can run at once. {fix}")
    on = f", each with {allotment.gpu_share:g} of a GPU" if allotment.gpu_share else ""
    resumed = f", going on from {len(record.trials())} trials" if record.outcomes else ""
    console.print(f"{workers} worker(s){on}; writing to {record.folder}{resumed}.")


def show_results(console: Console, results: Results) -> None:
    tables = results.tables
    if len(tables["search"]):
        search = tables["search"].loc[:, :"mean_validation"]  # type: ignore[misc]
        search = search[search["task"].isin(results.record.study.deciding_tasks.values())]
        show_table(console, "Search (validation scores, which overstate performance)", search)
    timing = tables["timing"]
    show_table(console, "Time over all trials", timing.loc[:, ~timing.columns.str.contains("cpu")])
    if results.scored:
        headline = results.comparison.drop(columns=["role", "features_s"])
        show_table(console, "Comparison on test data (arms, then controls)", headline)
    titles = {name: table.title for name, table in results.record.study.space.tables.items()}
    for name, title in (TITLES | titles).items():
        if name in tables:
            show_table(console, title, tables[name])
    if advice := list(results.advice.values())[:MOST_ADVICE]:
        console.print("\nSettings (points of validation score, with 95% intervals)", style="bold")
        console.print(*advice, sep="\n")
    console.print()
    for sentence in results.verdict:
        console.print(sentence, style="bold")
    if results.scored and (winner := results.scored.winner):
        console.print(f"Winner: {describe_params(winner.job.params)}")
    warn(console, *results.warnings)
    if results.scored and results.scored.winner_is_saved and is_private(results.folder / "model"):
        warn(console, PRIVATE)
    names = ("report.html", "comparison.csv", "trials.csv", "tables", "model")
    written = [name for name in names if (results.folder / name).exists()]
    console.print(f"\nIn {results.folder}: {', '.join(written)}")


def show_ranks(console: Console, records: list[Record], across: Across, folder: Path) -> None:
    for number, record in enumerate(records, 1):
        console.print(f"Study {number}: {record.folder}")
    show_table(console, "Mean ranks, and test balanced accuracy", across.tables["mean_ranks"])
    console.print("", *across.verdict, sep="\n", style="bold")
    console.print(f"\nIn {folder}: ranks.html, mean_ranks.csv, nemenyi.csv")


def show_table(console: Console, title: str, table: pd.DataFrame) -> None:
    shown = readable(table)
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=0)
    for index, (heading, cells) in enumerate(shown.items()):
        # Headings wrap in a narrow terminal; numbers never do.
        least = max(map(len, [*heading.split(), *cells]))
        grid.add_column(heading, justify="right" if index else "left", width=max(least, 7))
    for row in shown.to_numpy():
        grid.add_row(*row)
    console.print(f"\n{title}", style="bold")
    width = max(console.width, console.measure(grid, options=console.options.update_width(999))[1])
    console.print(Segments(console.render(grid, console.options.update_width(width))), crop=False)
