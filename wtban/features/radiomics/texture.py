"""Features of the run length, size zone, dependence and grey tone difference matrices."""

import numpy as np

from wtban.features.radiomics.entropy import entropy

FLAT_COARSENESS = 1e6  # PyRadiomics' stand-in for infinity

# Three families share their formulas. Each maps PyRadiomics' names to those of `_by_size`.
GLDM = {
    "DependenceEntropy": "entropy",
    "DependenceNonUniformity": "size_non_uniformity",
    "DependenceNonUniformityNormalized": "size_non_uniformity_normalized",
    "DependenceVariance": "size_variance",
    "GrayLevelNonUniformity": "level_non_uniformity",
    "GrayLevelVariance": "level_variance",
    "HighGrayLevelEmphasis": "high",
    "LargeDependenceEmphasis": "large",
    "LargeDependenceHighGrayLevelEmphasis": "large_high",
    "LargeDependenceLowGrayLevelEmphasis": "large_low",
    "LowGrayLevelEmphasis": "low",
    "SmallDependenceEmphasis": "small",
    "SmallDependenceHighGrayLevelEmphasis": "small_high",
    "SmallDependenceLowGrayLevelEmphasis": "small_low",
}
GLRLM = {
    "GrayLevelNonUniformity": "level_non_uniformity",
    "GrayLevelNonUniformityNormalized": "level_non_uniformity_normalized",
    "GrayLevelVariance": "level_variance",
    "HighGrayLevelRunEmphasis": "high",
    "LongRunEmphasis": "large",
    "LongRunHighGrayLevelEmphasis": "large_high",
    "LongRunLowGrayLevelEmphasis": "large_low",
    "LowGrayLevelRunEmphasis": "low",
    "RunEntropy": "entropy",
    "RunLengthNonUniformity": "size_non_uniformity",
    "RunLengthNonUniformityNormalized": "size_non_uniformity_normalized",
    "RunPercentage": "per_pixel",
    "RunVariance": "size_variance",
    "ShortRunEmphasis": "small",
    "ShortRunHighGrayLevelEmphasis": "small_high",
    "ShortRunLowGrayLevelEmphasis": "small_low",
}
GLSZM = {
    "GrayLevelNonUniformity": "level_non_uniformity",
    "GrayLevelNonUniformityNormalized": "level_non_uniformity_normalized",
    "GrayLevelVariance": "level_variance",
    "HighGrayLevelZoneEmphasis": "high",
    "LargeAreaEmphasis": "large",
    "LargeAreaHighGrayLevelEmphasis": "large_high",
    "LargeAreaLowGrayLevelEmphasis": "large_low",
    "LowGrayLevelZoneEmphasis": "low",
    "SizeZoneNonUniformity": "size_non_uniformity",
    "SizeZoneNonUniformityNormalized": "size_non_uniformity_normalized",
    "SmallAreaEmphasis": "small",
    "SmallAreaHighGrayLevelEmphasis": "small_high",
    "SmallAreaLowGrayLevelEmphasis": "small_low",
    "ZoneEntropy": "entropy",
    "ZonePercentage": "per_pixel",
    "ZoneVariance": "size_variance",
}


def gldm(dependences: np.ndarray) -> dict[str, float]:
    return _by_size(GLDM, dependences[None], np.arange(1, dependences.shape[1] + 1))


def glrlm(runs: np.ndarray) -> dict[str, float]:
    occurring = np.flatnonzero(runs.any(axis=(0, 1)))
    return _by_size(GLRLM, runs[:, :, occurring], occurring + 1)


def glszm(zones: np.ndarray, sizes: np.ndarray) -> dict[str, float]:
    return _by_size(GLSZM, zones[None], sizes)


def ngtdm(level_counts: np.ndarray, differences: np.ndarray) -> dict[str, float]:
    """From each level's pixels, and their summed distances from their neighbours' mean."""
    levels = np.flatnonzero(level_counts)
    pixels, level_pairs = level_counts.sum(), len(levels) * (len(levels) - 1)
    shares, differences = level_counts[levels] / pixels, differences[levels]
    weighted, moments = shares * differences, (levels + 1) * level_counts[levels]
    total, weighted_total = differences.sum(), weighted.sum()
    gaps, share_sums = np.abs(levels[:, None] - levels), shares[:, None] + shares
    moment_gaps = np.abs(moments[:, None] - moments).sum() / pixels
    return {
        "Busyness": weighted_total / moment_gaps if moment_gaps else 0,
        "Coarseness": 1 / weighted_total if total else FLAT_COARSENESS,
        "Complexity": (gaps * (weighted[:, None] + weighted) / share_sums).sum() / pixels,
        "Contrast": shares @ gaps**2 @ shares * total / (pixels * level_pairs) if total else 0,
        "Strength": (share_sums * gaps**2).sum() / total if total else 0,
    }


def _by_size(names: dict[str, str], counts: np.ndarray, sizes: np.ndarray) -> dict[str, float]:
    """Each feature's mean over the directions of `counts` (directions, levels, sizes)."""
    totals = counts.sum(axis=(1, 2))
    shares = counts / totals[:, None, None]
    by_level, by_size = shares.sum(axis=2), shares.sum(axis=1)
    levels = np.arange(1, counts.shape[1] + 1)
    high, large = levels**2.0, sizes**2.0
    low, small = 1 / high, 1 / large
    large_by_level, small_by_level = shares @ large, shares @ small
    level_uniformity, size_uniformity = (by_level**2).sum(axis=1), (by_size**2).sum(axis=1)
    mean_level, mean_size = by_level @ levels, by_size @ sizes
    features = {
        "entropy": entropy(shares.reshape(len(shares), -1)),
        "per_pixel": 1 / mean_size,
        "level_non_uniformity": level_uniformity * totals,
        "level_non_uniformity_normalized": level_uniformity,
        "level_variance": (by_level * (levels - mean_level[:, None]) ** 2).sum(axis=1),
        "size_non_uniformity": size_uniformity * totals,
        "size_non_uniformity_normalized": size_uniformity,
        "size_variance": (by_size * (sizes - mean_size[:, None]) ** 2).sum(axis=1),
        "high": by_level @ high,
        "low": by_level @ low,
        "large": by_size @ large,
        "large_high": large_by_level @ high,
        "large_low": large_by_level @ low,
        "small": by_size @ small,
        "small_high": small_by_level @ high,
        "small_low": small_by_level @ low,
    }
    means = np.mean([features[formula] for formula in names.values()], axis=1)
    return dict(zip(names, means, strict=True))
