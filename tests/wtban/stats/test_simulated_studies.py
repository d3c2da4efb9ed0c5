"""Whole studies with cheap models, in which the true score of every fit is known."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from wtban import WaveletFeatures
from wtban.data.options import DataOptions
from wtban.data.sources import open_data
from wtban.stats.intervals import BALANCED, Bootstrap
from wtban.stats.metrics import OVERALL
from wtban.stats.paired import half_width_over_folds, paired_bootstrap

FOLDS, SEEDS = 5, 3


def ridge(X, y, columns, penalty=0.1):
    mean, spread = X[:, columns].mean(axis=0), X[:, columns].std(axis=0)
    Z = (X[:, columns] - mean) / spread
    gram = Z.T @ Z + penalty * len(y) * np.eye(len(columns))
    weights = np.linalg.solve(gram, Z.T @ np.eye(y.max() + 1)[y]) / spread[:, None]
    return lambda rows: (rows[:, columns] - mean) @ weights


def largest_f(X, y, k):
    sums = np.eye(y.max() + 1, dtype=X.dtype)[y].T @ (centred := X - X.mean(axis=0))
    explained = (sums**2 / np.bincount(y)[:, None]).sum(axis=0) / (centred**2).sum(axis=0)
    return np.argsort(-explained)[:k]


def top(X, y, rng, k=32, penalty=0.1):
    return [ridge(X, y, largest_f(X, y, k), penalty)]


def at_random(X, y, rng):
    return [ridge(X, y, rng.choice(X.shape[1], 32, replace=False)) for _ in range(SEEDS)]


def half_of_top(X, y, rng):
    best = largest_f(X, y, 64)
    return [ridge(X, y, rng.choice(best, 32, replace=False)) for _ in range(SEEDS)]


def study(X, y, unseen, unseen_y, methods, rng):
    """Each method's probabilities as (seeds, n, classes), and each of its folds' true score."""
    folds, arms = np.arange(len(y)) // (y.max() + 1) % FOLDS, []
    weights = 1 / np.bincount(unseen_y)[unseen_y] / (y.max() + 1)
    for method in methods:
        fits = [method(X[folds != f], y[folds != f], rng) for f in range(FOLDS)]
        scores = np.empty((len(fits[0]), len(y), y.max() + 1))
        for f, models in enumerate(fits):
            scores[:, folds == f] = [model(X[folds == f]) for model in models]
        truth = [[weights @ (m(unseen).argmax(axis=1) == unseen_y) for m in fit] for fit in fits]
        arms.append((softmax(scores, axis=2), np.mean(truth, axis=1)))
    return y, folds, arms


def image_studies(X, y, n, count):
    rng, labels = np.random.default_rng([1, n]), np.arange(n) % 4
    for _ in range(count):
        drawn = np.empty(n, int)
        for c in range(4):
            drawn[labels == c] = rng.choice(np.flatnonzero(y == c), n // 4, replace=False)
        rest = np.setdiff1d(np.arange(len(y)), drawn)
        unseen = np.asfortranarray(X[rest])
        yield study(X[drawn], labels, unseen, y[rest], [top, at_random, at_random], rng)


def table_studies(n, width, classes, shift, count):
    """Twenty columns tell the classes apart, by `shift` standard deviations each."""
    rng = np.random.default_rng([1, n, width, classes, round(100 * shift)])

    def table(rows):
        X, y = rng.standard_normal((rows, width), np.float32), np.arange(rows) % classes
        X[:, :20] += shift * (y[:, None] == np.arange(20) % classes)
        return np.asfortranarray(X), y

    X, y = table(4000 if shift else 1)
    # On noise, one row under every label scores exactly chance.
    unseen = (X, y) if shift else (X.repeat(classes, axis=0), np.arange(classes))
    methods = [partial(top, penalty=10), partial(top, k=4), half_of_top, half_of_top]
    for _ in range(count):
        yield study(*table(n), *unseen, methods, rng)


def measure(studies):
    """The first two arms are different methods, and the last two differ only in their seeds."""
    rows = []
    for y, folds, arms in studies:
        (a, true_a), (b, true_b), held = *arms[:2], folds == 0
        pooled, holdout = (
            Bootstrap(y, np.arange(len(y)), folds),
            Bootstrap(y[held], np.where(held)[0]),
        )
        d, h = paired_bootstrap(pooled, a, b), paired_bootstrap(holdout, a[:, held], b[:, held])
        alone = pooled.estimates(a, ranking=False)[BALANCED]
        rows.append(
            {
                "score": true_a.mean(),
                "score_covered": alone.low <= true_a.mean() <= alone.high,
                "covered": d.low <= true_a.mean() - true_b.mean() <= d.high,
                "holdout_covered": h.low <= true_a[0] - true_b[0] <= h.high,
                "seeds_differ": paired_bootstrap(pooled, arms[-1][0], arms[-2][0]).p_value < 0.05,
                "methods_differ": d.p_value < 0.05,
                "half_width": (d.high - d.low) / 2,
                "holdout_half_width": (h.high - h.low) / 2,
                "forecast": half_width_over_folds(h, 1 / FOLDS),
            }
        )
    found = pd.DataFrame(rows).eval("forecast_error = abs(forecast / half_width - 1)").mean()
    print(found.round(3).to_dict())
    return found


def check(found):
    assert min(found.covered, found.score_covered) >= 0.93
    assert found.seeds_differ <= 0.07


@pytest.mark.long
@pytest.mark.parametrize("n", [300, 1000])
def test_on_images_outer_folds_narrow_the_interval_and_it_holds(real_data, n):
    data = open_data(real_data / "radiography", DataOptions()).load(32)
    _, distinct = np.unique(data.groups, return_index=True)
    X = WaveletFeatures(level=2).fit_transform(data.images[distinct])
    found = measure(image_studies(X, data.labels[distinct], n, 400))
    check(found)
    assert found.half_width <= 0.6 * found.holdout_half_width
    assert found.forecast == pytest.approx(found.half_width, rel=0.15)


@pytest.mark.long
@pytest.mark.parametrize("shift", [0.5, 0.75, 1])
def test_intervals_hold_on_wide_tables(shift):
    check(measure(table_studies(100, 2000, 2, shift, 500)))


@pytest.mark.long
@pytest.mark.parametrize("shape", [(100, 2000, 2), (300, 200, 4), (300, 64, 2), (300, 64, 10)])
def test_noise_scores_chance_whatever_the_method(shape):
    studies = list(table_studies(*shape, 0, 500))
    check(found := measure(studies))
    y, folds, _ = studies[0]
    bootstrap = Bootstrap(y, np.arange(len(y)), folds)
    aucs = [bootstrap.estimates(arms[0][0])["auc", OVERALL] for *_, arms in studies]
    print("AUC covered:", covered := np.mean([auc.low <= 0.5 <= auc.high for auc in aucs]))
    assert covered >= 0.93
    assert found.methods_differ <= 0.07


def test_a_linear_model_of_noise_scores_chance():
    """Its errors are the most dependent across folds, so plain pooling is too narrow here."""
    rng, y, covered = np.random.default_rng(0), np.arange(200) % 2, 0
    folds = np.arange(200) // 2 % FOLDS
    bootstrap = Bootstrap(y, np.arange(200), folds)
    for _ in range(400):
        X = rng.normal(size=(200, 30))
        called = (X @ X.T * (folds[:, None] != folds)) @ (2 * y - 1) > 0
        _, low, high = bootstrap.estimates(np.eye(2)[called * 1][None], ranking=False)[BALANCED]
        covered += low <= 0.5 <= high
    assert covered / 400 >= 0.93
