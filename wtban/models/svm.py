"""A support vector machine that is quick on wide tables."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from wtban.checks import Count, Positive
from wtban.data.splits import hold_out
from wtban.models.base import TableClassifier
from wtban.models.temperature import fit_sharpness
from wtban.stats.scores import balanced_weights

BLOCK = 1024


class RbfSvm(TableClassifier):
    """One RBF SVM per class against the rest, with balanced class weights.

    Probabilities are a softmax whose temperature is fitted on a fifth of the rows, held out by
    group. The kernel matrix is built once, so each class gives it at most `max_rows / classes`
    rows, drawn at random.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        C: Positive = 10.0,
        max_rows: Count = 6000,
        random_state: int | None = None,
    ) -> None:
        self.C = C
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        table, labels = self._read(X, y)
        groups = np.arange(len(labels)) if groups is None else np.asarray(groups)
        rng = np.random.default_rng(self.random_state)
        if len(labels) > self.max_rows:
            order, quota = rng.permutation(len(labels)), -(-self.max_rows // len(self.classes_))
            rows = np.concatenate([order[labels[order] == c][:quota] for c in np.unique(labels)])
            table, labels, groups = table[rows], labels[rows], groups[rows]
        self.gamma_ = 1 / (table.shape[1] * float(table.var()) or 1)
        kernel = rbf_kernel(table, gamma=self.gamma_).astype(np.float64)

        fit, held = hold_out(labels, groups, 0.2, int(rng.integers(2**31)))
        dual, bias = self._machines(kernel[np.ix_(fit, fit)], labels[fit])
        sharpness = _sharpness(kernel[np.ix_(held, fit)] @ dual + bias, labels[held])
        dual, bias = self._machines(kernel, labels)
        support = dual.any(axis=1)
        self.support_vectors_ = table[support]
        self.dual_coef_, self.intercept_ = sharpness * dual[support], sharpness * bias
        return self

    def _machines(self, kernel: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        dual, bias = np.zeros((len(labels), len(self.classes_))), np.zeros(len(self.classes_))
        for label in range(len(self.classes_)):
            machine = SVC(C=self.C, kernel="precomputed")
            machine.fit(kernel, labels == label, sample_weight=balanced_weights(labels))
            dual[machine.support_, label], bias[label] = (
                machine.dual_coef_[0],
                machine.intercept_[0],
            )
        return dual, bias

    def _logits(self, table: np.ndarray) -> np.ndarray:
        support = self.support_vectors_.astype(np.float64)
        kernels = (
            rbf_kernel(table[start : start + BLOCK], support, self.gamma_)
            for start in range(0, len(table), BLOCK)
        )
        return np.concatenate([kernel @ self.dual_coef_ for kernel in kernels]) + self.intercept_


def _sharpness(scores: np.ndarray, labels: np.ndarray) -> float:
    if not len(labels):
        return 1
    own, weights = (np.arange(len(labels)), labels), balanced_weights(labels)
    return fit_sharpness(scores, lambda logs: logs[own] @ weights, (0.1, 10))
