import numpy as np
import pytest
from scipy import stats

from wtban.stats.intervals import Bootstrap
from wtban.stats.metrics import OVERALL
from wtban.stats.paired import corrected_resampled_t, paired_bootstrap

BALANCED = "balanced_accuracy", OVERALL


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


def test_the_corrected_t_test_widens_the_plain_one_by_nadeau_and_bengios_factor():
    differences = np.array([0.02, 0.05, -0.01, 0.04, 0.03])
    t = stats.ttest_1samp(differences, 0).statistic / np.sqrt(1 + 5 * (1 / 4))
    assert corrected_resampled_t(differences, 1000).p_value == pytest.approx(2 * stats.t.sf(t, 4))
