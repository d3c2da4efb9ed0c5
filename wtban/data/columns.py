"""The columns that manifests and feature tables have in common."""

import re

from wtban.data.entries import SPLITS, Entry
from wtban.data.options import DataOptions
from wtban.data.patients.columns import is_patient_heading, source
from wtban.data.sheets import Sheet, column_name, is_missing
from wtban.errors import InputError

LABELS = ["label", "target", "class", "diagnosis", "finding", "outcome", "labels", "y"]
PLAIN_LABELS = LABELS[:3]
PATIENTS = ["patient", "patient_id", "patientid", "subject", "subject_id", "subjectid", "pid"]
PATIENTS += ["mrn", "patient_no", "patient_number"]
GRADE = re.compile(r"\d?[-+±/() ]*[+±][-+/() ]*")  # beside these, "-" is a class


class Columns:
    def __init__(self, sheet: Sheet, options: DataOptions, labels: list[str] = LABELS) -> None:
        self._file, self._headings = sheet.file, sheet.headings
        self.label = sheet.find(options.target, labels)
        self.split = sheet.find(options.split_column, ["split"])
        others = (column_name(h) for h in sheet.headings if is_patient_heading(h))
        self.patient = sheet.find(options.patient_column, [*PATIENTS, *others])
        self.subgroups = {name: sheet.find(name) for name in options.subgroups}
        found = {name: sheet.find(None, [name]) for name in labels}
        every = {column for column in found.values() if column is not None}
        present = every & {found.get(name) for name in PLAIN_LABELS} or every
        if options.target is None and len(present) > 1:
            names = " and ".join(sheet.headings[column] for column in sorted(present))
            raise InputError(f"{sheet.file} has the columns {names}. Choose one with --target.")

    @property
    def taken(self) -> set[int | None]:
        return {self.label, self.patient, self.split, *self.subgroups.values()}

    def refuse_to_publish(self, *private: int | None) -> None:
        """Subgroups are named in the report."""
        for name, column in self.subgroups.items():
            if column in (self.patient, *private) or is_patient_heading(name):
                raise InputError(
                    f"The column {name} identifies samples, so it cannot be a subgroup."
                )

    def entry(self, sample: str, line: int, cells: list[str]) -> Entry:
        """A label "-" is kept until `settle_dashes` has seen all of them."""
        split = cell(cells, self.split)
        if split and split.lower() not in SPLITS:
            raise InputError(
                f"Line {line} of {self._file}: split should be train, validation or test; "
                f"got {split!r}."
            )
        is_dash = self.label is not None and cells[self.label] == "-"
        entry = Entry(
            sample,
            "-" if is_dash else cell(cells, self.label),
            split=SPLITS.get(split.lower(), ""),
            subgroups={name: cell(cells, column) for name, column in self.subgroups.items()},
        )
        if self.patient is not None and (patient := cell(cells, self.patient)):
            entry.patient, entry.patient_from = patient, source(self._headings[self.patient])
        return entry


def settle_dashes(entries: list[Entry]) -> None:
    """The label "-" is a class among + and ++, and a missing one among words."""
    if not any(map(GRADE.fullmatch, {entry.label for entry in entries})):
        for entry in entries:
            entry.label = "" if entry.label == "-" else entry.label


def cell(cells: list[str], column: int | None) -> str:
    return "" if column is None or is_missing(cells[column]) else cells[column]
