"""Decoding image files into square grey arrays."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
from PIL import Image, ImageOps

from wtban.errors import InputError

SUFFIXES = {".png", ".jpg", ".jpeg"}
MAX_PIXELS = 64_000_000
MAX_THREADS = 8  # each may hold a full-size image


def read_images(files: Sequence[Path], side: int) -> tuple[np.ndarray, dict[str, list]]:
    """Decode files to an (n, side, side) array, and list each file's properties by name."""
    images = np.empty((len(files), side, side), np.float32)

    def read(index: int) -> dict[str, object] | InputError:
        try:
            images[index], properties = read_image(files[index], side)
        except InputError as error:
            return error
        return properties

    with (
        warnings.catch_warnings(),
        ThreadPoolExecutor(min(joblib.cpu_count(), MAX_THREADS)) as pool,
    ):
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our limit is lower
        results = list(pool.map(read, range(len(files))))
    if errors := [str(result) for result in results if isinstance(result, InputError)]:
        more = [f"... and {len(errors) - 10} more files."] if len(errors) > 10 else []
        raise InputError("\n".join(errors[:10] + more))
    rows = [result for result in results if isinstance(result, dict)]
    return images, {name: [row[name] for row in rows] for name in rows[0]}


def read_image(file: Path, side: int) -> tuple[np.ndarray, dict[str, object]]:
    """Grey, resized, and divided by its brightest pixel (the paper's equation 1)."""
    try:
        with Image.open(file, formats=("PNG", "JPEG")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            properties = {
                "format": str(image.format),
                "colour mode": image.mode,
                "size": f"{image.width}×{image.height}",
                "megapixels": image.width * image.height / 1e6,
            }
            ImageOps.exif_transpose(image, in_place=True)
            # Converting to "L" would clip 16-bit files to white.
            pixels = np.array(image if image.mode == "L" else image.convert("F"), np.float32)
    except Image.DecompressionBombError:
        raise InputError(
            f"{file} has more than {MAX_PIXELS // 10**6} megapixels. Scale it down."
        ) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(
            f"{file} cannot be read as a PNG or JPEG ({error}). Replace or remove it."
        ) from None
    # Dividing here too makes 8- and 16-bit files of one picture equal to the last bit.
    pixels /= pixels.max() or 1
    resized = resize(pixels, side)
    return resized / (resized.max() or 1), properties


def resize(pixels: np.ndarray, side: int) -> np.ndarray:
    picture = Image.fromarray(pixels.astype(np.float32, copy=False))
    return np.asarray(picture.resize((side, side), Image.Resampling.BILINEAR))
