"""What a hospital's export holds beside plain X-rays."""

from base64 import b64decode

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from wtban import InputError
from wtban.data.few_groups import why_so_few
from wtban.data.images import read_image
from wtban.data.options import DataOptions
from wtban.data.sources import open_data

RAMP = (130 * np.add.outer(np.arange(16), np.arange(16))).astype(np.uint16)
# RAMP, as OpenJPH and libjpeg-turbo encode it.
HTJ2K = b64decode(
    "/0//UQApQAAAAAAQAAAAEAAAAAAAAAAAAAAAEAAAABAAAAAAAAAAAAABDwEB/1AACAACAAAACv9SAAwAAgABAAUEBEAB"
    "/1wAEyCIkJCQkJCQkJCQkJCQiIiI/2QAFwABT3BlbkpQSCBWZXIgMC4yNi4zLv+QAAoAAAAAAIYAAf+TwAAmt/YFB3QA"
    "AMAAE0AAEwBG+QMHdABG+QMHdADAABPAABOAoIDyAoJ0AKAE5QCjVADAABVQAAVYSJAgQfKqcgJ1AEgiQYLkwEIB7LYA"
    "wAAtCAAFpgICAgICAgIC58p6enGCeAACBQQEBAQEBP79jGB79jGB7LoA/9k="
)
JPEG_12 = b64decode(
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
    "AQEBAQEBAQEBAQEBAQEBAQEBAQH/wQALDAAQABABAREA/8QAFQABAQAAAAAAAAAAAAAAAAAADgD/xAAbEAABBAMAAAAA"
    "AAAAAAAAAAAMACg4R1dldf/aAAgBAQAAPwA43jXw19Adg+Na15msSCAGvhr6A7B8a1rzNYoa+GvoDsHxrWvM1iQQA18N"
    "fQHYPjWteZrF/9k="
)


def dicom(file, pixels=RAMP, kind=uid.ComputedRadiographyImageStorage, stream=None, **header):
    data = pydicom.Dataset()
    data.SOPClassUID, data.SOPInstanceUID = kind, uid.generate_uid()
    if pixels is not None:
        data.set_pixel_data(np.nan_to_num(pixels).clip(0, 4095).astype("u2"), "MONOCHROME2", 12)
    if pixels is not None and pixels.dtype.kind == "f":
        del data.PixelData, data.BitsStored, data.HighBit, data.PixelRepresentation
        data.BitsAllocated = 8 * pixels.itemsize
        setattr(data, "Double" * (pixels.itemsize == 8) + "FloatPixelData", pixels.tobytes())
    if stream:
        data.file_meta.TransferSyntaxUID, data.PixelData = stream[0], encapsulate([stream[1]])
    data.update(header)
    file.parent.mkdir(parents=True, exist_ok=True)
    data.save_as(file, enforce_file_format=True, implicit_vr=pixels is None or None)
    return file


EMPTY = ["RescaleSlope", "RescaleIntercept", "WindowCenter", "WindowWidth", "NumberOfFrames"]
EMPTY += ["VOILUTFunction", "PixelPaddingValue", "PresentationLUTShape", "PlanarConfiguration"]
WINDOW = {"WindowCenter": 1950.5, "WindowWidth": 3901}


@pytest.mark.parametrize(
    "header",
    [
        {"stream": (uid.HTJ2KLossless, HTJ2K), "BitsStored": 16, "HighBit": 15},
        {"stream": (uid.JPEGExtended12Bit, JPEG_12)},
        {"pixels": RAMP / np.float32(7000)},
        {"pixels": RAMP / 1.0, **WINDOW},
        {"pixels": 1 - RAMP / 3900, "PhotometricInterpretation": "MONOCHROME1"},
        {"pixels": np.where(RAMP, RAMP, np.nan)},
        {"pixels": np.where(RAMP, RAMP, 9e9), "DoubleFloatPixelPaddingValue": 9e9},
        dict.fromkeys(EMPTY),
        {"RescaleSlope": 2, "RescaleIntercept": None},
        {"WindowWidth": 400, "WindowCenter": None},
        {"VOILUTFunction": "", "VOILUTSequence": [], "ModalityLUTSequence": [], **WINDOW},
        {"WindowWidth": 10, "WindowCenter": 9000},
    ],
    ids=range(12),
)
def test_one_picture_in_the_ways_of_many_devices(tmp_path, header, capfd):
    image, _ = read_image(dicom(tmp_path / "Größe", **header), 16)
    np.testing.assert_allclose(image, RAMP / RAMP.max(), atol=1e-3)
    assert capfd.readouterr().err == ""


def test_a_damaged_twelve_bit_jpeg_is_named(tmp_path):
    file = dicom(tmp_path / "cut.dcm", stream=(uid.JPEGExtended12Bit, JPEG_12[:60]))
    with pytest.raises(InputError, match=r"cut\.dcm cannot be read"):
        read_image(file, 16)


@pytest.fixture
def export(tmp_path):
    for n, pixels in enumerate(np.random.default_rng(0).integers(0, 4096, (8, 40, 40))):
        dicom(tmp_path / "ab"[n % 2] / f"IM{n}", pixels, PatientID="ANON")
    return tmp_path


def test_what_is_no_x_ray_is_counted_and_left_out(export):
    clean = open_data(export, DataOptions()).load(32)
    dicom(export / "a/SR1.dcm", None, uid.XRayRadiationDoseSRStorage)
    dicom(export / "a/PR1", None, uid.GrayscaleSoftcopyPresentationStateStorage)
    dicom(export / "b/XX1", None, "1.3.12.2.1107.5.9.1")
    dicom(export / "b/dicomdir", None, uid.MediaStorageDirectoryStorage)
    dicom(export / "a/IM00", 0 * RAMP + 77)
    Image.new("RGB", (40, 40), "white").save(export / "b/blank.jpg")
    data = open_data(export, DataOptions()).load(32)
    assert (data.fingerprint, data.samples) == (clean.fingerprint, clean.samples)
    assert data.properties == clean.properties
    assert data.left_out == {"DICOM files with no picture": 3, "not images": 1, "blank pictures": 2}
    rows = [f"{name},{name[0]}" for name in [*clean.samples, "a/PR1", "b/blank.jpg"]]
    (export / "list.csv").write_text("\n".join(["image,label", *rows]))
    assert open_data(export / "list.csv", DataOptions()).load(32).fingerprint == clean.fingerprint


def test_a_faint_picture_stays_and_a_damaged_one_is_an_error(export):
    dicom(export / "a/faint", 4000 + (RAMP > 2000))
    assert len(open_data(export, DataOptions()).load(32).samples) == 9
    dicom(export / "a/hollow", None)
    with pytest.raises(InputError, match="hollow cannot be read"):
        open_data(export, DataOptions()).load(32)


def test_why_a_class_has_one_group(export):
    assert "1 patient ID(s), found in DICOM headers" in why_so_few(
        open_data(export, DataOptions()).load(32), 0, 4
    )
    assert not why_so_few(open_data(export, DataOptions(pattern="{patient}")).load(32), 0, 4)
    (export / "t.csv").write_text("f,g,label\n" + "1,0,a\n1,0,b\n" * 9)
    constant = open_data(export / "t.csv", DataOptions()).load()
    assert "Every feature is constant in the table" in why_so_few(constant, 0, 4)


@pytest.mark.parametrize(("ending", "name"), [(".nrrd", "NRRD"), (".nii.gz", "NIfTI")])
def test_masks_in_another_format_are_named(export, ending, name):
    (export / "a/masks").mkdir()
    (export / f"a/masks/IM0{ending}").write_text("x")
    rows = f"image,label,mask\nIM0,a,IM0{ending}\nIM1,b,IM0{ending}"
    (export / "list.csv").write_text(rows)
    for path in export, export / "list.csv":
        with pytest.raises(InputError, match=f"{name} files cannot be read"):
            open_data(path, DataOptions()).load(32, "required")
        assert name in open_data(path, DataOptions()).load(32, "if_complete").notes[0]


def test_raw_files_are_named(tmp_path):
    for name in "JPCLN001", "JPCNN001":
        (tmp_path / f"{name}.IMG").write_bytes(bytes(512))
    (tmp_path / "list.csv").write_text("image,label\nJPCLN001,nodule\nJPCNN001,normal")
    for path in tmp_path, tmp_path / "list.csv", tmp_path / "JPCLN001.IMG":
        with pytest.raises(InputError, match=r"Raw files have no header.*JSRT"):
            open_data(path, DataOptions()).load(32)
