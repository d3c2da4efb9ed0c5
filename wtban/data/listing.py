"""Image files that are listed, but not yet decoded."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from wtban.data.dataset import Dataset, picture_digest
from wtban.data.duplicates import FINE_SIDE, group_copies
from wtban.data.entries import Entry, describe
from wtban.data.formats import conversion_advice
from wtban.data.images import BLANK, PATIENT, read_at_sides, read_masks
from wtban.data.patients.namings import are_many
from wtban.errors import InputError, listed

Masks = Literal["none", "if_complete", "required"]


@dataclass
class Listing:
    entries: list[Entry]
    left_out: dict[str, int]
    notes: list[str] = field(default_factory=list)
    columns = None  # which a table has

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def files(self) -> list[Path]:
        return [entry.file for entry in self.entries if entry.file]

    def load(self, side: int, masks: Masks = "none") -> Dataset:
        if masks == "required" and not any(entry.mask for entry in self.entries):
            self.read_masks(side)  # which refuses before any image is decoded
        (images, fine), properties = read_at_sides(self.files, [side, FINE_SIDE])
        if any(is_blank := properties.pop(BLANK)):
            rows = np.flatnonzero(np.logical_not(is_blank))
            properties = {name: [some[row] for row in rows] for name, some in properties.items()}
            return self._without(is_blank)._dataset(images[rows], fine[rows], properties, masks)
        return self._dataset(images, fine, properties, masks)

    def _without(self, is_blank: list[bool]) -> "Listing":
        pairs = list(zip(self.entries, is_blank, strict=True))
        kept, names = (
            [e for e, blank in pairs if not blank],
            [e.sample for e, blank in pairs if blank],
        )
        if emptied := {entry.label for entry in self.entries} - {entry.label for entry in kept}:
            raise InputError(
                f"Every image of the class {min(emptied)!r} is blank: all its pixels are equal."
            )
        left_out = self.left_out | {"blank pictures": len(names)}
        return Listing(kept, left_out, [*self.notes, f"Blank pictures: {listed(names, 5)}."])

    def _dataset(
        self, images: np.ndarray, fine: np.ndarray, properties: dict[str, list], masks: Masks
    ) -> Dataset:
        regions, notes = None, list(self.notes)
        has_masks = any(entry.mask for entry in self.entries)
        if masks == "required" or (masks == "if_complete" and has_masks):
            try:
                regions = self.read_masks(images.shape[1])
            except InputError as error:
                if masks == "required":
                    raise
                notes.append(f"There is no outside_lungs control. {str(error).splitlines()[0]}")
        elif masks == "if_complete" and (advice := conversion_advice(self.left_out)):
            notes.append(advice.strip())
        from_headers = properties.pop(PATIENT)
        labels = [entry.label for entry in self.entries]
        # Anonymisers may give all one ID.
        if all(e.patient for e in self.entries) and not are_many(
            from_headers, labels, Counter(labels)
        ):
            from_headers = []
        digests = [picture_digest(image) for image in images]
        return Dataset(
            images=images,
            masks=regions,
            digests=digests,
            properties=properties,
            left_out=self.left_out,
            notes=notes,
            **describe(self.entries, group_copies(fine, digests, labels), from_headers),
        )

    def read_masks(self, side: int) -> np.ndarray:
        if lacking := [entry.sample for entry in self.entries if not entry.mask]:
            which = "No image has a" if len(lacking) == len(self) else f"{listed(lacking)}: no"
            raise InputError(
                f"{which} lung mask.{conversion_advice(self.left_out)}\nAdd masks, in masks/ "
                "folders or in a manifest's mask column, or study whole images with --region whole."
            )
        return read_masks([entry.mask for entry in self.entries if entry.mask], side)
