import struct
import zlib
from functools import partial

import numpy as np
import pydicom
import pytest
from PIL import Image

from wtban import InputError, WaveletFeatures
from wtban.data import images
from wtban.data.folders import list_class_folders
from wtban.data.images import read_image, read_images
from wtban.data.options import DataOptions

PICTURE = np.random.default_rng(0).integers(0, 200, (50, 70), dtype=np.uint8)


@pytest.mark.parametrize(
    "other",
    [
        Image.fromarray(PICTURE).convert("RGB"),
        Image.fromarray(PICTURE).convert("RGBA"),
        Image.fromarray(PICTURE).convert("LA"),
        Image.fromarray(PICTURE).convert("P"),
        Image.fromarray(PICTURE.astype(np.uint16) * 257),
        Image.fromarray(PICTURE.astype(np.uint16) * 16),
    ],
    ids=["rgb", "rgba", "la", "palette", "16-bit", "12-bit"],
)
def test_every_mode_of_one_picture_decodes_alike(tmp_path, other):
    Image.fromarray(PICTURE).save(tmp_path / "grey.png")
    other.save(tmp_path / "other.png")
    decoded, _ = read_images([tmp_path / "grey.png", tmp_path / "other.png"], 32)
    np.testing.assert_array_equal(*decoded)


def test_pixels_are_divided_by_the_brightest(tmp_path):
    square = PICTURE[:, :50]
    Image.fromarray(square).save(tmp_path / "a.png")
    np.testing.assert_allclose(read_image(tmp_path / "a.png", 50)[0], square / square.max(), 1e-6)


def test_a_black_image_stays_black(tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "a.png")
    assert not read_image(tmp_path / "a.png", 16)[0].any()


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 3  # upside down
    Image.fromarray(PICTURE[::-1, ::-1]).save(tmp_path / "turned.png", exif=exif)
    Image.fromarray(PICTURE).save(tmp_path / "plain.png")
    np.testing.assert_array_equal(*read_images(sorted(tmp_path.iterdir()), 32)[0])


@pytest.mark.parametrize("suffix", ["png", "jpg"])
@pytest.mark.parametrize("share", [0, 0.02, 0.6])
def test_a_truncated_file_is_named(tmp_path, suffix, share):
    file = tmp_path / f"cut.{suffix}"
    Image.fromarray(PICTURE).save(file)
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(InputError, match=rf"cut\.{suffix} cannot be read"):
        read_images([file], 32)


def test_a_huge_image_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    Image.fromarray(PICTURE).save(tmp_path / "big.png")
    with pytest.raises(InputError, match=r"big\.png has more than"):
        read_images([tmp_path / "big.png"], 32)


def write_dicom(file, stored, polarity="MONOCHROME2", syntax=None, **header):
    data = pydicom.Dataset()
    data.SOPClassUID = pydicom.uid.ComputedRadiographyImageStorage
    data.set_pixel_data(stored, polarity, 12)
    data.update(header)
    if syntax:
        data.compress(syntax)
    data.save_as(file, enforce_file_format=True)
    return file


TWELVE_BIT = PICTURE.astype(np.uint16) * 16


@pytest.mark.parametrize(
    ("stored", "header"),
    [
        (TWELVE_BIT, {}),
        (4095 - TWELVE_BIT, {"polarity": "MONOCHROME1"}),
        (255 - PICTURE.astype(np.uint16), {"polarity": "MONOCHROME1"}),
        (TWELVE_BIT, {"syntax": pydicom.uid.RLELossless}),
        (TWELVE_BIT // 2 + 100, {"RescaleSlope": 2, "RescaleIntercept": -200}),
        (TWELVE_BIT.astype(np.int16) - 2000, {"RescaleSlope": 1, "RescaleIntercept": 2000}),
        (TWELVE_BIT + 500, {"WindowCenter": 2100, "WindowWidth": 3200}),
        (3700 - TWELVE_BIT, {"WindowCenter": 2100, "WindowWidth": 3200, "polarity": "MONOCHROME1"}),
    ],
    ids=[
        "plain",
        "negative",
        "spare bits",
        "compressed",
        "rescaled",
        "signed",
        "window",
        "negative window",
    ],
)
def test_dicom_of_one_picture_gives_the_pngs_features(tmp_path, stored, header):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    file = write_dicom(tmp_path / "1.2.840.7", stored, PatientID="007", **header)
    decoded, properties = read_images([tmp_path / "a.png", file], 32)
    assert images.is_image(file) and properties["patient"] == ["", "007"]
    np.testing.assert_allclose(*WaveletFeatures().fit_transform(decoded), atol=2e-3)


@pytest.mark.parametrize("kind", ["16-bit", "float", "white is zero"])
def test_tiff_decodes_as_the_png(tmp_path, kind):
    Image.fromarray(PICTURE).save(tmp_path / "a.png")
    values = {"16-bit": TWELVE_BIT, "float": PICTURE / np.float32(7), "white is zero": ~TWELVE_BIT}
    tags = {262: 0} if kind == "white is zero" else {}
    Image.fromarray(values[kind]).save(tmp_path / "b.TIF", tiffinfo=tags)
    np.testing.assert_allclose(*read_images(sorted(tmp_path.iterdir()), 32)[0], atol=1e-6)


def test_what_is_transparent_is_black(tmp_path):
    alpha = np.where(np.arange(70) < 30, 255, 0).astype(np.uint8) + 0 * PICTURE
    Image.fromarray(np.dstack([PICTURE, alpha])).save(tmp_path / "a.png")
    Image.fromarray(PICTURE * (alpha > 0)).save(tmp_path / "b.png")
    np.testing.assert_allclose(*read_images(sorted(tmp_path.iterdir()), 32)[0], atol=1e-6)


def test_several_frames_and_a_huge_dicom_are_refused_by_name(tmp_path, monkeypatch):
    frame = Image.fromarray(PICTURE)
    frame.save(tmp_path / "stack.tif", save_all=True, append_images=[frame])
    write_dicom(tmp_path / "cine.dcm", np.array([TWELVE_BIT] * 3))
    with pytest.raises(InputError, match=r"(?s)cine\.dcm.*3 frames.*stack\.tif.*several frames"):
        read_images(sorted(tmp_path.iterdir()), 32)
    monkeypatch.setattr(images, "MAX_PIXELS", 100)
    with pytest.raises(InputError, match=r"big\.dcm has more than"):
        read_images([write_dicom(tmp_path / "big.dcm", TWELVE_BIT)], 32)


def test_a_dicom_patient_is_a_group_and_stays_out_of_the_audit(tmp_path):
    rng = np.random.default_rng(0)
    for number, patient in enumerate(["007", "7", "007", "", ""]):
        (folder := tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        stored = rng.integers(0, 4096, (40, 40), np.uint16)
        write_dicom(folder / f"IM{number}", stored, PatientID=patient)
    data = list_class_folders(tmp_path).load(32)
    assert data.groups.tolist() == [0, 0, 1, 2, 3] and "patient" not in data.properties
    partly = list_class_folders(tmp_path, DataOptions(pattern="I{patient}3|I{patient}4|*"))
    assert partly.load(32).groups.tolist() == [0, 0, 1, 2, 1]


def test_a_real_negative_radiograph_has_bright_bones(real_data):
    image, _ = read_image(real_data / "dicom" / "RG1_J2KI.dcm", 100)
    spine, lung = image[40:70, 47:53], image[30:45, 22:32]
    assert spine.mean() > lung.mean() + 0.2


def png_bytes(values):
    height, width, channels = values.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    lines = b"".join(b"\0" + line.astype(">u2").tobytes() for line in values)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(lines), b"IEND")
    )


def tiff_bytes(values, order="<", deflate=False, upside_down=False):
    height, width, channels = values.shape
    body = (values[::-1, ::-1] if upside_down else values).astype(order + "u2").tobytes()
    body = zlib.compress(body) if deflate else body
    tags = {256: [width], 257: [height], 258: [16] * channels, 259: [8 if deflate else 1]}
    tags |= {262: [1 if channels == 2 else 2], 273: [8], 274: [3 if upside_down else 1]}
    tags |= {277: [channels], 278: [height], 279: [len(body)]}
    tags |= {} if channels == 3 else {338: [2]}
    directory = struct.pack(order + "H", len(tags))
    for tag, numbers in tags.items():
        field = struct.pack(f"{order}{len(numbers)}H", *numbers)
        if len(field) > 4:
            field, body = struct.pack(order + "I", 8 + len(body)), body + field
        directory += struct.pack(order + "HHI", tag, 3, len(numbers)) + field.ljust(4, b"\0")
    start = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(order + "I", 8 + len(body))
    return start + body + directory + bytes(4)


@pytest.mark.parametrize("channels", [2, 3, 4])
@pytest.mark.parametrize(
    "encode",
    [
        png_bytes,
        tiff_bytes,
        partial(tiff_bytes, order=">"),
        partial(tiff_bytes, deflate=True),
        partial(tiff_bytes, order=">", deflate=True, upside_down=True),
    ],
)
def test_16_bit_channels_keep_every_level(tmp_path, encode, channels):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 4096, (20, 20, channels))
    grey = values[..., 0] if channels == 2 else values[..., :3] @ [0.299, 0.587, 0.114]
    if channels != 3:
        values[..., -1] = rng.integers(0, 65536, (20, 20))
        grey = grey * values[..., -1]
    (tmp_path / "deep").write_bytes(encode(values))
    np.testing.assert_allclose(read_image(tmp_path / "deep", 20)[0], grey / grey.max(), atol=1e-6)


@pytest.mark.parametrize("factor", [256, 257])
def test_8_bit_colour_saved_in_16_bits_gives_the_same_bits(tmp_path, factor):
    colour = np.dstack([PICTURE, PICTURE[::-1], PICTURE[:, ::-1]])
    Image.fromarray(colour).save(tmp_path / "a.png")
    (tmp_path / "b.png").write_bytes(png_bytes(colour.astype(int) * factor))
    np.testing.assert_array_equal(*read_images(sorted(tmp_path.iterdir()), 32)[0])
