"""Telling mask files from images, and pairing them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from wtban.data.entries import Entry, folded

_SIDE, _LUNG = "(?:left|right|l|r)", "(?:lungs?[ _-]?)?"
_MASK = "(?:masks?|seg|segmentation|gt|label|ground[ _-]?truth)"
MASK_FOLDER = re.compile(
    rf"(.*[ _-])?masks|(manual|{_SIDE})?[ _-]?{_LUNG}masks?|{_LUNG}masks?[ _-]?{_SIDE}"
    rf"|{_LUNG}(segs?|segmentations?|gt|ground[ _-]?truths?)"
)
MASK_NAME = re.compile(rf"^mask[ _-]|([ ._-]|(?<=\d)){_LUNG}{_MASK}(?=([ _-]?{_SIDE})?$)")
SIDE_NAME = re.compile(r"[ ._-]?(left|right)([ _-]?lung)?$|[ ._-]([lr])$")
SIDE_FOLDER = re.compile(rf"{_LUNG}(?:masks?)?[ _-]?({_SIDE})[ _-]?{_LUNG}(?:masks?)?")
IMAGE_FOLDERS = {"image", "images"}

Place = tuple[str, ...]  # the same for an image and its mask


def holds_masks(folder: str) -> bool:
    return bool(MASK_FOLDER.fullmatch(folder.lower()))


def images_with_masks(files: Sequence[Entry], left_out: Counter[str]) -> list[Entry]:
    """Those of the files that are images, each with its mask if it has one."""
    folder_of = cache(_read_folder)
    images, masks, beside = [], [], []
    for entry in files:
        folder, _, name = entry.sample.rpartition("/")
        folders, in_masks, side = folder_of(folder)
        stem = re.sub(r"\.[a-z]{3,5}$", "", folded(name))
        bare = MASK_NAME.sub("", stem)
        if in_masks:
            masks.append((entry, (*folders, stem), bare, side))
        elif bare != stem:
            beside.append((entry, (*folders, stem), bare, side))
        else:
            images.append((entry, (*folders, stem)))
    stems = Counter(place[-1] for _, place in images)
    if not any(bare in stems or SIDE_NAME.sub("", bare) in stems for _, _, bare, _ in beside):
        images, beside = images + [mask[:2] for mask in beside], []  # such as segmented X-rays
        stems = Counter(place[-1] for _, place in images)

    by_place: dict[Place, dict[str, Path]] = defaultdict(dict)
    # The lungs' come last, and win over other masks.
    for entry, place, bare, side in sorted(masks + beside, key=lambda mask: _says_lung(mask[0])):
        stem = place[-1] if place[-1] in stems else bare
        if stem not in stems and (ending := SIDE_NAME.search(stem)):
            stem, side = stem[: ending.start()], (ending[1] or ending[3])[0]
        if stem not in stems:
            left_out["masks with no image"] += 1
        assert entry.file
        by_place[*place[:-1], stem][side] = entry.file
    by_stem = defaultdict(list)
    for place, parts in by_place.items():
        by_stem[place[-1]].append(parts)
    for entry, place in images:
        # One masks/ folder may serve several classes, where the names leave no doubt.
        alone = len(found := by_stem[place[-1]]) == stems[place[-1]] == 1
        if parts := by_place.get(place) or (found[0] if alone else {}):
            both = "l" in parts and "r" in parts
            entry.mask = (parts["l"], parts["r"]) if both else parts[min(parts)]
    kept = {entry.sample for entry, _ in images}
    return [entry for entry in files if entry.sample in kept]


def _read_folder(folder: str) -> tuple[Place, bool, str]:
    """Its place, whether it is for masks, and for which lung: "l", "r" or ""."""
    place, in_masks, side = [], False, ""
    for name in map(folded, filter(None, folder.split("/"))):
        in_masks |= holds_masks(name)
        if in_masks and (lung := SIDE_FOLDER.fullmatch(name)):
            side = lung[1][0]
        elif not (name in IMAGE_FOLDERS or holds_masks(name)):
            place.append(name)
    return tuple(place), in_masks, side


def _says_lung(mask: Entry) -> bool:
    return "lung" in "/".join(mask.sample.lower().split("/")[-2:-1])
