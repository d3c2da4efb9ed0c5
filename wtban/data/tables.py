"""Data sets kept as a table of features."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import io, sparse

from wtban.data import pyradiomics
from wtban.data.columns import LABELS, Columns, cell, without_dashes
from wtban.data.dataset import Dataset, picture_digest
from wtban.data.entries import Entry, describe
from wtban.data.findings import Findings, NoSuchLabels
from wtban.data.label_leaks import leaking_columns
from wtban.data.numbers import AmbiguousNumber, is_number, read_number, thousands_mark
from wtban.data.options import DataOptions
from wtban.data.patients.columns import in_columns, is_patient_heading, may_name_patients, source
from wtban.data.patients.namings import Naming, assign
from wtban.data.patients.paths import in_paths
from wtban.data.sheets import MAX_BYTES, Sheet, column_name, is_missing
from wtban.errors import InputError, listed

IDS = ["id", "sample", "sample_id", "case", "case_id", "name"]
ROW_NUMBERS = re.compile(r"unnamed:_\d+|__index.*|")  # as pandas and R write them
OTHER_IDS = re.compile(r"(?i:.*[_. -]id|(sample|case|record|study|image)id|index)|.*[a-z]I[Dd]")
REMARKS = re.compile(
    r"(.*_)?(remark|note|comment|description|report|path|file|filename|url|date)s?"
)
PATH = re.compile(r".*[/\\].*[/\\].*|.*\w\.[A-Za-z][A-Za-z\d]{1,4}")
PROSE_OR_DATE = re.compile(r"[^\W\d]\S*(\s+\S+){2,}|\d{1,4}([-/.])\d\d?\2\d{2,4}\b.*")


@dataclass
class Table:
    entries: list[Entry]
    left_out: dict[str, int]
    columns: list[str]
    not_features: list[str]
    set_aside: dict[str, str] = field(default_factory=dict)  # column → why

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def values(self) -> np.ndarray:
        """Missing ones are NaN."""
        return np.array([entry.row for entry in self.entries])

    def set_leaks_aside(self, in_file_order: list[Entry]) -> None:
        """Judged on every row of the chosen classes, so that --per-class does not matter."""
        classes = {entry.label for entry in self.entries}
        every = [entry for entry in in_file_order if entry.label in classes]
        rows = [entry.row for entry in every if entry.row is not None]
        leaks = leaking_columns(rows, [entry.label for entry in every])
        self.set_aside = {self.columns[number]: why for number, why in leaks.items()}
        self.columns = [name for name in self.columns if name not in self.set_aside]
        if not self.columns:
            raise InputError(
                f"The only features, {listed(list(self.set_aside))}, give the label away: they "
                "recode it, or number rows that are in order of class. Add measured ones."
            )
        for entry in self.entries if leaks else ():
            assert entry.row is not None
            entry.row = np.delete(entry.row, list(leaks))

    def load(self, side: int = 0, masks: object = None) -> Dataset:
        digests = list(map(picture_digest, values := self.values))
        first: dict[str, int] = {}
        copies = np.array([first.setdefault(digest, len(first)) for digest in digests])
        return Dataset(
            images=values,
            digests=digests,
            left_out=self.left_out,
            columns=self.columns,
            set_aside=self.set_aside,
            notes=[f"Columns that are not features: {listed(self.not_features)}."]
            * bool(self.not_features),
            **describe(self.entries, copies),
        )


def read_table(
    sheet: Sheet,
    options: DataOptions,
    features: list[str] | None = None,
    left_out: Counter[str] | None = None,
) -> tuple[list[Entry], list[str]]:
    """Its entries and its features' names. These are all the other columns, unless given. With
    `left_out`, rows on which PyRadiomics failed are counted there and dropped."""
    first = sheet.peek(100)
    batch = pyradiomics.Batch(sheet, first)
    columns = Columns(sheet, options, batch.labels)
    if batch.labels != LABELS and columns.label is None and not features:
        raise InputError(
            f"{sheet.file} has no labels: PyRadiomics' Label is the mask's value. Add a column of "
            "classes, and name it with --target."
        )
    usual = (name for name in IDS + batch.ids if sheet.find(None, [name]) not in columns.taken)
    identifier = sheet.find(options.id, usual)
    columns.refuse_to_publish(identifier)
    taken = columns.taken | {identifier} | batch.not_features
    free = [number for number in range(len(sheet.headings)) if number not in taken]
    heads = list(zip(*(cells for _, cells in first), strict=True)) or [()] * len(sheet.headings)
    if features:
        place = {column_name(heading): number for number, heading in enumerate(sheet.headings)}
        if lacking := [name for name in features if column_name(name) not in place]:
            raise InputError(f"{sheet.file} lacks the columns {listed(lacking)}.")
        numbers, worded = [place[column_name(name)] for name in features], []
    else:
        filtered = {sheet.find(heading) for heading, _ in options.conditions}
        numbers = [
            n for n in free if n not in filtered and _is_feature(sheet.headings[n], heads[n])
        ]
        remarks = {n for n in numbers if _is_remark(sheet.headings[n], heads[n])}
        # These are refused below, unless they name patients.
        worded = [n for n in numbers if n not in remarks and _is_text(heads[n])]
        numbers = sorted(set(numbers) - set(worded) - remarks)
    others = {number: list[str]() for number in sorted(set(free) - set(numbers))}
    marks = _Marks(sheet, {number: heads[number] for number in numbers})
    entries, ids, labels, rows = [], [], [], []
    for line, cells in sheet.rows:
        if left_out is not None and batch.has_failed(cells):
            left_out["rows on which PyRadiomics failed"] += 1
            continue
        ids.append(cell(cells, identifier))
        entries.append(columns.entry(ids[-1] or f"row {line}", line, cells))
        labels.append(columns.label_of(cells))
        rows.append(marks.numbers(line, cells))
        for number, column in others.items():
            column.append(cell(cells, number))
    findings = Findings(sheet.file, [[n] for n in range(len(rows))], without_dashes(labels))
    with suppress(*[NoSuchLabels] if features else []):  # a model needs no labels
        findings.label(entries, options)

    names = [sheet.headings[number] for number in numbers]
    values, labels = np.array(rows).reshape(len(rows), len(names)), [e.label for e in entries]
    texts = {sheet.headings[n]: column for n, column in others.items() if sheet.headings[n]}
    # Features that were given are those of a study, which took none of them for the patient.
    candidates = [] if features else names
    found = in_columns(texts, labels, candidates, values) if columns.patient is None else {}
    by_id = [] if identifier is None else _in_ids(sheet.headings[identifier], ids, labels)
    for heading, texts_of_column in texts.items():
        if _mostly(PATH, texts_of_column[:100]):
            by_id += _in_paths(heading, texts_of_column, labels)
    # A feature that is constant in each known patient repeats as an ID does, but joins no more.
    known = [naming for heading, naming in found.items() if heading not in names] + by_id
    fewest = min((naming.groups for naming in known), default=len(entries))
    found = {h: n for h, n in found.items() if h not in names or n.groups <= 0.9 * fewest}
    assign(entries, [*found.values(), *by_id])
    for number in worded:
        if sheet.headings[number] not in found:
            for line, cells in first:
                marks.number(line, cells[number], number)
    if not (kept := [number for number, name in enumerate(names) if name not in found]):
        raise InputError(f"{sheet.file} has no column of features, and none named image.")
    values = values[:, kept] if len(kept) < len(names) else values
    for entry, row in zip(entries, values, strict=True):
        entry.row = row
    return entries, [names[number] for number in kept]


def read_mat(file: Path) -> tuple[list[Entry], list[str]]:
    """scikit-feature's layout."""
    try:
        shapes = {name: shape for name, shape, _ in io.whosmat(file)}
        if 8 * np.prod(shapes.get("X", 0), dtype=float) > MAX_BYTES:
            raise ValueError(f"X is over the limit of {MAX_BYTES // 10**9} GB")
        content = io.loadmat(file, variable_names=["X", "Y"])
        X, y = content["X"], content["Y"].ravel().astype(float)
        X = (X.toarray() if sparse.issparse(X) else X).astype(float)
        if X.ndim != 2 or len(X) != len(y):
            raise ValueError(f"X is {X.shape} and Y has {len(y)} labels")
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        NotImplementedError,
        IndexError,
        io.matlab.MatReadError,
    ) as error:
        raise InputError(
            f"{file} should be a MATLAB file up to version 7 with a table X and labels Y ({error})."
        ) from None
    X[~np.isfinite(X)] = np.nan
    labels = ["" if np.isnan(label) else f"{label:g}" for label in y]
    entries = [Entry(f"row {n + 1}", label, row=X[n]) for n, label in enumerate(labels)]
    return entries, [f"x{number + 1}" for number in range(X.shape[1])]


def _in_paths(heading: str, paths: list[str], labels: list[str]) -> list[Naming]:
    return [Naming(source(heading), n.ids, n.is_sure) for n in in_paths(paths, labels)]


def _in_ids(heading: str, ids: list[str], labels: list[str]) -> list[Naming]:
    """Rows that share an ID stay together, and an ID may hold a patient as a file name does."""
    namings = _in_paths(heading, ids, labels)
    known = list(filter(None, ids))
    # Paths or numbers that never repeat only tell rows apart, and another table may share them.
    is_plain = column_name(heading) == "image" or all(map(str.isdigit, known))
    if len(set(known)) < len(known) or not is_plain or may_name_patients(heading):
        namings.append(Naming(source(heading), ids))
    return namings


def _is_text(cells: Iterable[str]) -> bool:
    """By the first that is not missing."""
    return not is_number(next((text for text in cells if not is_missing(text)), "0"))


def _is_remark(heading: str, cells: Sequence[str]) -> bool:
    """Free text, paths or dates. A category such as sex could be a feature, and so could 12 mm."""
    if REMARKS.fullmatch(column_name(heading)):
        known = [text for text in cells if not is_missing(text)]
        return sum(map(is_number, known)) <= len(known) / 2
    return _is_text(cells) and (_mostly(PATH, cells) or _mostly(PROSE_OR_DATE, cells))


def _mostly(form: re.Pattern[str], cells: Sequence[str]) -> bool:
    known = [text[:500] for text in cells if not is_missing(text)]
    return sum(bool(form.fullmatch(text)) for text in known) > len(known) / 2


def _is_feature(heading: str, cells: Iterable[str]) -> bool:
    """A second label or a second ID would give the class away."""
    if OTHER_IDS.fullmatch(heading):  # PyRadiomics' glcm_Id is a feature, and has fractions
        return any(
            re.fullmatch(r"-?\d*([.,]\d*[1-9]\d*([eE].*)?|\d[eE]-\d+)", text) for text in cells
        )
    name = column_name(heading)
    is_patient = is_patient_heading(name) or may_name_patients(name)
    return not (is_patient or name in (*IDS, *LABELS) or ROW_NUMBERS.fullmatch(name))


class _Marks:
    """What commas and points mean in a table's numbers, judged by its first rows."""

    def __init__(self, sheet: Sheet, heads: dict[int, Sequence[str]]) -> None:
        self._sheet, self._columns = sheet, list(heads)
        self._thousands, has_commas = dict[int, str](), False
        for column, cells in heads.items():
            text = "".join(cells)
            if "," in text or any(cell.count(".") > 1 for cell in cells):
                self._thousands[column] = max(map(thousands_mark, cells))
                has_commas |= "," in text and self._thousands[column] != ","
        # Which mark could be a thousands separator, and so leaves 1,234 or 1.234 in doubt.
        self._doubt = "," if sheet.delimiter != ";" else "." if has_commas else ""

    def numbers(self, line: int, cells: list[str]) -> np.ndarray:
        values = None
        if not self._thousands:
            with suppress(ValueError):
                values = np.array([cells[column] for column in self._columns], float)
        if values is None:
            values = np.array([self.number(line, cells[n], n) for n in self._columns])
        return np.where(np.isfinite(values), values, np.nan)

    def number(self, line: int, text: str, column: int) -> float:
        if is_missing(text):
            return np.nan
        file, heading = self._sheet.file, self._sheet.headings[column]
        known = self._thousands.get(column, "")
        try:
            if thousands_mark(text) not in ("", known, self._doubt):
                raise AmbiguousNumber  # earlier rows were read with it as the decimal mark
            return read_number(text, "" if known else self._doubt, known)
        except AmbiguousNumber:
            raise InputError(
                f"Line {line} of {file} has {text!r} under {heading!r}, which is ambiguous. Save "
                "the file with decimal points, and with no thousands separators."
            ) from None
        except ValueError:
            raise InputError(
                f"The column {heading!r} of {file} holds text ({text[:30]!r} in line {line}). "
                "Make it plain numbers or remove it, or name it with --id, --target or --by."
            ) from None
