"""Opening whatever `--data` names."""

from collections import Counter
from pathlib import Path

from wtban.data.columns import LABELS
from wtban.data.entries import Entry, chosen
from wtban.data.folders import LAYOUT, list_class_folders
from wtban.data.images import SUFFIXES
from wtban.data.listing import Listing
from wtban.data.manifests import IMAGES, check_files, read_manifest
from wtban.data.options import DataOptions
from wtban.data.phantoms import Phantoms, phantoms
from wtban.data.pyradiomics import is_batch_output
from wtban.data.sheets import Sheet, open_sheet
from wtban.data.tables import Table, read_mat, read_table
from wtban.errors import InputError

OF_MANIFESTS = ["image_column", "mask_column"]
OF_SHEETS = [*OF_MANIFESTS, "target", "id", "patient_column", "split_column", "by", "hold_out"]

Source = Listing | Table | Phantoms


def open_data(path: Path | None, options: DataOptions) -> Source:
    """Samples are listed and checked, but images are not decoded."""
    if path is None:
        _refuse(options, [*OF_SHEETS, "pattern"], "the phantoms")
        return phantoms(options.classes, options.per_class, options.seed)
    if path.is_dir():
        _refuse(options, OF_SHEETS, "a folder. Give --data a manifest")
        return list_class_folders(path, options)
    if not path.exists() or path.suffix.lower() in (*SUFFIXES, ".zip"):
        problem = "is a single image or an archive" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}. {LAYOUT}")
    left_out = Counter[str]()
    entries, features, headings = _read(path, options, left_out)
    labelled = [entry for entry in entries if entry.label]
    left_out["rows with no label"] = len(entries) - len(labelled)
    if entries and not labelled:
        raise InputError(f"{path} has no labels. Name their column with --target.")
    kept = chosen(labelled, options, left_out, path)
    if features is not None:
        used = set(features)
        table = Table(kept, dict(+left_out), features, [h for h in headings if h and h not in used])
        table.set_leaks_aside(labelled)
        return table
    check_files(kept, path)
    return Listing(kept, dict(+left_out))


def _read(
    path: Path, options: DataOptions, left_out: Counter[str]
) -> tuple[list[Entry], list[str] | None, list[str]]:
    """The entries, a table's features, and every heading."""
    if path.suffix.lower() == ".mat":
        _refuse(options, [*OF_SHEETS, "pattern"], "a .mat file")
        return *read_mat(path), []
    named = [name for name in (options.target, options.image_column) if name]
    hint = "Name the labels' column with --target."
    with open_sheet(path, named or [*LABELS, *IMAGES], hint) as sheet:
        if _is_manifest(sheet, options):
            return read_manifest(sheet, options, left_out), None, sheet.headings
        _refuse(options, ["mask_column", "pattern"], "a table. Name the files with --image-column")
        return *read_table(sheet, options, None, left_out), sheet.headings


def _is_manifest(sheet: Sheet, options: DataOptions) -> bool:
    if options.image_column is None and is_batch_output(sheet):
        return False
    image = sheet.find(options.image_column, IMAGES)
    return image is not None and image != sheet.find(options.id)


def _refuse(options: DataOptions, names: list[str], what: str) -> None:
    if given := [name for name in names if getattr(options, name)]:
        raise InputError(f"--{given[0].replace('_', '-')} has no use with {what}.")
