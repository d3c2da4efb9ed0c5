"""Classification metrics for many weightings of one test set at once."""

import numpy as np

OVERALL = -1  # in place of a class number
Key = tuple[str, int]  # metric, class


def weighted_metrics(
    labels: np.ndarray,
    probabilities: np.ndarray,
    weights: np.ndarray,
    ranking: bool = True,
    folds: np.ndarray | None = None,
) -> dict[Key, np.ndarray]:
    """One value per row of `weights`, which is (draws, n).

    Each class is scored against the rest, and overall values are means over classes. Without
    `ranking`, the slower AUC and AUPRC are left out. Those two are means over `folds`, since the
    probabilities of different fits are not comparable, and are NaN if no fold defines them.
    """
    n_classes = probabilities.shape[1]
    is_true, is_called = np.eye(n_classes)[labels], np.eye(n_classes)[probabilities.argmax(axis=1)]
    true, called, hits = weights @ is_true, weights @ is_called, weights @ (is_true * is_called)
    total = weights.sum(axis=1)
    others = total[:, None] - true
    by_class = {
        "precision": _ratio(hits, called),
        "sensitivity": _ratio(hits, true),
        "specificity": _ratio(others - (called - hits), others),
        "f1": _ratio(2 * hits, true + called),
    }
    if ranking:
        areas = [
            [_areas(labels[f] == c, probabilities[f, c], weights[:, f]) for c in range(n_classes)]
            for f in fold_rows(folds, len(labels))
        ]
        by_class["auc"], by_class["auprc"] = known_mean(np.transpose(areas, (2, 3, 1, 0)))
    metrics = {
        ("accuracy", OVERALL): hits.sum(axis=1) / total,
        ("balanced_accuracy", OVERALL): by_class["sensitivity"].mean(axis=1),
        ("brier", OVERALL): weights @ ((probabilities - is_true) ** 2).sum(axis=1) / (2 * total),
    }
    for name, values in by_class.items():
        metrics[name, OVERALL] = known_mean(values)
        metrics |= {(name, c): values[:, c] for c in range(n_classes)}
    return metrics


def fold_rows(folds: np.ndarray | None, n: int) -> list[np.ndarray]:
    """A mask of the rows of each fold. A holdout is one fold."""
    return [np.ones(n, bool)] if folds is None else [folds == fold for fold in np.unique(folds)]


def known_mean(values: np.ndarray) -> np.ndarray:
    """The mean over the last axis of what is not NaN; unlike NumPy's, quiet if that is nothing."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=-1) / np.isfinite(values).sum(axis=-1)


def reliability(labels: np.ndarray, probabilities: np.ndarray, bins: int = 10) -> np.ndarray:
    """A row of (mean confidence, accuracy, share of samples) per occupied bin of confidence."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    masks = [which == number for number in np.unique(which)]
    return np.array([[confidence[m].mean(), right[m].mean(), m.mean()] for m in masks])


def calibration_error(labels: np.ndarray, probabilities: np.ndarray) -> float:
    confidence, accuracy, share = reliability(labels, probabilities).T
    return float(share @ np.abs(confidence - accuracy))


def threshold_for_specificity(negative_scores: np.ndarray, specificity: float) -> float:
    """The lowest score that at least this share of the negatives do not exceed."""
    return float(np.quantile(negative_scores, specificity, method="inverted_cdf"))


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros_like(part), where=whole > 0)


def _areas(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The area under the ROC curve, and average precision; NaN without both kinds of row."""
    order = np.argsort(-scores)
    ends_tie = np.append(np.diff(scores[order]) != 0, True)
    ranked = weights[:, order]
    hits = (ranked * positive[order]).cumsum(axis=1)[:, ends_tie]
    false = (ranked * ~positive[order]).cumsum(axis=1)[:, ends_tie]
    gained, called = np.diff(hits, prepend=0), hits + false
    pairs = (np.diff(false, prepend=0) * (hits - gained / 2)).sum(axis=1)
    precisions = (gained * _ratio(hits, called)).sum(axis=1)
    possible = hits[:, -1] * false[:, -1]
    areas = [_ratio(pairs, possible), _ratio(precisions, hits[:, -1])]
    return np.where(possible > 0, areas, np.nan)
