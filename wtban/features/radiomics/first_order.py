"""Features of the distribution of a region's values."""

import numpy as np

from wtban.features.radiomics.entropy import entropy

QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


def first_order(
    values: np.ndarray, counts: np.ndarray, level_counts: np.ndarray
) -> dict[str, float]:
    """From the distinct values in rising order, their counts, and the pixels per grey level."""
    pixels = counts.sum()
    shares, level_shares = counts / pixels, level_counts / pixels
    low, lower_quartile, median, upper_quartile, high = _quantiles(values, counts)
    middle = (low <= values) & (values <= high)
    mean = (counts * values).sum() / pixels if len(values) > 1 else values[0]
    deviations = values - mean
    variance = (shares * deviations**2).sum()
    scores = deviations / (np.sqrt(variance) or 1)
    weighted_cubes = shares * scores**2 * scores
    energy = (counts * values**2).sum()
    return {
        "10Percentile": low,
        "90Percentile": high,
        "Energy": energy,
        "Entropy": entropy(level_shares),
        "InterquartileRange": upper_quartile - lower_quartile,
        "Kurtosis": (weighted_cubes * scores).sum(),
        "Maximum": values[-1],
        "MeanAbsoluteDeviation": _mean_absolute_deviation(values, counts),
        "Mean": mean,
        "Median": median,
        "Minimum": values[0],
        "Range": values[-1] - values[0],
        "RobustMeanAbsoluteDeviation": _mean_absolute_deviation(values[middle], counts[middle]),
        "RootMeanSquared": np.sqrt(energy / pixels),
        "Skewness": weighted_cubes.sum(),
        "TotalEnergy": energy,  # times the area of a pixel, which is 1
        "Uniformity": (level_shares**2).sum(),
        "Variance": variance,
    }


def _quantiles(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Interpolated linearly, as `np.quantile` would from the pixels."""
    ends = counts.cumsum()
    ranks = QUANTILES * (ends[-1] - 1)
    below, above = values[ends.searchsorted([np.floor(ranks), np.ceil(ranks)], side="right")]
    return below + (above - below) * (ranks % 1)


def _mean_absolute_deviation(values: np.ndarray, counts: np.ndarray) -> float:
    """0 for no values, as lie between the 10th and 90th percentiles of two pixels."""
    shares = counts / counts.sum()
    return (shares * np.abs(values - (shares * values).sum())).sum()
