"""DICOM radiographs, as a viewer shows them."""

from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_windowing

SYNTAXES = {  # by whether the file has implicit types, and whether it is little-endian
    (True, True): uid.ImplicitVRLittleEndian,
    (False, True): uid.ExplicitVRLittleEndian,
    (False, False): uid.ExplicitVRBigEndian,
}


def read_dicom(file: Path, max_pixels: int) -> tuple[np.ndarray, str]:
    """Grey values in which dense tissue is bright and padding is black, and the patient's ID."""
    data = pydicom.dcmread(file, defer_size="1 MB", force=True)  # which waives the preamble
    if "Rows" not in data:
        raise ValueError("it holds no image")
    if (frames := int(data.get("NumberOfFrames") or 1)) > 1:
        raise ValueError(f"it has {frames} frames")
    if data.Rows * data.Columns > max_pixels:
        raise Image.DecompressionBombError
    if "TransferSyntaxUID" not in data.file_meta:
        is_implicit, is_little_endian = map(bool, data.original_encoding)
        data.file_meta.TransferSyntaxUID = SYNTAXES[is_implicit, is_little_endian]
    pixels, patient = data.pixel_array, str(data.get("PatientID") or "").strip()
    if data.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, data)
    if pixels.ndim == 3:
        return pixels[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32), patient
    is_tissue = ~_is_padding(pixels, data)
    if not is_tissue.any():
        return np.zeros(pixels.shape), patient
    tissue = _brightness(pixels[is_tissue], data)
    shown = np.full(pixels.shape, min(0.0, tissue.min()))
    shown[is_tissue] = tissue
    return shown, patient


def _is_padding(stored: np.ndarray, data: pydicom.Dataset) -> np.ndarray:
    ends = [data.get("PixelPaddingValue"), data.get("PixelPaddingRangeLimit")]
    if ends[0] is None:
        return np.zeros(stored.shape, bool)
    # They are signed if the pixels are, whichever type the header gives them.
    given = np.array([end for end in ends if end is not None])
    given = given.astype(np.int16 if data.PixelRepresentation else np.uint16)
    return (given.min() <= stored) & (stored <= given.max())


def _brightness(stored: np.ndarray, data: pydicom.Dataset) -> np.ndarray:
    has_window = data.get("WindowWidth") or data.get("VOILUTSequence")
    limits = np.iinfo(stored.dtype)
    ends = [limits.min, limits.max]
    if not has_window:  # headers often claim more bits than the pixels use
        bits = max(8, int(stored.max()).bit_length())
        ends = [min(0, int(stored.min())), min(2**bits - 1, limits.max)]
    shown = _for_display(stored, data)
    black, white = np.sort(_for_display(np.array(ends, stored.dtype), data))
    # The standard has MONOCHROME1 files say INVERSE too; the two name one inversion.
    shape = str(data.get("PresentationLUTShape")).strip().upper()
    if data.PhotometricInterpretation == "MONOCHROME1" or shape == "INVERSE":
        return white - shown
    return shown - (black if has_window else 0)


def _for_display(stored: np.ndarray, data: pydicom.Dataset) -> np.ndarray:
    if data.get("ModalityLUTSequence"):
        values = _look_up(stored, data.ModalityLUTSequence[0], data)
    else:
        values = apply_modality_lut(stored, data).astype(np.float64)
    if data.get("VOILUTSequence"):
        return _look_up(values.round(), data.VOILUTSequence[0], data)
    if not data.get("WindowWidth"):
        return values
    # pydicom maps the window onto the rescaled range, which a negative slope turns round.
    is_reversed = "RescaleIntercept" in data and (data.get("RescaleSlope") or 1) < 0
    return apply_windowing(values, data) * (-1 if is_reversed else 1)


def _look_up(values: np.ndarray, table: pydicom.Dataset, data: pydicom.Dataset) -> np.ndarray:
    """pydicom's own lookup wraps round after 256 entries of 8 bits, and cannot unpack those."""
    count, first, _ = table.LUTDescriptor
    count = count % 2**16 or 2**16
    if isinstance(table.LUTData, bytes):
        words = np.frombuffer(table.LUTData, "<u2" if data.original_encoding[1] else ">u2")
    else:
        words = np.array(table.LUTData, ndmin=1)
    entries = words if len(words) >= count else words.astype("<u2").view(np.uint8)
    if first >= 2**15 and (data.get("RescaleIntercept") or 0) < 0:
        first -= 2**16  # signed, since the rescaled values are
    return entries[np.clip(values.astype(np.int64) - first, 0, count - 1)].astype(np.float64)
