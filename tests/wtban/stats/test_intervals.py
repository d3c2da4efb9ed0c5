import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from statsmodels.stats.multitest import multipletests

from wtban.stats.intervals import BALANCED, Bootstrap
from wtban.stats.metrics import OVERALL
from wtban.stats.paired import Difference, holm, paired_bootstrap


def predictions(labels, right, classes):
    return np.eye(classes)[np.where(right, labels, (labels + 1) % classes)]


def coverage(n, accuracy, shares, runs, repeats=1):
    """Of accuracy and balanced accuracy, with each group's images all right or all wrong."""
    rng = np.random.default_rng(n)
    groups = np.repeat(np.arange(n), rng.integers(1, repeats + 1, n))
    labels = np.searchsorted(np.cumsum(shares) * n, groups + 0.5)
    bootstrap, covered = Bootstrap(labels, groups), []
    for _ in range(runs):
        by_seed = predictions(labels, (rng.random(n) < accuracy)[groups], len(shares))[None]
        estimates = bootstrap.estimates(by_seed, ranking=False)
        both = estimates[BALANCED], estimates["accuracy", OVERALL]
        covered.append([e.low <= accuracy <= e.high for e in both])
    return np.mean(covered, axis=0).min()


@pytest.mark.parametrize("accuracy", [0.6, 0.9, 0.99])
@pytest.mark.parametrize(("shares", "repeats"), [([0.25] * 4, 1), ([0.8, 0.2], 3)])
def test_intervals_cover_the_truth_on_a_small_test_set(accuracy, shares, repeats):
    assert coverage(35, accuracy, shares, 400, repeats) >= 0.93


@pytest.mark.long
@pytest.mark.parametrize("n", [35, 100, 300, 1000])
def test_intervals_cover_the_truth_at_every_size(n):
    found = [
        coverage(n, accuracy, shares, 1500, repeats)
        for accuracy in (0.6, 0.8, 0.95, 0.99)
        for shares, repeats in [([0.25] * 4, 1), ([0.8, 0.2], 3)]
    ]
    print(n, np.round(found, 3))
    assert min(found) >= 0.93


@pytest.mark.parametrize("auc", [0.7, 0.97])
def test_auc_intervals_cover_the_truth(auc):
    rng, labels = np.random.default_rng(0), np.arange(36) % 2
    bootstrap, covered = Bootstrap(labels, np.arange(36)), 0
    for _ in range(300):
        p = stats.norm.cdf(rng.normal(size=36) + labels * np.sqrt(2) * stats.norm.ppf(auc) - 1)
        _, low, high = bootstrap.estimates(np.column_stack([1 - p, p])[None])["auc", 1]
        covered += low <= auc <= high
    assert covered / 300 >= 0.93


@pytest.mark.parametrize("hits", [200, 170])
def test_with_independent_images_the_interval_is_about_clopper_pearsons(hits):
    labels = np.arange(200) % 2
    by_seed = predictions(labels, np.arange(200) < hits, 2)[None]
    _, low, high = Bootstrap(labels, np.arange(200)).estimates(by_seed)[BALANCED]
    assert (low, high) == pytest.approx(stats.binomtest(hits, 200).proportion_ci(), abs=0.005)


@pytest.mark.parametrize(("gap", "seed_spread"), [(0, 0), (0, 0.1), (0.2, 0)])
def test_the_paired_test_holds_its_level_and_finds_a_real_gap(gap, seed_spread):
    rng, labels, different = np.random.default_rng(0), np.arange(200) % 4, 0
    bootstrap = Bootstrap(labels, np.arange(200))
    for _ in range(300):
        hardness = rng.random(200) + rng.normal(0, 0.1, (2, 3, 200))
        skill = 0.7 + rng.normal(0, seed_spread, (2, 3, 1)) + np.reshape([gap, 0], (2, 1, 1))
        difference = paired_bootstrap(bootstrap, *predictions(labels, hardness < skill, 4))
        different += difference.p_value < 0.05
        assert (difference.p_value < 0.05) == (not difference.low <= 0 <= difference.high)
    assert different / 300 > 0.95 if gap else different / 300 <= 0.07


def sites(rng, sizes):
    """Three classes, of which the first site has one and the second has two."""
    folds = np.repeat([f"site {n}" for n in range(len(sizes))], sizes)
    labels = np.concatenate([np.arange(size) % min(3, 1 + n) for n, size in enumerate(sizes)])
    p = rng.dirichlet(np.ones(3), (2, 3, len(labels))) + 0.3 * np.eye(3)[labels]
    return labels, folds, p / 1.3


@given(st.integers(0, 999), st.lists(st.integers(1, 150), min_size=2, max_size=4))
def test_over_uneven_sites_a_difference_is_that_of_the_two_scores(seed, sizes):
    labels, folds, arms = sites(np.random.default_rng(seed), [*sizes, 60])
    bootstrap = Bootstrap(labels, np.arange(len(labels)) // 2, folds)
    shown = [bootstrap.estimates(arm, ranking=False)[BALANCED].value for arm in arms]
    pooled = [[metrics.balanced_accuracy_score(labels, p.argmax(1)) for p in arm] for arm in arms]
    assert shown == pytest.approx(np.mean(pooled, axis=1))
    difference = paired_bootstrap(bootstrap, *arms)
    assert difference.value == pytest.approx(shown[0] - shown[1])
    assert 0 < difference.high - difference.low < 1


def test_areas_are_means_over_the_folds_that_define_them():
    labels, folds, arms = sites(np.random.default_rng(0), [9, 14, 90, 30])
    p = arms[0, 0]
    estimates = Bootstrap(labels, np.arange(len(labels)), folds).estimates(p[None])
    for name, area in ("auc", metrics.roc_auc_score), ("auprc", metrics.average_precision_score):
        means = []
        for c, defining in enumerate([[1, 2, 3], [1, 2, 3], [2, 3]]):
            masks = [folds == f"site {n}" for n in defining]
            means.append(np.mean([area(labels[m] == c, p[m, c]) for m in masks]))
        for c, mean in [*enumerate(means), (OVERALL, np.mean(means))]:
            value, low, high = estimates[name, c]
            assert value == pytest.approx(mean) and 0 < low < value < high < 1


def test_there_is_no_auc_when_each_site_has_one_class():
    labels = np.arange(20) % 2
    estimates = Bootstrap(labels, np.arange(20), labels).estimates(np.eye(2)[labels][None])
    assert np.isnan(estimates["auc", OVERALL]).all() and estimates[BALANCED].value == 1


def test_auc_intervals_hold_over_folds_whose_probabilities_are_not_comparable():
    rng, labels, folds = np.random.default_rng(0), np.arange(90) % 2, np.arange(90) // 30
    bootstrap, covered = Bootstrap(labels, np.arange(90), folds), 0
    for _ in range(150):
        p = stats.norm.cdf(
            rng.normal(size=90) + labels * np.sqrt(2) * stats.norm.ppf(0.9) - 2 * folds
        )
        _, low, high = bootstrap.estimates(np.column_stack([1 - p, p])[None])["auc", OVERALL]
        covered += low <= 0.9 <= high
    assert covered / 150 >= 0.93


def t_test(t, freedom):
    low, high = stats.t.interval(0.95, freedom, t / 100, 0.01)
    return Difference(t / 100, low, high, 2 * stats.t.sf(abs(t), freedom), 0.01, freedom, 1)


@given(
    st.lists(st.tuples(st.floats(-5, 5), st.sampled_from([2, 30, 500])), max_size=90, min_size=1)
)
def test_an_adjusted_interval_excludes_zero_exactly_when_holms_p_is_significant(tests):
    family = [t_test(*test) for test in tests]
    for plain, adjusted in zip(family, holm(family), strict=True):
        assert (adjusted.p_value < 0.05) == (not adjusted.low <= 0 <= adjusted.high)
        bonferroni = 0.01 * stats.t.isf(0.025 / len(family), plain.freedom)
        assert plain.high - 1e-9 <= adjusted.high <= plain.value + bonferroni + 1e-9


def test_holms_p_values_are_those_of_statsmodels():
    family = [t_test(t, 30) for t in np.random.default_rng(0).normal(0, 4, 40).round(1)]
    expected = multipletests([d.p_value for d in family], method="holm")[1]
    assert [d.p_value for d in holm(family)] == pytest.approx(expected)


def test_clear_differences_do_not_widen_the_interval_of_the_last():
    family = [t_test(t, 500) for t in (8, 2.1, -9)]
    assert holm(family)[1] == pytest.approx(family[1])
    assert holm([]) == []
