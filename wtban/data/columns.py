"""The columns that manifests and feature tables have in common."""

from wtban.data.entries import SPLITS, Entry
from wtban.data.options import DataOptions
from wtban.data.sheets import Sheet, is_missing
from wtban.errors import InputError

LABELS = ["label", "target", "class", "diagnosis", "finding", "outcome", "labels", "y"]
PATIENTS = ["patient", "patient_id", "patientid", "subject", "subject_id", "subjectid", "pid"]
PATIENTS += ["mrn", "patient_no", "patient_number"]


class Columns:
    def __init__(self, sheet: Sheet, options: DataOptions) -> None:
        self._file = sheet.file
        self.label = sheet.find(options.target, LABELS)
        self.patient = sheet.find(options.patient_column, PATIENTS)
        self.split = sheet.find(options.split_column, ["split"])
        self.subgroups = {name: sheet.find(name) for name in options.subgroups}
        plain, vaguer = (
            {sheet.find(None, [n]) for n in part} - {None} for part in (LABELS[:3], LABELS[3:])
        )
        present = plain or vaguer
        if options.target is None and len(present) > 1:
            names = " and ".join(sheet.headings[column] for column in present if column is not None)
            raise InputError(f"{sheet.file} has the columns {names}. Choose one with --target.")

    @property
    def taken(self) -> set[int | None]:
        return {self.label, self.patient, self.split, *self.subgroups.values()}

    def refuse_to_publish(self, *private: int | None) -> None:
        """Subgroups are named in the report."""
        for name, column in self.subgroups.items():
            if column in (self.patient, *private):
                raise InputError(
                    f"The column {name} identifies samples, so it cannot be a subgroup."
                )

    def entry(self, sample: str, line: int, cells: list[str]) -> Entry:
        split = cell(cells, self.split)
        if split and split.lower() not in SPLITS:
            raise InputError(
                f"Line {line} of {self._file}: split should be train, validation or test; "
                f"got {split!r}."
            )
        return Entry(
            sample,
            cell(cells, self.label),
            patient=cell(cells, self.patient),
            split=SPLITS.get(split.lower(), ""),
            subgroups={name: cell(cells, column) for name, column in self.subgroups.items()},
        )


def cell(cells: list[str], column: int | None) -> str:
    return "" if column is None or is_missing(cells[column]) else cells[column]
