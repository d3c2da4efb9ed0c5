"""Which trial to take, when a small validation set cannot tell the best ones apart."""

import numpy as np
from numpy.typing import ArrayLike

SMALL = 200  # validation groups


def choose_trial(scores: ArrayLike, n_features: ArrayLike, n_validation: int) -> int:
    """The position of the trial with the most features among those that tie with the best score.

    On a small validation set, all within a standard error of the best tie: the luckiest is likely
    to be narrow, since those vary most, and features should be dropped only on evidence.
    `n_validation` counts the groups of all inner folds.

    >>> choose_trial([0.80, 0.78, 0.70], [3, 60, 100], n_validation=112)
    1
    >>> choose_trial([0.80, 0.78, 0.70], [3, 60, 100], n_validation=480)
    0
    """
    values = np.asarray(scores, float)
    best = np.nanmax(values)
    error = np.sqrt(best * (1 - best) / n_validation) if n_validation < SMALL else 0
    tied = np.flatnonzero(values >= best - error)
    widths = np.asarray(n_features)
    return int(max(tied, key=lambda trial: (widths[trial], values[trial])))
