import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.pipeline import make_pipeline

from wtban import Packed, Reconstructed, Standardizer, TopKAnova, WaveletFeatures
from wtban.features.eight_bands import EightBands


@given(
    st.sampled_from(["haar", "db2", "sym4"]),
    st.integers(1, 4),
    st.integers(16, 40),
    st.integers(16, 40),
)
def test_the_wavelet_transform_has_an_inverse_at_any_size(wavelet, level, height, width):
    images = np.random.default_rng(0).random((2, height, width))
    features = WaveletFeatures(wavelet, level).fit(images)
    np.testing.assert_allclose(
        features.inverse_transform(features.transform(images)), images, atol=1e-9
    )


def test_what_is_not_selected_comes_from_the_mean_training_image():
    images, y = np.random.default_rng(0).random((40, 8, 8)), np.arange(40) % 2
    images[y == 1, :2, :2] += 5
    selection = make_pipeline(WaveletFeatures("haar", 1), Standardizer(), TopKAnova(1))
    rebuilt = Reconstructed(selection).fit(images, y).transform(images[:3])
    expected = np.tile(images.mean(axis=0), (3, 1, 1))
    change = images[:3, :2, :2].mean(axis=(1, 2)) - expected[0, :2, :2].mean()
    expected[:, :2, :2] += change[:, None, None]
    np.testing.assert_allclose(rebuilt, expected, atol=1e-9)


def test_packing_fills_a_square_line_by_line():
    table = np.tile([[0, 1, 2, 3, 4, 4, 0]], (300, 1))
    np.testing.assert_allclose(
        Packed().fit(table).transform([[0, 1, 2, 3, 4, 9, -9]])[0],
        [[0, 0.25, 0.5], [0.75, 1, 1], [0, 0.5, 0.5]],
    )


def test_the_eight_bands_follow_the_papers_equations():
    def level(x):
        a, b, c, d = x[0::2, 0::2], x[0::2, 1::2], x[1::2, 0::2], x[1::2, 1::2]
        return np.array([a + b + c + d, a - b + c - d, a + b - c - d, a - b - c + d]) / 4

    image = np.random.default_rng(0).random((128, 128))
    first = level(image)
    expected = np.concatenate([first, np.kron(level(first[0]), np.ones((2, 2)))]).ravel()
    assert EightBands().fit_transform(image[None])[0] == pytest.approx(expected, abs=1e-6)
    assert EightBands().fit_transform(np.ones((2, 224, 224))).shape == (2, 32_768)
