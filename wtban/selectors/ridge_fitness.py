"""Scoring many subsets of one table with a ridge classifier."""

from contextlib import suppress

import numpy as np
from scipy import linalg

from wtban.jit import compiled
from wtban.stats.scores import balanced_accuracy, balanced_weights

DIRECT_UP_TO = 256  # columns or rows; past this, or past 6√rows columns, iterating is quicker
MAX_ITERATIONS = 80
SAFETY = 4  # stop once the residual is this many times smaller than every held-out margin
RANK, SAMPLE = 32, 2048  # of the preconditioner, and the most columns that it is made from
LOAD_BLOCK = 256
TURN = 32  # columns of one subset before the next subset has its turn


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
        self._targets = (self._contrasts[:, y[fit]] * self._root_weights).astype(X.dtype, "C")
        self._truth = y[held]
        self._is_truth = self._truth == np.arange(n_classes)[:, None]
        # Columns are centred, weighted and laid out as rows when a subset first uses them.
        self._pool = np.empty((X.shape[1], len(self._rows)), X.dtype)
        self._slots = np.full(X.shape[1], -1)
        self._loaded = 0
        self._damping: np.ndarray | None = None

    def __call__(self, subsets: np.ndarray) -> list[float]:
        """Score (m, k) subsets. Together, they are quicker than one by one."""
        self._load(subsets)
        slots = np.sort(self._slots[subsets], axis=1)
        if min(slots.shape[1], self._n_fit) <= max(DIRECT_UP_TO, 6 * self._n_fit**0.5):
            scores = [self._solve(self._pool[subset]) for subset in slots]
        else:
            settled = self._iterate(slots)
            scores = [
                settled[index] if index in settled else self._solve_by_svd(self._pool[subset])
                for index, subset in enumerate(slots)
            ]
        predictions = (self._contrasts.T @ np.array(scores)).argmax(axis=1)
        return [balanced_accuracy(self._truth, predicted) for predicted in predictions]

    def _load(self, columns: np.ndarray) -> None:
        missing = np.unique(columns[self._slots[columns] < 0])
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
            return self._solve_by_svd(columns)  # rounding would swamp the penalty
        gram.flat[:: len(gram) + 1] += len(fit)
        solve = linalg.get_lapack_funcs("posv", [gram])
        right = fit @ self._targets.T if primal else self._targets.T
        _, solution, failed = solve(gram.T, right, lower=True, overwrite_a=True)
        if failed:
            return self._solve_by_svd(columns)
        return (solution.T if primal else solution.T @ fit.T) @ held

    def _solve_by_svd(self, columns: np.ndarray) -> np.ndarray:
        """Slow, but right for badly scaled columns."""
        columns = columns.astype(np.float64)
        left, values, right = linalg.svd(columns[:, : self._n_fit], full_matrices=False)
        coefficients = (self._targets @ right.T * (values / (values**2 + len(columns)))) @ left.T
        return coefficients @ columns[:, self._n_fit :]

    def _iterate(self, slots: np.ndarray) -> dict[int, np.ndarray]:
        """Held-out scores by block conjugate gradients, which never form a Gram matrix.

        A penalty of k keeps standardised columns well conditioned: a few passes over them
        settle every prediction. A subset that does not settle is left out of the result.
        """
        settled: dict[int, np.ndarray] = {}
        active = np.arange(len(slots))
        residual = np.tile(self._targets, (len(slots), 1, 1))
        if self._damping is None:
            self._damping = _damping(self._pool[np.resize(slots, SAMPLE), : self._n_fit])
        direction = _damp(residual, self._damping)
        squares = _inner(residual, direction)
        scores = np.zeros((*residual.shape[:2], len(self._truth)))
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            for _ in range(MAX_ITERATIONS):
                product = np.zeros((*direction.shape[:2], len(self._rows)), direction.dtype)
                _kernel_product(self._pool, slots[active], direction, product)
                image = product[..., : self._n_fit] + slots.shape[1] * direction
                step = _divide(squares, _inner(direction, image))
                residual -= step @ image
                scores += step @ product[..., self._n_fit :]
                damped = _damp(residual, self._damping)
                before, squares = squares, _inner(residual, damped)
                direction = damped + _divide(squares, before) @ direction
                error = np.sqrt(np.einsum("ijk,ijk->i", residual, residual) / self._targets.size)
                if (done := self._is_settled(scores, error)).any():
                    settled.update(zip(active[done].tolist(), scores[done], strict=True))
                    state = active, residual, direction, squares, scores
                    active, residual, direction, squares, scores = (x[~done] for x in state)
                    if not len(active):
                        break
        return settled

    def _is_settled(self, scores: np.ndarray, error: np.ndarray) -> np.ndarray:
        """Whether no held-out row is near changing between right and wrong."""
        if (close := error < 2e-3).any():
            by_class = self._contrasts.T @ scores[close]
            rival = np.where(self._is_truth, -np.inf, by_class).max(axis=1)
            margin = np.abs((by_class * self._is_truth).sum(axis=1) - rival).min(axis=1)
            close[close] = error[close] < np.maximum(margin / SAFETY, 1e-7)
        return close


def _damping(columns: np.ndarray) -> np.ndarray:
    """D, such that I − DᵀD flattens the largest eigenvalues of these columns' kernel.

    Subsets of one table have nearly the same leading eigenvectors, so one D serves them all.
    """
    basis = columns[:: len(columns) // RANK].T
    for _ in range(2):
        basis = linalg.qr(columns.T @ (columns @ basis), mode="economic", check_finite=False)[0]
    projected = (columns @ basis).astype(np.float64)
    values, vectors = np.linalg.eigh(projected.T @ projected / len(columns))
    values = 1 + np.maximum(values, 0)  # with the penalty
    return (basis @ vectors * np.sqrt(1 - values[0] / values)).T.astype(columns.dtype, "C")


def _damp(residual: np.ndarray, damping: np.ndarray) -> np.ndarray:
    rows = residual.reshape(-1, damping.shape[1])
    return (rows - rows @ damping.T @ damping).reshape(residual.shape)


def _inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a @ b.mT


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a @ inverse(b), for stacks of symmetric matrices."""
    return np.linalg.solve(b, a).mT


@compiled
def _kernel_product(
    pool: np.ndarray, slots: np.ndarray, vectors: np.ndarray, out: np.ndarray
) -> None:
    """For each subset, out += (vectors @ S[:, :n].T) @ S, where S = pool[slots].

    Subsets take turns along their sorted slots, so a column that several have is still in the
    CPU's cache. Four columns meet three vectors at a time, so twelve sums stay in registers.
    """
    zeros = np.zeros(pool.shape[1], pool.dtype)
    k, in_threes = slots.shape[1], vectors.shape[1] // 3 * 3
    for start in range(0, k, TURN):
        for subset in range(len(slots)):
            for j in range(start, min(start + TURN, k), 4):
                a = pool[slots[subset, j]]
                b = pool[slots[subset, j + 1]] if j + 1 < k else zeros
                c = pool[slots[subset, j + 2]] if j + 2 < k else zeros
                d = pool[slots[subset, j + 3]] if j + 3 < k else zeros
                for t in range(0, in_threes, 3):
                    u, v, w = vectors[subset, t], vectors[subset, t + 1], vectors[subset, t + 2]
                    au = av = aw = bu = bv = bw = cu = cv = cw = du = dv = dw = zeros[0]
                    for i in range(len(u)):
                        au, av, aw = au + a[i] * u[i], av + a[i] * v[i], aw + a[i] * w[i]
                        bu, bv, bw = bu + b[i] * u[i], bv + b[i] * v[i], bw + b[i] * w[i]
                        cu, cv, cw = cu + c[i] * u[i], cv + c[i] * v[i], cw + c[i] * w[i]
                        du, dv, dw = du + d[i] * u[i], dv + d[i] * v[i], dw + d[i] * w[i]
                    u, v, w = out[subset, t], out[subset, t + 1], out[subset, t + 2]
                    for i in range(len(u)):
                        p, q, r, s = a[i], b[i], c[i], d[i]
                        u[i] += p * au + q * bu + r * cu + s * du
                        v[i] += p * av + q * bv + r * cv + s * dv
                        w[i] += p * aw + q * bw + r * cw + s * dw
                for t in range(in_threes, vectors.shape[1]):
                    u = vectors[subset, t]
                    au = bu = cu = du = zeros[0]
                    for i in range(len(u)):
                        au, bu = au + a[i] * u[i], bu + b[i] * u[i]
                        cu, du = cu + c[i] * u[i], du + d[i] * u[i]
                    u = out[subset, t]
                    for i in range(len(u)):
                        u[i] += a[i] * au + b[i] * bu + c[i] * cu + d[i] * du
