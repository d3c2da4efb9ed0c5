"""Reading one number, as people and spreadsheets write it."""

import re

MINUS = str.maketrans(dict.fromkeys("−–‒‐‑", "-"))
GROUPED = re.compile(
    r"(?P<whole>[-+]?[1-9]\d{0,2}(?P<mark>[,.'’ \u00a0\u202f\u2009])\d{3}((?P=mark)\d{3})*)"
    r"((?!(?P=mark))[.,](?P<fraction>\d+))?"
)
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
# Such as #DIV/0! and #NAME?, in any language, and LibreOffice's Err:502.
SPREADSHEET_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/]*[!?]|#N/?[ADV]|Err:5\d\d", re.IGNORECASE)


class AmbiguousNumber(ValueError):
    """Its mark may be a decimal one, or may part the thousands."""


def plain_number(text: str, doubt: str = "", thousands: str = "") -> str:
    """As Python writes it. Other text is returned as it is.

    A lone mark before three digits is a decimal one, unless it is known to part `thousands`, or
    is among those in `doubt`.

    >>> [plain_number(text) for text in ("−0,5", "1,234.5", "1.234.567", "1 234", "1,234")]
    ['-0.5', '1234.5', '1234567', '1234', '1.234']
    """
    signed = text if text.isascii() else text.translate(MINUS)
    if (lone := EITHER_WAY.fullmatch(signed)) and lone[1] != thousands:
        if lone[1] in doubt:
            raise AmbiguousNumber(text)
    elif grouped := GROUPED.fullmatch(signed):
        whole = grouped["whole"].replace(grouped["mark"], "")
        return f"{whole}.{grouped['fraction']}" if grouped["fraction"] else whole
    if re.fullmatch(r"[-+]?\d*[.,]?\d*([eE][-+]?\d+)?", signed):
        return signed.replace(",", ".")
    return text


def read_number(text: str, doubt: str = "", thousands: str = "") -> float:
    """A dash or a spreadsheet's error is NaN, and other text raises a ValueError."""
    plain = plain_number(text, doubt, thousands)
    if plain in ("-", "—") or is_spreadsheet_error(plain):
        return float("nan")
    return float({"true": "1", "false": "0"}.get(plain.lower(), plain))


def is_number(text: str) -> bool:
    try:
        read_number(text)
    except ValueError:
        return False
    return True


def thousands_mark(text: str) -> str:
    """The comma or point that can only part thousands, as in 1,234.5; or else ""."""
    signed = text.translate(MINUS)
    grouped = None if EITHER_WAY.fullmatch(signed) else GROUPED.fullmatch(signed)
    return grouped["mark"] if grouped and grouped["mark"] in ",." else ""


def is_spreadsheet_error(text: str) -> bool:
    return text.startswith(("#", "Err:")) and bool(SPREADSHEET_ERROR.fullmatch(text))
