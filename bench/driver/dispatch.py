"""Handing a study's remaining jobs to workers, and following them."""

from dataclasses import replace

from rich.console import Console

from bench.cli.progress import ProgressBar
from bench.cluster.identity import describe_hardware, describe_versions, identity
from bench.cluster.pool import Allotment, Pool
from bench.record.entries import Outcome, Run
from bench.record.folder import Record
from bench.search.estimate import Estimate
from bench.search.schedule import Schedule
from bench.study.options import Options
from bench.study.splits import Splits
from bench.tracking.tracker import Tracker
from bench.tracking.uri import checked_uri
from search_spaces import Space
from wtban.data.dataset import Dataset
from wtban.training.patients import patient_keys


def run_jobs(
    record: Record,
    options: Options,
    space: Space,
    splits: Splits,
    data: Dataset,
    pool: Pool,
    allotment: Allotment,
    console: Console,
) -> Tracker:
    """`space` is today's, for its defaults. The images move from `data` to the object store."""
    uri = checked_uri(options.tracking_uri)
    trials, budget = options.trial_count(space.trials), options.time_budget
    estimate = None if budget or options.replay else Estimate(record, splits, trials, options.test)

    def on_outcome(outcome: Outcome) -> None:
        if estimate and outcome.job.kind == "pilot":
            if sentence := estimate.add(outcome, pool.slots(False)):
                console.print(sentence)
        else:
            tracker.notify()
            bar.update(outcome, schedule.total_trials, schedule.total_finals)

    pilots, seconds = estimate.jobs if estimate else [], budget and budget * allotment.workers
    schedule = Schedule(record, trials, seconds, options.test, on_outcome, pilots)
    if schedule.finished:
        return Tracker(uri, record)
    # Before the tracker's thread starts: two threads must not import a library at once.
    import ray
    from ray import tune

    from bench.execution.store import start_store
    from bench.execution.worker import Worker, WorkerSetup
    from bench.search.tune_adapter import ScheduleSearcher, run_schedule

    bar, tracker = ProgressBar(console, record, budget), Tracker(uri, record)
    try:
        run = Run(versions=describe_versions(), hardware=describe_hardware())
        if record.outcomes or run != record.runs[-1]:
            record.append(run)
        with bar.live, pool.running():
            setup = WorkerSetup(
                study=record.study,
                splits=splits,
                data=ray.put(replace(data, samples=[], patients=[], notes=[])),  # these are private
                patients=patient_keys(data.patients),
                store=start_store(allotment.cache),
                identity=identity(),
                time_limit=options.trial_timeout or 3600 * space.trial_hours,
                gpu_share=allotment.gpu_share,
                backbones={
                    name: ray.put(f.read_bytes()) for name, f in allotment.backbones.items()
                },
                home=pool.home,
            )
            data.images, data.masks = data.images[:0].copy(), None
            searcher = ScheduleSearcher(schedule, setup.store, pool.slots, setup.time_limit)
            run_schedule(searcher, tune.with_parameters(Worker, given=setup), allotment.resources)
    finally:
        tracker.stop()
    return tracker
