"""Whether two models' balanced accuracies differ."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from wtban.stats.intervals import BALANCED, LEVEL, Bootstrap


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p_value: float
    error: float  # the standard error
    freedom: float  # its degrees of freedom
    overlap: float  # what outer folds multiply its variance by, or would


def paired_bootstrap(bootstrap: Bootstrap, a: np.ndarray, b: np.ndarray) -> Difference:
    """a − b, over seeds and over the test groups of a holdout or of all outer folds. Each is
    (seeds, n, classes)."""
    scores = [bootstrap.draws(p, ranking=False)[BALANCED] for p in (a, b)]
    first, second = (by_seed.mean(axis=0) for by_seed in scores)
    value, n = first[0] - second[0], bootstrap.balanced_size()
    overlap = bootstrap.overlap(min(first[0], second[0]))
    # The floor is one disagreement each way, lest agreement on a few samples seem certain.
    of_groups = (first - second)[1:].var(ddof=1) + 2 / n**2
    of_seeds = [(s[:, 0].var(ddof=1) / len(s), len(s) - 1) for s in scores if len(s) > 1]
    variance = of_groups * (overlap if bootstrap.nested else 1) + sum(v for v, _ in of_seeds)
    # Satterthwaite's degrees of freedom: a few seeds tell little about their own variance.
    doubt = sum(v**2 / freedom for v, freedom in of_seeds)
    freedom = max(1, min(n - 1, variance**2 / doubt if doubt else np.inf))
    error = np.sqrt(variance)
    p_value = 2 * stats.t.sf(abs(value) / error, freedom)
    ends = _interval(value, error, freedom, 1)
    return Difference(*map(float, (value, *ends, p_value, error, freedom, overlap)))


def holm(family: Sequence[Difference]) -> list[Difference]:
    """The family with Holm's p-values, and intervals that exclude 0 exactly when p is under 0.05.

    Each interval is at the level at which Holm's procedure tested it. Those that the procedure
    did not reach are at the level at which it stopped.
    """
    adjusted, p_value, rivals = list(family), 0.0, len(family)
    for rank, index in enumerate(np.argsort([d.p_value for d in family], kind="stable")):
        d, left = family[index], len(family) - rank
        if p_value < 1 - LEVEL:
            rivals = left
        p_value = min(1.0, max(p_value, left * d.p_value))
        low, high = _interval(d.value, d.error, d.freedom, rivals)
        adjusted[index] = d._replace(low=low, high=high, p_value=p_value)
    return adjusted


def half_width_over_folds(holdout: Difference, test_share: float) -> float:
    """A forecast of the half-width that five outer folds would give, from a holdout of this share
    of the groups. It is adjusted for a family if `holdout` is."""
    reach = max(holdout.high - holdout.value, holdout.value - holdout.low)
    return reach * (test_share * holdout.overlap) ** 0.5


def _interval(value: float, error: float, freedom: float, rivals: int) -> tuple[float, float]:
    reach = float(error * stats.t.isf((1 - LEVEL) / (2 * rivals), freedom))
    return max(-1.0, value - reach), min(1.0, value + reach)
