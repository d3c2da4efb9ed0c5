"""Data sets kept as a list of image files with their labels."""

import re
from collections import Counter
from functools import cache
from pathlib import Path

from wtban.data.columns import Columns, cell, settle_dashes
from wtban.data.entries import Entry, folded
from wtban.data.options import DataOptions
from wtban.data.patients.columns import in_columns
from wtban.data.patients.paths import name_patients
from wtban.data.patterns import apply_pattern
from wtban.data.sheets import Sheet, column_name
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
LUNG_MASKS = re.compile(r"(left|right)_?(lung_)?mask(_path|_file)?|mask_(left|right)")


def read_manifest(sheet: Sheet, options: DataOptions, left_out: Counter[str]) -> list[Entry]:
    """Its entries, of which some may have no label."""
    image, mask = sheet.find(options.image_column, IMAGES), sheet.find(options.mask_column, MASKS)
    columns, folder = Columns(sheet, options), sheet.file.parent
    entries: dict[tuple, Entry] = {}
    masks = (
        [mask]
        if mask is not None
        else [
            n
            for n, heading in enumerate(sheet.headings)
            if LUNG_MASKS.fullmatch(column_name(heading))
        ]
    )
    columns.refuse_to_publish(image, *masks)
    taken = columns.taken | {image, *masks}
    others = {n: list[str]() for n in range(len(sheet.headings)) if n not in taken}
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
        entry.file = locate(path)
        first = entries.setdefault((entry.file, folded(entry.label), entry.split), entry)
        for part in filter(None, (cell(cells, number) for number in masks)):
            _add_mask(first, locate(part))
        if first is not entry:
            left_out["repeated rows"] += 1
            continue
        for number, column in others.items():
            column.append(cell(cells, number))
    found = list(entries.values())
    settle_dashes(found)
    if options.pattern:
        apply_pattern(found, options.pattern)
    if not all(entry.patient for entry in found):
        texts = {sheet.headings[n]: column for n, column in others.items() if sheet.headings[n]}
        name_patients(found, list(in_columns(texts, [entry.label for entry in found]).values()))
    return sorted(found, key=lambda entry: entry.sample)


def check_files(entries: list[Entry], manifest: Path) -> None:
    if missing := [entry.sample for entry in entries if not (entry.file and entry.file.is_file())]:
        raise InputError(
            f"{manifest} lists files that do not exist: {listed(missing, 5)}. Paths are taken from "
            "the manifest's folder. If it is a table of features, name that column with --id."
        )


def _add_mask(entry: Entry, file: Path) -> None:
    """Each lung may have its own column, or its own row."""
    known = entry.mask if isinstance(entry.mask, tuple) else (entry.mask,) if entry.mask else ()
    if file not in known:
        entry.mask = (*known, file) if known else file


def _listing(folder: Path) -> dict[str, list[Path]]:
    names: dict[str, list[Path]] = {}
    for child in folder.iterdir() if folder.is_dir() else ():
        names.setdefault(folded(child.name), []).append(child)
    return names
