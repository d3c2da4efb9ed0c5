import numpy as np
import pytest
from PIL import Image

from wtban import InputError
from wtban.data import images
from wtban.data.images import read_image, read_images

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
