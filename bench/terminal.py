"""What a study shows while it runs, and afterwards."""

import time
from collections import Counter
from pathlib import Path

import pandas as pd
from rich import box, progress
from rich.console import Console
from rich.segment import Segments
from rich.table import Table

from bench.jobs import Outcome
from bench.machines.pool import Allotment
from bench.record import Plan, Record
from bench.results.display import readable
from bench.results.protocol import counts_table, describe_reading, describe_splits
from bench.results.summary import Results
from bench.results.verdict import SYNTHETIC, data_warnings, describe_params, regrouped, scaling
from bench.tasks import MAIN
from wtban.errors import listed

LOG_EVERY_S = 30
TITLES = {
    "ranking": "Selectors, ranked (1 is best)",
    "subgroups": "Test scores by subgroup",
    "learning_curve": "Learning curves (means over folds, on test data)",
}


class ProgressBar:
    """Trials done, time left and each arm's best. In a log file, it is a line now and then."""

    def __init__(self, console: Console, record: Record, time_budget: float | None) -> None:
        self._console, self._record, self._budget = console, record, time_budget
        self._best: dict[str, float] = {}
        self._trials = self._finals = 0
        for trial in record.trials():
            self._count(trial)
        self._started = self._logged = time.monotonic()
        self.live = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(bar_width=None),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left  {task.fields[best]}", markup=False),
            console=console,
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=600,
            disable=not (console.is_terminal or console.is_jupyter),
        )
        self._task = self.live.add_task("Starting workers", total=None, best="")

    def update(self, outcome: Outcome, total_trials: int, total_finals: int) -> None:
        self._count(outcome)
        done: float
        total: float
        if self._finals:
            if self._finals == 1:
                self.live.reset(self._task)
            text, done, total = (
                f"Final fit {self._finals}/{total_finals}",
                self._finals,
                total_finals,
            )
        elif self._budget:
            text, done, total = (
                f"Trial {self._trials}",
                time.monotonic() - self._started,
                self._budget,
            )
        else:
            text, done, total = f"Trial {self._trials}/{total_trials}", self._trials, total_trials
        best = "  ".join(f"{arm} {score:.1%}" for arm, score in sorted(self._best.items()))
        self.live.update(self._task, description=text, completed=done, total=total, best=best)
        if self.live.disable and time.monotonic() - self._logged > LOG_EVERY_S:
            self._logged = time.monotonic()
            left = self.live.tasks[0].time_remaining
            ahead = f", about {left} s left" if left else ""
            self._console.print(f"{text}{ahead}. Best on validation: {best}")

    def _count(self, outcome: Outcome) -> None:
        if outcome.job.kind != "trial":
            self._finals += 1
            return
        self._trials += 1
        task = self._record.plan.tasks[outcome.job.task]
        if outcome.status == "ok" and task.headline and not task.suffix:
            arm, score = outcome.job.arm, outcome.val_balanced_accuracy or 0
            self._best[arm] = max(score, self._best.get(arm, 0))


def show_data(
    console: Console, plan: Plan, samples: int, notes: list[str], stored: Record | None
) -> None:
    audit = plan.audit
    splits = {split: sum(counts.values()) for split, counts in audit.counts[MAIN].items()}
    parts = ", ".join(f"{splits[s]} {s}" for s in ("train", "validation", "test") if s in splits)
    width = f" and {plan.width} features" if plan.width else ""
    console.print(f"{samples} {plan.noun}{width} of {listed(plan.classes)}: {parts}.")
    if plan.synthetic:
        console.print(SYNTHETIC, style="yellow")
    for fact in notes + describe_reading(plan) + describe_splits(plan):
        console.print(fact)
    if audit.left_out:
        reasons = ", ".join(f"{count} {reason}" for reason, count in audit.left_out.items())
        console.print(f"Left out: {reasons}.")
    for suffix, task in plan.leads.items():
        if suffix:
            console.print(f"Rows that end in {suffix}: {' against '.join(plan.classes_of(task))}.")
    for notice in scaling(plan) + (regrouped(stored) if stored else []):
        console.print(f"! {notice}", style="yellow")


def show_dry_run(
    console: Console, plan: Plan, trials: int, allotment: Allotment, folder: Path
) -> None:
    show_table(console, f"{plan.noun.capitalize()} by split", counts_table(plan))
    counts = Counter(job.arm for job in plan.replay) if plan.replay else plan.space.shares(trials)
    arms = pd.DataFrame({"arm": list(counts), "trials": list(counts.values())})
    title = (
        f"What would run, in each of {len(plan.tasks)} task(s), on {allotment.workers} worker(s)"
    )
    show_table(console, title, arms)
    console.print()
    for warning in data_warnings(plan):
        console.print(f"! {warning}", style="yellow")
    console.print(f"Nothing was run. In {folder}: splits.csv, audit_files.csv")


def show_start(console: Console, record: Record, allotment: Allotment, notices: list[str]) -> None:
    plan = record.plan
    if record.damaged_lines:
        notices = [*notices, f"{record.damaged_lines} damaged line(s) of the record are ignored."]
    for notice in notices:
        console.print(f"! {notice}", style="yellow")
    workers, lanes = allotment.workers, len(plan.tasks) * len(plan.arms)
    if not plan.replay and workers > lanes * plan.protocol.lag:
        console.print(
            f"! Only {lanes * plan.protocol.lag} trials can run at once. To keep all busy, "
            f"begin a study with --lag {-(-2 * workers // lanes)}.",
            style="yellow",
        )
    on = f", each with {allotment.gpu_share:g} of a GPU" if allotment.gpu_share else ""
    resumed = f", going on from {len(record.trials())} trials" if record.outcomes else ""
    console.print(f"{workers} worker(s){on}; writing to {record.folder}{resumed}.")


def show_results(console: Console, results: Results) -> None:
    tables = results.tables
    if len(tables["search"]):
        search = tables["search"].loc[:, :"mean_validation"]  # type: ignore[misc]
        search = search[search["task"].isin(results.record.plan.leads.values())]
        show_table(console, "Search (validation scores, which overstate performance)", search)
    timing = tables["timing"]
    show_table(console, "Time over all trials", timing.loc[:, ~timing.columns.str.contains("cpu")])
    if results.scored:
        headline = results.comparison.drop(columns=["role", "features_s"])
        show_table(console, "Comparison on test data (arms, then controls)", headline)
    titles = {name: table.title for name, table in results.record.plan.space.tables.items()}
    for name, title in (TITLES | titles).items():
        if name in tables:
            show_table(console, title, tables[name])
    console.print()
    for sentence in results.verdict:
        console.print(sentence, style="bold")
    if results.scored and (winner := results.scored.winner):
        console.print(f"Winner: {describe_params(winner.job.params)}")
    for warning in results.warnings:
        console.print(f"! {warning}", style="yellow")
    names = ("report.html", "comparison.csv", "trials.csv", "tables", "model")
    written = [name for name in names if (results.folder / name).exists()]
    console.print(f"\nIn {results.folder}: {', '.join(written)}")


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
