"""Finding the files that a manifest names."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from unicodedata import normalize

from wtban.data.formats import image_ending
from wtban.data.masks import holds_masks
from wtban.errors import InputError

MAX_FILES = 2_000_000

Index = dict[str, list[str]]  # the end of a path, with no extension → paths within the root


class ImageFiles:
    """Those under one folder. It is listed only if a name is not a path from there."""

    def __init__(self, root: Path) -> None:
        if not (root := root.expanduser()).is_dir():
            raise InputError(f"--images should be a folder; got {root}.")
        self.root, self._start = root, f"{root}{os.sep}"
        self._by_depth: dict[int, Index] = {}

    def is_path(self, name: str) -> bool:
        start = "" if os.path.isabs(name) else self._start  # noqa: PTH117
        return os.path.isfile(start + name)  # noqa: PTH113 (a third of pathlib's time)

    def has_name(self, name: str) -> bool:
        """Whether a file in any folder is called so."""
        return _key(name.rpartition("/")[2])[0] in self._ends(1)

    def locate(self, names: Iterable[str], of_masks: bool = False) -> dict[str, str]:
        """The path from the root for each name that has a file. Names have forward slashes."""
        found, shortened = {}, defaultdict(list)
        for name in dict.fromkeys(names):
            if self.is_path(name):
                found[name] = name
                continue
            fits, dropped = self._fits(name)
            if len(fits) > 1:  # images/7.png and masks/7.png
                fits = [path for path in fits if _is_among_masks(path) == of_masks] or fits
            if len(fits) > 1:
                raise InputError(
                    f"{name} fits both {self.root / fits[0]} and {self.root / fits[1]}. Give the "
                    "folder that is meant with --images, or write out the paths."
                )
            if fits and dropped:
                shortened[fits[0]].append((dropped, name))
            elif fits:
                found[name] = fits[0]
        # A file called 1.png is not both sick/1.png and well/1.png.
        taken = set(found.values())
        for path, claims in shortened.items():
            if path not in taken and len({dropped for dropped, _ in claims}) == 1:
                found |= {name: path for _, name in claims}
        return found

    def _fits(self, name: str) -> tuple[list[str], str]:
        """The files, and the folders that had to be dropped from the start of the name."""
        first, _, rest = name.partition("/")
        if first and "/" in rest and self.is_path(rest):  # the usual case, without any listing
            return [rest], _key(first)[0]
        key, ending = _key(name)

        def among(index: Index, key: str) -> list[str]:
            return [path for path in index.get(key, ()) if path.lower().endswith(ending)]

        parts = [part for part in key.split("/") if part not in ("", ".")]
        key = "/".join(parts)
        if fits := among(self._whole, key) or among(self._ends(len(parts)), key):
            return fits, ""
        for start in range(1, len(parts)):
            if fits := among(self._whole, "/".join(parts[start:])):
                return fits, "/".join(parts[:start])
        return [], ""

    @cached_property
    def _whole(self) -> Index:
        index, count = defaultdict(list), 0
        for within, names in walk(self.root):
            if (count := count + len(names)) > MAX_FILES:
                raise InputError(
                    f"{self.root} holds over {MAX_FILES:,} files, too many to search. Give the "
                    "images' own folder with --images or, for a table, its IDs with --id."
                )
            for name in names:
                index[_key(within + name)[0]].append(within + name)
        return index

    def _ends(self, depth: int) -> Index:
        """By their last `depth` names, which may reach above the root."""
        if depth not in self._by_depth:
            index = self._by_depth[depth] = defaultdict(list)
            above = _key(f"{self.root.resolve().as_posix()}/")[0]
            for key, paths in self._whole.items():
                index["/".join((above + key).split("/")[-depth:])] += paths
        return self._by_depth[depth]


def walk(root: Path, must_list: bool = False) -> Iterator[tuple[str, list[str]]]:
    """Each folder's path from the root, ending in a slash, and its files, in a fixed order."""
    pending, visited = [""], set()
    while pending:
        folder = f"{root}{os.sep}{(within := pending.pop())}"
        try:
            status = os.stat(folder)  # noqa: PTH116
            if (identity := (status.st_dev, status.st_ino or os.path.realpath(folder))) in visited:
                continue  # a link back up the tree
            visited.add(identity)
            with os.scandir(folder) as listing:
                shown = sorted((c.name, c.is_dir()) for c in listing if not is_hidden(c.name))
        except OSError as error:
            if not must_list:
                continue
            raise InputError(
                f"{Path(folder)} cannot be listed ({error.strerror}). Check its permissions."
            ) from None
        yield within, [name for name, is_folder in shown if not is_folder]
        pending += [f"{within}{name}/" for name, is_folder in reversed(shown) if is_folder]


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _key(path: str) -> tuple[str, str]:
    """Without its extension, and that. Windows and Macs spell a name in several ways."""
    ending = image_ending(path)
    return normalize("NFKC", path[: len(path) - len(ending)]).casefold(), ending


def _is_among_masks(path: str) -> bool:
    return any(map(holds_masks, path.split("/")[:-1]))
