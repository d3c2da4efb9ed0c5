"""The jobs that follow the search: finalists, controls, and resamples for stability."""

from collections.abc import Iterator

from bench.jobs import Job, Kind, Outcome
from bench.record import Finals, Record, best_of
from bench.tasks import MAIN
from wtban.errors import InputError
from wtban.models.epochs import best_epoch
from wtban.registry import chain_of
from wtban.steps import Params, Value

RESAMPLES = 5
STRONG_CLASSIFIER: Params = {"scaler": "standard", "model": "svm", "svm_c": 10.0}
SHORTCUTS: dict[str, Params] = {  # views of an image that hide any finding
    "border_only": {"extractor": "border"},
    "thumbnail": {"extractor": "thumbnail"},
    "outside_lungs": {"region": "outside_lungs", "extractor": "thumbnail", "thumbnail_side": 64},
}


class ArmFailed(InputError):
    """Every trial of an arm failed, so there is nothing to compare."""


def check_arms(record: Record) -> None:
    for task in record.plan.tasks:
        for arm in record.plan.arms:
            trials = record.trials(task, arm)
            if trials and all(trial.status == "failed" for trial in trials):
                raise ArmFailed(
                    f"Every trial of arm {arm} failed, the first with: {trials[0].reason}. "
                    f"The others are in {record.folder / 'trials.csv'}."
                    + " The same command tries them again."
                    * trials[0].is_setback
                )


def begin_finals(record: Record) -> list[Job]:
    """Note in the record which jobs conclude the study, and give those that are still to run."""
    try:
        check_arms(record)
    except ArmFailed:
        return []  # keep the test set unseen
    jobs: list[Job] = []
    finalists = []
    for task in record.plan.tasks:
        best = [trial for arm in record.plan.arms if (trial := record.best_trial(task, arm))]
        finalists += [trial.job.number for trial in best]
        jobs += _jobs_of_task(record, task, best)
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


def winner_of(finalists: list[Outcome]) -> Outcome | None:
    """The best on validation. A tie goes to the earlier trial."""
    return best_of(sorted(finalists, key=lambda trial: trial.job.number))


def _jobs_of_task(record: Record, task: str, best: list[Outcome]) -> Iterator[Job]:
    plan, winner = record.plan, winner_of(best)
    if winner is None:
        return
    tested = len(record.arrays[f"test_{task}"]) > 0
    place = plan.tasks[task]
    seeds = plan.space.refit_seeds if place.refits else 1

    def jobs(kind: Kind, arm: str, params: Params, count: int) -> list[Job]:
        shuffle = arm == "shuffled_labels"
        return [
            Job(kind=kind, task=task, arm=arm, params=params, number=n, shuffle_labels=shuffle)
            for n in range(count)
        ]

    for trial in best:
        if tested or task == MAIN:
            refits = jobs("finalist", trial.job.arm, trial.job.params, seeds if tested else 1)
            refits[0].save = task == MAIN and trial is winner
            if place.refits and trial.job.params.get("keep_epoch") == "best":
                for refit in refits:  # it has no validation data to choose by
                    refit.epochs = 1 + best_epoch(trial.curves)
            yield from refits
    if tested and place.headline and not place.repeat:
        if plan.protocol.positive:
            for trial in best:
                yield from jobs("threshold", trial.job.arm, trial.job.params, 1)
        sizes = plan.space.size_controls
        sized = next((t.job.params for t in best if sizes and t.job.arm == sizes.arm), None)
        for name, params in _controls(best, sized):
            yield from jobs("control", name, params, seeds)
        for name, view in () if plan.width else SHORTCUTS.items():
            if plan.has_masks or "region" not in view:
                yield from jobs("control", name, view | STRONG_CLASSIFIER, 1)
        if sizes and sized and not place.suffix:
            for selector in dict.fromkeys(["top_k", str(sized["selector"]), "random_k"]):
                for k in dict.fromkeys(sizes.equal_k):
                    yield from jobs("equal_k", selector, _with(sized, selector, k=k), seeds)
    for trial in best:
        if task == MAIN and "selector" in trial.job.params:
            yield from jobs("resample", trial.job.arm, trial.job.params, RESAMPLES)


def _controls(best: list[Outcome], sized: Params | None) -> Iterator[tuple[str, Params]]:
    if selecting := winner_of([trial for trial in best if "selector" in trial.job.params]):
        yield "all_features", _with(selecting.job.params, None)
    winner = winner_of(best)
    assert winner
    params = winner.job.params
    if "selector" in params:
        # A test of significance would keep nothing from shuffled labels, and so prove nothing.
        params = _with(params, "top_k", k=winner.n_features or 1)
    if sized:
        yield "matched_k", _with(sized, "top_k")
        yield "random_k", _with(sized, "random_k")
    yield "shuffled_labels", params


def _with(params: Params, selector: str | None, **settings: Value) -> Params:
    """The same pipeline with another selector, or with none."""
    merged = {name: value for name, value in params.items() if name != "selector"} | settings
    if selector:
        merged["selector"] = selector
    kept: Params = {}
    for step in chain_of(merged):
        kept |= {step.role: step.name} | step.settings(merged)
    return kept
