"""How sure a test score is, given the test groups and the seeds that were tried."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from wtban.stats.metrics import OVERALL, Key, weighted_metrics

LEVEL = 0.95
DRAWS = 400  # enough for a variance, which is all that the bootstrap is asked for


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Bootstrap:
    """Resamples of a test set's groups, within each class. All models scored with one object see
    the same resamples, which is what pairs them."""

    def __init__(self, labels: np.ndarray, groups: np.ndarray, seed: int = 0) -> None:
        self.labels, self.groups = labels, groups
        self._seed, rng = seed, np.random.default_rng(seed)
        _, first_row, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
        weights = np.empty((DRAWS + 1, len(first_row)))
        for label in np.unique(labels[first_row]):
            members = labels[first_row] == label
            weights[:, members] = _resample(members.sum(), rng)
        self.weights = weights[:, group_of_row]

    def draws(self, by_seed: np.ndarray, ranking: bool = True) -> dict[Key, np.ndarray]:
        """Metrics as (seeds, 1 + DRAWS), from probabilities as (seeds, n, classes). The first
        column is the test set as it is."""
        each = [weighted_metrics(self.labels, p, self.weights, ranking) for p in by_seed]
        return {key: np.array([metrics[key] for metrics in each]) for key in each[0]}

    def over_seeds(self, draws: np.ndarray, side: int = 0) -> np.ndarray:
        """The mean over seeds, which are resampled too: independently for each `side` of a pair."""
        rng = np.random.default_rng([self._seed, 1 + side])
        return (draws * _resample(len(draws), rng).T).mean(axis=0)

    def estimates(self, by_seed: np.ndarray, ranking: bool = True) -> dict[Key, Estimate]:
        sizes = self._sizes(by_seed[0].argmax(axis=1), by_seed.shape[2])
        return {
            key: _estimate(self.over_seeds(draws), sizes[key])
            for key, draws in self.draws(by_seed, ranking).items()
        }

    def count(self, rows: np.ndarray) -> int:
        """The number of groups among these rows, and at least 1."""
        return max(1, len(np.unique(self.groups[rows])))

    def balanced_size(self) -> float:
        """The size of the balanced test set that is as informative as this one."""
        return _pooled([self.count(self.labels == label) for label in np.unique(self.labels)])

    def _sizes(self, predicted: np.ndarray, n_classes: int) -> dict[Key, float]:
        """The number of independent observations that each metric can rest on, at most."""
        sizes: dict[Key, float] = {}
        for c in range(n_classes):
            true, called = self.labels == c, predicted == c
            sizes["sensitivity", c] = sizes["auprc", c] = self.count(true)
            sizes["specificity", c] = self.count(~true)
            sizes["precision", c] = self.count(called)
            sizes["f1", c] = self.count(true | called)
            sizes["auc", c] = _pooled([self.count(true), self.count(~true)])
        everything = self.count(np.ones(len(predicted), bool))
        for name in {name for name, _ in sizes}:
            pooled = _pooled([sizes[name, c] for c in range(n_classes)])
            sizes[name, OVERALL] = min(pooled, everything)
        sizes["accuracy", OVERALL] = sizes["brier", OVERALL] = everything
        sizes["balanced_accuracy", OVERALL] = sizes["sensitivity", OVERALL]
        return sizes


def _resample(n: int, rng: np.random.Generator) -> np.ndarray:
    # Drawing n − 1 and scaling up (Rao and Wu) keeps the variance unbiased for small n.
    weights = np.ones((DRAWS + 1, n))
    if n > 1:
        weights[1:] = rng.multinomial(n - 1, np.full(n, 1 / n), DRAWS) * n / (n - 1)
    return weights


def _pooled(sizes: list[float]) -> float:
    return len(sizes) ** 2 / sum(1 / size for size in sizes)


def _estimate(draws: np.ndarray, most: float) -> Estimate:
    """A Clopper-Pearson interval at the sample size that the bootstrap's variance implies (Korn
    and Graubard). Percentiles would collapse when a small test set has no errors."""
    value, variance = float(np.clip(draws[0], 0, 1)), draws[1:].var(ddof=1)
    n = min(most, value * (1 - value) / variance) if variance > 1e-15 and 0 < value < 1 else most
    hits, misses, tail = n * value, n * (1 - value), (1 - LEVEL) / 2
    low = betaincinv(hits, misses + 1, tail) if hits > 0 else 0
    high = betaincinv(hits + 1, misses, 1 - tail) if misses > 0 else 1
    return Estimate(value, float(low), float(high))
