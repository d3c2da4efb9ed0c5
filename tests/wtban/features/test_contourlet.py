import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import entr

from wtban.features.contourlet import (
    ContourletEnergy,
    contourlet_transform,
    inverse_contourlet_transform,
)


def test_the_bands_match_the_toolbox():
    reference = json.loads(Path(__file__).with_name("multiresolution.json").read_text())
    r, c = np.mgrid[:256, :256]
    bands = contourlet_transform(((r * r * 7 + c * 13 + r * c * 3) % 256)[None])
    for (band,), expected in zip(bands, reference["contourlet"], strict=True):
        assert list(band.shape) == expected["shape"]
        assert np.mean(band**2) == pytest.approx(expected["mean_square"], rel=1e-12)
        np.testing.assert_allclose(band[0, :4], expected["first_row"], atol=1e-9)


@settings(max_examples=12)
@given(st.integers(1, 20))
@example(28)
def test_reconstruction_is_exact(eighths):
    images = np.random.default_rng(0).normal(size=(2, 8 * eighths, 8 * eighths))
    restored = inverse_contourlet_transform(contourlet_transform(images))
    np.testing.assert_allclose(restored, images, atol=1e-11)


def test_float32_features_agree_with_the_float64_bands():
    images = np.random.default_rng(0).random((3, 168, 168), np.float32)
    squares = [band**2 for band in contourlet_transform(images.astype(np.float64))]
    expected = [column for s in squares for column in (s.mean((1, 2)), entr(s).sum((1, 2)))]
    np.testing.assert_allclose(ContourletEnergy().fit_transform(images).T, expected, 1e-4)


@pytest.mark.parametrize("shape", [(100, 100), (64, 128), (4, 4)])
def test_other_sizes_are_refused_at_fit(shape):
    with pytest.raises(ValueError, match=rf"square .* multiple of 8.* got .*\({shape[0]}, "):
        ContourletEnergy().fit(np.zeros((1, *shape)))
