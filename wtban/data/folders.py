"""Data sets kept as one folder per class."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wtban.data.dataset import Dataset, choose_classes, picture_digest
from wtban.data.duplicates import group_copies
from wtban.data.images import SUFFIXES, read_images
from wtban.errors import InputError, listed
from wtban.seeds import derive_seed

MASK_FOLDERS = {"mask", "masks"}
SPLIT_FOLDERS = {"train", "training", "val", "valid", "validation", "test", "testing"}
LAYOUT = "Give a folder with one subfolder of PNG or JPEG files per class."


@dataclass
class ClassFolders:
    """The files of a data set, listed but not yet decoded."""

    root: Path
    files: dict[str, list[Path]]  # by class
    left_out: dict[str, int]

    def __len__(self) -> int:
        return sum(map(len, self.files.values()))

    def labelled(self) -> tuple[list[Path], np.ndarray]:
        """Every file, and the number of its class."""
        files = [file for of_class in self.files.values() for file in of_class]
        return files, np.repeat(np.arange(len(self.files)), list(map(len, self.files.values())))

    def load(self, side: int) -> Dataset:
        files, labels = self.labelled()
        images, properties = read_images(files, side)
        digests = [picture_digest(image) for image in images]
        return Dataset(
            images=images,
            labels=labels,
            classes=list(self.files),
            samples=[file.relative_to(self.root).as_posix() for file in files],
            groups=group_copies(images, digests),
            digests=digests,
            properties=properties,
            left_out=self.left_out,
        )


def list_class_folders(
    root: Path, classes: Sequence[str] | None = None, per_class: int | None = None, seed: int = 0
) -> ClassFolders:
    if not root.is_dir():
        problem = "is a file" if root.exists() else "does not exist"
        raise InputError(f"{root} {problem}. {LAYOUT}")
    folders = subfolders(root)
    if len(folders) == 1 and len(inner := subfolders(folders[0])) > 1:
        # These could be one class's patients, unless they are laid out as the radiography set is.
        if not all((folder / "images").is_dir() for folder in inner):
            raise InputError(
                f"{root} has only the folder {folders[0].name}, and a study needs two classes or "
                f"more. If the folders inside it are the classes, use --data {folders[0]}."
            )
        folders = inner
    if splits := [folder.name for folder in folders if folder.name.casefold() in SPLIT_FOLDERS]:
        raise InputError(
            f"{root} has folders named {listed(splits)}, which are splits and not classes. {LAYOUT}"
        )
    by_name = {folder.name: folder for folder in folders}
    left_out: Counter[str] = Counter()
    left_out["outside any class folder"] = sum(map(is_image, root.iterdir()))
    files = {}
    for name in choose_classes(list(by_name), classes):
        found = list_images(by_name[name], left_out)
        if not found:
            raise InputError(
                f"{by_name[name]} holds no PNG or JPEG files. "
                "Add some, or name the other classes with --classes."
            )
        files[name] = found if per_class is None else _sample(found, name, per_class, seed)
        left_out["beyond --per-class"] += len(found) - len(files[name])
    if len(files) < 2:
        found_text = f"only the class {listed(list(files))}" if files else "no class folders"
        raise InputError(f"{root} gives {found_text}, and a study needs two or more. {LAYOUT}")
    return ClassFolders(root, files, dict(+left_out))


def subfolders(folder: Path) -> list[Path]:
    return sorted(
        child
        for child in folder.iterdir()
        if child.is_dir() and not _is_hidden(child.name) and child.name.lower() not in MASK_FOLDERS
    )


def is_image(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES and not _is_hidden(file.name)


def list_images(folder: Path, left_out: Counter[str]) -> list[Path]:
    """Every image at any depth, in a fixed order. Other files are counted in `left_out`."""
    images = []
    visited = set()
    for parent, children, names in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(parent)
        if (target := here.resolve()) in visited:  # a link back up the tree
            children.clear()
            continue
        visited.add(target)
        children[:] = sorted(child for child in children if not _is_hidden(child))
        in_masks = any(part.lower() in MASK_FOLDERS for part in here.relative_to(folder).parts)
        for file in (here / name for name in sorted(names) if not _is_hidden(name)):
            if in_masks:
                left_out["masks"] += 1
            elif is_image(file):
                images.append(file)
            else:
                left_out["not PNG or JPEG"] += 1
    return images


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _refuse(error: OSError) -> None:
    raise InputError(
        f"{error.filename} cannot be listed ({error.strerror}). Check its permissions."
    )


def _sample(files: list[Path], name: str, count: int, seed: int) -> list[Path]:
    if len(files) < count:
        raise InputError(
            f"Class {name!r} has {len(files)} images, too few for --per-class {count}. "
            f"Use --per-class {len(files)} or less."
        )
    order = np.random.default_rng(derive_seed(seed, "per class", name)).permutation(len(files))
    return [files[index] for index in sorted(order[:count])]
