import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from wtban.pipeline import fit_balanced


def rare_class(seed):
    labels = (np.arange(2000) % 10 == 0).astype(int)
    return np.random.default_rng(seed).normal(size=(2000, 2)) + labels[:, None], labels


def fitted(model):
    fit_balanced(model, *rare_class(0), groups=np.arange(2000), seed=0)
    return model


@pytest.mark.parametrize(
    "model",
    [
        LinearDiscriminantAnalysis(),
        KNeighborsClassifier(51),
        make_pipeline(StandardScaler(), LinearDiscriminantAnalysis()),
        OneVsRestClassifier(LogisticRegression()),
        CalibratedClassifierCV(LinearDiscriminantAnalysis()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_without_row_weights_finds_both_classes_alike(model):
    X, labels = rare_class(1)
    recalls = recall_score(labels, fitted(model).predict(X), average=None)
    assert recalls == pytest.approx([0.76, 0.76], abs=0.08)  # the best rule's: Φ(√2 / 2)


@pytest.mark.parametrize("given", [None, "balanced", {0: 1, 1: 2}])
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_classes_are_weighted_once_and_as_the_user_asks(given, depth):
    model = last = LogisticRegression(class_weight=given)
    for _ in range(depth):
        model = make_pipeline("passthrough", model)
    fitted(model)
    expected = LogisticRegression(class_weight=given or "balanced").fit(*rare_class(0))
    np.testing.assert_allclose(last.intercept_, expected.intercept_, atol=1e-6)
