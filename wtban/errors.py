"""The one error that commands show without a traceback."""

import re
import reprlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """Something the user gave cannot be used. The message names it and the fix."""


def listed(items: Sequence[object], most: int = 10) -> str:
    """Join items for a message, cutting a long list short."""
    text = ", ".join(map(str, items[:most]))
    return text if len(items) <= most else f"{text} and {len(items) - most} more"


def first_problem(error: "ValidationError") -> tuple[str, str]:
    """The dotted name of a field that Pydantic refused, and a complaint that can follow it."""
    problem = error.errors()[0]
    # Pydantic puts the branches of a union in the path, which mean nothing to the user.
    branches = {"<range>", "<list>", "<value>", "str", "[key]"}
    place = ".".join(str(part) for part in problem["loc"] if part not in branches)
    if problem["type"] == "missing":
        return place, "is missing."
    if problem["type"] == "extra_forbidden":
        return place, "is not a known field. Check its spelling and its indentation."
    text = re.sub(r"^(Input|String|List|Dictionary|Value error,) ", "", problem["msg"])
    return place, text if text.endswith(
        (".", "?")
    ) else f"{text}; got {reprlib.repr(problem['input'])}."
