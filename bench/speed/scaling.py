"""python -m bench.speed.scaling"""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Any

import psutil
import typer

from bench.cli.command import make_console, run_command
from bench.cluster.environment import prepare_process, prepare_ray
from bench.cluster.local import local_ray
from bench.record.arrays import Arrays
from bench.record.entries import Entry, Trial
from bench.record.folder import Record
from bench.search.schedule import Schedule
from bench.speed.studies import explore
from bench.study.description import describe_study
from bench.study.options import Options
from bench.study.splitting import make_splits
from bench.tracking.tracker import Tracker, open_client
from search_spaces import load_space
from wtban.data.phantoms import phantoms


@dataclass
class Timeline:
    spans: list[tuple[float, float]]  # when each trial began and ended
    driver_cpu_s: float = 0
    driver_gb: float = 0

    @property
    def seconds(self) -> float:
        return max(end for _, end in self.spans) - min(start for start, _ in self.spans)

    def busy(self, workers: int) -> float:
        """From the start of trial number `workers` to that of the last."""
        starts = sorted(start for start, _ in self.spans)
        first, last = starts[workers - 1], starts[-1]
        work = sum(max(0, min(end, last) - max(start, first)) for start, end in self.spans)
        return work / (workers * (last - first))


def _follow_records() -> Timeline:
    """It takes in every trial that this process records from now on."""
    timeline, append = Timeline([]), Record.append

    def noting(record: Record, entry: Entry) -> None:
        if isinstance(entry, Trial):
            timeline.spans.append((time.monotonic() - entry.spent_s, time.monotonic()))
            timeline.driver_gb = max(timeline.driver_gb, psutil.Process().memory_info().rss / 1e9)
        append(record, entry)

    Record.append = noting  # type: ignore[method-assign, assignment]
    return timeline


def real_trials(data: Path | None, trials: int, workers: int, folder: Path) -> Timeline:
    timeline = _follow_records()
    explore(folder, data=data, trials=trials, workers=workers)
    return timeline


def sleeping_trials(
    trials: int, workers: int, lag: int, seconds: tuple[float, float], folder: Path
) -> Timeline:
    """The real searcher, Tune, record and MLflow, over workers that only sleep."""
    prepare_ray()
    from ray import tune

    from bench.execution.store import start_store
    from bench.search.tune_adapter import ScheduleSearcher, run_schedule
    from bench.speed.sleeper import Sleeper

    options, space, data = Options(lag=lag), load_space("selectors"), phantoms(None, 9).load(16)
    study = describe_study(options, space, data, splits := make_splits(data, options, space))
    record = Record.create(folder / "study", study, Arrays.of(data, splits))
    open_client(uri := f"sqlite:///{folder}/m.db")
    timeline, tracker = _follow_records(), Tracker(uri, record)
    schedule = Schedule(record, trials, None, False, lambda _: tracker.notify())
    with local_ray(workers, 2e8):
        store, started = start_store(0), time.process_time()
        sleeper = tune.with_parameters(Sleeper, store=store, seconds=seconds)
        run_schedule(
            ScheduleSearcher(schedule, store, lambda _: workers, 3600), sleeper, {"cpu": 1}
        )
    tracker.finish(None)
    timeline.driver_cpu_s = time.process_time() - started
    return timeline


def _alone(function: Callable[..., Timeline], *arguments: Any) -> Timeline:
    """In a fresh process, with a scratch folder."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), prepare_process) as process,
    ):
        return process.submit(function, *arguments, Path(folder)).result()


def main(
    data: Annotated[Path | None, typer.Option(metavar="PATH", help="Default: phantoms.")] = None,
    only: Annotated[str, typer.Option(metavar="workers|busy|driver")] = "",
    workers: Annotated[int, typer.Option(metavar="N", min=1, help="That sleep.")] = 64,
    lag: Annotated[int, typer.Option(metavar="N", min=1)] = 43,
) -> None:
    """Time two workers against one, the busy share of many, and the driver in a long study. It
    takes about 15 minutes, and 10 GB for 64 workers."""
    say = make_console().print
    if only in "workers":
        one, two = (_alone(real_trials, data, 42, count).seconds for count in (1, 2))
        say(f"42 trials: {one:.0f} s on one worker, {two:.0f} s on two; ratio {one / two:.2f}")
    if only in "busy":
        timeline = _alone(sleeping_trials, 10 * workers, workers, lag, (2, 30))
        say(f"{workers} sleeping workers at lag {lag}: {timeline.busy(workers):.1%} busy")
    for trials in (200, 2000) if only in "driver" else ():
        timeline = _alone(sleeping_trials, trials, 2, 6, (0, 0))
        say(
            f"{trials} empty trials: {timeline.seconds / trials:.3f} s each; the driver's "
            f"CPU, {timeline.driver_cpu_s / trials:.3f} s; {timeline.driver_gb:.2f} GB"
        )


if __name__ == "__main__":
    run_command(main)
