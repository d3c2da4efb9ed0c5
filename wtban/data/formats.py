"""Which image formats are read, and what to do about the others."""

import re
from collections.abc import Iterable

FORMATS = "PNG, JPEG, TIFF or DICOM"
SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".dcm", ".dicom"}
OTHER_FORMATS = {".nii": "NIfTI", ".nii.gz": "NIfTI", ".nrrd": "NRRD", ".nhdr": "NRRD"}
OTHER_FORMATS |= {".mha": "MetaImage", ".mhd": "MetaImage", ".img": "raw", ".raw": "raw"}
ENDING = re.compile(
    f"({'|'.join(map(re.escape, sorted([*SUFFIXES, *OTHER_FORMATS])))})$", re.IGNORECASE
)
RAW = (
    "Raw files have no header to give their size, and cannot be read. Save them as 16-bit PNG. "
    "JSRT's are 2048×2048 big-endian 16-bit values, with bones dark."
)


def image_ending(name: str) -> str:
    """Such as ".png" or ".nii.gz", in lower case; "" if it is no image format's."""
    return found[0].lower() if (found := ENDING.search(name, max(0, len(name) - 7))) else ""


def other_format(name: str) -> str:
    """Such as "NRRD files", for an image format that is not read; otherwise ""."""
    kind = OTHER_FORMATS.get(image_ending(name))
    return f"{kind} files" if kind else ""


def conversion_advice(kinds: Iterable[str]) -> str:
    """For the first of `kinds` that `other_format` could give. It begins with a space."""
    for kind in kinds:
        if (name := kind.removesuffix(" files")) in OTHER_FORMATS.values():
            advice = f"{kind} cannot be read, as images or as masks. Save each as a 2-D PNG."
            return f" {RAW if name == 'raw' else advice}"
    return ""
