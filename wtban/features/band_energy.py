"""Two texture features for each band of a multiresolution transform: energy and entropy."""

from typing import Annotated

import numpy as np
import pywt
from annotated_types import Ge, Le
from pydantic import AfterValidator

from wtban.features.base import ImageExtractor
from wtban.features.wavelet import discrete_wavelet
from wtban.jit import compiled

ROOT_HALF_BITS = 0x3F3504F3  # √½ as a float32
MANTISSA_BITS = 23
RUN = 4096  # values summed in float32 before they join a float64 total


def energy_and_entropy(bands: np.ndarray) -> np.ndarray:
    """The mean of c², and −Σ c² ln c² with 0 ln 0 = 0, over each of n bands: (n, 2), in float32.

    The squares are not normalised, so the entropy depends on the scale and can be negative.

    >>> energy_and_entropy(np.array([[[0, 1], [0, 2]]])).astype(float).round(3).tolist()
    [[1.25, -5.545]]
    """
    return _energy_and_entropy(np.ascontiguousarray(bands, np.float32).reshape(len(bands), -1))


@compiled
def _energy_and_entropy(bands: np.ndarray) -> np.ndarray:
    single = np.float32
    features = np.empty((len(bands), 2), single)
    for row in range(len(bands)):
        energy = entropy = 0.0
        for start in range(0, bands.shape[1], RUN):
            run = bands[row, start : start + RUN]
            run_energy = run_entropy = single(0)
            for i in range(len(run)):
                # A call to log would not vectorise, and is infinite at 0. With the square as
                # m × 2**exponent and m near 1, ln m = 2 artanh z is a short series.
                square = single(run[i] * run[i])
                bits = square.view(np.int32)
                exponent = np.int32((bits - ROOT_HALF_BITS) >> MANTISSA_BITS)
                m = np.int32(bits - (exponent << MANTISSA_BITS)).view(np.float32)
                z = np.divide(m - single(1), m + single(1))  # unlike /, has no branch for zero
                z2 = z * z
                series = single(2) + z2 * (single(2 / 3) + z2 * (single(0.4) + z2 * single(2 / 7)))
                run_energy += square
                run_entropy -= square * (single(exponent) * single(np.log(2)) + z * series)
            energy += float(run_energy)
            entropy += float(run_entropy)
        features[row, 0], features[row, 1] = energy / bands.shape[1], entropy
    return features


class BandEnergy(ImageExtractor):
    """Gives the energy and then the entropy of each band, in float32. Intensities are not rescaled.

    Subclasses write `_extract` with `energy_and_entropy`, and `_band_names` in the same order.
    """

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        names = [f"{band}_{kind}" for band in self._band_names() for kind in ("energy", "entropy")]
        return np.array(names, object)

    def warm_up(self) -> None:
        """Compile ahead of a timed `transform`."""
        energy_and_entropy(np.zeros((1, 1)))

    def _band_names(self) -> list[str]:
        raise NotImplementedError


class WaveletEnergy(BandEnergy):
    """Energy and entropy of the detail bands of a wavelet transform with periodic edges.

    Takes (n, height, width) and gives (n, 6 × level), the coarsest level first.

    >>> features = WaveletEnergy().fit(np.ones((1, 32, 32)))
    >>> features.transform(np.ones((3, 32, 32))).shape
    (3, 24)
    >>> features.get_feature_names_out()[:3].tolist()
    ['H4_energy', 'H4_entropy', 'V4_energy']
    """

    def __init__(
        self,
        wavelet: Annotated[str, AfterValidator(discrete_wavelet)] = "db1",
        level: Annotated[int, Ge(1), Le(8)] = 4,
    ) -> None:
        self.wavelet = wavelet
        self.level = level

    def warm_up(self) -> None:
        super().warm_up()
        _haar_level(np.zeros((1, 2, 2), np.float32))

    def _band_names(self) -> list[str]:
        return [f"{band}{level}" for level in range(self.level, 0, -1) for band in "HVD"]

    def _extract(self, images: np.ndarray) -> np.ndarray:
        columns: list[np.ndarray] = []
        for _ in range(self.level):
            if self.wavelet in ("haar", "db1") and not any(side % 2 for side in images.shape[1:]):
                images, *details = _haar_level(np.ascontiguousarray(images))
            else:
                images, details = pywt.dwt2(images, self.wavelet, "periodization")
            columns = [*map(energy_and_entropy, details), *columns]
        return np.hstack(columns)


@compiled
def _haar_level(images: np.ndarray) -> np.ndarray:
    """PyWavelets' A, H, V and D bands, stacked."""
    count, height, width = images.shape
    bands = np.empty((4, count, height // 2, width // 2), images.dtype)
    half = np.float32(0.5)
    for n in range(count):
        for row in range(height // 2):
            upper, lower = images[n, 2 * row], images[n, 2 * row + 1]
            for column in range(width // 2):
                a, b = upper[2 * column], upper[2 * column + 1]
                c, d = lower[2 * column], lower[2 * column + 1]
                bands[0, n, row, column] = half * ((a + c) + (b + d))
                bands[1, n, row, column] = half * ((a - c) + (b - d))
                bands[2, n, row, column] = half * ((a - b) + (c - d))
                bands[3, n, row, column] = half * ((a - c) - (b - d))
    return bands
