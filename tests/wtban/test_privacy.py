import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators

from wtban.plugins import plugin_step
from wtban.privacy import keeps_rows

X, Y = np.random.default_rng(0).random((40, 5)), np.arange(40) % 2
STEP = plugin_step("model", "mine.Model", [])
KEEPING = (
    "KNeighborsClassifier SVC KernelPCA Nystroem GaussianProcessClassifier LabelSpreading Isomap"
)
SUMMING = (
    "LogisticRegression LinearSVC LinearDiscriminantAnalysis GaussianNB PCA SelectKBest"
    " ExtraTreesClassifier GradientBoostingClassifier MLPClassifier NearestCentroid RidgeClassifier"
)


class Mine(BaseEstimator):
    def __init__(self, sizes=(3, 4)):
        self.sizes = sizes


def fit(*names):
    known = dict(all_estimators())
    return make_pipeline(*(known[name]() for name in names)).fit(X, Y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", KEEPING.split() + SUMMING.split())
def test_scikit_learns_estimators_are_told_apart(name):
    assert keeps_rows(STEP, fit(name)) == (name in KEEPING.split())


@pytest.mark.parametrize(
    "kept",
    [
        X * 2,
        X.ravel(),
        X.tolist(),
        {"a": {tuple(X[0]): 1}},
        pd.DataFrame(X),
        pickle.dumps(X),
        (255 * X[0]).astype(np.uint8),
        (lambda rows: lambda: rows)(X),
        iter(X),
    ],
    ids=lambda kept: type(kept).__name__,
)
def test_rows_are_found_in_a_users_own_model_in_any_form(kept):
    model = Mine()
    model.scores_, model.inner_, model.threshold_ = X.var(axis=0), fit("GaussianNB"), 0.5
    assert not keeps_rows(STEP, model)
    model._anything = kept
    assert keeps_rows(STEP, model)


def test_rows_under_a_summarys_name_are_found():
    model = Mine()
    model.classes_, model.coef_ = np.arange(2), np.ones((2, 5))
    assert not keeps_rows(STEP, model)
    model.support_ = X[:9]
    assert keeps_rows(STEP, model)
