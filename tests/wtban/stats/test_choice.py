import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import f_classif
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from wtban import RadiomicsFeatures
from wtban.data.options import DataOptions
from wtban.data.sources import open_data
from wtban.models.svm import RbfSvm
from wtban.stats.choice import choose_trial
from wtban.stats.scores import balanced_accuracy

TRIALS = st.lists(st.tuples(st.floats(0, 1), st.integers(1, 5)), min_size=1)


@given(TRIALS, st.integers(1, 199))
def test_width_decides_only_among_trials_that_validation_cannot_tell_apart(trials, small):
    scores, widths = zip(*trials, strict=True)
    assert trials[choose_trial(scores, widths, 1000)] == max(trials)
    assert choose_trial(scores, [7] * len(trials), small) == np.argmax(scores)
    score, width = trials[choose_trial(scores, widths, small)]
    assert score >= max(scores) - 0.5 / small**0.5 and width >= max(trials)[1]


def test_a_trial_with_no_score_is_never_chosen():
    assert choose_trial([np.nan, 0.6], [100, 3], 20) == 1


def ranked(X, y, train, test):
    """Both parts, standardised, with the largest F first."""
    scaled = StandardScaler().fit(X[train]).transform(X)
    scaled = scaled[:, np.argsort(-f_classif(scaled[train], y[train])[0])]
    return scaled[train], y[train], scaled[test], y[test]


def svm(k, X, y, X_test, _):
    return RbfSvm(C=1, random_state=0).fit(X[:, :k], y).predict_proba(X_test[:, :k])[:, 1]


def outer_fold(X, y, train, test, ks, folds):
    """The test AUC of each way to choose k, less that of the untuned SVC."""
    outer = ranked(X, y, train, test)
    untuned = roc_auc_score(y[test], SVC().fit(*outer[:2]).decision_function(outer[2]))
    gains = np.array([roc_auc_score(y[test], svm(k, *outer)) for k in ks]) - untuned
    inner = [ranked(X, y, train[a], train[b]) for a, b in folds.split(train, y[train])]
    scores = np.array([[balanced_accuracy(i[3], svm(k, *i) > 0.5) for i in inner] for k in ks])
    for trials in 6, 20:
        for name, used in ("holdout", 1), ("inner folds", 5):
            means, n = scores[:trials, :used].mean(axis=1), len(train) * used // 5
            yield trials, name, gains[means.argmax()], gains[choose_trial(means, ks[:trials], n)]


@pytest.mark.long
def test_on_140_images_the_searched_svm_keeps_up_with_the_untuned_one(real_data):
    data = open_data(real_data / "shenzhen" / "labels.csv", DataOptions()).load(256, "required")
    X, y = RadiomicsFeatures().fit_transform(np.stack([data.images, data.masks], 1)), data.labels
    results = []
    for draw in range(100, 110):
        rng, folds = np.random.default_rng(draw), StratifiedKFold(shuffle=True, random_state=draw)
        rows = np.concatenate([rng.permutation(np.flatnonzero(y == c))[:70] for c in (0, 1)])
        for train, test in folds.split(rows, y[rows]):
            results += outer_fold(
                X, y, rows[train], rows[test], rng.permutation(102)[:20] + 1, folds
            )
    table = pd.DataFrame(results, columns=["trials", "validation", "best", "chosen"])
    print(means := table.groupby(["trials", "validation"]).mean().round(4))
    assert means.chosen.min() >= -0.01
