import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

from wtban import ForwardSelector
from wtban.selectors.explained_variance import ExplainedVariance
from wtban.selectors.neighbour_fitness import NeighbourFitness


def table(n, width, classes, seed):
    """Correlated columns, and classes of unequal size."""
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(classes), np.minimum(rng.geometric(0.5, n - classes), classes) - 1]
    X = rng.normal(size=(n, width)) + rng.normal(size=(n, 3)) @ rng.normal(size=(3, width))
    return X + rng.normal(size=(classes, width))[y], y


def explained_by_scikit_learn(X, y, k):
    """One minus the ridge's least loss, penalty included, as a share of the labels' variance."""
    weights, targets = compute_sample_weight("balanced", y), np.eye(y.max() + 1)[y]
    X = StandardScaler().fit_transform(X, sample_weight=weights)
    ridge = Ridge(6 * k**1.5).fit(X, targets, weights)
    loss = weights @ (targets - ridge.predict(X)) ** 2 + ridge.alpha * (ridge.coef_**2).sum(axis=1)
    return 1 - loss.sum() / (weights @ (targets - targets.mean(axis=1)[:, None]) ** 2).sum()


@given(
    st.sampled_from([(150, 30), (25, 200), (8, 12)]),
    st.integers(2, 5),
    st.integers(1, 12),
    st.integers(0, 99),
)
def test_explained_variance_is_exact_on_a_narrow_or_short_table(shape, classes, k, seed):
    X, y = table(*shape, classes, seed)
    subset = np.random.default_rng(seed).choice(shape[1], k, replace=False)
    expected = explained_by_scikit_learn(X[:, subset], y, k)
    assert ExplainedVariance(X, y, None, k)(subset[None]) == pytest.approx([expected], abs=1e-5)


@pytest.mark.parametrize("k", [4, 40, 400])
def test_explained_variance_is_close_on_a_large_table(k):
    X, y = table(600, 1000, 4, 0)
    expected = explained_by_scikit_learn(X[:, :k], y, k)
    fitness = ExplainedVariance(X, y, None, k)
    assert fitness(np.arange(k)[None]) == pytest.approx([expected], abs=0.01)


def test_rows_that_are_left_out_do_not_count():
    (X, y), rows, subset = table(90, 50, 3, 0), np.arange(60), np.arange(5)[None]
    expected = ExplainedVariance(X[rows], y[rows], None, 5)(subset)
    assert ExplainedVariance(X, y, None, 5, rows)(subset) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
def test_forward_selection_is_that_of_trying_every_column(classes):
    (X, y), chosen = table(120, 12, classes, 1), []
    for _ in range(4):
        left = (column for column in range(12) if column not in chosen)
        chosen.append(max(left, key=lambda c: explained_by_scikit_learn(X[:, [*chosen, c]], y, 4)))
    assert ForwardSelector(4).fit(X, y).order_.tolist() == chosen


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_agree_with_a_full_sort_that_skips_the_same_patient(seed):
    X, y = table(200, 6, 3, seed)
    groups = np.zeros(200, int)  # a patient has one row of each label, at most, and they are alike
    for label in range(3):
        groups[y == label] = np.arange(np.sum(y == label))
    X += 5 * np.random.default_rng(seed).normal(size=(200, 6))[groups]
    points, weights = StandardScaler().fit_transform(X[:, :4]), compute_sample_weight("balanced", y)
    distances = np.where(groups == groups[:, None], np.inf, cdist(points, points))
    nearest = distances.argsort(axis=1)[:, :15]
    shares = np.average(y[nearest] == y[:, None], axis=1, weights=weights[nearest])
    fitness = NeighbourFitness(X, y, groups, np.random.default_rng(0))
    assert fitness(np.arange(4)[None]) == pytest.approx([np.average(shares, weights=weights)])


def test_a_rare_class_keeps_its_rows_when_a_table_is_sampled():
    y = (np.arange(20_000) % 1000 == 0).astype(int)
    X = np.random.default_rng(0).normal(size=(20_000, 2)) + np.outer(y, [20, 0])
    telling, noise = NeighbourFitness(X, y, None, np.random.default_rng(0))(np.array([[0], [1]]))
    assert telling == 1
    assert noise == pytest.approx(0.5, abs=0.1)
