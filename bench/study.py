"""A study from start to end."""

import errno
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from bench.command import make_console
from bench.cutting import make_tasks
from bench.estimate import Estimate
from bench.finals import check_arms
from bench.jobs import Outcome
from bench.machines.gpus import default_share
from bench.machines.identity import identity
from bench.machines.local_ray import Machine
from bench.machines.memory import Footprint
from bench.machines.pool import Allotment, Pool
from bench.offline import prepare_ray_for_cluster
from bench.planning import default_folder, make_plan, open_or_begin, stored_study, write_file_lists
from bench.recipe import Recipe, make_recipe
from bench.record import Record, locked
from bench.report import rebuild
from bench.results.summary import Results
from bench.schedule import Schedule
from bench.settings import Settings, read_settings
from bench.tasks import Task
from bench.terminal import ProgressBar, show_data, show_dry_run, show_results, show_start
from bench.tracking import Tracker
from bench.tracking_uri import checked_uri
from bench.work.execution import Inputs
from search_spaces import load_space
from wtban.data.dataset import Dataset, Samples
from wtban.data.sources import Source, open_data
from wtban.errors import InputError
from wtban.training.patients import found_column, patient_keys

IN_RAY_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"


@dataclass
class _Study:
    settings: Settings
    recipe: Recipe
    pool: Pool
    allotment: Allotment
    data: Dataset
    tasks: list[Task]


def run_study(*, quiet: bool = False, **options: Any) -> Results | None:
    """Do what `python -m bench.run` does. Options have the same names, with underscores;
    `--no-test` is `test=False`. Bad input raises `wtban.InputError` before any work starts.
    A dry run gives None."""
    console = make_console(quiet)
    settings = read_settings(options)
    uri = checked_uri(settings.tracking_uri)
    space = load_space(settings.space)
    source = open_data(settings.data, settings)
    with _pool(settings) as pool:
        recipe = make_recipe(settings, space, source, pool.gpus > 0, console)
        allotment = _allot(settings, recipe, pool, source)
        with console.status(f"Reading {len(source)} samples"):
            data = source.load(recipe.space.image_size, recipe.masks)
        tasks = make_tasks(data, settings, recipe.space)
        plan = make_plan(settings, recipe.space, recipe.replay, data, tasks, recipe.scaled_down)
        folder = settings.out or default_folder(settings, plan)
        with _naming_a_full_disk(folder), locked(folder):
            if settings.dry_run:
                if stored := stored_study(folder, plan, data, settings):
                    plan, tasks = stored[0].plan, stored[1]
                write_file_lists(folder, data, tasks)
                show_data(console, plan, len(source), data.notes, stored and stored[0])
                show_dry_run(console, plan, recipe.trials, allotment, folder)
                return None
            record, tasks = open_or_begin(folder, plan, data, tasks, settings)
            show_data(console, record.plan, len(source), data.notes, record)
            show_start(console, record, allotment, pool.notices)
            study = _Study(settings, recipe, pool, allotment, data, tasks)
            tracker = _run_jobs(study, record, uri, console)
            results = rebuild(record)
            show_results(console, results)
            if error := tracker.finish(results):
                behind = f"! MLflow is behind ({error}). Nothing is lost"
                console.print(f"{behind}: the same command catches it up.", style="yellow")
            else:
                console.print("For MLflow's leaderboard: python -m bench.ui")
    check_arms(record)
    return results


def _pool(settings: Settings) -> AbstractContextManager[Pool]:
    if settings.dry_run:
        return nullcontext(Machine(None))
    if not (address := settings.address or ("auto" if IN_RAY_JOB in os.environ else None)):
        return nullcontext(Machine(settings.gpus_per_trial))
    prepare_ray_for_cluster()
    from bench.machines.cluster import joined

    return joined(address, settings.gpus_per_trial)


def _allot(settings: Settings, recipe: Recipe, pool: Pool, source: Source) -> Allotment:
    trunk_bytes = max((file.stat().st_size for file in recipe.trunks.values()), default=0)
    if (share := settings.gpus_per_trial) is None:
        share = default_share(recipe.space, trunk_bytes, pool.gpus, settings.workers or pool.cpus())
    width = 2 * len(source.columns) if source.columns else recipe.space.image_size**2  # in float32s
    footprint = Footprint(len(source), width, trunk_bytes)
    return pool.allot(footprint, settings.workers, settings.cache_gb, share)


@contextmanager
def _naming_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise InputError(
            f"The disk is full, at {error.filename or folder}. Finished trials are kept; free some "
            "space, and run the same command to go on."
        ) from None


def _run_jobs(study: _Study, record: Record, uri: str, console: Console) -> Tracker:
    """Takes the images out of the data set, so that the object store has the only copy."""
    # Before the tracker's thread starts: two threads must not import a library at once.
    import ray
    from ray import tune

    from bench.runner import ScheduleSearcher, run_jobs
    from bench.work.store import start_store
    from bench.work.worker import Context, Worker

    settings, pool, allotment, data = study.settings, study.pool, study.allotment, study.data
    trials, budget = study.recipe.trials, settings.time_budget
    estimate = (
        None if budget or settings.replay else Estimate(record, study.tasks, trials, settings.test)
    )

    def on_outcome(outcome: Outcome) -> None:
        if estimate and outcome.job.kind == "pilot":
            if sentence := estimate.add(outcome, pool.slots(False)):
                console.print(sentence)
        else:
            tracker.notify()
            bar.update(outcome, schedule.total_trials, schedule.total_finals)

    pilots, worker_seconds = (
        estimate.jobs if estimate else [],
        budget and budget * allotment.workers,
    )
    schedule = Schedule(record, trials, worker_seconds, settings.test, on_outcome, pilots)
    bar = ProgressBar(console, record, budget)
    tracker = Tracker(uri, record)
    tasks = {task.name: task for task in study.tasks}
    trunks = {} if pool.shares_files else study.recipe.trunks
    try:
        if not schedule.finished:
            with bar.live, pool.running():
                context = Context(
                    inputs=Inputs(
                        data.labels,
                        data.groups,
                        data.classes,
                        tasks,
                        settings.seed,
                        data.columns,
                        found_column(data) | settings.column_options,
                        patient_keys(data.patients),
                    ),
                    samples=ray.put(Samples(data.images, data.masks)),
                    store=start_store(allotment.cache),
                    identity=identity(),
                    time_limit=settings.trial_timeout or 3600 * study.recipe.space.trial_hours,
                    gpu_share=allotment.gpu_share,
                    trunks={name: ray.put(file.read_bytes()) for name, file in trunks.items()},
                    plugins=study.recipe.space.plugins,
                    home=pool.home,
                )
                data.images, data.masks = data.images[:0].copy(), None
                searcher = ScheduleSearcher(schedule, context.store, pool.slots, context.time_limit)
                worker = tune.with_parameters(Worker, context=context)
                run_jobs(searcher, worker, allotment.resources)
    finally:
        tracker.stop()
    return tracker
