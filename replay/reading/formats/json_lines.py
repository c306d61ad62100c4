"""JSON Lines to rows. A value becomes the text that a CSV file would hold for it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from ..grid import Fault, Grid
from ..options import MAX_CELL, MAX_COLUMNS
from ..problems import Problems, ReadError, shown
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
    for line in lines:
        if isinstance(row := _row(line), dict):
            names |= row
    if not names:
        raise ReadError(f"{name} has no JSON object with a key in its first lines")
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
    known = frozenset(names)
    most_rows = max(1, 200_000 // len(names))  # Sparse objects must not fill memory with blanks.
    for text in blocks:
        rows: list[list[str]] = []
        numbers: list[int] = []
        faults: list[Fault] = []
        for source in text.split("\n")[:-1]:
            row = _row(source) if _has_content(source) else None
            if isinstance(row, str):
                faults.append((line, row))
            elif row is not None:
                if len(source) > MAX_CELL and max(map(len, row.values()), default=0) > MAX_CELL:
                    raise ReadError(
                        f"{name}, line {line}: a value is over the limit of {MAX_CELL:,} characters"
                    )
                if not known.issuperset(row):
                    _warn_of_keys(name, line, [key for key in row if key not in known], problems)
                rows.append([row.get(key, "") for key in names])
                numbers.append(line)
            line += 1
            if len(rows) == most_rows:
                yield Grid.of(rows, len(names), numbers, faults)
                rows, numbers, faults = [], [], []
        yield Grid.of(rows, len(names), numbers, faults)


def _has_content(line: str) -> bool:
    line = line.strip()
    return bool(line) and not line.startswith(("```", "#", "//"))


def _warn_of_keys(name: str, line: int, keys: list[str], problems: Problems) -> None:
    for key in keys:
        problems.warn(
            f"{name}, line {line}: the key {shown(key)} was not in the first rows, so it is "
            "left out. Name it in --numeric, --categorical or --text to use it",
            ("late key", key),
        )


def _row(line: str) -> dict[str, str] | str:
    """The cells of one line, or what is wrong with it."""
    try:
        value = _decode(line)
        return dict(_cells(value, "")) if isinstance(value, dict) else "it is not a JSON object"
    except json.JSONDecodeError as error:
        return f"it is not valid JSON: {error.msg} (character {error.colno})"
    except RecursionError:
        return "its JSON is nested too deeply"


def _cells(values: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value if isinstance(value, str) else cell_text(value)


def cell_text(value: Any) -> str:
    """A typed value as a cell. The items of a list are its words."""
    if value is None:
        return ""
    if isinstance(value, list):
        return " ".join(map(cell_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
