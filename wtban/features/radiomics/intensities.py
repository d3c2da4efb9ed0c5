"""From pixel values to whole numbers, histograms and grey levels."""

import numpy as np

WHITE = 255
MAX_LEVELS = 1024  # the GLCM's memory grows with the square of this, and its time with the cube
FLOAT32_STEP = float(np.finfo(np.float32).eps)


def rescaled(pixels: np.ndarray, darkest: float, brightest: float) -> np.ndarray:
    """Stretched so that `darkest` is 0 and `brightest` 255, then rounded down to uint8."""
    spread = brightest - darkest
    if not spread:
        return np.zeros(pixels.shape, np.uint8)
    # Rounding to float32 can leave a whole number just short of itself. Stretched 8-bit values
    # that are truly short are short by 1/255 or more, so the slack lifts none of them.
    slack = min(WHITE * FLOAT32_STEP * max(-darkest, brightest) / spread, 0.5 / WHITE)
    stretched = np.subtract(pixels, darkest, dtype=np.float64)
    stretched *= WHITE / spread
    stretched += slack
    return stretched.astype(np.uint8)


def histogram(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct values in rising order, and how often each occurs."""
    if pixels.dtype != np.uint8:
        return np.unique(pixels, return_counts=True)
    counts = np.bincount(pixels)
    values = np.flatnonzero(counts)
    return values.astype(np.float64), counts[values]


def grey_levels(
    pixels: np.ndarray, mask: np.ndarray, lowest: float, highest: float, bin_width: float
) -> np.ndarray:
    """Each pixel's bin, with 1 for that of `lowest`, and 0 outside the mask.

    A frame of zeros is added, so that every pixel of the region has eight neighbours to look at.
    """
    first = np.floor(lowest / bin_width)
    count = np.floor(highest / bin_width) - first + 1
    if not count <= MAX_LEVELS:
        raise ValueError(
            f"RadiomicsFeatures: a region should span at most {MAX_LEVELS:,} grey levels; got "
            f"{count:,.0f}, from values between {lowest:g} and {highest:g} with "
            f"bin_width={bin_width:g}. Raise bin_width."
        )
    bins = pixels / bin_width
    np.floor(bins, out=bins)
    bins -= first - 1
    bins *= mask
    levels = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint16)
    levels[1:-1, 1:-1] = bins
    return levels
