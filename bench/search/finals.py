"""The jobs that follow the search: finalists, controls, and resamples for stability."""

from collections.abc import Iterator
from typing import Any

from bench.record.entries import Finals, Trial
from bench.record.folder import Record, best_first
from bench.study.controls import CONTROLS, Best
from bench.study.equal_k import equal_k_pipelines
from bench.study.jobs import Job, Kind
from bench.study.splits import MAIN
from wtban.errors import InputError
from wtban.models.epochs import best_epoch
from wtban.steps import Params

RESAMPLES = 5


def check_arms(record: Record) -> None:
    """If every trial of an arm failed, there is nothing to compare."""
    for task in record.study.tasks:
        for arm in record.study.arms:
            trials = record.trials(task, arm)
            if trials and all(trial.status == "failed" for trial in trials):
                raise InputError(
                    f"Every trial of arm {arm} failed, the first with: {trials[0].reason}. "
                    f"The others are in {record.folder / 'trials.csv'}."
                    + " The same command tries them again."
                    * trials[0].is_setback
                )


def begin_finals(record: Record) -> list[Job]:
    """Note in the record which jobs conclude the study, and give those that are still to run."""
    try:
        check_arms(record)
    except InputError:
        return []  # keep the test set unseen
    jobs: list[Job] = []
    finalists = []
    for task in record.study.tasks:
        best = [trial for arm in record.study.arms if (trial := record.best_trial(task, arm))]
        finalists += [trial.job.number for trial in best]
        jobs += _jobs_of_task(record, task, best)
    finals = Finals(
        after_trials=len(record.trials()), finalists=finalists, keys=[job.key for job in jobs]
    )
    if finals not in record.finals[-1:]:
        record.append(finals)
    # Later seeds go last, lest they wait for the choice that the first is making.
    jobs.sort(key=lambda job: bool(job.alternatives and job.number))
    return [job for job in jobs if not _is_done(record, job)]


def _is_done(record: Record, job: Job) -> bool:
    outcome = record.outcomes.get(job.key)
    if outcome is None or outcome.status == "failed":
        return False
    return not job.save or outcome.status == "empty" or record.has_model_of(job.params)


def _jobs_of_task(record: Record, name: str, best: list[Trial]) -> Iterator[Job]:
    study, ranked = record.study, best_first(best)
    task, tested = study.tasks[name], len(record.arrays.test[name]) > 0
    seeds = study.space.refit_seeds if task.refits and tested else 1

    def jobs(kind: Kind, arm: str, pipelines: list[Params], count: int, **more: Any) -> list[Job]:
        more |= {"task": name, "params": pipelines[0], "alternatives": pipelines[1:]}
        return [Job(kind=kind, arm=arm, number=number, **more) for number in range(count)]

    for trial in best if tested or name == MAIN else ():
        # A refit has no validation data to choose its epoch by.
        stops_early = task.refits and trial.job.params.get("keep_epoch") == "best"
        epochs = 1 + best_epoch(trial.curves) if stops_early else None
        first, *others = jobs("finalist", trial.job.arm, [trial.job.params], seeds, epochs=epochs)
        yield first.model_copy(update={"save": name == MAIN and trial is ranked[0]})
        yield from others
    if tested and task.headline and not task.repeat:
        for trial in best if study.protocol.positive else ():
            yield from jobs("threshold", trial.job.arm, [trial.job.params], 1)
        # Where no trial selected anything, the controls have pipelines to work from all the same.
        sources = ranked or [t for t in record.trials(name) if t.status == "empty"][:1]
        rivals = [Best(t.job.arm, t.job.params, t.n_features or 1) for t in sources]
        for arm, control in CONTROLS.items():
            # A stored study may have an arm with the name of a later control.
            if rivals and arm not in study.arms and (pipelines := control.pipelines(study, rivals)):
                count = -(-control.fits // study.test_sets) if control.fits else seeds
                yield from jobs(
                    "control", arm, pipelines, count, shuffle_labels=control.shuffles_labels
                )
        by_arm = {} if task.suffix else {each.arm: each.params for each in rivals}
        for selector, pipelines in equal_k_pipelines(study.space, by_arm):
            yield from jobs("equal_k", selector, pipelines, seeds)
    for trial in best:
        if name == MAIN and "selector" in trial.job.params:
            yield from jobs("resample", trial.job.arm, [trial.job.params], RESAMPLES)
