import json
import subprocess
import sys
from collections import Counter
from itertools import groupby, pairwise, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from scipy.spatial.distance import pdist

from wtban.features.radiomics import RadiomicsFeatures, matrices
from wtban.features.radiomics.intensities import rescaled

# From PyRadiomics 3.0.1 with binWidth=25, on float64 images.
REFERENCE = json.loads(Path(__file__).with_name("radiomics.json").read_text())


@st.composite
def regions(draw):
    """A small image of whole numbers, and a mask that is not empty."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    size = rng.integers(1, 13, 2)
    mask = rng.random(size) < draw(st.sampled_from([0.7, 1, 0.3, 0.1]))
    mask.flat[rng.integers(mask.size)] = True
    return rng.integers(0, draw(st.sampled_from([50, 100, 256])), size), mask


def described(image, mask=None, **settings):
    features = RadiomicsFeatures(**{"rescale": False} | settings)
    X = image if mask is None else np.stack([image, mask])
    row = features.fit_transform(X[None])[0]
    return dict(zip(features.get_feature_names_out(), row, strict=True))


def assert_includes(found, expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-9, abs=1e-9)


def framed_levels(image, mask):
    return np.pad((image // 25 + 1) * mask, 1).astype(np.uint16)


def tally(matrix, columns=None):
    """How often each (level, column's value) occurs. Columns count from 1 unless given."""
    return {
        (row + 1, column + 1 if columns is None else columns[column]): matrix[row, column]
        for row, column in np.argwhere(matrix)
    }


@pytest.mark.parametrize("name", ["rough", "smooth"])
def test_every_name_and_value_is_that_of_pyradiomics(name):
    r, c = np.mgrid[:96, :128]
    images = {"rough": r * r * 7 + c * 13 + r * c * 3, "smooth": r * 2 + c + (r * c) % 17}
    left = (r - 48) ** 2 / 40**2 + (c - 36) ** 2 / 24**2 < 1
    right = (r - 48) ** 2 / 36**2 + (c - 94) ** 2 / 22**2 < 1
    found = described(images[name] % 256, left | right)
    assert len(found) == 102 and list(found) == list(REFERENCE[name])
    assert found == pytest.approx(REFERENCE[name], rel=1e-6, abs=0)


@given(regions())
def test_turning_padding_and_pixels_outside_the_mask_change_nothing(region):
    image, mask = region
    expected = described(image, mask)
    assert np.isfinite(list(expected.values())).all()
    for move in np.transpose, np.flipud, np.fliplr:
        # Imc2 is a square root, which magnifies rounding near zero.
        assert described(move(image), move(mask)) == pytest.approx(expected, rel=1e-9, abs=1e-7)
    margins = (2, 0), (1, 3)
    assert described(np.pad(image, margins), np.pad(mask, margins)) == expected
    assert described(np.where(mask, image, -1e9), mask) == expected


@given(regions())
def test_pairs_and_runs_agree_with_a_walk_along_each_line(region):
    levels = framed_levels(*region)
    diagonals = range(-len(levels), levels.shape[1])
    expected_pairs, expected_runs = [], []
    for lines in (
        levels,
        [levels.diagonal(offset) for offset in diagonals],
        levels.T,
        [levels[:, ::-1].diagonal(offset) for offset in diagonals],
    ):
        steps = [(a, b) for line in lines for a, b in pairwise(line) if a and b]
        runs = [(level, len(list(run))) for line in lines for level, run in groupby(line) if level]
        if steps:
            expected_pairs.append(Counter(steps + [(b, a) for a, b in steps]))
        if max(map(np.count_nonzero, lines)) > 1:
            expected_runs.append(Counter(runs))
    alone = levels[levels > 0].tolist()
    pairs, runs = (list(map(tally, stack)) for stack in matrices.pairs_and_runs(levels))
    assert pairs == (expected_pairs or [Counter(2 * [(level, level) for level in alone])])
    assert runs == (expected_runs or [Counter((level, 1) for level in alone)])


@given(regions())
def test_neighbourhoods_agree_with_a_look_around_each_pixel(region):
    levels = framed_levels(*region)
    expected_dependences, expected_differences = Counter(), np.zeros(levels.max())
    for row, column in np.argwhere(levels):
        level = int(levels[row, column])
        around = np.delete(levels[row - 1 : row + 2, column - 1 : column + 2], 4)
        expected_dependences[level, 1 + (around == level).sum()] += 1
        if around.any():
            expected_differences[level - 1] += abs(level - around[around > 0].mean())
    dependences, differences = matrices.neighbourhoods(levels)
    assert tally(dependences) == expected_dependences
    np.testing.assert_allclose(differences, expected_differences)


@given(regions())
def test_zones_agree_with_scipys_labels(region):
    levels = framed_levels(*region)
    expected = Counter(
        (level, size)
        for level in range(1, levels.max() + 1)
        for size in np.bincount(ndimage.label(levels == level, np.ones((3, 3)))[0].ravel())[1:]
    )
    assert tally(*matrices.zones(levels)) == expected


@given(regions())
def test_moments_quantiles_and_lengths_agree_with_numpy_and_scipy(region):
    image, mask = region
    image = image / 3 - 20
    values, places = image[mask], np.argwhere(mask)
    minor, major = np.linalg.eigvalsh(np.cov(places.T, bias=True))
    sides = places[:, None] + [(0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)]
    found = described(image, mask)
    expected = {
        "firstorder_10Percentile": np.percentile(values, 10),
        "firstorder_Median": np.median(values),
        "firstorder_InterquartileRange": stats.iqr(values),
        "firstorder_Variance": values.var(),
        "firstorder_Skewness": stats.skew(values) if np.ptp(values) else 0,
        "shape2D_MaximumDiameter": pdist(sides.reshape(-1, 2)).max(),
        "shape2D_MajorAxisLength": 4 * np.sqrt(major),
    }
    assert_includes(found, expected)
    assert found["shape2D_MinorAxisLength"] ** 2 == pytest.approx(16 * minor, abs=1e-9)


def test_flat_and_tiny_regions_have_defined_values():
    flat = {
        "firstorder_Kurtosis": 0,
        "glcm_Correlation": 1,
        "glcm_Imc1": 0,
        "glcm_Imc2": 0,
        "glcm_MCC": 1,
        "ngtdm_Busyness": 0,
        "ngtdm_Coarseness": 1e6,
        "ngtdm_Contrast": 0,
        "ngtdm_Strength": 0,
        "shape2D_Elongation": 1,
    }
    for side, rescale in product([1, 5], [False, True]):
        found = described(np.full((side, side), 0.1), rescale=rescale)
        assert np.isfinite(list(found.values())).all()
        assert_includes(found, flat | {"firstorder_Mean": 0 if rescale else 0.1})
    two_corners = {
        "firstorder_RobustMeanAbsoluteDeviation": 0,
        "shape2D_MeshSurface": 1,
        "shape2D_Perimeter": 4 * np.sqrt(2),
    }
    assert_includes(described(np.diag([1, 2]), np.eye(2)), two_corners)


def test_float32_rounding_moves_no_8_bit_value():
    for brightest in range(1, 256):
        for darkest in range(brightest):
            whole = np.arange(darkest, brightest + 1)
            image = whole.astype(np.float32) / np.float32(brightest)
            found = rescaled(image, float(image[0]), float(image[-1]))
            assert (found == (whole - darkest) * 255 // (brightest - darkest)).all()


def test_rescaling_spans_the_whole_image_and_not_just_the_mask():
    image = np.random.default_rng(0).integers(40, 90, (9, 9))
    image[0, :2] = 10, 214
    mask = np.pad(np.ones((5, 5)), 2)
    assert described(image / 214, mask, rescale=True) == described((image - 10) * 5 // 4, mask)


def test_a_row_depends_on_its_own_image_alone():
    rng = np.random.default_rng(0)
    images = rng.random((18, 20, 24), np.float32) ** rng.integers(1, 9, (18, 1, 1), np.int8)
    X = np.stack([images, rng.random(images.shape) < 0.6], axis=1)
    features = RadiomicsFeatures().fit(X)
    table = features.transform(X)
    assert table.dtype == np.float64
    np.testing.assert_array_equal(table, [features.transform(one[None])[0] for one in X])
    X[:, 1] = 7
    np.testing.assert_array_equal(features.transform(X), features.transform(images))


def test_bad_settings_and_regions_are_named():
    image = np.array([[0, 1023], [500, 1024]])
    with pytest.raises(ValueError, match="bin_width should be greater than 0; got 0"):
        described(image, bin_width=0)
    with pytest.raises(ValueError, match="bin_width should be a finite number; got inf"):
        described(image, bin_width=np.inf)
    with pytest.raises(ValueError, match="got an empty mask"):
        described(image, np.zeros((2, 2)))
    with pytest.raises(ValueError, match=r"at most 1,024 grey levels; got 1,025.*bin_width=1\."):
        described(image, bin_width=1)
    assert described(image[:1], bin_width=1)["glcm_Contrast"] == 1023**2


def test_after_warming_up_nothing_is_left_to_compile():
    script = """
import numpy as np, wtban
from numba.core.event import install_recorder
with install_recorder("numba:compiler_lock") as warming:
    wtban.RadiomicsFeatures().warm_up()
with install_recorder("numba:compiler_lock") as working:
    wtban.RadiomicsFeatures().fit_transform(np.random.default_rng(0).random((2, 20, 24)))
print(bool(warming.buffer), bool(working.buffer))
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.split() == ["True", "False"]
