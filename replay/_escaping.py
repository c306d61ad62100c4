"""Keep text from a user's file as text, wherever it is written."""

from __future__ import annotations

import re

# Control codes drive a terminal, direction overrides reorder the line around them, and lone
# surrogates cannot be encoded.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL_IN_A_CELL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def printable(value: object) -> str:
    """One line of text, with every control code spelled out."""
    return _UNPRINTABLE.sub(_spelled_out, str(value))


def spreadsheet_text(value: object) -> str:
    """A CSV cell that neither a spreadsheet nor a terminal acts on. Signed numbers stay."""
    text = _CONTROL_IN_A_CELL.sub(_spelled_out, str(value))
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _spelled_out(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
