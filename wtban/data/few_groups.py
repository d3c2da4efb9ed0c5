"""Why a class has few groups although it has samples enough."""

import numpy as np

from wtban.data.dataset import Dataset
from wtban.errors import listed

FEW_IDS = 3  # as an anonymiser leaves, perhaps one for each export


def why_so_few(data: Dataset, label: int, needed: int) -> str:
    """A message, or "" if the class simply needs more samples."""
    rows, name = np.flatnonzero(data.labels == label), data.classes[label]
    if len(rows) < needed or len(set(data.groups[rows])) >= needed:
        return ""
    if len({data.digests[row] for row in rows}) == 1:
        if not data.columns:
            return f"All {len(rows)} images of the class {name!r} are the same picture."
        where = "the table" if len(set(data.digests)) == 1 else f"the class {name!r}"
        return (
            f"Every feature is constant in {where}, so its rows are copies of one sample. Check "
            f"the step that computed {listed(data.columns, 3)}."
        )
    ids = {data.patients[row] for row in rows} - {""} if data.patients else set()
    if 0 < len(ids) <= FEW_IDS and len(set(data.copies[rows])) >= needed:
        otherwise = (
            "or remove that column"
            if data.columns
            else "or with --pattern. If each file is another patient's, use --pattern '{patient}'"
        )
        return (
            f"The {len(rows)} samples of the class {name!r} have only {len(ids)} patient ID(s), "
            f"found in {listed(data.patients_from)}, and one patient's samples cannot be split. If "
            f"an anonymiser wrote that ID, name the patients with --patient-column, {otherwise}."
        )
    return ""
