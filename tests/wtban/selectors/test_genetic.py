import random
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score

from wtban import ForwardSelector, GeneticSelector, TopKAnova
from wtban.registry import find_step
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


KINDS = [{}, {"operators": "plain"}, {"fitness": "neighbours"}]
KINDS += [{"operators": "plain", "fitness": "neighbours"}, {"start": "anova"}]


@given(
    st.integers(1, 45), st.integers(2, 9), st.floats(0, 1), st.floats(0, 1), st.sampled_from(KINDS)
)
def test_exactly_k_features_are_kept(k, population, crossover, mutation, kind):
    X, y = np.random.default_rng(0).normal(size=(30, 40)), np.arange(30) % 2
    selector = GeneticSelector(k, population, 4, crossover, mutation, 0, **kind).fit(X, y)
    assert selector.get_support().sum() == min(k, 40)
    assert 1 <= selector.n_evaluations_ <= 5 * population


@pytest.mark.parametrize("operators", ["guided", "plain"])
def test_evolution_finds_planted_features_and_is_seeded(operators):
    y = np.arange(2000) % 2
    X = np.random.default_rng(0).normal(size=(2000, 100))
    X[:, :5] += y[:, None]
    state = random.getstate()
    settings = {"random_state": 1, "operators": operators}
    first, again = (GeneticSelector(5, 40, 20, **settings).fit(X, y) for _ in range(2))
    assert random.getstate() == state
    assert first.get_support()[:5].sum() >= 4
    assert first.fitness_ > GeneticSelector(5, 40, 0, **settings).fit(X, y).fitness_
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
    selector = GeneticSelector(3, random_state=0, operators="plain").fit(X, groups % 2, groups)
    [(fit, held)] = splits
    assert not set(groups[fit]) & set(groups[held])
    assert len(scored) == len(set(scored)) == selector.n_evaluations_


@pytest.mark.parametrize("operators", ["guided", "plain"])
def test_fitness_can_come_from_training_the_network(operators):
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 6))
    X[:, 4] *= 1 + 9 * y  # its spread tells the class, which no linear model can use
    settings = {
        "k": 1,
        "population": 12,
        "generations": 2,
        "random_state": 0,
        "operators": operators,
    }
    network = GeneticSelector(**settings, fitness="dense", fitness_epochs=10).fit(X, y)
    assert network.get_support(indices=True).tolist() == [4]
    assert network.fitness_ > 0.8 > 0.7 > GeneticSelector(**settings).fit(X, y).fitness_


@pytest.mark.parametrize(
    ("settings", "grouped", "columns", "evaluations"),
    [
        ({}, False, [1, 16, 43, 56, 57], 108),
        ({"start": "anova"}, True, [17, 27, 36, 39, 54], 112),
        (
            {"population": 7, "generations": 15, "crossover": 0.9, "mutation": 0.8},
            True,
            [7, 17, 42, 51, 57],
            97,
        ),
        ({"generations": 0}, False, [2, 7, 17, 39, 52], 20),
        ({"population": 4, "generations": 2, "fitness": "dense"}, False, [9, 42, 43, 47, 56], 7),
    ],
)
def test_the_plain_ga_chooses_what_stored_studies_chose(settings, grouped, columns, evaluations):
    """The answers are those of release 0.1.0, whose only GA this was."""
    rng, y = np.random.default_rng(0), np.arange(120) % 3
    X = rng.normal(size=(120, 60)) + 0.4 * rng.normal(size=(3, 60))[y]
    selector = GeneticSelector(5, random_state=3, operators="plain", **settings)
    selector.fit(X, y, np.arange(120) // 2 if grouped else None)
    assert selector.get_support(indices=True).tolist() == columns
    assert selector.n_evaluations_ == evaluations


@pytest.mark.parametrize("name", ["ga", "seeded_ga"])
def test_naming_the_operators_leaves_the_seed_alone(name):
    stored = {"k": 3, "ga_population": 4, "ga_generations": 1, "ga_crossover": 1, "ga_mutation": 1}
    stored |= {"ga_fitness": "ridge"}
    step, migrated = find_step("selector", name), stored | {"ga_operators": "plain"}
    assert step.seed_settings(migrated) == step.settings(stored) != step.settings(migrated)
    assert (step.build(stored).operators, step.build(migrated).operators) == ("guided", "plain")


def redundant(n, width, seed=0):
    """Noisy views of six causes, of which the first has the most bearing on the label."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(n, 6))
    X = causes[:, np.arange(width) % 6] + rng.uniform(0.2, 3, width) * rng.normal(size=(n, width))
    return X.astype(np.float32), (causes @ [1.6, 1, 1, 1, 1, 1] > 0).astype(int)


def test_guided_operators_cover_every_cause_where_anova_repeats_the_strongest():
    X, y = redundant(1000, 3000)
    causes = [
        len(set(selector.fit(X, y).get_support(indices=True) % 6))
        for selector in (TopKAnova(6), GeneticSelector(6, random_state=0), ForwardSelector(6))
    ]
    assert causes == [1, 6, 6]


@pytest.mark.parametrize(
    "less", [{"population": 3}, {"generations": 2}, {"crossover": 0}, {"mutation": 0}], ids=str
)
def test_each_setting_of_the_guided_ga_buys_fitness(less):
    X, y = redundant(300, 4000)
    full, lesser = (
        np.mean([GeneticSelector(24, random_state=s, **more).fit(X, y).fitness_ for s in range(4)])
        for more in ({}, less)
    )
    assert full > lesser


GUIDED = [
    GeneticSelector(3, 8, 5, random_state=0),
    GeneticSelector(3, 8, 5, random_state=0, fitness="neighbours"),
    ForwardSelector(3),
]


def planted(n=100, width=2000):
    X, y = np.random.default_rng(0).normal(size=(n, width)), np.arange(n) % 4
    X[:, [5, 50, 150]] += 6 * np.eye(4)[y, :3]
    return X, y


@pytest.mark.parametrize("selector", GUIDED, ids=["ridge", "neighbours", "forward"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_units_constants_and_copies_do_not_mislead(selector, dtype):
    X, y = planted()
    X[:, 1000:1100], X[:, 1100:1200], X[:, 1200:1210] = 0, 0.1, X[:, [5]]
    offsets, scales = np.geomspace(1e4, 1e-2, 2000), np.geomspace(1e-25, 1e25, 2000)
    for table in (X, np.asfortranarray((X + offsets) * scales)):
        chosen = selector.fit(table.astype(dtype), y).get_support(indices=True)
        assert sorted(np.where(chosen // 10 == 120, 5, chosen)) == [5, 50, 150]


@pytest.mark.parametrize("selector", GUIDED, ids=["ridge", "neighbours", "forward"])
@pytest.mark.parametrize("k", [150, 200, 10**9])
def test_k_may_pass_the_rows_and_the_width(selector, k):
    X, y = planted(24, 200)
    support = clone(selector).set_params(k=k).fit(X, y).get_support()
    assert support.sum() == min(k, 200)
    assert support[[5, 50, 150]].all()


@pytest.mark.parametrize("selector", GUIDED, ids=["ridge", "neighbours", "forward"])
def test_repeats_of_a_patient_change_nothing(selector):
    X, y = redundant(80, 60)
    once = clone(selector).fit(X, y, np.arange(80))
    rows = np.repeat(np.arange(80), 1 + np.arange(80) % 7)
    repeated = clone(selector).fit(X[rows], y[rows], [f"patient {row:02}" for row in rows])
    assert repeated.fitness_ == pytest.approx(once.fitness_, abs=1e-4)
    np.testing.assert_array_equal(repeated.get_support(), once.get_support())


@pytest.mark.parametrize("offset", [0, 100])
def test_a_guided_fit_does_not_copy_the_table(offset):
    X = np.random.default_rng(0).standard_normal((2000, 8000), np.float32) + np.float32(offset)
    tracemalloc.start()
    GeneticSelector(1024, 4, 1, random_state=0).fit(X, np.arange(2000) % 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


def test_neighbours_find_features_that_only_act_together():
    X = np.random.default_rng(0).normal(size=(500, 150))
    y = X[:, 20] * X[:, 90] > 0
    by_neighbours = GeneticSelector(4, 40, 5, random_state=0, fitness="neighbours").fit(X, y)
    assert by_neighbours.get_support()[[20, 90]].all()
    assert not GeneticSelector(4, random_state=0).fit(X, y).get_support()[[20, 90]].all()
