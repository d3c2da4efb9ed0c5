"""Features of the grey level co-occurrence matrix."""

import numpy as np

from wtban.features.radiomics.entropy import entropy


def glcm(pairs: np.ndarray) -> dict[str, float]:
    """Each feature's mean over the directions of symmetric counts (directions, levels, levels)."""
    count = pairs.shape[1]
    totals = pairs.sum(axis=(1, 2))[:, None]
    joint = pairs / totals[:, None]
    cells = joint.reshape(len(joint), -1)
    marginal = pairs.sum(axis=2) / totals
    gaps, levels, sums = np.arange(count), np.arange(1, count + 1), np.arange(2, 2 * count + 1)
    by_gap = _pooled(pairs, np.abs(gaps[:, None] - gaps)) / totals
    by_sum = _pooled(pairs, gaps[:, None] + gaps) / totals

    mean, mean_gap, contrast = marginal @ levels, by_gap @ gaps, by_gap @ gaps**2
    variance = (marginal * (levels - mean[:, None]) ** 2).sum(axis=1)
    covariance = variance - contrast / 2
    centred_sums = sums - 2 * mean[:, None]
    tendency = by_sum * centred_sums**2
    joint_entropy, marginal_entropy = entropy(cells), entropy(marginal)
    # Rounding can take the mutual information below zero.
    information = np.maximum(2 * marginal_entropy - joint_entropy, 0)
    features = {
        "Autocorrelation": covariance + mean**2,
        "ClusterProminence": (tendency * centred_sums**2).sum(axis=1),
        "ClusterShade": (tendency * centred_sums).sum(axis=1),
        "ClusterTendency": tendency.sum(axis=1),
        "Contrast": contrast,
        "Correlation": np.divide(covariance, variance, np.ones(len(pairs)), where=variance > 0),
        "DifferenceAverage": mean_gap,
        "DifferenceEntropy": entropy(by_gap),
        "DifferenceVariance": (by_gap * (gaps - mean_gap[:, None]) ** 2).sum(axis=1),
        "Id": by_gap @ (1 / (1 + gaps)),
        "Idm": by_gap @ (1 / (1 + gaps**2)),
        "Idmn": by_gap @ (1 / (1 + (gaps / count) ** 2)),
        "Idn": by_gap @ (1 / (1 + gaps / count)),
        "Imc1": -information / np.where(marginal_entropy > 0, marginal_entropy, 1),
        "Imc2": np.sqrt(-np.expm1(-2 * information)),
        "InverseVariance": by_gap[:, 1:] @ (1 / gaps[1:] ** 2),
        "JointAverage": mean,
        "JointEnergy": (cells**2).sum(axis=1),
        "JointEntropy": joint_entropy,
        "MCC": _maximal_correlation(joint, marginal),
        "MaximumProbability": cells.max(axis=1),
        "SumAverage": 2 * mean,
        "SumEntropy": entropy(by_sum),
        "SumSquares": variance,
    }
    return dict(zip(features, np.mean(list(features.values()), axis=1), strict=True))


def _pooled(pairs: np.ndarray, keys: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(keys.ravel(), matrix.ravel()) for matrix in pairs])


def _maximal_correlation(joint: np.ndarray, marginal: np.ndarray) -> np.ndarray:
    """The root of the second largest eigenvalue of Haralick's Q, or 1 for a flat region."""
    if joint.shape[1] == 1:
        return np.ones(len(joint))
    # Q is similar to the square of this matrix, which is symmetric and so cheaper to solve.
    roots = np.sqrt(np.where(marginal > 0, marginal, 1))
    eigenvalues = np.linalg.eigvalsh(joint / (roots[:, :, None] * roots[:, None]))
    return np.sort(np.abs(eigenvalues))[:, -2]
