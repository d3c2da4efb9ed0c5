"""Turning a classifier's scores into calibrated probabilities."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


def fit_sharpness(
    scores: np.ndarray,
    likelihood: Callable[[np.ndarray], float],
    bounds: tuple[float, float],
    factor: Callable[[float], float] = float,
) -> float:
    """The factor on (n, classes) scores, or inverse temperature, whose log-probabilities have the
    highest `likelihood`. It is `factor` of a number within `bounds`."""

    def loss(x: float) -> float:
        return -likelihood(log_softmax(factor(x) * scores, axis=1))

    return float(factor(minimize_scalar(loss, bounds=bounds).x))
