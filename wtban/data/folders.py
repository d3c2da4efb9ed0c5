"""Data sets kept as one folder per class, perhaps inside one folder per split."""

from collections import Counter
from pathlib import Path

from wtban.data.dataset import choose_classes
from wtban.data.entries import SPLITS, Entry, chosen, folded, one_spelling
from wtban.data.formats import FORMATS, conversion_advice, other_format
from wtban.data.image_files import is_hidden, walk
from wtban.data.images import NO_PICTURE, holds_no_picture, is_image
from wtban.data.listing import Listing
from wtban.data.masks import holds_masks, images_with_masks
from wtban.data.options import DataOptions
from wtban.data.patients.namings import FEW_SAMPLES, Naming, assign
from wtban.data.patients.paths import name_patients
from wtban.data.patterns import apply_pattern
from wtban.errors import InputError, listed

LAYOUT = "Give a folder with one subfolder of images per class, a manifest, or a feature table."


def list_class_folders(root: Path, options: DataOptions | None = None) -> Listing:
    if not root.is_dir():
        raise InputError(f"{root} {'is a file' if root.exists() else 'does not exist'}. {LAYOUT}")
    options, left_out = options or DataOptions(), Counter[str]()
    labels_in_names = "{label}" in (options.pattern or "").lower()
    folders = _class_folders(root, labels_in_names)
    entries = images_with_masks(_walk(root, left_out), left_out)
    for entry in entries:
        assert entry.file
        entry.label = next((p.name for p in entry.file.parents if p in folders), "")
        parts = Path(entry.sample.lower()).parts[:-1]
        entry.split = next((SPLITS[part] for part in parts if part in SPLITS), "")
    if options.pattern:
        apply_pattern(entries, options.pattern)
    labelled = [entry for entry in entries if entry.label]
    left_out["outside any class folder"] = len(entries) - len(labelled)
    if not entries and (advice := conversion_advice(left_out)):
        raise InputError(f"{root} holds no {FORMATS} files.{advice}")
    if not labels_in_names:
        _check_filled(root, folders, labelled, options, conversion_advice(left_out))
    name_patients(labelled)
    return Listing(chosen(labelled, options, left_out, root), dict(+left_out))


def list_entries(root: Path, left_out: Counter[str]) -> list[Entry]:
    """Every image at any depth, with its mask and patient but no label. Other files are counted."""
    entries = images_with_masks(_walk(root, left_out), left_out)
    name_patients(entries)
    if len(entries) < FEW_SAMPLES:  # the folder may itself be a patient's, or a visit's
        name_patients([outer := Entry("/".join([*root.resolve().parts[-2:], ""]), "")])
        assign(entries, [Naming(outer.patient_from, [outer.patient] * len(entries))])
    return entries


def _class_folders(root: Path, labels_in_names: bool) -> set[Path]:
    folders = _subfolders(root)
    if (
        len(folders) == 1
        and len(inner := _subfolders(folders[0])) > 1
        and not _is_split(folders[0])
    ):
        # These could be one class's patients, unless they are laid out as a download is.
        if all((folder / "images").is_dir() for folder in inner) or all(map(_is_split, inner)):
            folders = inner
        elif not labels_in_names:
            raise InputError(
                f"{root} has only the folder {folders[0].name}, and a study needs two classes or "
                f"more. If the folders inside it are the classes, use --data {folders[0]}."
            )
    splits = list(filter(_is_split, folders))
    if splits and (others := [folder.name for folder in folders if folder not in splits]):
        raise InputError(
            f"{root} has {listed(others)} beside the split folder {splits[0].name}. Move what is "
            "not a split out of it."
        )
    return {inner for split in splits for inner in _subfolders(split)} if splits else set(folders)


def _check_filled(
    root: Path, folders: set[Path], entries: list[Entry], options: DataOptions, advice: str
) -> None:
    if not folders:
        raise InputError(
            f"{root} gives no class folders. {LAYOUT} --pattern reads labels from names."
        )
    filled = {folded(entry.label) for entry in entries}
    names = sorted(set(one_spelling([folder.name for folder in sorted(folders)])))
    for name in choose_classes(names, options.classes):
        if folded(name) not in filled:
            raise InputError(
                f"{next(folder for folder in folders if folder.name == name)} holds no {FORMATS} "
                f"files.{advice or ' Add some, or name the other classes with --classes.'}"
            )


def _subfolders(folder: Path) -> list[Path]:
    return sorted(
        child
        for child in folder.iterdir()
        if child.is_dir() and not is_hidden(child.name) and not holds_masks(child.name)
    )


def _walk(folder: Path, left_out: Counter[str]) -> list[Entry]:
    """Images and masks, in a fixed order."""
    files = []
    for within, names in walk(folder, must_list=True):
        for name in names:
            if not is_image(file := folder / (within + name)):
                left_out[other_format(name) or "not images"] += 1
            elif holds_no_picture(file):
                left_out[NO_PICTURE] += 1
            else:
                files.append(Entry(within + name, "", file))
    return files


def _is_split(folder: Path) -> bool:
    return folder.name.lower() in SPLITS
