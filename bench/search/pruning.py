"""The rule that stops hopeless trials, the same for every arm."""

import numpy as np

from bench.record.entries import Trial

MIN_FINISHED = 4  # trials that an arm must have run to the end before any is pruned
GRACE = 0.2  # the share of the epochs that every trial gets


def median_curve(earlier: list[Trial]) -> list[float]:
    """For each epoch, the median of what earlier finished trials had reached by then."""
    curves = [
        np.maximum.accumulate(trial.curves["val_balanced_accuracy"])
        for trial in earlier
        if trial.status == "ok" and trial.curves
    ]
    if len(curves) < MIN_FINISHED:
        return []
    epochs = min(map(len, curves))
    medians = np.median([curve[:epochs] for curve in curves], axis=0)
    medians[: max(0, round(GRACE * epochs) - 1)] = 0
    return medians.tolist()
