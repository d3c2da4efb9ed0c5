"""The one error that commands show without a traceback."""

from collections.abc import Sequence


class InputError(ValueError):
    """Something the user gave cannot be used. The message names it and the fix."""


def listed(items: Sequence[object], most: int = 10) -> str:
    """Join items for a message, cutting a long list short."""
    text = ", ".join(map(str, items[:most]))
    return text if len(items) <= most else f"{text} and {len(items) - most} more"
