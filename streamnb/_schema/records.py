"""Nested records as flat ones, and a typed value as the text that a CSV file would hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from itertools import repeat
from typing import Any

MAX_KEY_CHARACTERS = 1 << 22  # that flattening may add to one record


def flatten(record: Mapping[Any, Any], keep: Callable[[Any], bool] | None = None) -> dict[Any, Any]:
    """{"user": {"age": 3}} as {"user.age": 3}. `keep` tells the names that stay whole.

    Raises ValueError if two values would get one name, or before the names would get huge.
    """
    flat: dict[Any, Any] = {}
    try:
        _flatten(record, "", keep, flat, MAX_KEY_CHARACTERS)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return flat


def _flatten(
    record: Mapping[Any, Any], prefix: str, keep: Any, flat: dict[Any, Any], budget: int
) -> int:
    budget -= len(prefix) * len(record)
    if budget < 0:
        raise ValueError(
            f"its nested keys, written as outer.inner, would pass the limit of "
            f"{MAX_KEY_CHARACTERS:,} characters"
        )
    for key, value in record.items():
        name = f"{prefix}{key}" if prefix else key
        nested = type(value) is not str and isinstance(value, Mapping)
        if nested and not (keep and keep(name)):
            budget = _flatten(value, f"{name}.", keep, flat, budget)
        elif flat.get(name) is None:
            flat[name] = value
        elif value is not None:
            raise ValueError(f"it has two values for {name!r:.60}, one of them nested")
    return budget


def parents_of(names: Iterable[Any]) -> set[Any]:
    """The records that these flat names may have come from: "a" and "a.b" for "a.b.c"."""
    texts = [name for name in names if isinstance(name, str) and "." in name]
    return {name[:end] for name in texts for end, mark in enumerate(name[:1000]) if mark == "."}


def cell_text(value: Any) -> str:
    """A typed value as a cell. The items of a list are its words."""
    if value is None:
        return ""
    if isinstance(value, list):
        items = list(map(cell_text, value))
        if "" in items and _are_numbers(items):  # A blank would shift the rest of a vector.
            items = [item or "nan" for item in items]
        return " ".join(items)
    if isinstance(value, Mapping):  # Within a list, where it has no column of its own.
        return str({key: cell_text(item) for key, item in value.items() if item is not None})
    return str(value).lower() if isinstance(value, bool) else str(value)


def _are_numbers(items: list[str]) -> bool:
    try:
        return bool([float(item) for item in items if item])
    except ValueError:
        return False


def values_of(column: Any) -> list[Any]:
    """A column as Python values, with None for a missing one."""
    if isinstance(column, list):
        return column
    values: list[Any] = column.tolist()
    for row in (column != column).nonzero()[0].tolist():
        values[row] = None
    return values


def rows_of(names: list[Any] | None, columns: list[Any]) -> list[Any]:
    """Named columns, or with no names one list of rows, as the rows that `learn_one` takes."""
    if names is None:
        return list(columns[0])
    rows = zip(*map(values_of, columns), strict=True)
    return list(map(dict, map(zip, repeat(names), rows)))
