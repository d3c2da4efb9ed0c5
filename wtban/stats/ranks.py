"""Rank tests of whether scores differ between models, selectors or training sizes.

They take the values to be independent. Folds that share a test set are not, and there the
p-values overstate the evidence.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats


def scheirer_ray_hare(values: ArrayLike, first: ArrayLike, second: ArrayLike) -> pd.DataFrame:
    """Two-way analysis of ranks, with type II sums of squares and ties corrected.

    Gives `effect` (first, second, interaction), `df`, `h` and `p_value`. An effect that cannot
    show, because every value ties or it has no degrees of freedom, gets h = 0 and p = 1.

    >>> scheirer_ray_hare([1, 2, 3, 4], list("aabb"), list("xyxy")).h.round(1).tolist()
    [2.4, 0.6, 0.0]
    """
    ranks = stats.rankdata(_numbers(values))
    a, b = _levels("first", first, len(ranks))[0], _levels("second", second, len(ranks))[0]
    only_a, only_b = _least_squares(ranks, a), _least_squares(ranks, b)
    additive, cells = _least_squares(ranks, a, b), _least_squares(ranks, a * (b.max() + 1) + b)
    # Dividing by the ranks' own variance, not n(n + 1) / 12, is the correction for ties.
    variance = ranks.var(ddof=1) if np.ptp(ranks) else np.inf
    nested = {
        "first": (only_b, additive),
        "second": (only_a, additive),
        "interaction": (additive, cells),
    }
    rows = []
    for effect, ((error_without, terms_without), (error, terms)) in nested.items():
        df = terms - terms_without
        h = max(0.0, error_without - error) / variance if df else 0.0
        rows.append((effect, df, h, stats.chi2.sf(h, df) if df else 1.0))
    return pd.DataFrame(rows, columns=["effect", "df", "h", "p_value"])


def pairwise_mann_whitney(values: ArrayLike, groups: ArrayLike) -> pd.DataFrame:
    """A two-sided Mann-Whitney test for each pair of groups, in order of first appearance.

    Gives `first`, `second`, `u` (the pairs of values in which first's is larger, a tie counting
    half) and `p_bonferroni`. As in SciPy, p is exact if a group has at most 8 values and none tie.

    >>> pairwise_mann_whitney([4, 5, 6, 1, 2, 3], list("bbbaaa")).to_numpy().tolist()
    [['b', 'a', 9.0, 0.1]]
    """
    numbers = _numbers(values)
    codes, names = _levels("groups", groups, len(numbers))
    pairs = list(combinations(range(len(names)), 2))
    rows = []
    for a, b in pairs:
        u, p = stats.mannwhitneyu(numbers[codes == a], numbers[codes == b])
        all_tie = not np.ptp(numbers[(codes == a) | (codes == b)])
        rows.append((names[a], names[b], u, 1.0 if all_tie else min(1.0, p * len(pairs))))
    return pd.DataFrame(rows, columns=["first", "second", "u", "p_bonferroni"])


def _numbers(values: ArrayLike) -> np.ndarray:
    numbers = np.asarray(values, np.float64)
    if numbers.ndim != 1 or not len(numbers):
        raise ValueError(f"values should be a list of numbers; got the shape {numbers.shape}")
    if bad := np.count_nonzero(~np.isfinite(numbers)):
        raise ValueError(f"values should be finite; got {bad} missing or infinite")
    return numbers


def _levels(name: str, labels: ArrayLike, count: int) -> tuple[np.ndarray, pd.Index]:
    """Labels numbered in order of first appearance, and the label of each number."""
    codes, names = pd.factorize(pd.Series(labels))
    if (given := np.count_nonzero(codes >= 0)) != count or len(codes) != count:
        raise ValueError(f"{name} should label each of the {count} values; got {given} labels")
    return codes, names


def _least_squares(ranks: np.ndarray, *factors: np.ndarray) -> tuple[float, int]:
    """The squared error that these factors leave, and the number of independent terms."""
    design = np.hstack([factor[:, None] == np.unique(factor) for factor in factors]).astype(float)
    effects, _, terms, _ = np.linalg.lstsq(design, ranks, rcond=1e-10)
    return float(np.sum((ranks - design @ effects) ** 2)), int(terms)


class MeanRanks(NamedTuple):
    ranks: np.ndarray  # of each method; 1 is best
    chi2: float  # Friedman's, corrected for ties
    p_value: float
    critical_difference: float  # Nemenyi's, at 5%
    p_nemenyi: np.ndarray  # (methods, methods)


def friedman_nemenyi(scores: ArrayLike) -> MeanRanks:
    """`scores` is (data sets, methods), and higher is better. Unlike SciPy's, it takes two."""
    ranks = stats.rankdata(-np.asarray(scores, float), axis=1)
    (n, k), means = ranks.shape, ranks.mean(axis=0)
    spread = ((ranks - (k + 1) / 2) ** 2).sum() / (n * (k - 1))
    chi2 = n * ((means - (k + 1) / 2) ** 2).sum() / spread if spread else 0.0
    unit, law = np.sqrt(k * (k + 1) / (12 * n)), stats.studentized_range(k, np.inf)
    gaps = np.abs(means[:, None] - means) / unit
    return MeanRanks(means, chi2, stats.chi2.sf(chi2, k - 1), law.isf(0.05) * unit, law.sf(gaps))
