import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from bench.speed.stock_transforms import shearlet_energy
from wtban.checks import read_setting
from wtban.features.shearlet import ShearletEnergy, inverse_shearlet_transform, shearlet_transform

SIDES = st.integers(1, 48)
BOTH = pytest.mark.parametrize("bands", [49, 61])


def smooth_images(count, height, width):
    """Like X-rays, they have fine bands far fainter than their mean."""
    noise = np.random.default_rng(0).random((count, height, width), np.float32)
    return gaussian_filter(noise, (0, 2, 2)) + noise / 255


def test_61_bands_match_ffst():
    reference = json.loads(Path(__file__).with_name("multiresolution.json").read_text())
    expected = reference["shearlet_mean_square"]
    r, c = np.mgrid[:256, :256]
    image = (r * r * 7 + c * 13 + r * c * 3) % 256
    np.testing.assert_allclose(np.mean(shearlet_transform(image, 61) ** 2, (1, 2)), expected, 1e-9)
    np.testing.assert_allclose(ShearletEnergy(61).fit_transform([image])[0, ::2], expected, 1e-5)


@BOTH
@settings(max_examples=10)
@given(height=SIDES, width=SIDES)
@example(height=32, width=32)
@example(height=33, width=33)
@example(height=6, width=257)
def test_reconstruction_is_exact_and_energy_is_conserved(bands, height, width):
    image = np.random.default_rng(0).normal(size=(height, width))
    coefficients = shearlet_transform(image, bands)
    assert coefficients.shape == (bands, height, width)
    assert np.sum(coefficients**2) == pytest.approx(np.sum(image**2), rel=1e-12)
    np.testing.assert_allclose(inverse_shearlet_transform(coefficients), image, atol=1e-12)


@BOTH
@pytest.mark.parametrize("shape", [(64, 64), (75, 50), (50, 75), (9, 9)])
def test_features_agree_with_the_float64_loop(bands, shape):
    images = smooth_images(2, *shape)
    features = ShearletEnergy(bands).fit_transform(images)
    np.testing.assert_allclose(features, shearlet_energy(images, bands), 1e-4, 1e-20)


@pytest.mark.parametrize(
    ("down", "across", "band"),
    [(0, 0, "low"), (0, 2, "scale1_direction0"), (8, 0, "scale2_direction4"),
     (-32, 32, "scale3_direction4"), (64, 64, "scale4_direction12")],
)  # fmt: skip
def test_a_plane_wave_lands_in_the_band_that_its_name_says(down, across, band):
    r, c = np.mgrid[:256, :256]
    wave = np.cos(2 * np.pi * (down * r + across * c) / 256)
    row = ShearletEnergy().set_output(transform="pandas").fit_transform(wave[None]).iloc[0]
    assert row[f"{band}_energy"] == pytest.approx(np.mean(wave**2), rel=1e-5)


def test_features_are_those_of_a_float64_loop():
    images = smooth_images(2, 256, 256)
    ours = ShearletEnergy().fit(images).transform
    np.testing.assert_allclose(ours(images), shearlet_energy(images), 1e-4)


def test_memory_does_not_grow_with_the_number_of_images():
    images = smooth_images(48, 64, 64)
    extractor = ShearletEnergy().fit(images)
    extractor.transform(images[:1])

    def peak(count):
        tracemalloc.start()
        try:
            extractor.transform(images[:count])
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The 46 more rows of the table take a tenth of what 46 more images would.
    assert peak(48) - peak(2) < images[2:].nbytes / 10


def test_bands_are_read_from_text_and_checked():
    assert read_setting(ShearletEnergy, "bands", "49") == 49
    with pytest.raises(ValueError, match="bands should be 49 or 61; got 50"):
        ShearletEnergy(50).fit(np.zeros((1, 8, 8)))
    with pytest.raises(ValueError, match="bands should be 49 or 61; got 50"):
        inverse_shearlet_transform(np.zeros((50, 8, 8)))
