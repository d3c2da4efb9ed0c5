import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from wtban.stats.metrics import (
    OVERALL,
    calibration_error,
    threshold_for_specificity,
    weighted_metrics,
)
from wtban.stats.scores import balanced_accuracy
from wtban.stats.stability import nogueira_stability


@given(st.integers(0, 999), st.integers(2, 4))
def test_metrics_agree_with_scikit_learn_under_weights_and_ties(seed, classes):
    rng = np.random.default_rng(seed)
    y = np.append(np.arange(classes), rng.integers(classes, size=40))
    p = rng.integers(1, 4, (len(y), classes)).astype(float)
    p /= p.sum(axis=1, keepdims=True)
    w, called, onehot = rng.integers(1, 4, len(y)) * 1.0, p.argmax(axis=1), np.eye(classes)[y]
    ours = {key: values[0] for key, values in weighted_metrics(y, p, w[None]).items()}
    three = metrics.precision_recall_fscore_support(y, called, sample_weight=w, zero_division=0)
    expected = dict(zip(["precision", "sensitivity", "f1"], three[:3], strict=True)) | {
        "specificity": [
            metrics.recall_score(y != c, called != c, sample_weight=w) for c in range(classes)
        ],
        "auc": metrics.roc_auc_score(onehot, p, average=None, sample_weight=w),
        "auprc": metrics.average_precision_score(onehot, p, average=None, sample_weight=w),
    }
    for name, values in expected.items():
        assert [ours[name, c] for c in range(classes)] == pytest.approx(list(values))
        assert ours[name, OVERALL] == pytest.approx(np.mean(values))
    assert ours["accuracy", OVERALL] == pytest.approx(np.average(y == called, weights=w))
    brier = metrics.brier_score_loss(y, p, sample_weight=w, scale_by_half=True)
    assert ours["brier", OVERALL] == pytest.approx(brier)
    assert balanced_accuracy(y, called) == pytest.approx(metrics.balanced_accuracy_score(y, called))


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    p = np.array([[0.95, 0.05]] * 4 + [[0.35, 0.65]] * 4)
    y = np.array([0, 0, 0, 1, 1, 1, 0, 0])
    assert calibration_error(y, p) == pytest.approx((0.2 + 0.15) / 2)


def test_a_threshold_reaches_its_specificity():
    assert threshold_for_specificity(np.arange(1, 21), 0.9) == 18
    assert threshold_for_specificity(np.arange(1, 16), 0.9) == 14


def test_stability_matches_the_r_package_stabm():
    assert nogueira_stability([range(3), range(4), range(5)], 10) == pytest.approx(0.722222222222)
    assert nogueira_stability([[1, 2], [1, 2]], 10) == 1
    assert np.isnan(nogueira_stability([[], []], 10))
