"""Reading patients and labels from the names of files and folders."""

import re

from wtban.data.entries import Entry
from wtban.errors import InputError, listed

FIELDS = {"{patient}": "(?P<patient>[^/]+?)", "{label}": "(?P<label>[^/]+?)", "*": ".*?"}
MAX_WILDCARDS = 4  # matching takes time to this power


def apply_pattern(entries: list[Entry], pattern: str) -> None:
    """`{patient}_{label}_*` reads person12_bacteria_3.jpeg. `|` separates alternatives. A form
    with a slash reads the path from the outermost folder at which it fits."""
    if "{" not in pattern:
        raise InputError("--pattern should hold {patient} or {label}, as in '{patient}_{label}_*'.")
    texts = [form.strip().replace("\\", "/") for form in pattern.split("|")]
    forms, unmatched = [(_compile(form), "/" in form) for form in texts], []
    for entry in entries:
        assert entry.file
        names = entry.file.stem, entry.file.name
        paths = entry.sample.removesuffix(entry.file.suffix), entry.sample
        fits = (
            f.fullmatch(text) for f, has_slash in forms for text in (paths if has_slash else names)
        )
        if found := next(filter(None, fits), None):
            if patient := found.groupdict().get("patient"):
                entry.patient, entry.patient_from = patient, "--pattern"
            entry.label = found.groupdict().get("label", entry.label)
        else:
            unmatched.append(entry.sample)
    if unmatched:
        raise InputError(
            f"--pattern does not fit {listed(unmatched, 5)}. Add their form after a |, or add |* "
            "to leave them to the usual rules."
        )


def _compile(form: str) -> re.Pattern[str]:
    parts = re.split(r"(\{[^{}]*\}|\*)", form)
    fields = [part.lower() for part in parts[1::2]]
    named = [field for field in fields if field != "*"]
    if (
        not set(fields) <= set(FIELDS)
        or len(set(named)) < len(named)
        or len(fields) > MAX_WILDCARDS
    ):
        raise InputError(
            f"--pattern may hold {{patient}} and {{label}} once each, and *, up to {MAX_WILDCARDS} "
            f"of them in all; got {form!r}."
        )
    parts[1::2], parts[::2] = [FIELDS[field] for field in fields], map(re.escape, parts[::2])
    return re.compile("(?:[^/]*/)*?" + "".join(parts), re.IGNORECASE)
