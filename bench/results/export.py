"""Writing tables so that users' text stays text."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from wtban.files import write_durably

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
LATEX = {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "<": "$<$", ">": "$>$", "|": "$|$"}


def write_csv(table: pd.DataFrame, file: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = table.rename(columns=_as_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        # Not `map`, which would turn a column of integers with gaps into floats.
        safe[name] = pd.Series([_as_text(cell) for cell in safe[name]], safe.index, object)
    write_durably(file, safe.to_csv(index=False, lineterminator="\n"))


def markdown(table: pd.DataFrame) -> str:
    rows = [[markdown_text(cell) for cell in row] for row in [table.columns, *table.to_numpy()]]
    rows.insert(1, ["---"] * len(table.columns))
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def markdown_text(text: object) -> str:
    # An underscore inside a word means nothing in Markdown.
    special = r"[\\`*<>\[\]|&$~#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"
    return re.sub(special, r"\\\g<0>", " ".join(str(text).split()))


def latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs the booktabs package."""

    def line(cells: Iterable[object]) -> str:
        return " & ".join(map(_latex_text, cells)) + r" \\"

    body = [r"\toprule", line(table.columns), r"\midrule", *map(line, table.to_numpy())]
    begin = rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}"
    return "\n".join([begin, *body, r"\bottomrule", r"\end{tabular}", ""])


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def _latex_text(cell: object) -> str:
    text = re.sub(r"[\\~^<>|&%$#_{}]", lambda m: LATEX.get(m[0], "\\" + m[0]), str(cell))
    # After \\, a bracket or a star would be read as its argument.
    return "{}" + text if text.startswith(("[", "*")) else text
