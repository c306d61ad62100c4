"""What LIBSVM and sparse ARFF share: when to keep rows sparse, and the cell that then holds one.

A model pays for every numeric column in every row, zero or not. So the values of a wide and
mostly empty table go into one column of counts, where an absent name is zero and costs nothing.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

from streamnb._schema.inference import COUNTS, is_sparse
from streamnb._schema.spellings import shown

from ..grid import BadRow
from ..options import MAX_COLUMNS
from ..problems import ReadError
from .base import Opening


def stays_sparse(opening: Opening, width: int, rows: int, stored: int) -> bool:
    """Whether to read a table of which `rows` rows hold `stored` values as a column of counts."""
    if opening.request.features:
        return COUNTS in opening.request.features
    return width > MAX_COLUMNS or is_sparse(width, rows, stored)


def counts_cell(values: Iterable[tuple[str, str]]) -> str:
    """Named numbers as a JSON object. No count is negative, so -2 of `a` is 2 of `-a`."""
    from msgspec.json import encode

    counts = {}
    for name, text in values:
        try:
            value = float(text)
        except ValueError:
            value = math.inf
        if 0 < value < math.inf:
            counts[name] = value
        elif -math.inf < value < 0:
            counts["-" + name] = -value
        elif math.isinf(value):
            raise BadRow(f"{shown(text)} in {shown(name)} is not a finite number")
    return encode(counts).decode()


def counts_in(cells: list[str], source: str, name: str) -> list[dict[str, float]]:
    """The inverse of `counts_cell`."""
    from msgspec import DecodeError, json

    try:
        return json.decode(f"[{','.join(cells)}]", type=list[dict[str, float]])
    except DecodeError:
        raise ReadError(
            f"{source}: {name!r} must hold the rows of a wide LIBSVM or ARFF file"
        ) from None
