"""Tables of the search itself. Their scores are validation scores."""

from collections import Counter

import numpy as np
import pandas as pd

from bench.record.entries import STAGES, Outcome, Trial
from bench.record.folder import Record
from bench.study.replay import LEADING, TRAILING
from wtban.registry import PARAMETERS


def seconds(outcome: Outcome) -> dict[str, float]:
    return {f"{stage}_s": outcome.wall_s.get(stage, 0.0) for stage in STAGES}


def trials_table(record: Record) -> pd.DataFrame:
    rows = [
        {"trial": trial.job.number, "task": trial.job.task, "arm": trial.job.arm}
        | trial.model_dump(include={*LEADING, *TRAILING})
        | seconds(trial)
        | trial.job.params
        for trial in record.trials()
    ]
    names = {name for trial in record.trials() for name in trial.job.params}
    used = [name for name in PARAMETERS if name in names] + sorted(names - set(PARAMETERS))
    # As objects, so that a column of integers with gaps is not written as floats.
    return pd.DataFrame(rows, columns=[*LEADING, *used, *TRAILING], dtype=object)


def progress_curve(trials: list[Trial]) -> tuple[np.ndarray, np.ndarray]:
    """After each trial: the seconds charged so far, and the best score so far (or NaN)."""
    scores = [t.val_balanced_accuracy if t.status == "ok" else None for t in trials]
    return np.cumsum([t.cost_s for t in trials]), np.fmax.accumulate(np.array(scores, float))


def search_table(record: Record) -> pd.DataFrame:
    """One row per task and arm, with its best score at the trials and the compute that every
    arm of the task reached."""
    rows = []
    for task in record.study.tasks:
        arms = {arm: found for arm in record.study.arms if (found := record.trials(task, arm))}
        curves = {arm: progress_curve(trials) for arm, trials in arms.items()}
        for arm, trials in arms.items():
            cost, scores = curves[arm]
            equal_trials = min(map(len, arms.values()))
            equal_compute = min(spent[-1] for spent, _ in curves.values())
            statuses, best = Counter(trial.status for trial in trials), record.best_trial(task, arm)
            finished = [t.val_balanced_accuracy for t in trials if t.status == "ok"]
            rows.append(
                {"task": task, "arm": arm, "trials": len(trials)}
                | {status: statuses[status] for status in ("pruned", "empty", "failed")}
                | {
                    "best_trial": best and best.job.number,
                    "best_validation": best.val_balanced_accuracy if best else np.nan,
                    "mean_validation": pd.Series(finished, dtype=float).mean(),
                    "equal_trials": equal_trials,
                    "best_at_equal_trials": scores[equal_trials - 1],
                    "equal_compute_s": equal_compute,
                    "best_at_equal_compute": pd.Series(scores[cost <= equal_compute]).max(),
                }
            )
    return pd.DataFrame(rows).astype({"best_trial": "Int64"} if rows else {})


def timing_table(record: Record) -> pd.DataFrame:
    """Seconds over all trials of each arm."""
    rows = []
    for arm in record.study.arms:
        trials = record.trials(arm=arm)
        row = {"arm": arm, "trials": len(trials)}
        for stage in STAGES:
            row[f"{stage}_s"] = sum(trial.wall_s.get(stage, 0.0) for trial in trials)
            row[f"{stage}_cpu_s"] = sum(trial.cpu_s.get(stage, 0.0) for trial in trials)
        row["charged_s"] = sum(trial.cost_s for trial in trials)
        row["spent_s"] = sum(trial.spent_s for trial in trials)
        rows.append(row)
    return pd.DataFrame(rows)
