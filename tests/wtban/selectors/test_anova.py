import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from wtban import BonferroniAnova, TopKAnova


def table(seed, n=90, width=400, classes=3):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n) % classes)
    return rng.normal(size=(n, width)) + np.outer(y, np.linspace(0, 4, width)), y


def scipy_anova(X, y):
    return stats.f_oneway(*(X[y == label].astype(np.float64) for label in np.unique(y)))


@given(st.integers(0, 99), st.integers(2, 5), st.integers(2, 30), st.sampled_from(["f4", "f8"]))
def test_f_p_and_the_selection_agree_with_scipy(seed, classes, exponent, dtype):
    X, y = table(seed, classes=classes)
    X = (X + 200).astype(dtype)
    selector, expected = BonferroniAnova(10.0**-exponent).fit(X, y), scipy_anova(X, y)
    np.testing.assert_allclose(selector.scores_, expected.statistic, 1e-8)
    np.testing.assert_allclose(selector.pvalues_, expected.pvalue, 1e-6)
    np.testing.assert_array_equal(selector.get_support(), expected.pvalue < 10.0**-exponent / 400)
    best = sorted(np.argsort(-expected.statistic)[:17])
    assert TopKAnova(17).fit(X, y).get_support(indices=True).tolist() == best


def test_a_group_counts_once_per_label():
    X, y = table(0)
    groups = np.random.default_rng(1).integers(25, size=len(y))
    means = pd.DataFrame(X).groupby([groups, y]).mean()
    expected = scipy_anova(means.to_numpy(), means.index.get_level_values(1))
    np.testing.assert_allclose(TopKAnova().fit(X, y, groups).scores_, expected.statistic, 1e-8)


@pytest.mark.parametrize("most_repeats", [1, 5])
def test_on_noise_anything_is_kept_in_about_alpha_of_the_runs(most_repeats):
    rng, runs, kept = np.random.default_rng(0), 600, 0
    for _ in range(runs):
        groups = np.repeat(np.arange(40), rng.integers(1, most_repeats + 1, 40))
        X = rng.normal(200, 1, (40, 200)).astype(np.float32)[groups]
        kept += BonferroniAnova(0.05).fit(X, groups % 4, groups).get_support().any()
    assert stats.binom.ppf(0.001, runs, 0.05) <= kept <= stats.binom.ppf(0.99, runs, 0.05)


def test_constants_ties_perfect_columns_and_empty_selections():
    y = np.arange(30) % 2
    noise = np.random.default_rng(0).normal(size=30)
    X = np.column_stack([np.full(30, 0.1), noise, noise, 0.3 * y])
    assert BonferroniAnova().fit(X, y).get_support().tolist() == [False, False, False, True]
    assert TopKAnova(2).fit(X, y).get_support().tolist() == [False, True, False, True]
    assert TopKAnova(99).fit_transform(X, y).shape == (30, 4)
    assert BonferroniAnova().fit_transform(X[:, :3], y).shape == (30, 0)


def test_ranking_survives_p_values_that_underflow():
    y = np.arange(4000) % 2
    X = np.random.default_rng(0).normal(size=(4000, 3)) + np.outer(y, [10, 30, 20])
    selector = TopKAnova(1).fit(X, y)
    assert not selector.pvalues_.any()
    assert selector.get_support(indices=True).tolist() == [1]


def test_no_copy_of_the_table_is_made():
    X = np.random.default_rng(0).random((1000, 8000), np.float32)
    tracemalloc.start()
    BonferroniAnova().fit(X, np.arange(1000) % 4, np.arange(1000) // 8)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
