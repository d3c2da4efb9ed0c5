"""Reading a CSV as people and spreadsheets save it."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from wtban.errors import InputError

DELIMITERS = ",;\t|"
MAX_BYTES = 50_000_000
MAX_TITLE_LINES = 50


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by column name, without the empty ones


def read_rows(file: Path, key: str) -> list[Row]:
    """The rows under the first line that has a column named `key`.

    Column names come back in lower case, with underscores for spaces and hyphens.
    """
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is over the limit of {MAX_BYTES // 10**6} MB.")
        lines = io.StringIO(file.read_text(encoding="utf-8-sig")).readlines()
        return _rows(file, lines, *_find_header(file, lines, key))
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from None
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{file} is not a UTF-8 CSV file ({error}). Save it as one.") from None


def _find_header(file: Path, lines: list[str], key: str) -> tuple[int, str]:
    for start, line in enumerate(lines[:MAX_TITLE_LINES]):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if key in map(_name, cells):
                return start, delimiter
    raise InputError(f"{file} has no header row with a column named {key}.")


def _rows(file: Path, lines: list[str], start: int, delimiter: str) -> list[Row]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    names = [_name(cell) for cell in next(reader)]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{file} has two columns named {repeated[0]}. Remove one.")
    rows = []
    for cells in reader:
        line, cells = start + reader.line_num, [cell.strip() for cell in cells]
        if any(cells[len(names) :]):
            raise InputError(f"Line {line} of {file} has more cells than the header.")
        if named := {name: cell for name, cell in zip(names, cells, strict=False) if name and cell}:
            rows.append(Row(line, named))
    return rows


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())
