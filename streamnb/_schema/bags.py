"""A row as one bag of tokens, as the multinomial, complement and Bernoulli models take it."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from .records import values_of


def level_token(name: Hashable, level: str) -> str:
    return f"{name}={level}"


def one_text(texts: Iterable[str | None]) -> str:
    return "\n".join(filter(None, texts))


def as_counts(names: Sequence[Any], columns: Sequence[Any]) -> list[dict[str, float]]:
    """Whole rows of numbers: each level becomes a feature "column=level" with the value 1."""
    rows: list[dict[str, float]] = []
    for values in zip(*map(values_of, columns), strict=True):
        row: dict[str, float] = {}
        for name, value in zip(names, values, strict=True):
            if isinstance(value, str):
                row[level_token(name, value)] = 1.0
            elif isinstance(value, dict):
                row |= value
            elif value is not None:
                row[name] = value
        rows.append(row)
    return rows
