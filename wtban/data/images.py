"""Decoding image files into square grey arrays."""

import re
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from PIL import Image, ImageOps

from wtban.data.deep_colour import read_deep_colour
from wtban.data.formats import FORMATS, SUFFIXES, conversion_advice, other_format
from wtban.errors import InputError
from wtban.seeds import digest

PATIENT, BLANK = "patient", "blank"  # among the properties, but not for the audit
NO_PICTURE = "DICOM files with no picture"
MAX_PIXELS = 64_000_000
MAX_THREADS = 8  # each may hold a full-size image
TIFF_POLARITY = 262  # the tag; at 0, white is zero
# With no preamble, a file opens on an element of group 2 or 8: a tag, then a type or a length.
BARE_DICOM = re.compile(
    rb"[\x02\x08]\0[\0-\x20]\0(UL|UI|CS|OB|DA|TM|.\0\0\0)|\0\x08\0.(UL|UI|CS)", re.S
)


def is_image(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES or (file.name.upper() != "DICOMDIR" and _is_dicom(file))


def holds_no_picture(file: Path) -> bool:
    """Whether it is a DICOM report, presentation state or the like. A damaged image is not."""
    if file.suffix.lower() in SUFFIXES - {".dcm", ".dicom"}:
        return False
    from wtban.data.dicom import is_other_object

    return is_other_object(file)


def read_images(files: Sequence[Path], side: int) -> tuple[np.ndarray, dict[str, list]]:
    """Decode files to an (n, side, side) array, and list each file's properties by name."""
    images, properties = read_at_sides(files, [side])
    return images[0], properties


def read_at_sides(
    files: Sequence[Path], sides: Sequence[int]
) -> tuple[list[np.ndarray], dict[str, list]]:
    """As `read_images`, with an array for each side, from one decoding of each file."""
    images = {side: np.empty((len(files), side, side), np.float32) for side in sides}

    def read(index: int) -> dict[str, object]:
        pixels, properties = _decode(files[index])
        for side, array in images.items():
            array[index] = _square(pixels, side)
        return properties

    rows = _for_each(read, len(files))
    return [images[side] for side in sides], {name: [row[name] for row in rows] for name in rows[0]}


def read_masks(files: Sequence[Path | tuple[Path, ...]], side: int) -> np.ndarray:
    """Resampled by nearest neighbour. A tuple holds one mask's parts, such as a file per lung."""
    masks = np.zeros((len(files), side, side), bool)

    def read(index: int) -> None:
        parts = given if isinstance(given := files[index], tuple) else (given,)
        for part in parts:
            pixels, _ = _decode(part)
            # Small values number the lungs, and large ones are grey edges.
            inside = Image.fromarray(pixels >= (0.5 if pixels.max() <= 16 else pixels.max() / 2))
            masks[index] |= np.asarray(inside.resize((side, side), Image.Resampling.NEAREST))
        if not masks[index].any():
            raise InputError(f"The mask {parts[0]} is empty. Replace it, or remove its image.")

    _for_each(read, len(files))
    return masks


def read_image(file: Path, side: int) -> tuple[np.ndarray, dict[str, object]]:
    """Grey, resized, and divided by its brightest pixel (the paper's equation 1)."""
    pixels, properties = _decode(file)
    return _square(pixels, side), properties


def _square(pixels: np.ndarray, side: int) -> np.ndarray:
    # Dividing first too makes 8- and 16-bit files of one picture equal to the last bit.
    pixels /= pixels.max() or 1
    resized = resize(pixels, side)
    return resized / (resized.max() or 1)


def resize(pixels: np.ndarray, side: int) -> np.ndarray:
    picture = Image.fromarray(pixels.astype(np.float32, copy=False))
    return np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR))


def attempt_each(read: Callable[[int], Any], count: int) -> list[Any]:
    """In threads. Where a file fails, its `InputError` takes the place of the result."""

    def attempt(index: int) -> Any:
        try:
            return read(index)
        except InputError as error:
            return error

    with (
        warnings.catch_warnings(),
        ThreadPoolExecutor(min(joblib.cpu_count(), MAX_THREADS)) as pool,
    ):
        warnings.simplefilter("ignore")  # about sizes under our limit, and about headers
        return list(pool.map(attempt, range(count)))


def _for_each(read: Callable[[int], Any], count: int) -> list[Any]:
    """The error names every file that fails, up to ten."""
    results = attempt_each(read, count)
    if errors := [str(result) for result in results if isinstance(result, InputError)]:
        more = [f"... and {len(errors) - 10} more files."] if len(errors) > 10 else []
        raise InputError("\n".join(errors[:10] + more))
    return results


def _decode(file: Path) -> tuple[np.ndarray, dict[str, object]]:
    if (advice := conversion_advice([other_format(file.name)])) and not _is_dicom(file):
        raise InputError(f"{file} is not a {FORMATS} file.{advice}")
    try:
        if _is_dicom(file):
            from wtban.data.dicom import read_dicom

            (values, patient), kind, mode = read_dicom(file, MAX_PIXELS), "DICOM", "DICOM"
        else:
            (values, kind, mode), patient = _read_picture(file), ""
        pixels = values.astype(np.float32)
        if values.dtype.kind != "u" and not np.isfinite(pixels).all():
            raise ValueError("it has values that are not finite")
    except Image.DecompressionBombError:
        raise InputError(
            f"{file} has more than {MAX_PIXELS // 10**6} megapixels. Scale it down."
        ) from None
    except Exception as error:  # a damaged file can raise nearly anything in a decoder
        reason = " ".join(str(error).split())[:200]
        raise InputError(
            f"{file} cannot be read as one {FORMATS} image ({reason}). Replace or remove it."
        ) from None
    if values.dtype.kind != "u":
        pixels -= min(0, pixels.min())
    shape = f"{pixels.shape[1]}×{pixels.shape[0]}"
    if kind == "DICOM":  # the audit may quote it, and quotes nothing from a header
        shape = f"size code {digest(shape)[:4]}"
    size = {"size": shape, "megapixels": pixels.size / 1e6}
    private = {PATIENT: patient, BLANK: bool(pixels.min() == pixels.max())}
    return pixels, {"format": kind, "colour mode": mode, **size, **private}


def _read_picture(file: Path) -> tuple[np.ndarray, str, str]:
    with Image.open(file, formats=("PNG", "JPEG", "TIFF")) as image:
        kind, mode = str(image.format), image.mode
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if kind != "MPO" and getattr(image, "is_animated", False):  # a camera's preview is harmless
            raise ValueError("it has several frames")
        if (deep := read_deep_colour(file, image)) is not None:
            return deep, kind, mode
        is_negative = mode.startswith("I;16") and image.getexif().get(TIFF_POLARITY) == 0
        ImageOps.exif_transpose(image, in_place=True)
        if mode == "L" or mode.startswith("I;16"):  # converting to "L" would clip 16 bits to white
            values = np.asarray(image)
            return ~values if is_negative else values, kind, mode
        if not image.has_transparency_data:
            return np.asarray(image.convert("F")), kind, mode
        coloured = image.convert("RGBA")  # what is transparent is black
        opacity = np.asarray(coloured.getchannel("A")) / np.float32(255)
        return np.asarray(coloured.convert("F")) * opacity, kind, mode


def _is_dicom(file: Path) -> bool:
    """By its content, since such files often have no extension."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        start = stream.read(132)
    return start[128:] == b"DICM" or bool(BARE_DICOM.match(start))
