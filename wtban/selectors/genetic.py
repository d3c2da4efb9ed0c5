"""Selection by a genetic algorithm."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Literal, Self

import numpy as np
from annotated_types import Ge
from deap import algorithms, base, tools
from numpy.typing import ArrayLike

from wtban.checks import Count, Probability
from wtban.data.splits import hold_out
from wtban.models.network import NetworkClassifier
from wtban.selectors.anova import anova
from wtban.selectors.base import ColumnSelector, largest
from wtban.selectors.ridge_fitness import DIRECT_UP_TO, RidgeFitness
from wtban.stats.scores import balanced_accuracy

HELD_SHARE = 0.25
TOURNAMENT = 3
SEED_POOL = 3  # a seeded population is drawn from this many times k features
MUTATED_SHARE = 20  # a mutation replaces one column in this many


class GeneticSelector(ColumnSelector):
    """Evolve subsets of exactly k features (all, if there are fewer) with DEAP's `eaSimple`.

    Fitness is balanced accuracy on a quarter of the rows, held out by group: that of a ridge
    classifier, or of a `NetworkClassifier` trained for `fitness_epochs`. Standardise the features
    first. `crossover` is the chance that a pair mates, and `mutation` the chance that a subset has
    5% of its features replaced. After `fit`, `fitness_` is the best score and `n_evaluations_`
    the number of distinct subsets scored. With `start="anova"`, the first population is the k
    features with the largest F, and draws from the largest 3k.

    >>> y = np.arange(80) % 2
    >>> X = np.random.default_rng(0).normal(size=(80, 6)) + 4 * np.outer(y, [0, 0, 1, 0, 0, 0])
    >>> GeneticSelector(k=1, random_state=0).fit(X, y).get_support(indices=True).tolist()
    [2]
    """

    def __init__(
        self,
        k: Count = 10,
        population: Annotated[int, Ge(2)] = 20,
        generations: Annotated[int, Ge(0)] = 10,
        crossover: Probability = 0.7,
        mutation: Probability = 0.3,
        random_state: int | None = None,
        fitness: Literal["ridge", "dense", "cnn"] = "ridge",
        fitness_epochs: Count = 3,
        start: Literal["random", "anova"] = "random",
    ) -> None:
        self.k = k
        self.population = population
        self.generations = generations
        self.crossover = crossover
        self.mutation = mutation
        self.random_state = random_state
        self.fitness = fitness
        self.fitness_epochs = fitness_epochs
        self.start = start

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """X is (n, features)."""
        table, labels, groups = self._read(X, y, groups)
        rng = np.random.default_rng(self.random_state)
        fit, held = hold_out(labels, groups, HELD_SHARE, int(rng.integers(2**31)))
        if not len(held):
            raise ValueError("The GA needs a class with two samples (or groups) or more")
        width = table.shape[1]
        population = [
            _Subset(np.sort(rng.choice(width, min(self.k, width), replace=False)))
            for _ in range(self.population)
        ]
        if self.start == "anova":
            # On the fitted rows, or the held ones would flatter these subsets.
            ranked = anova(table[fit], labels[fit], None if groups is None else groups[fit]).scores
            pool, k = largest(ranked, SEED_POOL * self.k), min(self.k, width)
            drawn = (rng.choice(pool, k, replace=False) for _ in population[1:])
            population = [_Subset(np.sort(columns)) for columns in (pool[:k], *drawn)]
        fitness: Callable[[np.ndarray], list[float]]
        if self.fitness == "ridge":
            fitness = RidgeFitness(table, labels, fit, held)
        else:
            seed = int(rng.integers(2**31))  # the same for every subset, so that they are paired
            network = NetworkClassifier(self.fitness, epochs=self.fitness_epochs, random_state=seed)
            fitness = partial(_network_fitness, network, table, labels, fit, held)
        scores = self._evolve(population, fitness, rng)
        best = max(scores, key=scores.__getitem__)
        self.fitness_, self.n_evaluations_ = scores[best], len(scores)
        self._keep(np.frombuffer(best, np.int64))
        return self

    def warm_up(self) -> None:
        """Compile ahead of a timed `fit`."""
        if self.fitness != "ridge":
            return NetworkClassifier(self.fitness).warm_up()
        rows = np.arange(DIRECT_UP_TO + 2)
        RidgeFitness(np.eye(len(rows), dtype=np.float32), rows % 2, rows[1:], rows[:1])(rows[None])

    def _evolve(
        self,
        population: list["_Subset"],
        fitness: Callable[[np.ndarray], list[float]],
        rng: np.random.Generator,
    ) -> dict[bytes, float]:
        """The score of every subset that came up."""
        scores: dict[bytes, float] = {}

        def score_generation(evaluate: Callable, subsets: list[_Subset]) -> Iterator:
            new = {key: s.columns for s in subsets if (key := s.columns.tobytes()) not in scores}
            if new:
                scores.update(zip(new, fitness(np.array(list(new.values()))), strict=True))
            return map(evaluate, subsets)

        toolbox = base.Toolbox()
        toolbox.register("map", score_generation)
        toolbox.register("evaluate", lambda subset: (scores[subset.columns.tobytes()],))
        toolbox.register("clone", _Subset.clone)
        toolbox.register("mate", _mate, rng=rng)
        toolbox.register("mutate", _mutate, width=self.n_features_in_, rng=rng)
        toolbox.register("select", tools.selTournament, tournsize=TOURNAMENT)
        with _seeded_random_module(int(rng.integers(2**31))):
            algorithms.eaSimple(
                population, toolbox, self.crossover, self.mutation, self.generations, verbose=False
            )
        return scores


def _network_fitness(
    network: NetworkClassifier,
    X: np.ndarray,
    y: np.ndarray,
    fit: np.ndarray,
    held: np.ndarray,
    subsets: np.ndarray,
) -> list[float]:
    tables = (X.take(subset, axis=1) for subset in subsets)
    return [
        balanced_accuracy(y[held], network.fit(t[fit], y[fit]).predict(t[held])) for t in tables
    ]


class _Fitness(base.Fitness):
    weights = (1.0,)


class _Subset:
    """Sorted columns. They are never changed in place, so clones can share them."""

    def __init__(self, columns: np.ndarray, scores: tuple[float, ...] = ()) -> None:
        self.columns = columns.astype(np.int64, copy=False)
        self.fitness = _Fitness(scores)

    def clone(self) -> "_Subset":
        return _Subset(self.columns, self.fitness.values)


def _mate(a: _Subset, b: _Subset, rng: np.random.Generator) -> tuple[_Subset, _Subset]:
    """Both children keep what the parents share, and the rest is dealt between them."""
    common = np.intersect1d(a.columns, b.columns, assume_unique=True)
    rest = rng.permutation(np.setxor1d(a.columns, b.columns, assume_unique=True))
    first, second = (np.sort(np.concatenate([common, half])) for half in rest.reshape(2, -1))
    return _Subset(first), _Subset(second)


def _mutate(subset: _Subset, width: int, rng: np.random.Generator) -> tuple[_Subset]:
    count = max(1, len(subset.columns) // MUTATED_SHARE)
    kept = np.delete(subset.columns, rng.choice(len(subset.columns), count, replace=False))
    free = np.ones(width, bool)
    free[kept] = False
    added = rng.choice(np.flatnonzero(free), count, replace=False)
    return (_Subset(np.sort(np.concatenate([kept, added]))),)


@contextmanager
def _seeded_random_module(seed: int) -> Iterator[None]:
    """DEAP draws from the global generator, which belongs to the caller."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
