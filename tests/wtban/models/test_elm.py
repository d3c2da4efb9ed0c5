import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from bench.speed import stock_transforms
from wtban.models.elm import ElmClassifier, _Ridge

ACTIVATIONS = {"sigmoid": expit, "tanh": np.tanh, "relu": lambda x: x * (x > 0), "sine": np.sin}


def blobs(rows, width, gap, classes=3):
    """The first class is twice as common as the others."""
    rng = np.random.default_rng(0)
    y = np.arange(rows) % (classes + 1) % classes
    centres = rng.normal(0, gap / np.sqrt(width), (classes, width))
    return (centres[y] + rng.normal(size=(rows, width))).astype(np.float32), y


@parametrize_with_checks([ElmClassifier(neurons=100)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("rows", "width"), [(30, 1100), (1100, 5)])
def test_the_output_weights_are_a_balanced_ridge_fit(activation, rows, width):
    X, y = blobs(rows, width, 2)
    model = ElmClassifier(50, 10.0, activation, random_state=0).fit(X, y)
    inputs = (X - model.mean_) @ (model.input_weights_ * model.input_scale_) + model.biases_
    hidden = ACTIVATIONS[activation](inputs)
    ridge = RidgeClassifier(0.1, fit_intercept=False, class_weight="balanced", solver="svd")
    np.testing.assert_allclose(model.output_weights_.T, ridge.fit(hidden, y).coef_, atol=1e-8)
    np.testing.assert_array_equal(model.predict(X), ridge.predict(hidden))


@pytest.mark.parametrize("width", [5, 40])
def test_held_out_residuals_are_those_of_refitting(width):
    rng = np.random.default_rng(0)
    design, targets = rng.normal(size=(20, width)), rng.normal(size=(20, 2))
    groups, expected = [np.array([7]), np.array([1, 4, 19]), np.array([0, 2])], []
    for rows in groups:
        refit = Ridge(0.5, fit_intercept=False)
        refit.fit(np.delete(design, rows, axis=0), np.delete(targets, rows, axis=0))
        expected.append(targets[rows] - refit.predict(design[rows]))
    residuals = _Ridge(design, targets, 0.5).held_out_residuals(groups)
    np.testing.assert_allclose(residuals, np.concatenate(expected), atol=1e-10)


@pytest.mark.parametrize(("width", "gap", "C"), [(10, 2, 100.0), (10, 2, 1e-3), (2000, 8, 100.0)])
def test_confidence_matches_accuracy_on_narrow_and_wide_tables(width, gap, C):
    X, y = blobs(1000, width, gap)
    model = ElmClassifier(C=C, random_state=0).fit(X[:300], y[:300])
    accuracy = model.score(X[300:], y[300:])
    assert accuracy > 0.6
    assert model.predict_proba(X[300:]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)


def test_repeats_of_a_patient_do_not_inflate_confidence():
    X, y = blobs(200, 30, 0, classes=2)
    patients = np.arange(100).repeat(2)

    def confidence(groups):
        model = ElmClassifier(300, random_state=0).fit(X[patients], y[patients], groups)
        return model.predict_proba(X[100:]).max(axis=1).mean()

    assert confidence(patients) < 0.65 < 0.85 < confidence(None)
    assert confidence(np.zeros(200)) == confidence(None)


def test_outliers_do_not_flatten_everyones_probabilities():
    X, y = blobs(600, 5, 4)
    X[:6] *= 20
    model = ElmClassifier(200, activation="relu", random_state=0).fit(X[:300], y[:300])
    confidence = model.predict_proba(X[300:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(X[300:], y[300:]), abs=0.07)


def test_the_tables_offset_and_unit_do_not_matter():
    X, y = blobs(100, 10, 2)
    plain, moved = (
        ElmClassifier(50, random_state=0).fit(table, y).predict_proba(table)
        for table in (X, 1000 * X + 5000)
    )
    np.testing.assert_allclose(moved, plain, atol=1e-4)


@pytest.mark.parametrize("C", [1e-30, 1e30])
@pytest.mark.parametrize("neurons", [5, 100])
def test_constant_tables_and_extreme_penalties_give_probabilities(C, neurons):
    X, y = blobs(40, 1, 2)
    for table in X, np.ones_like(X):
        probabilities = ElmClassifier(neurons, C, random_state=0).fit(table, y).predict_proba(table)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_the_stock_version_is_as_accurate():
    X, y = blobs(1200, 20, 3)
    X /= X.std()
    ours = ElmClassifier(100, random_state=0).fit(X[:600], y[:600])
    stock = stock_transforms.elm(X[:600], y[:600], neurons=100)
    assert ours.score(X[600:], y[600:]) == pytest.approx(stock.score(X[600:], y[600:]), abs=0.04)


def test_bad_settings_are_named():
    with pytest.raises(ValueError, match=r"activation should be 'sigmoid', .* got 'step'"):
        ElmClassifier(activation="step").fit(*blobs(8, 2, 1))
    with pytest.raises(ValueError, match="C should be greater than 0; got 0"):
        ElmClassifier(C=0).fit(*blobs(8, 2, 1))
