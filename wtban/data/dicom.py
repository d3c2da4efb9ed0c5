"""DICOM radiographs, as a viewer shows them."""

from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut


def read_dicom(file: Path, max_pixels: int) -> tuple[np.ndarray, str]:
    """Grey values in which dense tissue is bright, and the patient's ID."""
    data = pydicom.dcmread(file, defer_size="1 MB")
    if "Rows" not in data:
        raise ValueError("it holds no image")
    if (frames := int(data.get("NumberOfFrames") or 1)) > 1:
        raise ValueError(f"it has {frames} frames")
    if data.Rows * data.Columns > max_pixels:
        raise Image.DecompressionBombError
    pixels, patient = data.pixel_array, str(data.get("PatientID") or "").strip()
    if data.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, data)
    if pixels.ndim == 3:
        return pixels[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32), patient
    has_window = data.get("WindowWidth") or data.get("VOILUTSequence")
    limits, bits = np.iinfo(pixels.dtype), max(8, int(pixels.max()).bit_length())
    # Headers often claim more bits than the pixels use.
    ends = np.array(
        [limits.min, limits.max if has_window else min(2**bits - 1, limits.max)], pixels.dtype
    )
    shown, (black, white) = _for_display(pixels, data), np.sort(_for_display(ends, data))
    if data.PhotometricInterpretation == "MONOCHROME1":
        return white - shown, patient
    return shown - (black if has_window else 0), patient


def _for_display(stored: np.ndarray, data: pydicom.Dataset) -> np.ndarray:
    values = apply_modality_lut(stored, data)
    if data.get("VOILUTSequence"):
        values = values.round().astype(np.int64)  # they index the table
    elif not data.get("WindowWidth"):
        return values.astype(np.float64)
    return apply_voi_lut(values, data).astype(np.float64)
