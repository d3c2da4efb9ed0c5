import numpy as np
import pytest

from wtban.features.shuffled_fft import shuffled_irfft


@pytest.mark.parametrize("columns", [2, 7, 70])
@pytest.mark.parametrize("size", [1, 2, 4, 8, 21, 24, 128, 256])
def test_it_gives_numpys_values_in_some_order(size, columns):
    rng, rows = np.random.default_rng(0), size // 2 + 1
    for first, stop in (0, rows), (rows // 4, rows // 2 + 1):
        half = np.zeros((rows, columns), np.complex64)
        half[first:stop] = rng.normal(size=(stop - first, columns, 2)) @ [1, 1j]
        expected = np.fft.irfft(half.astype(complex), size, axis=0, norm="forward")
        values = shuffled_irfft(half[first:stop], first, size)
        assert values.dtype == np.float32
        np.testing.assert_allclose(np.sort(values, None), np.sort(expected, None), atol=1e-4)
