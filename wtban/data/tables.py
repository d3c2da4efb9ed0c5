"""Data sets kept as a table of features."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np
from scipy import io, sparse

from wtban.data.columns import LABELS, PATIENTS, Columns, cell
from wtban.data.dataset import Dataset, picture_digest
from wtban.data.entries import Entry, describe
from wtban.data.options import DataOptions
from wtban.data.sheets import MAX_BYTES, Sheet, column_name, is_missing
from wtban.errors import InputError, listed

IDS = ["id", "sample", "sample_id", "case", "case_id", "name"]
ROW_NUMBERS = re.compile(r"unnamed:_\d+|__index.*|")  # as pandas and R write them
OTHER_IDS = re.compile(r"(?i:.*[_. -]id|(sample|case|record|study|image)id|index)|.*[a-z]I[Dd]")


@dataclass
class Table:
    entries: list[Entry]
    left_out: dict[str, int]
    columns: list[str]
    not_features: list[str]

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def values(self) -> np.ndarray:
        """Missing ones are NaN."""
        return np.array([entry.row for entry in self.entries])

    def load(self, side: int = 0, masks: object = None) -> Dataset:
        digests = list(map(picture_digest, values := self.values))
        first: dict[str, int] = {}
        copies = np.array([first.setdefault(digest, len(first)) for digest in digests])
        return Dataset(
            images=values,
            digests=digests,
            left_out=self.left_out,
            columns=self.columns,
            notes=[f"Columns that are not features: {listed(self.not_features)}."]
            * bool(self.not_features),
            **describe(self.entries, copies),
        )


def read_table(
    sheet: Sheet, options: DataOptions, features: list[str] | None = None
) -> tuple[list[Entry], list[str]]:
    """Its entries and its features' names. These are all the other columns, unless given."""
    columns = Columns(sheet, options)
    identifier = sheet.find(
        options.id, (name for name in IDS if sheet.find(None, [name]) not in columns.taken)
    )
    columns.refuse_to_publish(identifier)
    names = list(map(column_name, sheet.headings))
    first = list(islice(sheet.rows, 100))
    if features:
        place = {name: number for number, name in enumerate(names)}
        if lacking := [name for name in features if column_name(name) not in place]:
            raise InputError(f"{sheet.file} lacks the columns {listed(lacking)}.")
        numbers = [place[column_name(name)] for name in features]
    else:
        taken = columns.taken | {identifier}
        numbers = [
            number
            for number, heading in enumerate(sheet.headings)
            if number not in taken and _is_feature(heading, (cells[number] for _, cells in first))
        ]
    if not numbers:
        raise InputError(f"{sheet.file} has no column of features, and none named image.")
    has_commas = any("," in cells[number] for _, cells in first for number in numbers)
    entries = []
    for line, cells in chain(first, sheet.rows):
        entries.append(
            entry := columns.entry(cell(cells, identifier) or f"row {line}", line, cells)
        )
        # Rows that share an identifier stay together.
        entry.patient = entry.patient or cell(cells, identifier)
        entry.row = _numbers(sheet, line, cells, numbers, has_commas)
    return entries, [sheet.headings[number] for number in numbers]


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


def _is_feature(heading: str, cells: Iterable[str]) -> bool:
    """A second label or a second ID would give the class away."""
    if OTHER_IDS.fullmatch(heading):  # PyRadiomics' glcm_Id is a feature, and has fractions
        return any(
            re.fullmatch(r"-?\d*([.,]\d*[1-9]\d*([eE].*)?|\d[eE]-\d+)", text) for text in cells
        )
    name = column_name(heading)
    return name not in (*IDS, *PATIENTS, *LABELS) and not ROW_NUMBERS.fullmatch(name)


def _numbers(
    sheet: Sheet, line: int, cells: list[str], numbers: list[int], has_commas: bool
) -> np.ndarray:
    values = None
    if not has_commas:
        with suppress(ValueError):
            values = np.array([cells[number] for number in numbers], float)
    if values is None:
        # Which mark could be a thousands separator, and so leaves 1,234 or 1.234 in doubt.
        doubt = "," if sheet.delimiter != ";" else "." if has_commas else ""
        values = np.array(
            [_number(sheet, line, cells[n], sheet.headings[n], doubt) for n in numbers]
        )
    return np.where(np.isfinite(values), values, np.nan)


def _number(sheet: Sheet, line: int, text: str, heading: str, doubt: str) -> float:
    if is_missing(text):
        return np.nan
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if doubt and re.fullmatch(rf"-?[1-9]\d{{0,2}}[{doubt}]\d{{3}}", text):
        raise InputError(
            f"Line {line} of {sheet.file} has {text!r} under {heading!r}, which is ambiguous. Save "
            "the file with decimal points, and with no thousands separators."
        )
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(
            f"The column {heading!r} of {sheet.file} holds text ({text[:30]!r} in line {line}). "
            "Make it plain numbers or remove it, or name it with --id, --target or --by."
        ) from None
