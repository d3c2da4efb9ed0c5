"""Scoring many subsets of one table with a ridge classifier."""

import numpy as np
from scipy import linalg

from wtban.jit import compiled
from wtban.stats.scores import balanced_accuracy, balanced_weights

DIRECT_UP_TO = 256  # past this many columns and rows, iterating beats factorising
MAX_ITERATIONS = 80
SAFETY = 4  # stop once the residual is this many times smaller than every held-out margin
LOAD_BLOCK = 256


class RidgeFitness:
    """The balanced accuracy, on the held rows, of scikit-learn's
    `RidgeClassifier(alpha=len(subset), class_weight="balanced")` fitted on the other rows.

    Labels run from 0, and each occurs among the fitted rows.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, fit: np.ndarray, held: np.ndarray) -> None:
        self._X, self._rows, self._n_fit = X, np.concatenate([fit, held]), len(fit)
        n_classes, weights = y.max() + 1, balanced_weights(y[fit])
        self._mean_weights = (weights / len(fit)).astype(X.dtype)
        self._root_weights = np.sqrt(weights).astype(X.dtype)
        # With balanced weights, the classes share one intercept and their scores sum to zero.
        # One target fewer than there are classes is therefore enough.
        self._contrasts = linalg.helmert(n_classes)
        self._targets = (self._contrasts[:, y[fit]] * self._root_weights).astype(X.dtype)
        self._truth = y[held]
        self._is_truth = self._truth == np.arange(n_classes)[:, None]
        # Columns are centred, weighted and laid out as rows when a subset first uses them.
        self._pool = np.empty((X.shape[1], len(self._rows)), X.dtype)
        self._slots = np.full(X.shape[1], -1)
        self._loaded = 0

    def __call__(self, subset: np.ndarray) -> float:
        self.load(subset)
        slots = np.sort(self._slots[subset])
        try:
            small = min(len(slots), self._n_fit) <= DIRECT_UP_TO
            scores = self._solve(self._pool[slots]) if small else self._iterate(slots)
        except np.linalg.LinAlgError:  # badly scaled columns
            scores = self._solve_by_svd(self._pool[slots].astype(np.float64))
        return balanced_accuracy(self._truth, (self._contrasts.T @ scores).argmax(axis=0))

    def load(self, columns: np.ndarray) -> None:
        """Make distinct columns ready. One call for many is quicker than many calls."""
        missing = columns[self._slots[columns] < 0]
        for start in range(0, len(missing), LOAD_BLOCK):
            new = missing[start : start + LOAD_BLOCK]
            block = self._X[:, new] if self._X.flags.f_contiguous else self._X.take(new, axis=1)
            block = block[self._rows]
            block -= self._mean_weights @ block[: self._n_fit]
            block[: self._n_fit] *= self._root_weights[:, None]
            self._slots[new] = np.arange(self._loaded, self._loaded + len(new))
            self._pool[self._loaded : self._loaded + len(new)] = block.T
            self._loaded += len(new)

    def _solve(self, columns: np.ndarray) -> np.ndarray:
        """Held-out scores by Cholesky, on the smaller of the two Gram matrices."""
        fit, held = columns[:, : self._n_fit], columns[:, self._n_fit :]
        primal = len(fit) <= self._n_fit
        gram = fit @ fit.T if primal else fit.T @ fit
        if gram.trace() * np.finfo(gram.dtype).eps > 1e-2 * len(fit):
            raise np.linalg.LinAlgError("rounding would swamp the penalty")
        gram.flat[:: len(gram) + 1] += len(fit)
        solve = linalg.get_lapack_funcs("posv", [gram])
        right = fit @ self._targets.T if primal else self._targets.T
        _, solution, failed = solve(gram.T, right, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("not positive definite")
        return (solution.T if primal else solution.T @ fit.T) @ held

    def _solve_by_svd(self, columns: np.ndarray) -> np.ndarray:
        left, values, right = linalg.svd(columns[:, : self._n_fit], full_matrices=False)
        coefficients = (self._targets @ right.T * (values / (values**2 + len(columns)))) @ left.T
        return coefficients @ columns[:, self._n_fit :]

    def _iterate(self, slots: np.ndarray) -> np.ndarray:
        """Held-out scores by block conjugate gradients, which never form a Gram matrix.

        A penalty of k keeps standardised columns well conditioned: a dozen passes over them
        settle every prediction.
        """
        n_targets, n_fit = self._targets.shape
        residual = direction = self._targets.astype(np.float64)
        squares = residual @ residual.T
        scores = np.zeros((n_targets, len(self._truth)))
        padded = np.zeros((-(-n_targets // 3) * 3, n_fit), self._pool.dtype)
        product = np.empty((len(padded), len(self._rows)), self._pool.dtype)
        for _ in range(MAX_ITERATIONS):
            padded[:n_targets] = direction
            _kernel_product(self._pool, slots, padded, product)
            image = product[:n_targets, :n_fit] + len(slots) * direction
            step = np.linalg.solve(direction @ image.T, squares).T
            residual = residual - step @ image
            scores += step @ product[:n_targets, n_fit:]
            before, squares = squares, residual @ residual.T
            error = np.sqrt(squares.trace() / residual.size)
            if error < 1e-7 or (error < 2e-3 and SAFETY * error < self._least_margin(scores)):
                return scores
            direction = residual + np.linalg.solve(before, squares).T @ direction
        raise np.linalg.LinAlgError("no convergence")

    def _least_margin(self, scores: np.ndarray) -> float:
        """How near any held-out row is to changing between right and wrong."""
        by_class = self._contrasts.T @ scores
        rival = np.where(self._is_truth, -np.inf, by_class).max(axis=0)
        return np.abs((by_class * self._is_truth).sum(axis=0) - rival).min()


@compiled
def _kernel_product(
    pool: np.ndarray, slots: np.ndarray, vectors: np.ndarray, out: np.ndarray
) -> None:
    """out = (vectors @ S[:, :n].T) @ S for S = pool[slots], reading S from memory once.

    Four rows of S meet three vectors at a time, so that twelve sums stay in registers.
    """
    out[:] = 0
    zeros = np.zeros_like(pool[0])
    last = len(slots) - 1
    for j in range(0, len(slots), 4):
        a = pool[slots[j]]
        b = pool[slots[j + 1]] if j + 1 <= last else zeros
        c = pool[slots[j + 2]] if j + 2 <= last else zeros
        d = pool[slots[j + 3]] if j + 3 <= last else zeros
        for t in range(0, len(vectors), 3):
            u, v, w = vectors[t], vectors[t + 1], vectors[t + 2]
            au = av = aw = bu = bv = bw = cu = cv = cw = du = dv = dw = zeros[0]
            for i in range(len(u)):
                au, av, aw = au + a[i] * u[i], av + a[i] * v[i], aw + a[i] * w[i]
                bu, bv, bw = bu + b[i] * u[i], bv + b[i] * v[i], bw + b[i] * w[i]
                cu, cv, cw = cu + c[i] * u[i], cv + c[i] * v[i], cw + c[i] * w[i]
                du, dv, dw = du + d[i] * u[i], dv + d[i] * v[i], dw + d[i] * w[i]
            u, v, w = out[t], out[t + 1], out[t + 2]
            for i in range(len(u)):
                p, q, r, s = a[i], b[i], c[i], d[i]
                u[i] += p * au + q * bu + r * cu + s * du
                v[i] += p * av + q * bv + r * cv + s * dv
                w[i] += p * aw + q * bw + r * cw + s * dw
