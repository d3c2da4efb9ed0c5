"""Huang's regularised extreme learning machine: a random hidden layer, and a ridge fit on it."""

from collections.abc import Callable
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, cho_solve, cholesky, lapack, solve_triangular
from sklearn.utils.validation import check_consistent_length

from wtban.checks import Count, Positive
from wtban.models.base import TableClassifier
from wtban.models.temperature import fit_sharpness
from wtban.stats.scores import balanced_weights
from wtban.tiles import in_blocks


def _sigmoid(x: np.ndarray) -> np.ndarray:
    """Faster than SciPy's expit."""
    with np.errstate(over="ignore"):
        np.exp(np.negative(x, out=x), out=x)
    x += 1
    return np.reciprocal(x, out=x)


# Each overwrites its input.
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sigmoid": _sigmoid,
    "tanh": lambda x: np.tanh(x, out=x),
    "relu": lambda x: np.maximum(x, 0, out=x),
    "sine": lambda x: np.sin(x, out=x),
}
BLOCK = 1024  # rows or columns at a time
LARGEST_WEIGHT = 127  # input weights are bytes, since a wide table needs tens of millions
SPREAD = 2.0  # of a neuron's input: enough to bend a sigmoid, too little to saturate it
CALIBRATION_GROUPS = 500  # plenty for fitting one number


class ElmClassifier(TableClassifier):
    """An ELM with balanced class weights: ridge regression to ±1 targets, with the penalty 1 / C.

    Input weights are uniform, and scaled by the table's total variance so that a wide table does
    not saturate the neurons. Standardise columns that have different units. Probabilities are a
    softmax whose temperature is fitted on exact leave-one-group-out scores.

    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> ElmClassifier(random_state=0).fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        neurons: Count = 1000,
        C: Positive = 100.0,
        activation: Literal["sigmoid", "tanh", "relu", "sine"] = "sigmoid",
        random_state: int | None = None,
    ) -> None:
        self.neurons = neurons
        self.C = C
        self.activation = activation
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        table, labels = self._read(X, y)
        groups = np.arange(len(labels)) if groups is None else np.asarray(groups)
        check_consistent_length(labels, groups)
        rng = np.random.default_rng(self.random_state)
        self._draw_hidden_layer(table, rng)

        roots = np.sqrt(balanced_weights(labels))[:, None]
        targets = np.where(labels[:, None] == np.arange(len(self.classes_)), 1.0, -1.0)
        hidden = self._hidden(table)
        hidden *= roots
        ridge = _Ridge(hidden, roots * targets, 1 / self.C)
        self.output_weights_ = ridge.weights

        held = _some_groups(groups, rng)
        rows = np.concatenate(held)
        scores = targets[rows] - ridge.held_out_residuals(held) / roots[rows]
        self.sharpness_ = _sharpness(_capped(scores), labels[rows])
        return self

    def _draw_hidden_layer(self, table: np.ndarray, rng: np.random.Generator) -> None:
        self.mean_ = table.mean(axis=0, dtype=np.float64)
        blocks = (table[:, s : s + BLOCK] for s in range(0, table.shape[1], BLOCK))
        variance = sum(block.var(axis=0, dtype=np.float64).sum() for block in blocks) or 1
        self.input_weights_ = rng.integers(
            -LARGEST_WEIGHT, LARGEST_WEIGHT, (table.shape[1], self.neurons), np.int8, endpoint=True
        )
        self.input_scale_ = float(SPREAD * np.sqrt(3 / variance) / LARGEST_WEIGHT)
        self.biases_ = rng.uniform(-SPREAD, SPREAD, self.neurons)

    def _hidden(self, table: np.ndarray) -> np.ndarray:
        inputs = np.tile(self.biases_, (len(table), 1))
        for start in range(0, table.shape[1], BLOCK):
            columns = slice(start, start + BLOCK)
            scaled = table[:, columns] - self.mean_[columns]
            weights = self.input_weights_[columns].astype(np.float64)
            # Adds in place, where NumPy would need a second array of this size.
            blas.dgemm(self.input_scale_, weights.T, scaled.T, 1, inputs.T, overwrite_c=True)
        return ACTIVATIONS[self.activation](inputs)

    def _logits(self, table: np.ndarray) -> np.ndarray:
        weights = self.output_weights_
        scores = in_blocks(lambda rows: self._hidden(table[rows]) @ weights, len(table), BLOCK)
        return self.sharpness_ * _capped(scores)


class _Ridge:
    """Ridge regression without an intercept, on the smaller of the two Gram matrices."""

    def __init__(self, design: np.ndarray, targets: np.ndarray, penalty: float) -> None:
        self.design, self.targets = design, targets
        self.wide = design.shape[0] < design.shape[1]
        gram = design @ design.T if self.wide else design.T @ design
        # Below the Gram matrix's own rounding, a penalty would not keep it positive definite.
        gram[np.diag_indices_from(gram)] += max(penalty, 1e-14 * gram.trace())
        self.factor = cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
        right = targets if self.wide else design.T @ targets
        self.solution = cho_solve((self.factor, True), right, check_finite=False)
        self.weights = design.T @ self.solution if self.wide else self.solution

    def held_out_residuals(self, groups: list[np.ndarray]) -> np.ndarray:
        """What each group's residuals would be had it been left out: (I − S)⁻¹ times its own,
        where S is its block of the hat matrix."""
        rows = np.concatenate(groups)
        if self.wide:
            # Both I − S and the residuals are the penalty times these, which cancels.
            whitened = lapack.dtrtri(self.factor, lower=True)[0][:, rows]
            residuals = self.solution[rows]
        else:
            whitened = solve_triangular(
                self.factor, self.design[rows].T, lower=True, check_finite=False
            )
            residuals = self.targets[rows] - self.design[rows] @ self.weights
        sizes = np.array([len(group) for group in groups])
        for size in np.unique(sizes):  # groups of one size are solved together
            places = np.flatnonzero(np.repeat(sizes, sizes) == size).reshape(-1, size)
            parts = whitened.T[places]
            blocks = parts @ parts.mT if self.wide else np.eye(size) - parts @ parts.mT
            residuals[places] = np.linalg.solve(blocks, residuals[places])
        return residuals


def _some_groups(groups: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of each group in a random sample of them."""
    names, numbers = np.unique(groups, return_inverse=True)
    if len(names) == 1:  # leaving it out would leave nothing to learn from
        return _some_groups(np.arange(len(groups)), rng)
    chosen = rng.permutation(len(names))[:CALIBRATION_GROUPS]
    rows, bounds = np.argsort(numbers, kind="stable"), np.r_[0, np.bincount(numbers).cumsum()]
    return [rows[bounds[number] : bounds[number + 1]] for number in chosen]


def _capped(scores: np.ndarray) -> np.ndarray:
    """Each row shrunk into ±1. Scores far beyond the targets mark an outlier, not a sure case."""
    return scores / np.maximum(abs(scores).max(axis=1, keepdims=True), 1)


def _sharpness(scores: np.ndarray, labels: np.ndarray) -> float:
    # Platt's soft targets: classes that never overlap in a sample do not justify certainty.
    count, classes = scores.shape
    soft = (count * np.eye(classes)[labels] + 1) / (count + classes)
    soft *= balanced_weights(labels)[:, None]
    # Wide bounds, since a small C shrinks the scores.
    return fit_sharpness(scores, lambda logs: np.sum(soft * logs), (-7, 14), np.exp)
