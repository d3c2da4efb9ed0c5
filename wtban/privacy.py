"""Whether a fitted estimator may hold training rows. In doubt, it does."""

from collections.abc import Mapping
from numbers import Number
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np
from scipy import sparse

from wtban.plugins import is_import_path
from wtban.steps import Step

ROWS = "support_vectors_"  # the one way in which a built-in step keeps any
# scikit-learn's names for what sums up many rows.
SUMMARIES = {
    *("classes_", "class_prior_", "class_count_", "feature_names_in_", "n_iter_"),
    *("scores_", "pvalues_", "feature_importances_", "ranking_", "support_", "variances_"),
    *("mean_", "means_", "scale_", "var_", "theta_", "centroids_", "deviations_", "scalings_"),
    *("coef_", "coefs_", "intercept_", "intercepts_", "_best_coefs", "_optimizer"),
    *("feature_count_", "feature_log_prob_", "tree_", "_predictors"),
}
PLAIN = type(None), Number, np.generic, type, BuiltinFunctionType, np.ufunc, np.dtype, slice
GENERATORS = np.random.RandomState, np.random.Generator
LONGEST_NAME = 200


def keeps_rows(step: Step, estimator: Any) -> bool:
    if not is_import_path(step.name):
        return hasattr(estimator, ROWS)
    return _may_hold_rows(estimator, strict=True, seen={})


def _may_hold_rows(value: Any, strict: bool, seen: dict[int, Any]) -> bool:
    """scikit-learn keeps rows only in tables. Other code is held to more (`strict`), as it could
    keep them in any list of numbers."""
    if isinstance(value, PLAIN + GENERATORS) or id(value) in seen:
        return False
    seen[id(value)] = value
    if isinstance(value, str | bytes):
        return len(value) > LONGEST_NAME
    if isinstance(value, FunctionType):
        return bool(value.__closure__) and not _is_scikit_learns(value)
    if sparse.issparse(value):
        return True
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.ndim > 1 or (strict and value.size > 1 and value.dtype != bool)
    if isinstance(value, np.ndarray | Mapping | list | tuple | set | frozenset):
        if isinstance(value, Mapping):
            items = [*value, *value.values()]
        else:
            items = list(value.flat if isinstance(value, np.ndarray) else value)
        if strict and sum(isinstance(item, Number) for item in items) > 1:
            return True
        return any(_may_hold_rows(item, strict, seen) for item in items)
    is_scikit_learns = _is_scikit_learns(type(value))
    if not (state := getattr(value, "__dict__", None)) and not hasattr(value, "get_params"):
        # Compiled, so there is no looking inside.
        return not type(value).__module__.startswith(("sklearn._loss", "_loss", "_thread"))
    settings = value.get_params(deep=False) if hasattr(value, "get_params") else {}
    return any(
        _may_hold_rows(part, not is_scikit_learns and name not in settings, seen)
        for name, part in (state or {}).items()
        if not _is_summary(value, name, part)
    )


def _is_summary(owner: Any, name: str, part: Any) -> bool:
    if _is_scikit_learns(type(owner)):
        # Principal axes sum rows up, whereas Nystroem's `components_` are rows.
        is_axes = name == "components_" and hasattr(owner, "explained_variance_")
        return is_axes or name in SUMMARIES
    if name not in SUMMARIES or not isinstance(part, np.ndarray):
        return False
    return part.ndim < 2 or len(part) <= len(getattr(owner, "classes_", [None]))


def _is_scikit_learns(code: Any) -> bool:
    return code.__module__.partition(".")[0] == "sklearn"
