"""DICOM radiographs, as a viewer shows them."""

import re
import subprocess
import sys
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
HTJ2K = {uid.HTJ2K, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL}
STORAGE_CLASS = re.compile(rb"1\.2\.840\.10008\.5\.1\.4\.1\.1(\.\d+)+")
# Exports leave these empty, and pydicom takes any that is there for a number.
OPTIONAL = ["RescaleSlope", "RescaleIntercept", "WindowCenter", "WindowWidth", "VOILUTFunction"]
OPTIONAL += ["NumberOfFrames", "PlanarConfiguration", "ModalityLUTSequence", "VOILUTSequence"]
OPTIONAL += ["PixelPaddingValue", "PixelPaddingRangeLimit"]
GDCM_SCRIPT = """
import sys, gdcm
reader = gdcm.ImageReader()
reader.SetFileName(sys.argv[1])
if reader.Read():
    sys.stdout.buffer.write(reader.GetImage().GetBuffer().encode("utf-8", "surrogateescape"))
"""


def is_other_object(file: Path) -> bool:
    """Whether its class is not an image's, and it has no pixels."""
    try:
        with file.open("rb") as stream:
            stated = STORAGE_CLASS.search(stream.read(1024))
        if stated and "Image" in uid.UID(stated[0].decode()).name:  # spares parsing the header
            return False
        data = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        kind = data.get("SOPClassUID") or data.file_meta.get("MediaStorageSOPClassUID")
        # A class that is cut short, as in a damaged file, is neither known nor private.
        is_other = kind and (kind.is_private or kind.keyword) and "Image" not in kind.name
        return bool(is_other) and "Rows" not in data
    except Exception:  # decoding it will say what is wrong
        return False


def read_dicom(file: Path, max_pixels: int) -> tuple[np.ndarray, str]:
    """Grey values in which dense tissue is bright and padding is black, and the patient's ID."""
    data = pydicom.dcmread(file, defer_size="1 MB", force=True)  # which waives the preamble
    if "Rows" not in data:
        raise ValueError("it holds no image")
    _drop_empty_tags(data)
    if (frames := int(data.get("NumberOfFrames") or 1)) > 1:
        raise ValueError(f"it has {frames} frames")
    if data.Rows * data.Columns > max_pixels:
        raise Image.DecompressionBombError
    if "TransferSyntaxUID" not in data.file_meta:
        is_implicit, is_little_endian = map(bool, data.original_encoding)
        data.file_meta.TransferSyntaxUID = SYNTAXES[is_implicit, is_little_endian]
    pixels, patient = _stored_values(file, data), str(data.get("PatientID") or "").strip()
    if data.PhotometricInterpretation == "PALETTE COLOR":
        pixels = apply_color_lut(pixels, data)
    if pixels.ndim == 3:
        return pixels[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32), patient
    is_tissue = ~_is_padding(pixels, data)
    if not is_tissue.any():
        return np.zeros(pixels.shape), patient
    tissue = _brightness(pixels[is_tissue], data)
    if not np.ptp(tissue) and np.ptp(pixels[is_tissue]):  # a window that misses the picture
        for keyword in "WindowWidth", "VOILUTSequence":
            data.pop(keyword, None)
        tissue = _brightness(pixels[is_tissue], data)
    shown = np.full(pixels.shape, min(0.0, tissue.min()))
    shown[is_tissue] = tissue
    return shown, patient


def _drop_empty_tags(data: pydicom.Dataset) -> None:
    for keyword in OPTIONAL:
        if keyword in data and data[keyword].is_empty:
            del data[keyword]
    if "WindowCenter" not in data:
        data.pop("WindowWidth", None)
    if "RescaleSlope" in data or "RescaleIntercept" in data:
        data.RescaleSlope = data.get("RescaleSlope", 1)
        data.RescaleIntercept = data.get("RescaleIntercept", 0)


def _stored_values(file: Path, data: pydicom.Dataset) -> np.ndarray:
    """Pillow and GDCM decode more than pydicom asks of them."""
    syntax = data.file_meta.TransferSyntaxUID
    if syntax in HTJ2K:  # OpenJPEG reads it as any other JPEG 2000
        data.file_meta.TransferSyntaxUID = uid.JPEG2000
        data.pixel_array_options(decoding_plugin="pillow")
    elif syntax == uid.JPEGExtended12Bit and data.BitsStored > 8:
        return _twelve_bit_jpeg(file, data)
    return data.pixel_array


def _twelve_bit_jpeg(file: Path, data: pydicom.Dataset) -> np.ndarray:
    """In a process of its own, since GDCM prints warnings for each, and aborts on a damaged one."""
    done = subprocess.run([sys.executable, "-P", "-c", GDCM_SCRIPT, file], capture_output=True)
    if done.returncode or len(done.stdout) != 2 * data.Rows * data.Columns:
        raise ValueError("its 12-bit JPEG is damaged, or is not grey")
    values = np.frombuffer(done.stdout, np.int16 if data.PixelRepresentation else np.uint16)
    return values.reshape(data.Rows, data.Columns)


def _is_padding(stored: np.ndarray, data: pydicom.Dataset) -> np.ndarray:
    if stored.dtype.kind == "f":
        kind = "Float" if stored.itemsize == 4 else "DoubleFloat"
        value = data.get(f"{kind}PixelPaddingValue")
        limit = data.get(f"{kind}PixelPaddingRangeLimit")
        given = np.array([np.nan if value is None else value] * 2, stored.dtype)
        given[1] = given[0] if limit is None else limit
        return np.isnan(stored) | ((given.min() <= stored) & (stored <= given.max()))
    ends = [data.get("PixelPaddingValue"), data.get("PixelPaddingRangeLimit")]
    if ends[0] is None:
        return np.zeros(stored.shape, bool)
    # They are signed if the pixels are, whichever type the header gives them.
    given = np.array([end for end in ends if end is not None])
    given = given.astype(np.int16 if data.PixelRepresentation else np.uint16)
    return (given.min() <= stored) & (stored <= given.max())


def _brightness(stored: np.ndarray, data: pydicom.Dataset) -> np.ndarray:
    has_window = data.get("WindowWidth") or data.get("VOILUTSequence")
    if stored.dtype.kind == "f":
        ends = [min(0, stored.min()), stored.max()]
        if has_window:  # pydicom asks for the range that whole numbers would have
            data.BitsStored, data.PixelRepresentation = 16, 0
            ends = [np.finfo(np.float32).min, np.finfo(np.float32).max]
    elif has_window:
        ends = [np.iinfo(stored.dtype).min, np.iinfo(stored.dtype).max]
    else:  # headers often claim more bits than the pixels use
        bits = max(8, int(stored.max()).bit_length())
        ends = [min(0, int(stored.min())), min(2**bits - 1, np.iinfo(stored.dtype).max)]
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
