"""What classifiers have in common."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from wtban.checks import check_settings


def probabilities(model: Any, X: np.ndarray) -> np.ndarray:
    """From any classifier. Those of one that has no `predict_proba` are not calibrated."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if not hasattr(model, "decision_function"):
        return (model.predict(X)[:, None] == model.classes_).astype(float)
    scores = model.decision_function(X)
    return softmax(np.c_[-scores, scores] if scores.ndim == 1 else scores, axis=1)


class Classifier(ClassifierMixin, BaseEstimator):
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(n, classes), in the order of `classes_`."""
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _number(self, y: ArrayLike) -> np.ndarray:
        """Note the classes, and give labels numbered from 0."""
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y should have two classes or more; got 1 class")
        return labels


class TableClassifier(Classifier):
    """A float32 classifier whose `fit` starts with `_read`, and which writes `_logits`."""

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return softmax(self._logits(self._table(X)), axis=1)

    def _read(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The table, and labels numbered from 0."""
        check_settings(self)
        table, labels = validate_data(self, self._flat(X), y, dtype=np.float32, order="C")
        return table, self._number(labels)

    def _table(self, X: ArrayLike) -> np.ndarray:
        return validate_data(self, self._flat(X), dtype=np.float32, order="C", reset=False)

    def _flat(self, X: ArrayLike) -> ArrayLike:
        return X

    def _logits(self, table: np.ndarray) -> np.ndarray:
        raise NotImplementedError
