import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import entr

from bench.speed.stock_transforms import wavelet_energy
from wtban.features.band_energy import WaveletEnergy, energy_and_entropy
from wtban.features.contourlet import ContourletEnergy
from wtban.features.shearlet import ShearletEnergy

SIDES = st.sampled_from([16, 64, 21, 50])
EXTRACTORS = pytest.mark.parametrize("kind", [WaveletEnergy, ShearletEnergy, ContourletEnergy])


def test_the_features_follow_the_papers_equations_at_any_magnitude():
    values = np.geomspace(1e-15, 1e15, 5001, dtype=np.float32)
    squares = np.square(values).astype(np.float64)
    expected = np.transpose([squares, entr(squares)])
    np.testing.assert_allclose(energy_and_entropy(-values[:, None]), expected, rtol=1e-6)


def test_long_sums_stay_accurate():
    bands = np.random.default_rng(0).normal(0, 0.1, (2, 999, 1001))
    bands[1] = 0.3
    expected = [[np.mean(band**2), entr(band**2).sum()] for band in bands]
    np.testing.assert_allclose(energy_and_entropy(bands), expected, rtol=2e-5)


@pytest.mark.filterwarnings("ignore:Level value")
@given(st.sampled_from(["db1", "db1", "db3", "bior2.2"]), st.integers(1, 5), SIDES, SIDES)
def test_wavelet_features_agree_with_pywavelets(wavelet, level, height, width):
    images = np.random.default_rng(0).random((2, height, width))
    features = WaveletEnergy(wavelet, level).fit_transform(images)
    np.testing.assert_allclose(features, wavelet_energy(images, wavelet, level), 1e-5, 1e-6)


def test_a_wavelet_feature_is_the_band_that_its_name_says():
    images = np.random.default_rng(0).random((1, 32, 32), np.float32)
    table = WaveletEnergy().set_output(transform="pandas").fit_transform(images)
    assert table.shape == (1, 24)
    vertical = pywt.wavedec2(images[0], "db1", level=2)[1][1]
    assert table.V2_energy[0] == pytest.approx(np.mean(vertical**2), rel=1e-5)


@EXTRACTORS
def test_a_row_does_not_depend_on_the_other_images(kind):
    images = np.random.default_rng(0).random((19, 40, 40), np.float32)
    before, extractor = images.copy(), kind().fit(images)
    table = extractor.transform(images)
    assert table.dtype == np.float32
    assert table.shape == (19, len(set(extractor.get_feature_names_out())))
    np.testing.assert_array_equal(extractor.transform(images[5:6]), table[5:6])
    np.testing.assert_array_equal(extractor.transform(images[::-1]), table[::-1])
    np.testing.assert_array_equal(images, before)


@EXTRACTORS
def test_a_black_image_gives_zeros(kind):
    assert not kind().fit_transform(np.zeros((1, 40, 40), np.float32)).any()


def test_bad_settings_are_named():
    with pytest.raises(ValueError, match=r"wavelet should be a discrete.*got 'morl'"):
        WaveletEnergy("morl").fit(np.zeros((1, 16, 16)))
    with pytest.raises(ValueError, match="level should be greater than or equal to 1; got 0"):
        WaveletEnergy(level=0).fit(np.zeros((1, 16, 16)))
