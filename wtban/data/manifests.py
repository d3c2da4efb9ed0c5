"""Data sets kept as a list of image files with their labels."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from wtban.data.columns import LABELS, MORE_LABELS, Columns, box_columns, cell, without_dashes
from wtban.data.entries import Entry
from wtban.data.findings import Findings, NoSuchLabels
from wtban.data.formats import conversion_advice, other_format
from wtban.data.image_files import ImageFiles
from wtban.data.options import DataOptions
from wtban.data.patients.columns import in_columns
from wtban.data.patients.paths import name_patients
from wtban.data.patterns import apply_pattern
from wtban.data.sheets import Sheet, column_name
from wtban.errors import InputError, listed

MASKS = ["mask", "mask_path", "mask_file"]
LUNG_MASKS = re.compile(r"(left|right)_?(lung_)?mask(_path|_file)?|mask_(left|right)")
READER = re.compile(r"(rad|radiologist|reader|rater|annotator|observer|labell?er)_?(id|name|no)?")
NONE_FOUND = (
    "Give their folder with --images or, in a table of features, name that column with --id."
)


def read_manifest(
    sheet: Sheet,
    image: int,
    files: ImageFiles,
    options: DataOptions,
    left_out: Counter[str],
    needs_labels: bool = True,
) -> tuple[list[Entry], list[str]]:
    """An entry for each image, and notes for the user. An entry may lack its label or its file."""
    boxes, masks = box_columns(sheet), _mask_columns(sheet, options)
    usual = [name for name in LABELS if sheet.find(None, [name]) not in {None, image, *boxes}]
    columns = Columns(sheet, options, usual or MORE_LABELS)
    columns.refuse_to_publish(image, *masks)
    reader = next(iter(_matching(sheet, READER)), None)

    rows = []
    for line, cells in sheet.rows:
        if cell(cells, image):
            rows.append((line, cells))
        else:
            left_out["rows with no image"] += 1
    names = [cells[image].replace("\\", "/") for _, cells in rows]
    paths, by_image = files.locate(names), defaultdict(list)
    for number, (name, (line, cells)) in enumerate(zip(names, rows, strict=True)):
        path = paths.get(name, name).removeprefix("./")
        by_image[path, columns.split_of(line, cells)].append(number)
    left_out["repeated rows"] += len(rows) - len(by_image)

    entries, groups = [], list(by_image.values())
    for (path, _), (first, *more) in by_image.items():
        if more and not cell(rows[first][1], columns.patient):
            first = max(more, key=lambda row: cell(rows[row][1], columns.patient))
        # Folders that the name lacks may be patients.
        sample = path if len(path) > len(names[first]) else names[first]
        entries.append(entry := columns.entry(sample, *rows[first]))
        entry.file = files.root / path
    mask_names = [[cell(cells, n).replace("\\", "/") for n in masks] for _, cells in rows]
    _add_masks(entries, groups, mask_names, files)

    taken = columns.taken | {image, reader, *masks, *boxes}
    others = {
        heading: [cells[n] for _, cells in rows]
        for n, heading in enumerate(sheet.headings)
        if heading and (n not in taken or _is_named(heading, options.finding))
    }
    readers = [cell(cells, reader) for _, cells in rows] if boxes or reader is not None else None
    labels = without_dashes([columns.label_of(cells) for _, cells in rows])
    notes, has_pattern = [], "{label}" in (options.pattern or "").lower()
    # A label column or a pattern that was asked for comes before columns of findings.
    flags = {} if options.target or has_pattern else others
    with suppress(*[] if needs_labels else [NoSuchLabels]):
        notes = Findings(sheet.file, groups, labels, flags, readers).label(entries, options)

    if options.pattern:
        apply_pattern(entries, options.pattern)
    if not all(entry.patient for entry in entries):
        texts = {heading: _of_first_rows(cells, groups) for heading, cells in others.items()}
        name_patients(entries, list(in_columns(texts, [e.label for e in entries]).values()))
    order = sorted(range(len(entries)), key=lambda number: names[groups[number][0]])
    return [entries[number] for number in order], notes


def has_file(entry: Entry) -> bool:
    with suppress(OSError):  # a name that is too long for a file
        return bool(entry.file and entry.file.is_file())
    return False


def missing_files(
    entries: list[Entry], manifest: Path, root: Path, if_none: str = NONE_FOUND
) -> InputError:
    missing = [entry.sample for entry in entries if not has_file(entry)]
    found = len(entries) - len(missing)
    advice = "To go on with those, add --skip-missing." if found else if_none
    return InputError(
        f"{manifest} lists files that do not exist: {listed(missing, 5)}. {found:,} of its "
        f"{len(entries):,} images were found under {root}. {advice}"
        f"{conversion_advice(map(other_format, missing))}"
    )


def _mask_columns(sheet: Sheet, options: DataOptions) -> list[int]:
    mask = sheet.find(options.mask_column, MASKS)
    return _matching(sheet, LUNG_MASKS) if mask is None else [mask]


def _matching(sheet: Sheet, form: re.Pattern[str]) -> list[int]:
    return [n for n, heading in enumerate(sheet.headings) if form.fullmatch(column_name(heading))]


def _is_named(heading: str, name: str | None) -> bool:
    return name is not None and column_name(heading) == column_name(name)


def _add_masks(
    entries: list[Entry], groups: list[list[int]], names: list[list[str]], files: ImageFiles
) -> None:
    """Each lung may have its own column, or its own row."""
    paths = files.locate((name for row in names for name in row if name), of_masks=True)
    for entry, rows in zip(entries, groups, strict=True):
        if parts := [files.root / paths.get(n, n) for row in rows for n in names[row] if n]:
            entry.mask = tuple(dict.fromkeys(parts)) if len(set(parts)) > 1 else parts[0]


def _of_first_rows(cells: list[str], groups: list[list[int]]) -> list[str]:
    known = {text: cell([text], 0) for text in set(cells)}
    return [known[cells[rows[0]]] for rows in groups]
