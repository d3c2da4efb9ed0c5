"""How sure a test score is, given the test groups and the seeds that were tried."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from wtban.stats.metrics import OVERALL, Key, fold_rows, weighted_metrics

LEVEL = 0.95
DRAWS = 400  # enough for a variance, which is all that the bootstrap is asked for
OF_PROBABILITIES = "auc", "auprc", "brier"
BALANCED = "balanced_accuracy", OVERALL


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Bootstrap:
    """Resamples of a test set's groups, within each class. All models scored with one object see
    the same resamples, which is what pairs them.

    With outer folds, the rows are those of every fold, and `folds` names the one that tested each.
    """

    def __init__(
        self, labels: np.ndarray, groups: np.ndarray, folds: np.ndarray | None = None, seed: int = 0
    ) -> None:
        self.labels, self.groups, self.folds = labels, groups, folds
        self._fold_rows = fold_rows(folds, len(labels))
        self.nested = len(self._fold_rows) > 1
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
        each = [
            weighted_metrics(self.labels, p, self.weights, ranking, self.folds) for p in by_seed
        ]
        return {key: np.array([metrics[key] for metrics in each]) for key in each[0]}

    def _over_seeds(self, draws: np.ndarray) -> np.ndarray:
        """The mean over seeds, which are resampled too."""
        rng = np.random.default_rng([self._seed, 1])
        return (draws * _resample(len(draws), rng).T).mean(axis=0)

    def estimates(self, by_seed: np.ndarray, ranking: bool = True) -> dict[Key, Estimate]:
        sizes = self._sizes(by_seed[0].argmax(axis=1), by_seed.shape[2])
        draws = self.draws(by_seed, ranking)
        score, estimates = draws[BALANCED][:, 0].mean(), {}
        for key, values in draws.items():
            widening = self.overlap(score, key[0] in OF_PROBABILITIES) if self.nested else 1
            estimates[key] = _estimate(self._over_seeds(values), sizes[key], widening)
        return estimates

    def overlap(self, balanced_accuracy: float, of_probabilities: bool = False) -> float:
        """The factor, from 1 to 2, by which outer folds raise the variance of a score.

        Each row trains the models that test the other folds, so two rows that are alike by luck
        help each other, and that luck counts twice. It is all there is to a model that guesses.
        Calling one class among many hides part of it, which the probabilities do not.
        """
        classes = max(2, len(np.unique(self.labels)))
        guessed = min(1, (1 - balanced_accuracy) / (1 - 1 / classes))
        return 1 + guessed * (1 if of_probabilities else 2 / classes)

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
            sizes["sensitivity", c] = self.count(true)
            sizes["specificity", c] = self.count(~true)
            sizes["precision", c] = self.count(called)
            sizes["f1", c] = self.count(true | called)
            folds = [f for f in self._fold_rows if 0 < true[f].mean() < 1] or self._fold_rows
            positives = [self.count(true & f) for f in folds]
            sizes["auprc", c] = _pooled(positives)
            sizes["auc", c] = _pooled(positives + [self.count(~true & f) for f in folds])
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


def _pooled(sizes: Sequence[float]) -> float:
    return len(sizes) ** 2 / sum(1 / size for size in sizes)


def _estimate(draws: np.ndarray, most: float, widening: float) -> Estimate:
    """A Clopper-Pearson interval at the sample size that the bootstrap's variance implies (Korn
    and Graubard). Percentiles would collapse when a small test set has no errors."""
    if np.isnan(draws[0]):
        return Estimate(np.nan, np.nan, np.nan)
    value, variance = float(np.clip(draws[0], 0, 1)), np.nanvar(draws[1:], ddof=1)
    n = min(most, value * (1 - value) / variance) if variance > 1e-15 and 0 < value < 1 else most
    hits, misses, tail = n * value / widening, n * (1 - value) / widening, (1 - LEVEL) / 2
    low = betaincinv(hits, misses + 1, tail) if hits > 0 else 0
    high = betaincinv(hits + 1, misses, 1 - tail) if misses > 0 else 1
    return Estimate(value, float(low), float(high))
