import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageOps

from wtban.data import augmented
from wtban.data.augmented.overlay import MIRROR, is_copy
from wtban.data.dataset import picture_digest
from wtban.data.duplicates import group_copies
from wtban.data.folders import list_class_folders
from wtban.data.images import resize
from wtban.data.phantoms import phantoms


@pytest.fixture(scope="module")
def chests():
    images = phantoms(per_class=30, seed=3).load(128).images
    return [Image.fromarray(np.round(255 * image).astype(np.uint8)) for image in images]


def augment(picture, rng, degrees=15, crop=0.15):
    picture = ImageOps.mirror(picture) if rng.random() < 0.5 else picture
    picture = picture.rotate(rng.uniform(-degrees, degrees), Image.Resampling.BILINEAR)
    cut = rng.uniform(0, crop)
    corner = rng.uniform(0, cut, 2)
    picture = picture.crop(tuple(np.r_[corner, corner + 1 - cut] * (2 * picture.size)))
    saved = io.BytesIO()
    ImageEnhance.Brightness(picture).enhance(rng.uniform(0.8, 1.2)).save(saved, "JPEG", quality=85)
    return Image.open(saved)


def as_array(picture):
    return resize(np.asarray(picture), 128) / np.max(picture)


def groups_of(pictures):
    images = np.array([as_array(picture) for picture in pictures])
    return group_copies(images, list(map(picture_digest, images))).tolist()


@pytest.fixture
def probe_only(monkeypatch):
    monkeypatch.setattr(augmented, "pairs_by_keypoints", lambda *_: pytest.fail("it is costly"))


def test_copies_join_each_other_without_their_original_at_any_image_size(tmp_path, chests):
    rng = np.random.default_rng(0)
    for number in range(24):
        (folder := tmp_path / "ab"[number // 12]).mkdir(exist_ok=True)
        augment(chests[number // 3], rng).save(folder / f"{chr(97 + number)}.png")
    for side in (32, 128, 224):
        copies = list_class_folders(tmp_path).load(side).copies
        assert copies.tolist() == [number // 3 for number in range(24)]


def test_flips_quarter_turns_and_wide_turns_join(chests):
    rng = np.random.default_rng(0)
    copies = [chests[number].transpose(way) for number, way in enumerate(Image.Transpose)]
    copies += [augment(chest, rng, degrees=180, crop=0.25) for chest in chests[7:16]]
    assert groups_of(chests[:16] + copies) == 2 * list(range(16))


def test_a_sample_finds_that_a_tenth_was_augmented(chests, monkeypatch):
    monkeypatch.setattr(augmented, "SAMPLE", 30)
    rng = np.random.default_rng(0)
    copies = [augment(chest, rng) for chest in chests[:12]]
    assert groups_of(chests + copies) == [*range(120), *range(12)]


def test_clean_data_pays_only_for_the_probe(chests, probe_only):
    assert groups_of(chests) == list(range(120))


def test_a_rare_copy_is_joined_by_the_probe(chests, probe_only):
    assert groups_of([*chests, ImageOps.mirror(chests[5])]) == [*range(120), 5]


def test_featureless_pictures_among_augmented_ones_stay_apart(chests):
    plain = [Image.new("L", (9, 9), 9), Image.linear_gradient("L"), Image.radial_gradient("L")]
    assert groups_of([chests[0], ImageOps.mirror(chests[0]), *plain]) == [0, 0, 1, 2, 3]


@given(number=st.integers(0, 118), degrees=st.integers(-180, 180), error=st.integers(-2, 2))
def test_a_rough_move_is_enough_and_fits_no_other_chest(chests, number, degrees, error):
    turned = as_array(ImageOps.mirror(chests[number]).rotate(degrees, Image.Resampling.BICUBIC))
    cos, sin = np.cos(np.radians(degrees + error)), np.sin(np.radians(degrees + error))
    move = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ MIRROR
    assert is_copy(as_array(chests[number]), turned, move)
    assert not is_copy(as_array(chests[number + 1]), turned, move)


def test_real_copies_join_and_a_second_exposure_does_not(real_data):
    folder = real_data / "shenzhen" / "images"
    files = [*sorted(folder.iterdir())[:18], *(folder / f"CHNCXR_0{n}_1.png" for n in (477, 605))]
    rng, originals = np.random.default_rng(0), [Image.open(file).convert("L") for file in files]
    assert groups_of(originals + [augment(x, rng) for x in originals]) == 2 * list(range(20))


def test_a_copy_that_was_brightened_until_much_is_white_joins(chests):
    copies = [ImageEnhance.Brightness(ImageOps.mirror(chest)).enhance(1.7) for chest in chests[:8]]
    assert np.mean(np.array(copies) == 255) > 0.2
    assert groups_of(chests[:8] + copies) == 2 * list(range(8))


def test_a_small_class_that_was_augmented_alone_is_searched_in_full(chests, monkeypatch):
    monkeypatch.setattr(augmented, "AUGMENTED_SHARE", 2)  # as among thousands of clean pictures
    rng = np.random.default_rng(0)
    copies = [ImageOps.mirror(chest) for chest in chests[8:11]]
    copies += [augment(chest, rng, degrees=180, crop=0.25) for chest in chests[11:14]]
    images = np.array([as_array(picture) for picture in chests[:14] + copies])
    groups = group_copies(images, list(map(picture_digest, images)), ["many"] * 8 + ["few"] * 12)
    assert groups.tolist() == [*range(14), *range(8, 14)]
