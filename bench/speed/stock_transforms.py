"""The multiresolution steps as the stock libraries' manuals would have them. Do not tune them."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import pywt
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from wtban.features.shearlet import shearlet_filters
from wtban.models.elm import SPREAD


def wavelet_energy(images: np.ndarray, wavelet: str = "db1", level: int = 4) -> np.ndarray:
    rows = []
    for image in images:
        _, *levels = pywt.wavedec2(image, wavelet, "periodization", level)
        rows.append(_features(band for details in levels for band in details))
    return np.array(rows)


def shearlet_energy(images: np.ndarray, bands: int = 49) -> np.ndarray:
    """The first call for a shape also builds the filters, so time a later one."""
    filters, rows = _filters(images.shape[1:], bands), []
    for image in images:
        spectrum = np.fft.fft2(image.astype(np.float64))
        rows.append(_features(np.fft.ifft2(spectrum * window).real for window in filters))
    return np.array(rows)


def elm(X: np.ndarray, y: np.ndarray, neurons: int = 1000, C: float = 100.0) -> Pipeline:
    """Fitted on a standardised table. It gives labels but no probabilities."""
    rng = np.random.default_rng(0)
    weights = rng.uniform(-1, 1, (X.shape[1], neurons)) * SPREAD * np.sqrt(3 / X.shape[1])
    biases = rng.uniform(-SPREAD, SPREAD, neurons)
    hidden = FunctionTransformer(lambda table: 1 / (1 + np.exp(-(table @ weights + biases))))
    ridge = RidgeClassifier(1 / C, fit_intercept=False, class_weight="balanced")
    return make_pipeline(hidden, ridge).fit(X, y)


@cache
def _filters(shape: tuple[int, ...], bands: int) -> list[np.ndarray]:
    return list(shearlet_filters(shape, bands))


def _features(bands: Iterable[np.ndarray]) -> list[float]:
    features = []
    for band in bands:
        squares = band**2
        features += [squares.mean(), -np.sum(squares * np.log(np.where(squares, squares, 1)))]
    return features
