"""The columns that manifests and feature tables have in common."""

import re

from wtban.data.entries import SPLITS, Entry
from wtban.data.numbers import is_spreadsheet_error
from wtban.data.options import DataOptions
from wtban.data.patients.columns import is_patient_heading, source
from wtban.data.sheets import Sheet, column_name, is_missing
from wtban.errors import InputError

LABELS = ["label", "target", "class", "diagnosis", "finding", "outcome", "labels", "y"]
MORE_LABELS = ["finding_labels", "finding_label", "findings", "class_name"]  # failing those
PLAIN_LABELS = LABELS[:3]
PATIENTS = ["patient", "patient_id", "patientid", "subject", "subject_id", "subjectid", "pid"]
PATIENTS += ["mrn", "patient_no", "patient_number"]
GRADE = re.compile(r"\d?[-+±/() ]*[+±][-+/() ]*")  # beside these, "-" is a class
BOX = re.compile(r"(b?box_?)?\[?([xy]_?(min|max|[012]|cent(er|re))?|w|h|width|height)\]?")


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

    def split_of(self, line: int, cells: list[str]) -> str:
        split = cell(cells, self.split)
        if split and split.lower() not in SPLITS:
            raise InputError(
                f"Line {line} of {self._file}: split should be train, validation or test; "
                f"got {split!r}."
            )
        return SPLITS.get(split.lower(), "")

    def label_of(self, cells: list[str]) -> str:
        """A "-" is kept until `without_dashes` has seen every label."""
        is_dash = self.label is not None and cells[self.label] == "-"
        return "-" if is_dash else cell(cells, self.label)

    def entry(self, sample: str, line: int, cells: list[str]) -> Entry:
        """With no label yet."""
        entry = Entry(
            sample,
            "",
            split=self.split_of(line, cells),
            subgroups={name: cell(cells, column) for name, column in self.subgroups.items()},
        )
        if self.patient is not None and (patient := cell(cells, self.patient)):
            entry.patient, entry.patient_from = patient, source(self._headings[self.patient])
        return entry


def without_dashes(labels: list[str]) -> list[str]:
    """The label "-" is a class among + and ++, and a missing one among words."""
    if any(map(GRADE.fullmatch, set(labels))):
        return labels
    return ["" if label == "-" else label for label in labels]


def box_columns(sheet: Sheet) -> set[int]:
    """The four or more that place a box in an image, if the sheet has them."""
    names = enumerate(map(column_name, sheet.headings))
    found = {number: name for number, name in names if BOX.fullmatch(name)}
    is_box = len(found) >= 4 and not all(re.fullmatch(r"x_?\d|y", name) for name in found.values())
    return set(found) if is_box else set()


def cell(cells: list[str], column: int | None) -> str:
    if column is None or is_missing(text := cells[column]) or is_spreadsheet_error(text):
        return ""
    return text
