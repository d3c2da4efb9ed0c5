"""One label for each sample, where a file gives several findings or several rows."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from wtban.data.entries import Entry, folded, one_spelling
from wtban.data.numbers import is_spreadsheet_error, plain_number
from wtban.data.options import DataOptions
from wtban.data.sheets import column_name, is_missing
from wtban.errors import InputError, listed

FLAGS = dict.fromkeys(["1", "true", "yes", "y", "+", "x", "present", "positive"], True)
FLAGS |= dict.fromkeys(["0", "false", "no", "n", "-", "", "absent", "negative"], False)
UNCERTAIN = {"-1", "uncertain", "unclear", "unknown", "todo"}
# Even where it is one class, Pneumonia/Viral or "Mass, left" has the finding that a part names.
PARTS = re.compile(r"[/;,&]|\+(?=\s*\w)| and ")
SLIPS = 0.05  # if a larger share of images have rows that differ, each row is a finding
MOST_LISTED = 30

NOT_SURE, TIED, SEVERAL = "with an uncertain label", "whose rows disagree", "with several findings"


class NoSuchLabels(InputError):
    """The file has findings, but not the one that is asked for, or none is asked for."""


@dataclass
class Findings:
    """Each sequence but `rows` has an item for every row of the file."""

    file: Path
    rows: Sequence[Sequence[int]]  # of each sample
    labels: Sequence[str]  # "" where there is none
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)  # that may be findings
    readers: Sequence[str] | None = None  # one reader's rows add up, as boxes do

    def label(self, entries: Sequence[Entry], options: DataOptions) -> list[str]:
        """Gives each entry its label, or the reason for none. Returns notes for the user."""
        notes = []
        columns = {_key(heading): cells for heading, cells in self.columns.items()}
        if not (finding := options.finding):
            answers = self._classes(options.classes or [])
        elif cells := columns.get(_key(finding)):
            answers = self._against_the_rest(finding, self._in_column(finding, cells), self.readers)
            if blanks := cells.count(""):
                notes.append(f"{blanks} blank cells under {finding} count as not {finding}.")
        else:
            readers = self.readers or [""] * len(self.labels)
            answers = self._against_the_rest(finding, self._in_labels(finding), readers)
        for entry, answer in zip(entries, answers, strict=True):
            entry.label = "" if answer in (NOT_SURE, TIED, SEVERAL) else answer
            if answer and not entry.label:
                entry.why_unlabelled = answer
        return notes

    def _classes(self, wanted: list[str]) -> list[str]:
        if not any(self.labels) and self._counts():
            raise self._refusal("has a column for each finding")
        names, whole = split_findings(set(self.labels)), set(map(folded, wanted))
        names |= {label: [label] for label in names if label and folded(label) in whole}

        def reading(rows: Iterable[int]) -> str:
            found = {folded(name): name for row in rows for name in names[self.labels[row]]}
            return SEVERAL if len(found) > 1 else next(iter(found.values()), "")

        votes = [list(map(reading, _readings(rows, self.readers))) for rows in self.rows]
        if self.readers is None and len(set(map(folded, names)) - {""}) > 2:
            differ = [len(some) > 1 and len(set(map(folded, some)) - {""}) > 1 for some in votes]
            if sum(differ) > max(1, SLIPS * len(votes)):
                votes = [[SEVERAL] if d else some for d, some in zip(differ, votes, strict=True)]
        if not wanted and any(SEVERAL in some for some in votes):
            raise self._refusal(
                "gives a sample several findings", " Or name whole labels with --classes."
            )
        return list(map(_majority, votes))

    def _against_the_rest(
        self, finding: str, says: Sequence[bool | str], readers: Sequence[str] | None
    ) -> list[str]:
        """`says` has True, False, NOT_SURE or "" for each row."""
        answers = {True: finding, NOT_SURE: NOT_SURE, False: f"not {finding}", "": ""}

        def reading(rows: Iterable[int]) -> str:
            return answers[min((says[row] for row in rows), key=list(answers).index)]

        return [_majority(list(map(reading, _readings(rows, readers)))) for rows in self.rows]

    def _in_column(self, finding: str, cells: Sequence[str]) -> list[bool | str]:
        says = {text: _flag(text) for text in dict.fromkeys(cells)}
        if others := [text for text, said in says.items() if said is None]:
            raise NoSuchLabels(
                f"The column {finding} of {self.file} holds {listed(others, 3)}, where a finding "
                "has 1, 0, -1 or a blank. To study its values as classes, use --target."
            )
        return [said for text in cells if (said := says[text]) is not None]

    def _in_labels(self, finding: str) -> list[bool | str]:
        says: dict[str, bool | str] = {}
        for label, names in split_findings(set(self.labels)).items():
            keys = {_key(part) for name in names for part in (name, *PARTS.split(name))}
            is_unsure = keys and keys <= UNCERTAIN
            says[label] = label and (_key(finding) in keys or (NOT_SURE if is_unsure else False))
        if True not in says.values():
            raise self._refusal(f"has no finding {finding!r}")
        return [says[label] for label in self.labels]

    def _counts(self) -> Counter[str]:
        """Of the samples to which any row gives each finding."""
        names, counts = split_findings(set(self.labels)), Counter[str]()
        found = [{name for row in rows for name in names[self.labels[row]]} for rows in self.rows]
        counts.update(one_spelling([name for some in found for name in some]))
        flag: Callable[[str], bool | str | None] = cache(_flag)
        for heading, cells in self.columns.items():
            if all(flag(text) is not None for text in set(cells)):
                counts[heading] = sum(any(flag(cells[n]) is True for n in ns) for ns in self.rows)
        return +counts

    def _refusal(self, problem: str, otherwise: str = "") -> NoSuchLabels:
        counts = [f"{name} ({count})" for name, count in self._counts().most_common()]
        if not counts:
            return NoSuchLabels(f"{self.file} has no labels. Name their column with --target.")
        return NoSuchLabels(
            f"{self.file} {problem}. Study one against the rest with --finding NAME. It has: "
            f"{listed(counts, MOST_LISTED)}.{otherwise}"
        )


def split_findings(labels: Collection[str]) -> dict[str, list[str]]:
    """The findings in each label. A class's own name may hold a comma or a space, so those part
    findings only if the parts are labels too."""
    alone = set(map(folded, labels)) - {""}

    def are_labels(parts: list[str]) -> bool:
        return len(parts) > 1 and all(folded(part) in alone for part in parts)

    marks = [mark for mark in ";,+" if any(are_labels(label.split(mark)) for label in labels)]
    separator = re.compile(f"[|{''.join(marks)}]")

    def split(label: str) -> list[str]:
        if re.fullmatch(r"\[\s*((['\"]).*['\"]|[-\d, ]*)\s*\]", label, re.DOTALL):
            with suppress(ValueError, SyntaxError):
                if isinstance(items := ast.literal_eval(label), list):
                    return list(map(str, items))
        return label.split() if are_labels(label.split()) else separator.split(label)

    return {label: list(filter(None, map(str.strip, split(label)))) for label in labels}


def _readings(rows: Sequence[int], readers: Sequence[str] | None) -> Iterable[Sequence[int]]:
    if readers is None or len(rows) == 1:
        return [[row] for row in rows]
    by_reader = defaultdict(list)
    for row in rows:
        by_reader[readers[row]].append(row)
    return by_reader.values()


def _majority(votes: list[str]) -> str:
    """What more than half of those who gave an answer say."""
    if len(votes := list(filter(None, votes))) < 2:
        return "".join(votes)
    answer, count = Counter(one_spelling(votes)).most_common(1)[0]
    return answer if count > len(votes) / 2 else TIED


def _flag(text: str) -> bool | str | None:
    """None for what is no answer to whether a finding is there."""
    plain = folded(text)
    with suppress(ValueError):
        plain = f"{float(plain_number(plain)):g}"
    if plain in FLAGS:
        return FLAGS[plain]
    return (
        NOT_SURE if plain in UNCERTAIN or is_missing(text) or is_spreadsheet_error(text) else None
    )


def _key(name: str) -> str:
    return plain if (plain := folded(name)) in UNCERTAIN else column_name(plain)
