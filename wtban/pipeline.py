"""Fitting and applying any scikit-learn estimators, alike in a study and in a saved model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from wtban.stats.scores import balanced_weights


def through(transformers: Sequence[Any], values: np.ndarray) -> np.ndarray:
    """Apply fitted steps in turn. A plug-in may give a data frame, or a sparse table."""
    for transformer in transformers:
        output = transformer.transform(values)
        values = output.toarray() if sparse.issparse(output) else np.asarray(output)
    return values


def fit_with(estimator: Any, X: np.ndarray, labels: np.ndarray, **offered: Any) -> None:
    """Fit with those of the keyword arguments that it takes."""
    estimator.fit(X, labels, **_taken(estimator, offered))


def fit_balanced(
    model: Any, X: np.ndarray, labels: np.ndarray, groups: np.ndarray, seed: int, **offered: Any
) -> None:
    """Fit a model that is not ours so that each class counts the same: by row weights, else by
    class weights, else on resampled rows. Class weights that the user set are left to do it."""
    settings = model.get_params() if hasattr(model, "get_params") else {}
    class_weights = {k: v for k, v in settings.items() if k.rpartition("__")[2] == "class_weight"}
    last = _last(model)[1]
    if any(value is not None for value in class_weights.values()):
        pass
    elif _takes_weights(last):
        offered["sample_weight"] = balanced_weights(labels)
    elif hasattr(last, "class_weight"):
        last.class_weight = "balanced"
    elif np.ptp(balanced_weights(labels)):
        rows = _balanced_rows(labels, seed)
        X, labels, groups = X[rows], labels[rows], groups[rows]
    fit_with(model, X, labels, groups=groups, **offered)


def _last(estimator: Any, prefix: str = "") -> tuple[str, Any]:
    """The estimator at the end of a `Pipeline`, and the prefix that its arguments need."""
    if not isinstance(estimator, Pipeline):
        return prefix, estimator
    name, last = estimator.steps[-1]
    return _last(last, f"{prefix}{name}__")


def _taken(estimator: Any, offered: dict[str, Any]) -> dict[str, Any]:
    prefix, last = _last(estimator)
    return {prefix + k: value for k, value in offered.items() if has_fit_parameter(last, k)}


def _takes_weights(model: Any) -> bool:
    """A wrapper may accept weights that the model inside it cannot use."""
    inner = getattr(model, "estimator", None)
    return has_fit_parameter(model, "sample_weight") and (inner is None or _takes_weights(inner))


def _balanced_rows(labels: np.ndarray, seed: int) -> np.ndarray:
    """About as many rows as there are, and equally many of each class."""
    order, classes = np.random.default_rng(seed).permutation(len(labels)), np.unique(labels)
    each = -(-len(labels) // len(classes))
    return np.sort(np.concatenate([np.resize(order[labels[order] == c], each) for c in classes]))
