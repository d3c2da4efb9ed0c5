import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.preprocessing import StandardScaler

from wtban import Standardizer, WaveletFeatures
from wtban.features.border import BorderPixels
from wtban.features.thumbnail import Thumbnail

SIDES = st.sampled_from([16, 32, 21, 50])


@pytest.mark.filterwarnings("ignore:Level value")
@given(
    st.sampled_from(["haar", "haar", "db3", "bior2.2", "coif1"]), st.integers(1, 4), SIDES, SIDES
)
def test_each_feature_is_the_coefficient_that_its_name_says(wavelet, level, height, width):
    images = np.random.default_rng(0).random((18, height, width))
    features = WaveletFeatures(wavelet, level).fit(images)
    approximation, *details = pywt.wavedec2(images, wavelet, "periodization", level)
    bands = {f"A{level}": approximation}
    for number, three in zip(range(level, 0, -1), details, strict=True):
        bands |= {f"{name}{number}": band for name, band in zip("HVD", three, strict=True)}
    names = [name.split("_") for name in features.get_feature_names_out()]
    expected = np.transpose([bands[band][:, int(row), int(column)] for band, row, column in names])
    assert len(set(map(tuple, names))) == sum(band[0].size for band in bands.values())
    np.testing.assert_allclose(features.transform(images), expected, atol=1e-12)


def test_a_bright_pixel_shows_only_in_the_features_that_cover_it():
    image = np.zeros((1, 32, 32))
    image[0, 5, 22] = 1
    features = WaveletFeatures(level=3).fit(image)
    table = features.feature_table()
    covers = table.eval("top <= 5 < top + size and left <= 22 < left + size")
    np.testing.assert_array_equal(features.transform(image)[0] != 0, covers)


def test_bad_settings_and_shapes_are_named():
    images = np.zeros((2, 16, 16))
    with pytest.raises(ValueError, match="level should be less than or equal to 4; got 5"):
        WaveletFeatures(level=5).fit(images)
    with pytest.raises(ValueError, match=r"wavelet should be a discrete.*got 'morl'"):
        WaveletFeatures("morl").fit(images)
    with pytest.raises(ValueError, match=r"shape \(n, height, width\)"):
        WaveletFeatures().fit(images[0])
    with pytest.raises(ValueError, match=r"shape \(16, 16\)"):
        WaveletFeatures().fit(images).transform(np.zeros((2, 32, 32)))


def test_the_controls_see_only_the_frame_or_cell_means():
    images = np.random.default_rng(0).random((2, 128, 128), np.float32)
    cells = images.reshape(2, 8, 16, 8, 16).mean(axis=(2, 4))
    np.testing.assert_allclose(Thumbnail().fit_transform(images), cells.reshape(2, 64), 1e-5)
    images[:, 6:-6, 6:-6] = 2
    border = BorderPixels().fit_transform(images)
    assert border.shape == (2, 128**2 - 116**2) and border.max() < 1


@given(st.integers(1, 70), st.integers(1, 70), st.integers(1, 12))
def test_the_controls_at_any_size_are_a_mask_and_pillows_box_filter(height, width, side):
    images = np.random.default_rng(0).random((3, height, width), np.float32)
    row, column = np.indices((height, width))
    from_edge = np.min([row, column, height - 1 - row, width - 1 - column], axis=0)
    frame = from_edge < max(1, round(6 * min(height, width) / 128))
    np.testing.assert_array_equal(BorderPixels().fit_transform(images), images[:, frame])
    small = [Image.fromarray(image).resize((side, side), Image.Resampling.BOX) for image in images]
    thumbnails = Thumbnail(side).fit_transform(images)
    np.testing.assert_allclose(thumbnails, np.reshape(small, (3, -1)), 1e-5, strict=True)


@pytest.mark.filterwarnings("ignore:Level value")
@pytest.mark.parametrize("wavelet", ["db4", "sym20", "bior3.9"])
def test_long_filters_give_pywavelets_coefficients_in_float32(wavelet):
    images = np.random.default_rng(0).random((3, 128, 80), np.float32)
    bands = pywt.wavedec2(images, wavelet, "periodization", 4)
    expected = pywt.coeffs_to_array(bands, axes=(1, 2))[0].reshape(3, -1)
    features = WaveletFeatures(wavelet, 4).fit(images)
    np.testing.assert_allclose(features.transform(images), expected, atol=2e-5, strict=True)
    np.testing.assert_array_equal(features.transform(images[1:2]), features.transform(images)[1:2])


def test_the_scaler_agrees_with_scikit_learn_in_float64():
    X = np.random.default_rng(0).normal(200, 1, (2100, 300)).astype(np.float32)
    X[:, 7] = 0.1
    expected = StandardScaler().fit_transform(X.astype(np.float64))
    before = X.copy()
    np.testing.assert_allclose(Standardizer().fit_transform(X), expected, atol=1e-4)
    np.testing.assert_array_equal(X, before)
