"""Opening whatever `--data` names."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wtban.data.columns import LABELS, MORE_LABELS
from wtban.data.entries import Entry, chosen
from wtban.data.folders import LAYOUT, list_class_folders
from wtban.data.formats import conversion_advice, image_ending, other_format
from wtban.data.image_column import IMAGE_IDS, IMAGES, find_image_column, is_mostly_measurements
from wtban.data.image_files import ImageFiles
from wtban.data.images import NO_PICTURE, holds_no_picture
from wtban.data.listing import Listing
from wtban.data.manifests import has_file, missing_files, read_manifest
from wtban.data.options import DataOptions, refuse_options
from wtban.data.phantoms import Phantoms, phantoms
from wtban.data.row_filter import filter_rows
from wtban.data.sheets import Sheet, open_sheet
from wtban.data.tables import Table, read_mat, read_table
from wtban.errors import InputError

OF_MANIFESTS = ["image_column", "mask_column", "images", "skip_missing"]
OF_SHEETS = [*OF_MANIFESTS, "target", "id", "patient_column", "split_column", "by", "hold_out"]
OF_SHEETS += ["finding", "where"]
HEADINGS = [*LABELS, *IMAGES, *MORE_LABELS, *IMAGE_IDS]  # any of which marks the header row

Source = Listing | Table | Phantoms


def open_data(path: Path | None, options: DataOptions) -> Source:
    """Samples are listed and checked, but images are not decoded."""
    if path is None:
        refuse_options(options, [*OF_SHEETS, "pattern"], "the phantoms")
        return phantoms(options.classes, options.per_class, options.seed)
    if path.is_dir():
        refuse_options(options, OF_SHEETS, "a folder. Give --data a manifest")
        return list_class_folders(path, options)
    if not path.exists() or image_ending(path.name) or path.suffix.lower() == ".zip":
        problem = "is a single image or an archive" if path.exists() else "does not exist"
        advice = conversion_advice([other_format(path.name)])
        raise InputError(f"{path} {problem}. {LAYOUT}{advice}")
    left_out = Counter[str]()
    if path.suffix.lower() == ".mat":
        refuse_options(options, [*OF_SHEETS, "pattern"], "a .mat file")
        return _table(path, *read_mat(path), [], options, left_out)
    named = [name for name in (options.target, options.image_column) if name]
    keys = named or [*HEADINGS, *filter(None, [options.finding])]
    hint = "Name the labels' column with --target."
    with _collector_paused(), open_sheet(path, keys, hint) as sheet:
        filter_rows(sheet, options, left_out)
        files = ImageFiles(options.images or path.parent)
        if (image := find_image_column(sheet, options, files)) is not None:
            return _listing(sheet, image, files, options, left_out)
        advice = "a table. Name the files with --image-column"
        refuse_options(options, [*OF_MANIFESTS, "pattern"], advice)
        entries, features = read_table(sheet, options, None, left_out)
        return _table(path, entries, features, sheet.headings, options, left_out)


def _listing(
    sheet: Sheet, image: int, files: ImageFiles, options: DataOptions, left_out: Counter[str]
) -> Listing:
    could_be_table = is_mostly_measurements(sheet)
    entries, notes = read_manifest(sheet, image, files, options, left_out)
    if could_be_table or image != sheet.find(options.image_column, IMAGES):
        notes.insert(0, f"The column {sheet.headings[image]} names the images.")
        notes[0] += " To study the file's numbers instead, name it with --id." * could_be_table
    labelled = _labelled(entries, left_out, sheet.file)
    if options.skip_missing and (present := list(filter(has_file, labelled))):
        left_out["whose file is missing"] = len(labelled) - len(present)
        labelled = present
    elif labelled and not any(map(has_file, labelled)):
        raise missing_files(labelled, sheet.file, files.root)
    kept = chosen(labelled, options, left_out, sheet.file)
    if not all(map(has_file, kept)):
        raise missing_files(labelled, sheet.file, files.root)
    pictures = [entry for entry in kept if entry.file and not holds_no_picture(entry.file)]
    left_out[NO_PICTURE] = len(kept) - len(pictures)
    return Listing(pictures, dict(+left_out), notes)


def _table(
    path: Path,
    entries: list[Entry],
    features: list[str],
    headings: list[str],
    options: DataOptions,
    left_out: Counter[str],
) -> Table:
    labelled, used = _labelled(entries, left_out, path), set(features)
    kept = chosen(labelled, options, left_out, path)
    table = Table(kept, dict(+left_out), features, [h for h in headings if h and h not in used])
    table.set_leaks_aside(labelled)
    return table


def _labelled(entries: list[Entry], left_out: Counter[str], path: Path) -> list[Entry]:
    left_out.update(entry.why_unlabelled for entry in entries if not entry.label)
    if not (labelled := [entry for entry in entries if entry.label]) and entries:
        raise InputError(f"{path} has no labels. Name their column with --target.")
    return labelled


@contextmanager
def _collector_paused() -> Iterator[None]:
    """It would search a long file's rows for cycles again and again, for a third of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
