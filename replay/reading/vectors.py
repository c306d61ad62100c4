"""Cells that hold a vector: a list of JSON or Parquet, or numbers between commas or spaces."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from streamnb._schema.schema import Column
from streamnb._schema.spellings import Missing

from .problems import shown


def usual_length(cells: Iterable[str], missing: Missing) -> int | None:
    """So that a bad first row does not make all the others wrong."""
    lengths = Counter(len(_items(cell)) for cell in cells if not missing.as_number(cell))
    return max(filter(None, lengths), key=lengths.__getitem__, default=None)


def read_vectors(cells: list[str], column: Column, missing: Missing, bad: dict[int, str]) -> Any:
    """An array for each cell, or None. The cause of each row that is wrong joins `bad`."""
    vectors = np.full(len(cells), None, object)
    for row, cell in enumerate(cells):
        if not missing.as_number(cell):
            try:
                vectors[row] = _vector(cell, column.length)
            except ValueError as error:
                bad.setdefault(row, f"the vector {shown(cell)} in {column.name!r} {error}")
    return vectors


def _items(cell: str) -> list[str]:
    if cell[:1] + cell[-1:] in ("[]", "()", "{}"):
        cell = cell[1:-1]
    return cell.split("," if "," in cell else None)


def _vector(cell: str, length: int | None) -> Any:
    items = _items(cell)
    try:
        vector = np.fromiter(map(float, items), np.float64, len(items))
    except ValueError:
        raise ValueError("is not a list of numbers, such as [0.5, -1]") from None
    if not np.isfinite(vector).all():
        raise ValueError("holds a number that is missing or infinite")
    if length not in (None, len(vector)):
        raise ValueError(f"has {len(vector)} numbers, not {length}")
    return vector
