"""A Bayesian regression of scores on more columns than there may be trials."""

from typing import NamedTuple

import numpy as np

ROUNDS = 10
# Prior variances, as shares of that of the scores; each counts as one observation. Expecting less
# of a setting narrows the intervals, but shrinks real effects out of them.
EXPECTED_EFFECT, EXPECTED_NOISE = 0.2, 0.02
INTERACTION = 0.3  # times the variances of the two settings
LEAST_VARIANCE = 0.02**2  # so that a few equal scores do not prove that nothing matters


class Posterior(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray
    freedom: float

    def of(self, contrasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The value and standard error of each weighting of the columns."""
        variances = (contrasts @ self.covariance * contrasts).sum(axis=-1)
        return contrasts @ self.mean, np.sqrt(np.maximum(variances, 0))


def shrunken_regression(blocks: dict[tuple, np.ndarray], y: np.ndarray) -> Posterior:
    """`blocks` has the columns of each setting under (name,), and of each pair under both names.

    Each block's prior variance is learnt by MacKay's updates, so that idle ones cost few degrees of
    freedom. A pair is expected to interact as far as both of its settings matter. The noise may
    grow or shrink with the fitted score, since poor settings tend to give erratic ones.
    """
    X, scale = np.hstack(list(blocks.values())), max(y.var(), LEAST_VARIANCE)
    block = np.repeat(np.arange(len(blocks)), [columns.shape[1] for columns in blocks.values()])
    y = y / np.sqrt(scale)
    priors, noise = np.full(len(blocks), EXPECTED_EFFECT), np.full(len(y), 0.3)
    for _ in range(ROUNDS):
        weights = 1 / noise
        centred, target = (v - np.average(v, axis=0, weights=weights) for v in (X, y))
        weighted = centred.T * weights
        covariance = np.linalg.inv(weighted @ centred + np.diag(1 / priors[block]))
        mean = covariance @ (weighted @ target)
        fitted = centred @ mean
        leverage = (centred @ covariance * weighted.T).sum(axis=1) + weights / weights.sum()
        noise = _noise(fitted, (target - fitted) ** 2, 1 - leverage)

        used = np.bincount(block, 1 - covariance.diagonal() / priors[block], len(blocks))
        of = dict(zip(blocks, priors, strict=True))
        expected = [
            EXPECTED_EFFECT if len(names) == 1 else INTERACTION * of[names[:1]] * of[names[1:]]
            for names in blocks
        ]
        priors = (np.bincount(block, mean**2, len(blocks)) + expected) / (used + 1)
    # The priors are only estimates, so add how far the fit moves with each (Kass and Steffey).
    moves = covariance * (mean / priors[block]) @ np.eye(len(blocks))[block]
    covariance += moves * (2 / (used + 1)) @ moves.T
    return Posterior(mean * np.sqrt(scale), covariance * scale, (1 - leverage).sum() + 1)


def _noise(fitted: np.ndarray, squares: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """Each trial's variance: a mean of the squared residuals of those with a like fitted score,
    drawn towards that of all."""
    overall = (squares.sum() + EXPECTED_NOISE) / (freedom.sum() + 1)
    knots = np.linspace(fitted.min(), fitted.max(), 8)
    near = np.exp(-2 * (knots[:, None] - fitted) ** 2)
    return np.interp(fitted, knots, (near @ squares + 2 * overall) / (near @ freedom + 2))
