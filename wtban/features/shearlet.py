"""Häuser and Steidl's Fast Finite Shearlet Transform (FFST), at four scales."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import AfterValidator
from scipy import fft

from wtban.features.band_energy import BandEnergy, energy_and_entropy
from wtban.features.shuffled_fft import shuffled_irfft

# Bands → directions at each scale, coarsest first. FFST's own are the 61.
DIRECTIONS = {49: (8, 8, 16, 16), 61: (4, 8, 16, 32)}
HIGHEST_FREQUENCY = 128  # at any image size, so that the finest window reaches the edge


def _known_bands(bands: int) -> int:
    if bands not in DIRECTIONS:
        raise ValueError("should be 49 or 61")
    return bands


def shearlet_filters(shape: tuple[int, ...], bands: int = 49) -> Iterator[np.ndarray]:
    """Each band's real window on the spectrum, laid out as by `numpy.fft.fft2`, low-pass first.

    Their squares sum to 1 everywhere, which makes the transform a Parseval frame.
    """
    if bands not in DIRECTIONS:
        raise ValueError(f"bands should be 49 or 61; got {bands!r}")
    down, across = np.meshgrid(*map(_frequencies, shape), indexing="ij")
    radius = np.maximum(abs(down), abs(across))
    # The slope within each cone, joined up into an angle whose half turn is 4.
    slope = -down * across / np.where(radius, radius, 1) ** 2
    angle = np.where(abs(down) <= abs(across), slope, 2 - slope)

    inside = _low_pass_squared(radius)
    yield np.sqrt(inside)
    for scale, directions in enumerate(DIRECTIONS[bands], 1):
        wider = _low_pass_squared(radius / 4**scale)
        ring, inside = wider - inside, wider
        for direction in range(directions):
            turned = (angle * directions / 4 - direction + directions / 2) % directions
            squared = ring * _meyer(1 - abs(turned - directions / 2))
            # At even sizes the Nyquist line is its own mirror image. Real coefficients need
            # the same weight at ω and −ω there too.
            mirrored = np.roll(squared[::-1, ::-1], 1, axis=(0, 1))
            yield np.sqrt((squared + mirrored) / 2)


def shearlet_transform(image: np.ndarray, bands: int = 49) -> np.ndarray:
    """The real coefficients of a (height, width) image: (bands, height, width), in float64."""
    spectrum = fft.rfft2(np.asarray(image, np.float64))
    windows = (window[:, : spectrum.shape[1]] for window in shearlet_filters(image.shape, bands))
    return np.array([fft.irfft2(spectrum * window, image.shape) for window in windows])


def inverse_shearlet_transform(coefficients: np.ndarray) -> np.ndarray:
    """The image that has these (bands, height, width) coefficients."""
    bands, height, width = coefficients.shape
    pairs = zip(coefficients, shearlet_filters((height, width), bands), strict=True)
    spectrum = sum(fft.rfft2(band) * window[:, : width // 2 + 1] for band, window in pairs)
    return fft.irfft2(spectrum, (height, width))


def _frequencies(size: int) -> np.ndarray:
    return fft.ifftshift(np.arange(size) - size // 2) * HIGHEST_FREQUENCY / max(size // 2, 1)


def _meyer(x: np.ndarray) -> np.ndarray:
    """A smooth step from 0 to 1, with v(x) + v(1 − x) = 1."""
    x = x.clip(0, 1)
    return (x * x) ** 2 * (35 + x * (-84 + x * (70 - 20 * x)))


def _low_pass_squared(radius: np.ndarray) -> np.ndarray:
    """1 up to ½, and 0 from 1. A ring of FFST's ψ₁² is the difference of two of these."""
    return np.sin(np.pi / 2 * _meyer(2 - 2 * radius)) ** 2


class ShearletEnergy(BandEnergy):
    """Energy and entropy of every shearlet band.

    Takes (n, height, width) and gives (n, 2 × bands): the low-pass band, then each scale from
    the coarsest. With 61 bands the scales have FFST's 4, 8, 16 and 32 directions; with 49 they
    have 8, 8, 16 and 16. Images much under 256 pixels leave coarse bands empty, which gives zeros.

    >>> features = ShearletEnergy().fit(np.ones((1, 32, 32)))
    >>> features.transform(np.ones((3, 32, 32))).shape
    (3, 98)
    >>> features.get_feature_names_out()[:3].tolist()
    ['low_energy', 'low_entropy', 'scale1_direction0_energy']
    """

    def __init__(self, bands: Annotated[int, AfterValidator(_known_bands)] = 49) -> None:
        self.bands = bands

    def warm_up(self) -> None:
        super().warm_up()
        shuffled_irfft(np.zeros((1, 4), np.complex64), 0, 4)

    def _band_names(self) -> list[str]:
        scales = enumerate(DIRECTIONS[self.bands], 1)
        return ["low", *(f"scale{s}_direction{d}" for s, count in scales for d in range(count))]

    def _extract(self, images: np.ndarray) -> np.ndarray:
        strips = _strips(images.shape[1:], self.bands)
        features = np.zeros((len(images), self.bands, 2), np.float32)
        # One band of one image at a time, which fits the CPU's cache.
        for image, row in zip(images, features, strict=True):
            # In float32, the rounding of the strong low frequencies would swamp faint bands.
            spectrum = fft.fft2(image.astype(np.float64), norm="forward").astype(np.complex64)
            spectra = spectrum, np.ascontiguousarray(spectrum.T)
            for band, strip in strips.items():
                row[band] = energy_and_entropy(strip.apply(spectra[strip.transposed])[None])
        return features.reshape(len(images), -1)


@dataclass(frozen=True)
class _Strip:
    """The rows of the half spectrum in which a band's window is not zero."""

    transposed: bool  # if that makes it narrower
    rows: slice
    window: np.ndarray

    def apply(self, spectrum: np.ndarray) -> np.ndarray:
        """The band's coefficients in some order, which energy and entropy do not depend on."""
        lines = fft.ifft(spectrum[self.rows] * self.window, norm="forward", overwrite_x=True)
        return shuffled_irfft(lines, self.rows.start, len(spectrum))


@lru_cache(maxsize=2)
def _strips(shape: tuple[int, ...], bands: int) -> dict[int, _Strip]:
    """By band number, for the bands that are not empty."""
    windows = enumerate(shearlet_filters(shape, bands))
    return {band: _narrowest_strip(window) for band, window in windows if window.any()}


def _narrowest_strip(window: np.ndarray) -> _Strip:
    used = [np.flatnonzero(w[: len(w) // 2 + 1].any(axis=1)) for w in (window, window.T)]
    transposed = bool(np.ptp(used[1]) < np.ptp(used[0]))
    rows = slice(int(used[transposed][0]), int(used[transposed][-1]) + 1)
    window = window.T if transposed else window
    return _Strip(transposed, rows, np.ascontiguousarray(window[rows], np.float32))
