import shutil

import numpy as np
import pytest
from PIL import Image

from wtban import InputError
from wtban.data.folders import list_class_folders
from wtban.data.options import DataOptions


@pytest.fixture
def root(tmp_path, write_images):
    return write_images(
        tmp_path / "data", per_class=5, names=["COVID", "Normal", "Viral Pneumonia"]
    )


def test_the_radiography_download_reads_as_it_unzips(root, tmp_path):
    download = tmp_path / "archive" / "COVID-19_Radiography_Dataset"
    for folder in root.iterdir():
        shutil.copytree(folder, download / folder.name / "images")
        shutil.copytree(folder, download / folder.name / "masks")
        (download / f"{folder.name}.metadata.xlsx").write_text("x")
    (download / "README.md.txt").write_text("x")
    clean = list_class_folders(root).load(32)
    for given in download, download.parent:
        data = list_class_folders(given).load(32)
        assert data.fingerprint == clean.fingerprint
        assert data.left_out == {"not images": 4}
        assert all(e.mask.name == e.file.name for e in list_class_folders(given).entries)


def test_litter_is_ignored_and_other_files_are_counted(root):
    first = next((root / "COVID").iterdir())
    first.rename(first.with_suffix(".PNG"))
    (root / "COVID" / "._x.png").write_text("resource fork")
    (root / "__MACOSX" / "COVID").mkdir(parents=True)
    (root / "COVID" / "notes.txt").write_text("x")
    (root / "COVID" / "loop").symlink_to(root / "COVID")
    folders = list_class_folders(root)
    assert (len(folders), folders.left_out) == (15, {"not images": 1})


def test_a_subset_is_seeded_and_ignores_letter_case(root):
    def subset(seed):
        options = DataOptions(classes="normal,covid", per_class=2, seed=seed)
        return list_class_folders(root, options).entries

    assert [entry.label for entry in subset(0)] == ["COVID"] * 2 + ["Normal"] * 2
    assert subset(0) == subset(0) != subset(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": ["COVID"]}, "only the class COVID"),
        ({"classes": ["COVID", "Flu"]}, "no class 'Flu'. Choose from: COVID, Normal"),
        ({"per_class": 6}, "'COVID' has 5 images, too few for --per-class 6"),
    ],
)
def test_a_bad_subset_is_refused(root, options, message):
    with pytest.raises(InputError, match=message):
        list_class_folders(root, DataOptions(**options))


def test_bad_folders_are_refused(root, tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        list_class_folders(tmp_path / "nowhere")
    with pytest.raises(InputError, match="no class folders"):
        list_class_folders(root / "COVID")
    with pytest.raises(InputError, match=r"only the folder data.*use --data"):
        list_class_folders(tmp_path)
    (root / "Empty").mkdir()
    with pytest.raises(InputError, match="Empty holds no PNG, JPEG"):
        list_class_folders(root)
    (root / "Empty").rename(root / "Train")
    with pytest.raises(InputError, match="beside the split folder Train"):
        list_class_folders(root)


def test_split_folders_keep_their_splits_whatever_the_spelling(tmp_path, write_images):
    for seed, (split, name) in enumerate([("train", "Größe"), ("Val", "größe"), ("TEST", "Größe")]):
        write_images(tmp_path / "chest_xray" / split, 2, ["Normal", name], seed=seed)
    data = list_class_folders(tmp_path).load(16)
    assert data.classes == ["Größe", "Normal"]
    assert sorted(data.splits) == ["test"] * 4 + ["train"] * 4 + ["validation"] * 4


def test_patients_and_labels_are_read_from_names(tmp_path, write_images):
    names = ["person1_bacteria_1", "person1_virus_2", "Person12_Bacteria_3", "IM-01-1", "IM-01-2"]
    for file, name in zip(
        sorted(write_images(tmp_path, 5, ["NORMAL"]).rglob("*.png")), names, strict=True
    ):
        file.rename(file.with_name(f"{name}.JPEG"))

    def read(pattern):
        data = list_class_folders(tmp_path, DataOptions(pattern=pattern)).load(32)
        labels = (data.classes[label].lower() for label in data.labels)
        return dict(zip(data.samples, zip(labels, data.groups, strict=True), strict=True))

    found = read("{patient}_{label}_*|IM-{patient}-*")
    labels, groups = zip(*(found[f"NORMAL/{name}.JPEG"] for name in names), strict=True)
    assert labels == ("bacteria", "virus", "bacteria", "normal", "normal")
    assert groups[0] == groups[1] != groups[2] != groups[3] == groups[4]
    with pytest.raises(InputError, match=r"does not fit NORMAL/IM-01-1\.JPEG"):
        read("{patient}_{label}_*")
    with pytest.raises(InputError, match="once each"):
        read("{patient}_{site}")


@pytest.mark.parametrize(
    "place",
    [
        "{}/masks/{}.png",
        "{}/Masks/{}_mask.PNG",
        "masks/{}/{}.png",
        "{}/lung masks/{}.png",
        "{}/{}_mask.png",
        "{}/mask_{}.png",
        "{}/{}-seg.tif",
    ],
)
def test_masks_are_found_resampled_and_checked(root, place):
    mask, files = np.zeros((8, 8, 3), np.uint8), []
    mask[:4, :2], mask[:4, 2] = 255, 90  # a grey edge
    for image in sorted(root.rglob("*.png")):
        files.append(file := root / place.format(image.parent.name, image.stem))
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask).save(file)
    masks = list_class_folders(root).load(16, "required").masks
    assert masks.shape == (15, 16, 16) and masks[:, :8, :4].all() and masks.sum() == 15 * 32
    Image.fromarray(0 * mask).save(files[3])
    with pytest.raises(InputError, match=r"patient0x003\S* is empty"):
        list_class_folders(root).load(16, "required")
    files[3].unlink()
    with pytest.raises(InputError, match=r"(?s)patient0x003\.png: no lung mask.*--region whole"):
        list_class_folders(root).load(16, "required")
    data = list_class_folders(root).load(16, "if_complete")
    assert data.masks is None and "patient0x003" in data.notes[0]


@pytest.mark.parametrize(
    "place",
    [
        "{c}/{side}_masks/{name}.png",
        "{c}/masks/{side}/{name}.png",
        "{c}/masks/{name}_{side}.png",
        "{c}/{name}_mask_{side}.png",
        "{c}/{name}-{side}-lung-mask.png",
        "ManualMask/{side}Mask/{name}.png",
        "{c}/segmentations/{name}_{side}.png",
        "GT/{c}/{name}_{side}.png",
        "{c}/{name}_gt_{side}.png",
        "{c}/{name}label_{side}.png",
    ],
)
def test_a_mask_per_lung_is_their_union(root, place):
    lungs = {"left": np.zeros((16, 16), np.uint8), "right": np.zeros((16, 16), np.uint8)}
    lungs["left"][2:9, 9:14], lungs["right"][3:12, 1:6] = 255, 1
    for image in sorted(root.rglob("*.png")):
        for side, lung in lungs.items():
            file = root / place.format(c=image.parent.name, name=image.stem, side=side)
            file.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(lung).save(file)
    masks = list_class_folders(root).load(16, "required").masks
    assert len(masks) == 15 and (masks == (lungs["left"] | lungs["right"] > 0)).all()


def test_images_named_like_masks_stay_images(root):
    for image in sorted(root.rglob("*.png")):
        image.rename(image.with_stem(f"{image.stem}_seg"))
    assert [entry.mask for entry in list_class_folders(root).entries] == [None] * 15


def test_a_side_in_an_images_own_name_is_not_a_lung(tmp_path):
    for name in "a/p1_left", "a/p1_right", "b/p2_left", "b/p2_right":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        for ending in ".png", "_mask.png":
            (tmp_path / (name + ending)).touch()
    (tmp_path / "a" / "p3_mask.png").touch()
    entries = (listing := list_class_folders(tmp_path)).entries
    assert listing.left_out == {"masks with no image": 1}
    assert [entry.mask.stem for entry in entries] == [f"{e.file.stem}_mask" for e in entries]
    assert [entry.patient for entry in entries] == ["p1", "p1", "p2", "p2"]
