"""Keeping the rows that `--where` asks for."""

from collections import Counter
from collections.abc import Iterator

from wtban.data.entries import folded
from wtban.data.options import DataOptions
from wtban.data.sheets import Row, Sheet
from wtban.errors import InputError, listed


def filter_rows(sheet: Sheet, options: DataOptions, left_out: Counter[str]) -> None:
    """A row must have one of the values in each of the columns."""
    wanted: dict[int, list[str]] = {}
    for heading, value in options.conditions:
        column = sheet.find(heading)
        assert column is not None
        wanted.setdefault(column, []).append(value)
    keys = {column: set(map(folded, values)) for column, values in wanted.items()}

    def kept(rows: Iterator[Row]) -> Iterator[Row]:
        seen, count = {column: Counter[str]() for column in wanted}, 0
        for line, cells in rows:
            for column, values in seen.items():
                values[cells[column]] += 1
            if all(folded(cells[column]) in keys[column] for column in keys):
                count += 1
                yield line, cells
            else:
                left_out["rows outside --where"] += 1
        if not any(seen.values()):
            raise InputError(f"{sheet.file} has no rows under its header.")
        for column, values in seen.items():
            known = set(map(folded, values))
            if absent := [value for value in wanted[column] if folded(value) not in known]:
                counts = [f"{value or 'blank'} ({n})" for value, n in values.most_common()]
                raise InputError(
                    f"No row of {sheet.file} has {absent[0]!r} under {sheet.headings[column]}. "
                    f"Its values are {listed(counts)}."
                )
        if not count:
            raise InputError(f"No row of {sheet.file} meets every --where at once.")

    if wanted:
        sheet.rows = kept(sheet.rows)
