"""The progress bar."""

import time

from rich import progress
from rich.console import Console

from bench.record.entries import Outcome, Trial
from bench.record.folder import Record

LOG_EVERY_S = 30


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
        if self._finals == 1:
            self.live.reset(self._task)
        done: float = self._finals or self._trials
        total: float = total_finals if self._finals else total_trials
        text = f"{'Final fit' if self._finals else 'Trial'} {done}/{total}"
        if self._budget and not self._finals:
            text, done, total = f"Trial {done}", time.monotonic() - self._started, self._budget
        best = "  ".join(f"{arm} {score:.1%}" for arm, score in sorted(self._best.items()))
        self.live.update(self._task, description=text, completed=done, total=total, best=best)
        if self.live.disable and time.monotonic() - self._logged > LOG_EVERY_S:
            self._logged = time.monotonic()
            left = self.live.tasks[0].time_remaining
            ahead = f", about {left} s left" if left else ""
            self._console.print(f"{text}{ahead}. Best on validation: {best}")

    def _count(self, outcome: Outcome) -> None:
        if type(outcome) is not Trial:
            self._finals += 1
            return
        self._trials += 1
        task = self._record.study.tasks[outcome.job.task]
        if outcome.status == "ok" and task.headline and not task.suffix:
            arm, score = outcome.job.arm, outcome.val_balanced_accuracy or 0
            self._best[arm] = max(score, self._best.get(arm, 0))
