"""A study from start to end."""

from pathlib import Path
from typing import Any

from rich.console import Console

from bench.command import make_console
from bench.execution import Inputs
from bench.finals import check_arms
from bench.jobs import Outcome
from bench.local_ray import local_ray
from bench.memory import Budget, plan_memory
from bench.offline import prepare_ray
from bench.planning import default_folder, make_plan, open_or_begin
from bench.record import Record, locked
from bench.replay import read_replay
from bench.report import rebuild
from bench.results.summary import Results
from bench.schedule import Schedule
from bench.settings import MAX_TRIALS, Settings, read_settings
from bench.tasks import Task, make_tasks
from bench.terminal import ProgressBar, show_results, show_start
from bench.tracking import Tracker
from bench.tracking_uri import checked_uri
from search_spaces import Space, load_space
from wtban.data.dataset import Dataset
from wtban.data.folders import list_class_folders
from wtban.data.phantoms import phantoms
from wtban.errors import InputError


def run_study(*, quiet: bool = False, **options: Any) -> Results:
    """Do what `python -m bench.run` does. Options have the same names, with underscores;
    `--no-test` is `test=False`. Bad input raises `wtban.InputError` before any work starts."""
    console = make_console(quiet)
    settings = read_settings(options)
    uri = checked_uri(settings.tracking_uri)
    space = load_space(settings.space)
    replay = read_replay(settings.replay, space) if settings.replay else None
    trials = _trials_per_task(settings, space)
    prepare_ray()
    data, budget = _load(settings, space, console)
    tasks = make_tasks(
        data, settings.seed, settings.test_size, settings.folds, settings.outer_folds
    )
    plan = make_plan(settings, space, replay, data, tasks)
    folder = settings.out or default_folder(settings, plan)
    with locked(folder):
        record = open_or_begin(folder, plan, data, tasks)
        show_start(console, record, budget.workers)
        tracker = _run_jobs(record, settings, trials, budget, data, tasks, uri, console)
        results = rebuild(record)
        show_results(console, results)
        if error := tracker.finish(results):
            console.print(
                f"! MLflow is behind ({error}). Nothing is lost: the same command catches it up.",
                style="yellow",
            )
        else:
            console.print("For MLflow's leaderboard: python -m bench.ui")
    check_arms(record)
    return results


def _trials_per_task(settings: Settings, space: Space) -> int:
    trials = settings.trials or (MAX_TRIALS if settings.time_budget else space.trials)
    if trials < len(space.arms) and not settings.replay:
        raise InputError(
            f"--trials should be at least {len(space.arms)}, one per arm; got {trials}."
        )
    return trials


def _load(settings: Settings, space: Space, console: Console) -> tuple[Dataset, Budget]:
    subset = settings.classes, settings.per_class, settings.seed
    source = list_class_folders(settings.data, *subset) if settings.data else phantoms(*subset)
    budget = plan_memory(len(source), space.image_size, settings.workers, settings.cache_gb)
    with console.status(f"Reading {len(source)} images"):
        return source.load(space.image_size), budget


def _run_jobs(
    record: Record,
    settings: Settings,
    trials: int,
    budget: Budget,
    data: Dataset,
    tasks: list[Task],
    uri: str,
    console: Console,
) -> Tracker:
    """Takes the images out of `data`, so that the object store has the only copy."""
    # Before the tracker's thread starts: two threads must not import a library at once.
    import ray

    from bench.runner import run_jobs
    from bench.store import start_store
    from bench.worker import Context

    def on_outcome(outcome: Outcome) -> None:
        tracker.notify()
        bar.update(outcome, schedule.total_trials, schedule.total_finals)

    worker_seconds = settings.time_budget and settings.time_budget * budget.workers
    schedule = Schedule(record, trials, worker_seconds, settings.test, on_outcome)
    bar = ProgressBar(console, record, settings.time_budget)
    tracker = Tracker(uri, record)
    by_name = {task.name: task for task in tasks}
    inputs = Inputs(data.labels, data.groups, data.classes, by_name, settings.seed)
    try:
        if not schedule.finished:
            with bar.live, local_ray(budget.workers, budget.object_store) as scratch:
                images, data.images = ray.put(data.images), data.images[:0].copy()
                context = Context(inputs, images, start_store(budget.cache), str(Path.home()))
                run_jobs(schedule, context, budget.workers, scratch)
    finally:
        tracker.stop()
    return tracker
