"""Listing the samples that a path holds, as a saved model wants them."""

from collections import Counter
from pathlib import Path
from typing import Any

from wtban.data.columns import LABELS, MORE_LABELS, PATIENTS
from wtban.data.entries import Entry, folded
from wtban.data.folders import list_entries
from wtban.data.formats import FORMATS, conversion_advice, other_format
from wtban.data.image_column import IMAGE_IDS, IMAGES, find_image_column
from wtban.data.image_files import ImageFiles
from wtban.data.images import is_image
from wtban.data.manifests import has_file, missing_files, read_manifest
from wtban.data.options import DataOptions, refuse_options
from wtban.data.patients.paths import name_patients
from wtban.data.row_filter import filter_rows
from wtban.data.sheets import Sheet, column_name, open_sheet
from wtban.data.tables import read_mat, read_table
from wtban.errors import InputError, listed
from wtban.saving import SavedModel
from wtban.steps import Kind


def find_entries(
    path: Path, model: SavedModel, asked: DataOptions, left_out: Counter[str]
) -> list[Entry]:
    """Of the options, only `images` and `where` count. The others are the study's."""
    is_picture = is_image(path) or other_format(path.name)
    if is_picture or path.is_dir() or path.suffix.lower() == ".mat":
        refuse_options(asked, ["images", "where"], str(path))
    if model.columns:
        refuse_options(asked, ["images"], "a table")
        found = _rows(path, model, model.columns, asked, left_out)
    elif path.is_dir():
        found = list_entries(path, left_out)
        outer = path.resolve().parts[:-3:-1]
        for entry in found:  # the innermost folder that is named after a class gives the label
            folders = [*Path(entry.sample).parts[-2::-1], *outer]
            # Failing that, the outermost one does, so that the user hears of it.
            named = (name for name in Path(entry.sample).parts[:-1] if folded(name) != "images")
            entry.label = class_among(folders, model.classes) or next(named, "")
            entry.sample = (path / entry.sample).as_posix()
    elif is_picture:
        name_patients(found := [Entry(path.as_posix(), "", path)])
    else:
        found = _in_manifest(path, model, asked, left_out)
    if not found:
        kind = "rows" if model.columns else f"{FORMATS} files"
        raise InputError(f"{path} holds no {kind}.{conversion_advice(left_out)}")
    return found


def check_masks(entries: list[Entry], model: SavedModel) -> None:
    if model.takes == Kind.MASKED and not any(entry.mask for entry in entries):
        bare = listed([entry.sample for entry in entries], 5)
        raise InputError(
            f"This model needs lung masks, and there is none for {bare}. "
            "Give a folder that has a masks/ folder, or a manifest with a mask column."
        )


def _in_manifest(
    path: Path, model: SavedModel, asked: DataOptions, left_out: Counter[str]
) -> list[Entry]:
    keys = [*IMAGES, *IMAGE_IDS, *PATIENTS, *LABELS, *model.column_options.values()]
    with open_sheet(path, keys) as sheet:
        filter_rows(sheet, asked, left_out)
        options, files = _as_in_the_study(sheet, model), ImageFiles(asked.images or path.parent)
        if (image := find_image_column(sheet, options, files, may_be_table=False)) is None:
            raise InputError(f"{path} has no column named image, and this model takes images.")
        found, _ = read_manifest(sheet, image, files, options, left_out, needs_labels=False)
    if found and not any(map(has_file, found)):
        raise missing_files(found, path, files.root, "Give their folder with --images.")
    return found


def _as_in_the_study(sheet: Sheet, model: SavedModel) -> DataOptions:
    """Where the study's target is absent, no other column passes for it."""
    names = set(map(column_name, sheet.headings))
    given: dict[str, Any] = {
        k: v for k, v in model.column_options.items() if column_name(v) in names or k == "finding"
    }
    if "target" in model.column_options and "target" not in given:
        labels = LABELS + MORE_LABELS
        sheet.headings = [h if column_name(h) not in labels else "" for h in sheet.headings]
    return DataOptions(**given)


def _rows(
    path: Path, model: SavedModel, columns: list[str], asked: DataOptions, left_out: Counter[str]
) -> list[Entry]:
    if path.suffix.lower() != ".mat":
        with open_sheet(path, columns, "This model takes a table.") as sheet:
            filter_rows(sheet, asked, left_out)
            return read_table(sheet, _as_in_the_study(sheet, model), columns)[0]
    entries, found = read_mat(path)
    if found != columns:
        raise InputError(f"{path} has {len(found)} columns, and the model takes {len(columns)}.")
    return entries


def class_among(names: list[str], classes: list[str]) -> str:
    spellings = {folded(name): name for name in classes}
    return next((spellings[name] for name in map(folded, names) if name in spellings), "")
