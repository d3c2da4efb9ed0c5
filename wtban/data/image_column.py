"""Which column of a sheet names image files. A sheet with none is a table of features."""

import re

from wtban.data.columns import LABELS, box_columns, cell
from wtban.data.formats import image_ending
from wtban.data.image_files import ImageFiles
from wtban.data.numbers import is_number
from wtban.data.options import DataOptions
from wtban.data.pyradiomics import is_batch_output
from wtban.data.sheets import Sheet, column_name

IMAGES = ["image", "image_path", "image_file", "path", "file_path", "filepath", "file"]
IMAGES += ["filename", "file_name"]
# These only mark a header row. Their values decide whether they name files.
IMAGE_IDS = ["image_id", "imageid", "image_index", "image_name", "dicom_id"]
NAMING = re.compile(r".*(id|image|img|index|name|file|case|sample|number)|no|nr")
GLANCE, SEARCHED = 100, 300_000  # rows
FRACTIONAL, WHOLE = 5, 20  # columns of such numbers that make a table
UNMISTAKABLE = 8  # characters: so long a name is no other file's by chance


def find_image_column(
    sheet: Sheet, options: DataOptions, files: ImageFiles, may_be_table: bool = True
) -> int | None:
    if options.image_column:
        return sheet.find(options.image_column)
    may_be_table &= not options.images
    if may_be_table and is_batch_output(sheet):
        return None
    usual, identifier = sheet.find(None, IMAGES), sheet.find(options.id)
    likely = [] if usual in (None, identifier) else [usual]
    if any(any(map(files.is_path, _names(sheet, column, GLANCE))) for column in likely):
        return usual
    is_table = may_be_table and (identifier is not None or is_mostly_measurements(sheet))
    others = [] if is_table else _candidates(sheet, options)
    with_endings = [n for n in others if any(map(image_ending, _names(sheet, n, GLANCE)))]
    if len(with_endings) == 1 and likely in ([], with_endings):
        return with_endings[0]
    likely += with_endings

    def count_found(column: int | None) -> int:
        names = _names(sheet, column, SEARCHED)
        found = list(filter(files.has_name, names))
        is_sure = column in likely or options.images or len(found) > len(names) / 2
        return len(found) if is_sure or any(len(name) >= UNMISTAKABLE for name in found) else 0

    counts = {column: count_found(column) for column in dict.fromkeys(likely + others)}
    if any(counts.values()):
        return max(counts, key=lambda n: (counts[n] > 0, n in likely, counts[n]))
    if is_table:
        return None
    # It is a manifest whose files are elsewhere, and the user will hear of that.
    needs_images = not may_be_table or box_columns(sheet)
    return next(iter(likely + (others if needs_images else [])), None)


def is_mostly_measurements(sheet: Sheet) -> bool:
    """A manifest has a few too, such as ages, pixel sizes and boxes."""
    rows, boxes, fractional, whole = sheet.peek(GLANCE), box_columns(sheet), 0, 0
    for column in range(len(sheet.headings)):
        known = [text for _, cells in rows if (text := cell(cells, column))]
        if column in boxes or len(known) <= len(rows) / 2 or not all(map(is_number, known[:5])):
            continue
        fractional += any(re.search(r"[.,]\d*[1-9]", text) for text in known)
        whole += len(set(known)) > 3
        if whole >= WHOLE:
            return True
    if fractional >= max(FRACTIONAL, len(sheet.headings) / 3):
        return True
    is_narrow = fractional >= max(2, len(sheet.headings) / 2)
    return is_narrow and not any(map(image_ending, rows[0][1]))


def _candidates(sheet: Sheet, options: DataOptions) -> list[int]:
    """Those whose values differ as names do. Numbers need a heading that says they are names."""
    found, labels = [], [*LABELS, column_name(options.target or "label")]
    for column, name in enumerate(map(column_name, sheet.headings)):
        names = _names(sheet, column, GLANCE)
        if not names or name in labels or "mask" in name:
            continue
        is_varied = len(names) > len(sheet.peek(GLANCE)) / 10 and not all(map(is_number, names))
        if is_varied or NAMING.fullmatch(name) or any(map(image_ending, names)):
            found.append(column)
    return found


def _names(sheet: Sheet, column: int | None, rows: int) -> set[str]:
    return {cell(cells, column).replace("\\", "/") for _, cells in sheet.peek(rows)} - {""}
