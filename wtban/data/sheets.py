"""Reading rows under a header, from files as people and spreadsheets save them."""

import csv
import gzip
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

from wtban.errors import InputError, listed

DELIMITERS = ",;\t|"
EXCEL, PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
MAX_BYTES = 2_000_000_000  # once unpacked
GZIP_BLOCK = 2**22
MAX_LINE = 50_000_000
MAX_TITLE_LINES = 50
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "?"}

Row = tuple[int, list[str]]  # its line, and its cells


@dataclass
class Sheet:
    file: Path
    headings: list[str]  # as they are spelt
    rows: Iterator[Row]  # each with a cell per heading; empty rows are left out
    delimiter: str = ""

    def find(self, given: str | None, usual: Iterable[str] = ()) -> int | None:
        """The column that is named, or else the first with one of the usual names."""
        names = list(map(column_name, self.headings))
        if given is not None and column_name(given) not in names:
            raise InputError(
                f"{self.file} has no column {given!r}. It has {listed(self.headings)}."
            )
        wanted = usual if given is None else [column_name(given)]
        return next((names.index(name) for name in wanted if name in names), None)

    def peek(self, count: int) -> list[Row]:
        """The next rows, which `rows` will still give."""
        self.rows, ahead = tee(self.rows)
        return list(islice(ahead, count))


@lru_cache(maxsize=2**16)
def column_name(heading: str) -> str:
    """In lower case, with underscores for spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


@contextmanager
def open_sheet(file: Path, keys: Collection[str], hint: str = "") -> Iterator[Sheet]:
    """The header is the first row with a column named one of `keys`."""
    suffix = file.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{file} is in a format that cannot be read. Save it as .xlsx or CSV.")
    read = _excel if suffix in EXCEL else _parquet if suffix in PARQUET else _delimited
    names = {column_name(key) for key in keys}
    try:
        _check_size(file, file.stat().st_size)
        with read(file, names) as sheet:
            if sheet is None:
                wanted = " or ".join(islice(keys, 3))
                raise InputError(
                    f"{file} has no header row with a column named {wanted}. {hint}".strip()
                )
            yield sheet
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{file} is not a UTF-8 CSV file ({error}). Save it as one.") from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{file} cannot be read: {reason}.") from None


@contextmanager
def _delimited(file: Path, keys: set[str]) -> Iterator[Sheet | None]:
    opener: Any = open
    if file.suffix.lower() == ".gz":
        _check_size(file, _unpacked_size(file))
        opener = gzip.open
    with opener(file, "rt", encoding="utf-8-sig") as stream:
        lines, lone = _capped(file, stream), None
        top = list(islice(lines, 2 * MAX_TITLE_LINES))  # a quoted heading may span lines
        for start, line in enumerate(top[:MAX_TITLE_LINES]):
            if delimiter := _delimiter_of_header(top[start:], keys):
                break
            lone = start if lone is None and column_name(line) in keys else lone
        else:
            if lone is None and _has_spaced_columns(top):
                raise InputError(
                    f"{file} parts its columns with spaces, which names may hold too. Save it with "
                    "commas or tabs, under a header such as image,label."
                )
            if lone is None:  # a header of one cell counts last, since it may be a title
                yield None
                return
            start, delimiter = lone, ","
        reader = csv.reader(chain(top[start:], lines), delimiter=delimiter, skipinitialspace=True)
        yield _sheet(file, ((start + reader.line_num, cells) for cells in reader), delimiter)


@contextmanager
def _excel(file: Path, keys: set[str]) -> Iterator[Sheet | None]:
    import openpyxl

    with zipfile.ZipFile(file) as archive:
        _check_size(file, sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" not in archive.namelist():
            raise zipfile.BadZipFile("it is no Excel workbook")
    with file.open("rb") as stream:
        sheets = {}
        for page in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
            page.reset_dimensions()  # some programs state them wrongly
            rows = enumerate((list(map(_text, cells)) for cells in page.values), 1)
            for row in islice(rows, MAX_TITLE_LINES):
                if _is_header(row[1], keys):
                    sheets[page.title] = _sheet(file, chain([row], rows))
                    break
        if len(sheets) > 1:
            raise InputError(f"{file} has several such sheets: {listed(list(sheets))}. Keep one.")
        yield next(iter(sheets.values()), None)


@contextmanager
def _parquet(file: Path, keys: set[str]) -> Iterator[Sheet | None]:
    from pyarrow import ArrowException, parquet

    try:
        with parquet.ParquetFile(file) as table:
            _check_size(file, 8 * table.metadata.num_rows * table.metadata.num_columns)
            header, batches = table.schema_arrow.names, table.iter_batches(256)
            values = (
                zip(*(c.to_pylist() for c in batch.columns), strict=True) for batch in batches
            )
            rows = (
                list(map(_text, cells)) for cells in chain([header], chain.from_iterable(values))
            )
            yield _sheet(file, enumerate(rows)) if _is_header(header, keys) else None
    except ArrowException as error:
        raise InputError(f"{file} cannot be read as Parquet: {error}") from None


def _sheet(file: Path, rows: Iterator[Row], delimiter: str = "") -> Sheet:
    headings = [cell.strip() for cell in next(rows)[1]]
    counts = Counter(filter(None, map(column_name, headings)))
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"{file} has two columns named {repeated[0]}. Remove one.")

    def cleaned() -> Iterator[Row]:
        for line, given in rows:
            cells = [cell.strip() for cell in given]
            if any(cells[len(headings) :]):
                raise InputError(f"Line {line} of {file} has more cells than the header.")
            if any(cells):
                yield line, cells[: len(headings)] + [""] * (len(headings) - len(cells))

    return Sheet(file, headings, cleaned(), delimiter)


def _capped(file: Path, stream: Any) -> Iterator[str]:
    size = 0
    while line := stream.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise InputError(f"{file} has a line of over {MAX_LINE // 10**6} million characters.")
        _check_size(file, size := size + len(line))
        yield line


def _check_size(file: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{file} holds more than the limit of {MAX_BYTES // 10**9} GB.")


def _unpacked_size(file: Path) -> int:
    """Of a gzip file, as far as is needed to hold it against the limit."""
    with file.open("rb") as packed, gzip.open(packed) as stream:
        size = len(stream.read(GZIP_BLOCK))
        guess = size * file.stat().st_size / max(1, packed.tell())
        if guess < MAX_BYTES / 2:
            return size
        # The last four bytes state it, unless the file is cut short, in parts or over 4 GB.
        place = packed.tell()
        packed.seek(-4, 2)
        if abs((stated := int.from_bytes(packed.read(4), "little")) - guess) < guess / 10:
            return stated
        packed.seek(place)
        while size <= MAX_BYTES and (block := stream.read(GZIP_BLOCK)):
            size += len(block)
        return size


def _has_spaced_columns(lines: list[str]) -> bool:
    rows = [line for line in lines if line.strip()]
    spaced = sum(len(row.split()) > 1 and not any(map(row.count, DELIMITERS)) for row in rows)
    return spaced > max(1, len(rows) / 2)


def _delimiter_of_header(lines: list[str], keys: set[str]) -> str | None:
    for delimiter in sorted(DELIMITERS, key=lines[0].count, reverse=True):
        with suppress(csv.Error):  # with the wrong delimiter, a cell may be too long
            if _is_header(
                next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), []), keys
            ):
                return delimiter
    return None


def _is_header(cells: list[str], keys: set[str]) -> bool:
    return sum(map(bool, cells)) > 1 and not keys.isdisjoint(map(column_name, cells))


def _text(value: object) -> str:
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return "" if value is None else f"{value:.0f}" if is_whole else str(value)
