"""JSON Lines to rows. A value becomes the text that a CSV file would hold for it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

from ..grid import Grid
from ..options import MAX_COLUMNS
from ..problems import Problems, ReadError, shown
from ..records import Record, record_grids, record_of
from ..spellings import name_key

# Numbers stay text, so that the label 1 and the label "1" are one class.
_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def is_json(lines: list[str]) -> bool:
    first = next(filter(_has_content, lines), "").strip()
    return first in ("{", "[") or first.replace(" ", "").startswith(('{"', "{}", "[{"))


def json_names(name: str, lines: list[str], problems: Problems) -> list[str]:
    """The keys in these lines, in the order first seen."""
    first = next(filter(_has_content, lines)).strip()
    if first == "{" or first.startswith("["):
        raise ReadError(
            f"{name} is one JSON document, not JSON Lines: put one object on each line, "
            "for example with jq -c '.[]'"
        )
    names: dict[str, str] = {}
    fault = ""
    for line in filter(_has_content, lines):
        if not isinstance(row := _row(line), str):
            names |= row[0]
        else:
            fault = fault or f": {row}"
    if not names:
        raise ReadError(f"{name} has no JSON object with a key in its first lines{fault}")
    if len(names) > MAX_COLUMNS:
        raise ReadError(f"{name} has {len(names):,} keys, over the limit of {MAX_COLUMNS:,}")
    spelled: dict[str, str] = {}
    for key in names:
        if (other := spelled.setdefault(name_key(key), key)) != key:
            problems.warn(f"{name} has the keys {shown(other)} and {shown(key)}: two columns")
    return list(names)


def json_grids(
    name: str, blocks: Iterable[str], line: int, names: list[str], problems: Problems
) -> Iterator[Grid]:
    for text in blocks:
        sources = list(enumerate(text.split("\n")[:-1], line))
        line += len(sources)
        rows = ((number, _row(source)) for number, source in sources if _has_content(source))
        yield from record_grids(name, rows, names, problems)


def _has_content(line: str) -> bool:
    line = line.strip()
    return bool(line) and not line.startswith(("```", "#", "//"))


def _row(line: str) -> Record | str:
    """The flat record on one line, or what is wrong with it."""
    try:
        value = _decode(line)
        return record_of(value) if isinstance(value, dict) else "it is not a JSON object"
    except json.JSONDecodeError as error:
        return f"it is not valid JSON: {error.msg} (character {error.colno})"
    except ValueError as error:
        return str(error)
    except RecursionError:
        return "its JSON is nested too deeply"
