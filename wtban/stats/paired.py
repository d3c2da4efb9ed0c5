"""Whether two models' balanced accuracies differ."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from wtban.stats.intervals import LEVEL, Bootstrap
from wtban.stats.metrics import OVERALL


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p_value: float


def paired_bootstrap(bootstrap: Bootstrap, a: np.ndarray, b: np.ndarray) -> Difference:
    """a − b on one test set, over its groups and over seeds. Each is (seeds, n, classes)."""
    scores = [bootstrap.draws(p, ranking=False)["balanced_accuracy", OVERALL] for p in (a, b)]
    draws = bootstrap.over_seeds(scores[0]) - bootstrap.over_seeds(scores[1], side=1)
    n = bootstrap.balanced_size()
    variance = draws[1:].var(ddof=1) + _floor(n)
    # Satterthwaite's degrees of freedom: a few seeds tell little about their own variance.
    of_seeds = sum((s[:, 0].var(ddof=1) / len(s)) ** 2 / (len(s) - 1) for s in scores if len(s) > 1)
    freedom = max(1, min(n - 1, variance**2 / of_seeds if of_seeds else np.inf))
    return _t_test(draws[0], variance, freedom)


def corrected_resampled_t(differences: np.ndarray, n: float) -> Difference:
    """From one difference per outer fold, over n samples in all. Nadeau and Bengio's correction
    allows for the overlap of the training sets."""
    k = len(differences)
    variance = differences.var(ddof=1) * (1 / k + 1 / (k - 1))
    return _t_test(differences.mean(), max(variance, _floor(n)), k - 1)


def _floor(n: float) -> float:
    """The variance of one disagreement each way, lest agreement on a few samples seem certain."""
    return 2 / n**2


def _t_test(value: float, variance: float, freedom: float) -> Difference:
    error = np.sqrt(variance)
    reach = error * stats.t.isf((1 - LEVEL) / 2, freedom)
    p_value = 2 * stats.t.sf(abs(value) / error, freedom)
    return Difference(*map(float, (value, max(-1, value - reach), min(1, value + reach), p_value)))
