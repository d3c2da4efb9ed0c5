import numpy as np
import pytest

from wtban.features.directional_bank import merge_directions, split_directions


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_bank_is_critically_sampled_and_invertible(depth):
    images = np.random.default_rng(0).normal(size=(2, 20, 20))
    bands = split_directions(images, depth)
    assert [band.size for band in bands] == [images.size // 2**depth] * 2**depth
    np.testing.assert_allclose(merge_directions(bands), images, atol=1e-12)


def test_each_direction_has_a_band_of_its_own():
    r, c = np.mgrid[:64, :64]
    middles = [(24, k) for k in (-18, -6, 6, 18)] + [(k, 24) for k in (-18, -6, 6, 18)]
    waves = np.array([np.cos(2 * np.pi * (a * r + b * c) / 64) for a, b in middles])
    energy = np.array([np.sum(band**2, axis=(1, 2)) for band in split_directions(waves, 3)])
    assert sorted(energy.argmax(axis=0)) == list(range(8))
    assert (energy.max(axis=0) > 0.9 * energy.sum(axis=0)).all()


def test_other_depths_are_refused():
    with pytest.raises(ValueError, match="depth should be 1, 2 or 3; got 4"):
        split_directions(np.zeros((1, 32, 32)), 4)
