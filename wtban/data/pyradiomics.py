"""What is particular to the table that PyRadiomics writes for a batch."""

import re

from wtban.data.columns import LABELS, cell
from wtban.data.sheets import Row, Sheet, column_name

FEATURE = re.compile(r".*_(shape|shape2d|firstorder|glcm|glrlm|glszm|gldm|ngtdm)_.*")
DIAGNOSTIC = re.compile(r"(diagnostics|general_info)_.*")
INPUTS = ["image", "mask", "label_channel"]


def is_batch_output(sheet: Sheet) -> bool:
    names = list(map(column_name, sheet.headings))
    return {"image", "mask"} <= set(names) and any(map(FEATURE.fullmatch, names))


class Batch:
    """Its columns. In any other table, it finds none."""

    def __init__(self, sheet: Sheet, first: list[Row]) -> None:
        names = dict(enumerate(map(column_name, sheet.headings)))
        has_inputs = is_batch_output(sheet)
        diagnostics = {n for n, name in names.items() if DIAGNOSTIC.fullmatch(name)}
        self._features = []
        if has_inputs or diagnostics:
            self._features = [n for n, name in names.items() if FEATURE.fullmatch(name)]
        inputs = {n for n, name in names.items() if has_inputs and name in INPUTS}
        self.not_features = diagnostics | inputs if self._features else set()
        self.ids = ["image"] if has_inputs else []
        # Label is the mask's value in the region, which is never 0 or a word.
        label = sheet.find(None, ["label"]) if has_inputs else None
        is_mask_value = label is not None and all(
            re.fullmatch(r"([1-9]\d*(\.0)?)?", cell(cells, label)) for _, cells in first
        )
        self.labels = [name for name in LABELS if not (name == "label" and is_mask_value)]

    def has_failed(self, cells: list[str]) -> bool:
        return bool(self._features) and not any(cell(cells, number) for number in self._features)
