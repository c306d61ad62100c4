"""Inputs that are not JSON Lines, known by how they begin."""

from __future__ import annotations

import codecs
import json
import re

from ..._schema.wording import wording

_LINES_TRIED = 20
_ROWS = "{rows}"  # how to make events of a table
_STARTS = {
    r"\xff\xfe|\xfe\xff|\0\0\xfe\xff|\0{0,3}[{\[]\0": (
        "is in UTF-16 or UTF-32, and events must be in UTF-8"
    ),
    r"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|PK\x03\x04": (
        "is compressed: unpack it into a pipe, and read -"
    ),
    r"PAR1": f"is Parquet: {_ROWS}",
    r"\x1e": "is a JSON text sequence: remove its separators with `tr -d '\\036'`",
    r"\s*\[\s*(\{|\Z)": "is a JSON array: `jq -c '.[]'` prints one event a line",
    r"\s*\{[ \t\r]*\n": "is indented JSON: `jq -c .` prints one event a line",
    r"[^\s{\[][^\r\n,;\t]*([,;\t])[^\r\n]*[\r\n]+[^\r\n{\[]*\1": f"is a table: {_ROWS}",
}
_WRAPPER = re.compile(r'\s*\{\s*"[^"]*"\s*:\s*\[')


def misfit(head: bytes) -> str | None:
    """What an input with these first bytes is instead. A few bad lines do not make it one."""
    text = head.removeprefix(codecs.BOM_UTF8).decode("latin-1")
    lines = [line for line in text.split("\n", _LINES_TRIED)[:_LINES_TRIED] if line.strip()]
    rests = list(map(_after_event, lines))
    if 2 * rests.count("") >= len(lines):
        return None
    if rests[0] and rests[0][0] in ",{":
        return "has a comma, or no line end, between its events: it needs one event a line"
    if (start := _WRAPPER.match(text)) and _after_event(text[start.end() :]) is not None:
        return "is a JSON array inside an object: `jq -c '.KEY[]'` prints one event a line"
    cause = next((cause for start, cause in _STARTS.items() if re.match(start, text)), None)
    return cause and cause.replace(_ROWS, wording().as_events)


def _after_event(text: str) -> str | None:
    """What follows the event with which the text begins, if it begins with one."""
    text = text.strip(" \t\r\n")
    try:
        value, end = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None
    is_event = isinstance(value, dict) and ("x" in value or "y" in value)
    return text[end:].lstrip() if is_event else None
