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
from wtban.selectors.explained_variance import ExplainedVariance
from wtban.selectors.neighbour_fitness import NeighbourFitness
from wtban.selectors.operators import GuidedOperators, PlainOperators
from wtban.selectors.ridge_fitness import DIRECT_UP_TO, RidgeFitness
from wtban.stats.scores import balanced_accuracy

HELD_SHARE = 0.25
TOURNAMENT = 3
SEED_POOL = 3  # a seeded population is drawn from this many times k features

Fitness = Callable[[np.ndarray], list[float]]  # of each of (m, k) subsets


class GeneticSelector(ColumnSelector):
    """Evolve subsets of exactly k features (all, if there are fewer) with DEAP.

    `crossover` is the chance that a pair mates, and `mutation` the chance that a subset mutates.
    With `operators="guided"`, a subset trades its weakest features for the most useful of its
    mate's, or of a random draw, and the fittest subset always survives. With `"plain"`, crossover
    and mutation act at random; standardise the features first.

    The `"ridge"` fitness is the share of the labels' variance that a ridge fit explains or, with
    plain operators, its balanced accuracy on a quarter of the rows, held out by group. `"dense"`
    and `"cnn"` take that accuracy from a `NetworkClassifier` trained for `fitness_epochs`.
    `"neighbours"` is the share of each row's nearest neighbours that have its label, and finds
    features that matter only together. With `start="anova"`, the first population is the k
    features with the largest F, and draws from the largest 3k.

    After `fit`, `fitness_` is the best score and `n_evaluations_` the number of distinct subsets
    scored.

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
        fitness: Literal["ridge", "neighbours", "dense", "cnn"] = "ridge",
        fitness_epochs: Count = 3,
        start: Literal["random", "anova"] = "random",
        operators: Literal["guided", "plain"] = "guided",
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
        self.operators = operators

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """X is (n, features)."""
        guided = self.operators == "guided"
        by_variance = guided and self.fitness == "ridge"
        table, labels, groups = self._read(X, y, groups, check_finite=not by_variance)
        rng, width = np.random.default_rng(self.random_state), table.shape[1]
        k = min(self.k, width)
        fitness: Fitness
        guide: ExplainedVariance | NeighbourFitness | None
        if by_variance or self.fitness == "neighbours":
            first = self._first_population(table, labels, groups, slice(None), rng)
            fitness = guide = (
                ExplainedVariance(table, labels, groups, k)
                if by_variance
                else NeighbourFitness(table, labels, groups, rng)
            )
        else:
            fit, held = hold_out(labels, groups, HELD_SHARE, int(rng.integers(2**31)))
            if not len(held):
                raise ValueError("The GA needs a class with two samples (or groups) or more")
            # The start and the guide see only the fitted rows, or the held ones would flatter them.
            first = self._first_population(table, labels, groups, fit, rng)
            fitness = self._held_out_fitness(table, labels, fit, held, rng)
            guide = ExplainedVariance(table, labels, groups, k, fit) if guided else None
        scores = self._evolve(
            first,
            fitness,
            GuidedOperators(width, rng, guide.merits)
            if guided and guide
            else PlainOperators(width, rng),
        )
        best = max(scores, key=scores.__getitem__)
        self.fitness_, self.n_evaluations_ = scores[best], len(scores)
        self._keep(np.frombuffer(best, np.int64))
        return self

    def warm_up(self) -> None:
        """Compile ahead of a timed `fit`."""
        rows = np.arange(DIRECT_UP_TO + 2)
        table = np.eye(len(rows), dtype=np.float32)
        if self.fitness == "neighbours":
            NeighbourFitness(table, rows % 2, None, np.random.default_rng(0))(rows[None])
        elif self.fitness != "ridge":
            NetworkClassifier(self.fitness).warm_up()
        elif self.operators == "plain":
            RidgeFitness(table, rows % 2, rows[1:], rows[:1])(rows[None])

    def _first_population(
        self,
        X: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray | None,
        rows: np.ndarray | slice,
        rng: np.random.Generator,
    ) -> list[np.ndarray]:
        k = min(self.k, X.shape[1])
        subsets = [rng.choice(X.shape[1], k, replace=False) for _ in range(self.population)]
        if self.start == "anova":
            ranked = anova(X[rows], y[rows], None if groups is None else groups[rows]).scores
            pool = largest(ranked, SEED_POOL * k)
            subsets = [pool[:k], *(rng.choice(pool, k, replace=False) for _ in subsets[1:])]
        return [np.sort(subset) for subset in subsets]

    def _held_out_fitness(
        self,
        X: np.ndarray,
        y: np.ndarray,
        fit: np.ndarray,
        held: np.ndarray,
        rng: np.random.Generator,
    ) -> Fitness:
        if self.fitness not in ("dense", "cnn"):
            return RidgeFitness(X, y, fit, held)
        seed = int(rng.integers(2**31))  # the same for every subset, so that they are paired
        network = NetworkClassifier(self.fitness, epochs=self.fitness_epochs, random_state=seed)
        return partial(_network_fitness, network, X, y, fit, held)

    def _evolve(
        self, first: list[np.ndarray], fitness: Fitness, operators: PlainOperators | GuidedOperators
    ) -> dict[bytes, float]:
        """The score of every subset that came up. With no elite, this is DEAP's `eaSimple`."""
        scores: dict[bytes, float] = {}

        def scored(subsets: list[_Subset]) -> list[_Subset]:
            new = {s.key: s.columns for s in subsets if s.key not in scores}
            if new:
                scores.update(zip(new, fitness(np.array(list(new.values()))), strict=True))
            for subset in subsets:
                subset.fitness.values = (scores[subset.key],)
            return subsets

        toolbox = base.Toolbox()
        toolbox.register("clone", lambda subset: _Subset(subset.columns))
        toolbox.register("mate", _breed, operators.mate)
        toolbox.register("mutate", _breed, operators.mutate)
        population = scored([_Subset(columns) for columns in first])
        with _seeded_random_module(int(operators.rng.integers(2**31))):
            for _ in range(self.generations):
                elite = tools.selBest(population, operators.elite)
                parents = tools.selTournament(population, len(population) - len(elite), TOURNAMENT)
                children = algorithms.varAnd(parents, toolbox, self.crossover, self.mutation)
                population = elite + scored(children)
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
    """An individual, as DEAP wants it."""

    def __init__(self, columns: np.ndarray) -> None:
        self.columns = columns.astype(np.int64, copy=False)
        self.key = self.columns.tobytes()
        self.fitness = _Fitness()


def _breed(operator: Callable[..., list[np.ndarray]], *parents: _Subset) -> list[_Subset]:
    return [_Subset(child) for child in operator(*(parent.columns for parent in parents))]


@contextmanager
def _seeded_random_module(seed: int) -> Iterator[None]:
    """DEAP draws from the global generator, which belongs to the caller."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
