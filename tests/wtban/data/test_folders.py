import shutil

import pytest

from wtban import InputError
from wtban.data.folders import list_class_folders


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
        assert data.left_out == {"masks": 15}


def test_litter_is_ignored_and_other_files_are_counted(root):
    first = next((root / "COVID").iterdir())
    first.rename(first.with_suffix(".PNG"))
    (root / "COVID" / "._x.png").write_text("resource fork")
    (root / "__MACOSX" / "COVID").mkdir(parents=True)
    (root / "COVID" / "scan.dcm").write_text("x")
    (root / "COVID" / "loop").symlink_to(root / "COVID")
    folders = list_class_folders(root)
    assert (len(folders), folders.left_out) == (15, {"not PNG or JPEG": 1})


def test_a_subset_is_seeded_and_ignores_letter_case(root):
    def subset(seed):
        return list_class_folders(root, ["normal", "covid"], per_class=2, seed=seed).files

    assert {name: len(files) for name, files in subset(0).items()} == {"COVID": 2, "Normal": 2}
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
        list_class_folders(root, **options)


def test_bad_folders_are_refused(root, tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        list_class_folders(tmp_path / "nowhere")
    with pytest.raises(InputError, match="no class folders"):
        list_class_folders(root / "COVID")
    with pytest.raises(InputError, match=r"only the folder data.*use --data"):
        list_class_folders(tmp_path)
    (root / "Empty").mkdir()
    with pytest.raises(InputError, match="Empty holds no PNG or JPEG"):
        list_class_folders(root)
    (root / "Empty").rename(root / "Train")
    with pytest.raises(InputError, match="splits and not classes"):
        list_class_folders(root)
