"""Data sets kept as a list of image files with their labels."""

from collections import Counter
from functools import cache
from pathlib import Path

from wtban.data.columns import Columns, cell
from wtban.data.entries import Entry, folded
from wtban.data.options import DataOptions
from wtban.data.patterns import apply_pattern
from wtban.data.sheets import Sheet
from wtban.errors import InputError, listed

IMAGES = [
    "image",
    "image_path",
    "image_file",
    "path",
    "file_path",
    "filepath",
    "file",
    "filename",
    "file_name",
]
MASKS = ["mask", "mask_path", "mask_file"]


def read_manifest(sheet: Sheet, options: DataOptions, left_out: Counter[str]) -> list[Entry]:
    """Its entries, of which some may have no label."""
    image, mask = sheet.find(options.image_column, IMAGES), sheet.find(options.mask_column, MASKS)
    columns, folder = Columns(sheet, options), sheet.file.parent
    entries: dict[tuple, Entry] = {}
    columns.refuse_to_publish(image, mask)
    listing = cache(_listing)

    def locate(path: str) -> Path:
        """A manifest from Windows or a Mac may spell a name otherwise than the disk does."""
        if (file := folder / path.replace("\\", "/")).exists():
            return file
        found = Path(file.anchor)
        for part in file.parts[bool(file.anchor) :]:
            matches = [] if (found / part).exists() else listing(found).get(folded(part), [])
            found = matches[0] if len(matches) == 1 else found / part
        return found

    for line, cells in sheet.rows:
        if not (path := cell(cells, image)):
            left_out["rows with no image"] += 1
            continue
        entry = columns.entry(path.replace("\\", "/"), line, cells)
        entry.file, entry.mask = locate(path), locate(p) if (p := cell(cells, mask)) else None
        if entries.setdefault((entry.file, folded(entry.label), entry.split), entry) is not entry:
            left_out["repeated rows"] += 1
    if options.pattern:
        apply_pattern(list(entries.values()), options.pattern)
    return sorted(entries.values(), key=lambda entry: entry.sample)


def check_files(entries: list[Entry], manifest: Path) -> None:
    if missing := [entry.sample for entry in entries if not (entry.file and entry.file.is_file())]:
        raise InputError(
            f"{manifest} lists files that do not exist: {listed(missing, 5)}. Paths are taken from "
            "the manifest's folder. If it is a table of features, name that column with --id."
        )


def _listing(folder: Path) -> dict[str, list[Path]]:
    names: dict[str, list[Path]] = {}
    for child in folder.iterdir() if folder.is_dir() else ():
        names.setdefault(folded(child.name), []).append(child)
    return names
