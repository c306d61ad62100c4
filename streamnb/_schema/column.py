"""What a schema records of one column."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

EMPTY = "empty"  # The reason of a column that is ignored only for want of values.
ROW_NUMBERS = "row numbers"  # That of one that only counts the rows.
AS_ASKED = "as asked"  # The reason of a column whose kind was given by a flag.
DECLARED = "as declared"  # And of one whose kind was given by its file.
TYPED = "as typed"  # And of a frame's column whose values need no reading.


@dataclass(frozen=True)
class Column:
    """One column other than the target. What is None has not shown in the data."""

    name: Any  # A file's is text, and an array's a number.
    kind: str
    reason: str = ""
    decimal: str | None = None
    unit: str = ""
    percent: bool | None = None
    date_order: str | None = None
    language: str | None = None  # of its months' names, where they are not English
    duration: bool = False  # Whether its numbers are written as lengths of time.
    unspaced: bool = False  # Whether its text has no spaces between words.
    length: int | None = None  # of its vectors
