"""The jobs that follow the search: finalists, controls, and resamples for stability."""

from collections.abc import Iterator
from typing import Any

from bench.record.entries import Finals, Trial
from bench.record.folder import Record, best_first
from bench.study.controls import CONTROLS, Best, sized_pipeline, with_selector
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
        jobs += _jobs_of_task(record, task, best) if best else []
    finals = Finals(
        after_trials=len(record.trials()), finalists=finalists, keys=[job.key for job in jobs]
    )
    if finals not in record.finals[-1:]:
        record.append(finals)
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

    def jobs(kind: Kind, arm: str, params: Params, count: int, **more: Any) -> list[Job]:
        return [
            Job(kind=kind, task=name, arm=arm, params=params, number=n, **more)
            for n in range(count)
        ]

    for trial in best if tested or name == MAIN else ():
        # A refit has no validation data to choose its epoch by.
        stops_early = task.refits and trial.job.params.get("keep_epoch") == "best"
        epochs = 1 + best_epoch(trial.curves) if stops_early else None
        first, *others = jobs("finalist", trial.job.arm, trial.job.params, seeds, epochs=epochs)
        yield first.model_copy(update={"save": name == MAIN and trial is ranked[0]})
        yield from others
    if tested and task.headline and not task.repeat:
        for trial in best if study.protocol.positive else ():
            yield from jobs("threshold", trial.job.arm, trial.job.params, 1)
        rivals = [Best(t.job.arm, t.job.params, t.n_features or 1) for t in ranked]
        for arm, control in CONTROLS.items():
            if params := control.pipeline(study, rivals):
                count = 1 if control.one_seed else seeds
                yield from jobs(
                    "control", arm, params, count, shuffle_labels=control.shuffles_labels
                )
        if (
            (sizes := study.space.size_controls)
            and not task.suffix
            and (sized := sized_pipeline(study, rivals))
        ):
            for selector in dict.fromkeys(["top_k", str(sized["selector"]), "random_k"]):
                for k in dict.fromkeys(sizes.equal_k):
                    yield from jobs("equal_k", selector, with_selector(sized, selector, k=k), seeds)
    for trial in best:
        if name == MAIN and "selector" in trial.job.params:
            yield from jobs("resample", trial.job.arm, trial.job.params, RESAMPLES)
