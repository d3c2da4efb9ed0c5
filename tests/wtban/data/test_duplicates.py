import shutil

import numpy as np
import pandas as pd
from PIL import Image

from wtban.data import duplicates
from wtban.data.audit import audit, copies_table
from wtban.data.dataset import picture_digest
from wtban.data.duplicates import group_copies
from wtban.data.folders import list_class_folders
from wtban.data.images import read_images
from wtban.data.phantoms import phantoms
from wtban.data.sketches import matches_a_sketch, sketch


def audit_of(data):
    labels = np.array(data.classes)[data.labels]
    return audit(data, pd.DataFrame({"task": "main", "split": "train", "label": labels}))


def test_copies_join_one_group_and_clashing_labels_are_found(tmp_path, write_images):
    root = write_images(tmp_path, per_class=10, side=256)
    original = root / "a" / "patient0x000.png"
    shutil.copy(original, root / "b" / "exact.png")
    Image.open(original).resize((150, 150), Image.Resampling.LANCZOS).save(root / "a" / "small.png")
    Image.open(original).convert("RGB").save(root / "a" / "lossy.jpg", quality=70)
    data = list_class_folders(root).load(128)
    copies = copies_table(data).set_index("sample")
    assert copies["copy"].to_dict() == {
        "a/lossy.jpg": "near",
        "a/patient0x000.png": "exact",
        "a/small.png": "near",
        "b/exact.png": "exact",
    }
    found = audit_of(data)
    assert copies["group"].nunique() == found.conflicting_groups == 1
    assert (found.exact_copies, found.near_copies) == (1, 2)


def test_look_alikes_stay_apart():
    data = phantoms(per_class=200).load(128)
    assert group_copies(data.images, data.digests).tolist() == list(range(800))
    sketches = np.array([sketch(image) for image in data.images])
    assert not matches_a_sketch(sketches[:100], sketches[100:]).any()


def test_one_anatomy_with_other_noise_is_no_copy():
    """Among tens of thousands of phantoms, some pairs come this close."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((128, 128))
    ribs = 0.5 + 0.05 * np.sin(rows / 2 + np.sin(columns / 6))
    images = (ribs + 0.013 * rng.normal(size=(2, 128, 128))).astype(np.float32)
    fine = duplicates._best_cosine(*(duplicates.detail_of(image, 128, 2, 6) for image in images))
    assert duplicates.FINE_MATCH < fine < duplicates.FINE_CERTAIN
    assert group_copies(images, ["a", "b"]).tolist() == [0, 1]


def test_flat_images_match_only_their_exact_copies():
    images = np.array([np.full((32, 32), value, np.float32) for value in (0, 1, 0)])
    assert group_copies(images, list(map(picture_digest, images))).tolist() == [0, 1, 0]


def test_real_patients_stay_apart_and_their_copies_do_not(real_data, tmp_path):
    files = sorted((real_data / "shenzhen" / "images").iterdir())
    for number, file in enumerate(files[:40]):
        Image.open(file).convert("L").resize((150, 150)).save(tmp_path / f"{number:02}.jpg")
    images, _ = read_images(files + sorted(tmp_path.iterdir()), 128)
    groups = group_copies(images, list(map(picture_digest, images)))
    assert groups.tolist() == [*range(len(files)), *range(40)]
    sketches = np.array([sketch(image) for image in images])
    matches = matches_a_sketch(sketches[20:], sketches[:20])
    assert np.flatnonzero(matches).tolist() == list(range(len(files) - 20, len(files)))


def test_a_colour_mode_that_gives_the_class_away_is_reported(tmp_path, write_images):
    root = write_images(tmp_path, per_class=20)
    assert audit_of(list_class_folders(root).load(32)).confounders == []
    for file in sorted((root / "b").iterdir())[:12]:
        Image.open(file).convert("RGB").save(file)
    [found] = audit_of(list_class_folders(root).load(32)).confounders
    assert (found.property, found.value, found.files) == ("colour mode", "RGB", 12)
    assert (found.label, found.fraction) == ("b", 1)
