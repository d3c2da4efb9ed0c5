import numpy as np
import pandas as pd
import pytest
from feature_engine.selection import MRMR
from sklearn.feature_selection import SelectFdr

import wtban


def planted(n=300, width=40, seed=0):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n, width)), np.arange(n) % 2
    X[:, [3, 17]] += 1.5 * y[:, None]
    return (X - X.mean(axis=0)) / X.std(axis=0), y


@pytest.mark.parametrize(
    "selector",
    [
        wtban.FdrAnova(1e-4),
        wtban.MutualInformation(2),
        wtban.Mrmr(2),
        wtban.ReliefF(2),
        wtban.ExtraTrees(2),
        wtban.L1Selector(0.01, random_state=0),
        wtban.RidgeRfe(2),
        wtban.Boruta(rounds=12, random_state=0),
        wtban.GeneticSelector(2, 4, 1, random_state=0, start="anova"),
        wtban.GeneticSelector(2, 4, 1, random_state=0, start="anova", operators="plain"),
        wtban.ForwardSelector(2),
    ],
    ids=lambda selector: type(selector).__name__,
)
def test_each_finds_the_planted_features_beside_a_constant_one(selector):
    X, y = planted()
    X[:, 0] = 0
    assert selector.fit(X, y).get_support(indices=True).tolist() == [3, 17]


def test_relieff_finds_features_that_only_act_together():
    X = np.random.default_rng(0).normal(size=(400, 12))
    y = X[:, 2] * X[:, 9] > 0
    assert wtban.ReliefF(2).fit(X, y).get_support(indices=True).tolist() == [2, 9]
    assert wtban.TopKAnova(2).fit(X, y).get_support(indices=True).tolist() != [2, 9]
    twice = wtban.ReliefF(2).fit(np.r_[X, X], np.r_[y, y], groups=np.arange(800) % 400)
    np.testing.assert_array_equal(twice.scores_, wtban.ReliefF(2).fit(X, y).scores_)


@pytest.mark.parametrize("seed", range(3))
def test_fdr_and_mrmr_choose_as_the_libraries_do(seed):
    X, y = planted(80, 30, seed)
    X += 0.7 * X[:, [3]] * np.random.default_rng(seed).random(30)
    theirs = SelectFdr(alpha=0.05).fit(X, y).get_support()
    np.testing.assert_array_equal(wtban.FdrAnova(0.05).fit(X, y).get_support(), theirs)
    theirs = (
        MRMR(method="FCQ", max_features=8).fit(pd.DataFrame(X).add_prefix("x"), y).get_support()
    )
    np.testing.assert_array_equal(wtban.Mrmr(8).fit(X, y).get_support(), theirs)
