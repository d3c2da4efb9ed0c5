"""Image files that are listed, but not yet decoded."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from wtban.data.dataset import Dataset, picture_digest
from wtban.data.duplicates import FINE_SIDE, group_copies
from wtban.data.entries import Entry, describe
from wtban.data.images import PATIENT, read_at_sides, read_masks
from wtban.data.patients.namings import are_many
from wtban.errors import InputError, listed

Masks = Literal["none", "if_complete", "required"]


@dataclass
class Listing:
    entries: list[Entry]
    left_out: dict[str, int]
    columns = None  # which a table has

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def files(self) -> list[Path]:
        return [entry.file for entry in self.entries if entry.file]

    def load(self, side: int, masks: Masks = "none") -> Dataset:
        regions, notes = None, []
        if masks == "required" or (masks == "if_complete" and any(e.mask for e in self.entries)):
            try:
                regions = self.read_masks(side)
            except InputError as error:
                if masks == "required":
                    raise
                notes.append(f"There is no outside_lungs control. {str(error).splitlines()[0]}")
        (images, fine), properties = read_at_sides(self.files, [side, FINE_SIDE])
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
            **describe(self.entries, group_copies(fine, digests), from_headers),
        )

    def read_masks(self, side: int) -> np.ndarray:
        if lacking := [entry.sample for entry in self.entries if not entry.mask]:
            which = "No image has a" if len(lacking) == len(self) else f"{listed(lacking)}: no"
            raise InputError(
                f"{which} lung mask.\nAdd masks, in masks/ folders or in a manifest's mask column, "
                "or study whole images with --region whole."
            )
        return read_masks([entry.mask for entry in self.entries if entry.mask], side)
