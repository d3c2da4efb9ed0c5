import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score

from wtban import GeneticSelector
from wtban.selectors import genetic
from wtban.selectors.ridge_fitness import RidgeFitness


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("classes", [2, 3, 4, 6])
@pytest.mark.parametrize(("n", "k"), [(500, 30), (120, 300), (500, 301), (500, 900)])
@pytest.mark.parametrize("scale", [1, 3000])
def test_fitness_is_that_of_scikit_learns_ridge(classes, n, k, scale):
    """By Cholesky either way round, by iteration, and by SVD when columns are badly scaled."""
    rng = np.random.default_rng(0)
    y = rng.choice(classes, n, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    X = rng.normal(size=(n, 1000)) + 0.15 * rng.normal(size=(classes, 1000))[y]
    X += rng.normal(size=(n, 5)) @ rng.normal(size=(5, 1000)) / 2
    X = (X * np.geomspace(1, scale, 1000) + 50).astype(np.float32)
    fit, held = np.split(rng.permutation(n), [n * 3 // 4])
    subsets = np.array([rng.choice(1000, k, replace=False) for _ in range(3)])
    expected = []
    for subset in subsets:
        part = X[:, subset].astype(np.float64)
        ridge = RidgeClassifier(k, class_weight="balanced").fit(part[fit], y[fit])
        expected.append(balanced_accuracy_score(y[held], ridge.predict(part[held])))
    assert RidgeFitness(X, y, fit, held)(subsets) == pytest.approx(expected, abs=1e-9)


@given(st.integers(1, 45), st.integers(2, 9), st.floats(0, 1), st.floats(0, 1))
def test_exactly_k_features_are_kept(k, population, crossover, mutation):
    X, y = np.random.default_rng(0).normal(size=(30, 40)), np.arange(30) % 2
    selector = GeneticSelector(k, population, 4, crossover, mutation, random_state=0).fit(X, y)
    assert selector.get_support().sum() == min(k, 40)
    assert 1 <= selector.n_evaluations_ <= 5 * population


def test_evolution_finds_planted_features_and_is_seeded():
    y = np.arange(2000) % 2
    X = np.random.default_rng(0).normal(size=(2000, 100))
    X[:, :5] += y[:, None]
    state = random.getstate()
    first, again = (GeneticSelector(5, 40, 20, random_state=1).fit(X, y) for _ in range(2))
    assert random.getstate() == state
    assert first.get_support()[:5].sum() >= 4
    assert first.fitness_ > GeneticSelector(5, 40, 0, random_state=1).fit(X, y).fitness_
    np.testing.assert_array_equal(first.get_support(), again.get_support())


def test_no_group_crosses_the_inner_split_and_no_subset_is_scored_twice(monkeypatch):
    splits, scored = [], []

    class Watched(RidgeFitness):
        def __init__(self, X, y, fit, held):
            splits.append((fit, held))
            super().__init__(X, y, fit, held)

        def __call__(self, subsets):
            scored.extend(map(tuple, subsets))
            return super().__call__(subsets)

    monkeypatch.setattr(genetic, "RidgeFitness", Watched)
    groups = np.arange(90) // 3
    X = np.random.default_rng(0).normal(size=(90, 12))
    selector = GeneticSelector(3, random_state=0).fit(X, groups % 2, groups)
    [(fit, held)] = splits
    assert not set(groups[fit]) & set(groups[held])
    assert len(scored) == len(set(scored)) == selector.n_evaluations_


def test_fitness_can_come_from_training_the_network():
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 6))
    X[:, 4] *= 1 + 9 * y  # its spread tells the class, which no linear model can use
    settings = {"k": 1, "population": 12, "generations": 2, "random_state": 0}
    network = GeneticSelector(**settings, fitness="dense", fitness_epochs=10).fit(X, y)
    assert network.get_support(indices=True).tolist() == [4]
    assert network.fitness_ > 0.8 > 0.7 > GeneticSelector(**settings).fit(X, y).fitness_
