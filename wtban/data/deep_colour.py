"""PNG and TIFF files with several 16-bit channels, of which Pillow keeps only the high bytes."""

import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, TiffImagePlugin

LAYOUT = re.compile(r"(LA|RGB[AaX]?|[RGBA]);16([BLN])")  # Pillow's names for channels, byte order
BYTE_ORDERS = {"B": ">u2", "L": "<u2", "N": "=u2"}

# Pillow opens no TIFF of 16-bit grey with alpha unless its table of layouts has these.
for prefix, layout in ((b"II", "LA;16L"), (b"MM", "LA;16B")):
    TiffImagePlugin.OPEN_INFO.setdefault((prefix, 1, (1,), 1, (16, 16), (2,)), ("RGBA", layout))


def read_deep_colour(file: Path, image: Image.Image) -> np.ndarray | None:
    """Grey values of the file that `image` has opened but not loaded; None if 8 bits hold them."""
    if not (layout := LAYOUT.fullmatch(_layout_of(image))):
        return None
    channels, order = layout.groups()
    if channels == "LA":  # its four bytes pass through the four channels unchanged
        values = _decode(file, {layout[0]: "RGBA"}).view(BYTE_ORDERS[order])[..., [0, 0, 0, 1]]
    else:  # read in each byte order in turn, a value gives up one byte and then the other
        first, second = (
            _decode(file, {f";16{order}": f";16{other}", "RGBa": "RGBA"}) for other in "BL"
        )
        values = np.stack([first, second], axis=-1).view(BYTE_ORDERS[order])[..., 0]
    if (channels, image.format) != ("LA", "TIFF") and _was_8_bit(values):
        return None
    grey = sum(values[..., i] * np.uint32(weight) for i, weight in enumerate((299, 587, 114)))
    grey = np.divide(grey, 1000)
    if values.shape[2] == 4 and channels != "RGBa":  # in which alpha has been applied already
        grey *= values[..., 3] / 65535
    if key := image.info.get("transparency"):
        grey[(values == key).all(axis=2)] = 0
    return grey


def _layout_of(image: Image.Image) -> str:
    arguments = image.tile[0].args  # type: ignore[attr-defined]
    return arguments if isinstance(arguments, str) else arguments[0]


def _decode(file: Path, changes: dict[str, str]) -> np.ndarray:
    """Upright, and as if these parts of its layout's name were different."""

    def changed(arguments: object) -> object:
        if isinstance(arguments, tuple):
            return changed(arguments[0]), *arguments[1:]
        return re.sub("|".join(changes), lambda part: changes[part[0]], str(arguments))

    with Image.open(file) as image:
        image.tile = [tile._replace(args=changed(tile.args)) for tile in image.tile]  # type: ignore[arg-type]
        ImageOps.exif_transpose(image, in_place=True)
        return np.asarray(image)


def _was_8_bit(values: np.ndarray) -> bool:
    return not (values % 257).any() or not (values % 256).any()
