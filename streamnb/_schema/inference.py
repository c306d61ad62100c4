"""Each column's kind, from the first rows of a file or a frame."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from .column import AS_ASKED, DECLARED, EMPTY, ROW_NUMBERS, TYPED, Column
from .dates import is_date
from .durations import seconds_in
from .kinds import (
    DURATIONS,
    NAMED,
    Categorical,
    Counts,
    Datetime,
    Ignored,
    Numeric,
    Text,
    Vector,
    Warn,
    cell_of,
)
from .sample import Sample, words_per_cell
from .schema import Schema
from .spellings import Missing, is_absent, shown
from .wording import as_kind, option

LOOK_ROWS = 2_000
COUNTS = "features"  # The one feature, of counts, into which a sparse table's values go.
NARROW = 1_000  # So many columns are always read one by one,
_FILLED = 0.1  # and so are more, if this share of their cells is stored.
_PLAIN = (str, int, float)
_FRACTIONS = re.compile(r"(?=.*\d\.\d)[][\d\s.,;eE+-]+")


def infer_column(sample: Sample, warn: Warn) -> Column:
    """The first kind that claims the cells."""
    name, cells, numbers = sample.name, sample.cells, sample.numbers
    if not cells:
        return Column(name, Ignored.name, EMPTY)
    if sample.unnamed and len(cells) < 0.05 * sample.rows:
        return Column(name, Ignored.name, "unnamed and nearly empty")
    if column := Numeric.infer(sample, warn) or Datetime.infer(sample, warn):
        return column
    if sample.mostly_numbers and numbers.others and not numbers.are_scale_points:
        warn(
            f"{name!r} is mostly numbers but also holds "
            f"{shown(numbers.others.most_common(1)[0][0])}, so it is not read as numbers. "
            f"{as_kind('numeric', name)} skips such rows, and {option('missing')} names a "
            "spelling of a missing value"
        )
    if words_per_cell(cells) >= 1.5 and all(_FRACTIONS.fullmatch(one[:100]) for one in cells[:20]):
        warn(
            f"{name!r} holds lists of numbers, such as {shown(cells[0])}, which are not read as "
            f"numbers. Use {as_kind('vector', name)}, give each its own column, or use "
            f"{as_kind('ignore', name)}"
        )
    return Text.infer(sample, warn) or Categorical.infer(sample, warn)


def infer_frame(frame: Any, named: Mapping[Hashable, str], warn: Warn) -> Schema:
    """The schema of a frame or of a mapping of names to arrays, given a model's `kinds`."""
    import narwhals.stable.v2 as nw

    columns = []
    for name, dtype, first in _first_values(frame):
        values = [
            value
            for value in first
            if (value == value if type(value) in _PLAIN else not is_absent(value))
        ]
        types = set(map(type, values))
        are_strings = all(issubclass(each, str) for each in types)
        are_numbers = bool not in types and all(issubclass(each, Real) for each in types)
        # Of typed numbers, only whole ones have anything to show.
        shows = are_strings or (are_numbers and all(value % 1 == 0 for value in values))
        cells = [
            str(value).strip() if type(value) in (str, int) else (cell_of(value) or "").strip()
            for value in (first if shows else ())
        ]
        unnamed = bool(re.fullmatch(r"(Unnamed: \d+)?", str(name)))  # as pandas and Polars have it
        sample = Sample(name, cells, Missing(), unnamed=unnamed)
        if name in named:
            kind = NAMED[named[name]]
            as_typed = kind is Counts or (kind in (Numeric, Vector) and not are_strings)
            column = kind.describe(sample, TYPED if as_typed else AS_ASKED)
        elif dtype in (nw.Categorical, nw.Enum):
            column = Categorical.describe(sample, DECLARED)
        elif dtype == nw.Duration or (values and None not in map(seconds_in, values)):
            column = Column(name, Numeric.name, DURATIONS, duration=True)
        elif are_strings:
            column = infer_column(sample, warn)
        elif all(map(is_date, values)):
            column = Datetime.describe(sample, "dates or times")
        elif are_numbers:
            column = Numeric.infer(sample, warn) or Numeric.describe(sample, "")
            column = column if column.kind == Ignored.name else replace(column, reason=TYPED)
        else:
            column = Categorical.describe(sample, TYPED)
        columns.append(column)
    return Schema(columns=tuple(without_row_numbers(columns, warn)), partial=True)


def without_row_numbers(columns: list[Column], warn: Warn) -> list[Column]:
    """Tell of the columns that number the rows. With nothing else to learn from, they are used."""
    if all(column.kind == Ignored.name for column in columns):
        return [
            Column(one.name, Numeric.name, "numbers") if one.reason == ROW_NUMBERS else one
            for one in columns
        ]
    for column in columns:
        if column.reason == ROW_NUMBERS:
            warn(row_numbers_note(column.name))
    return columns


def row_numbers_note(name: Hashable) -> str:
    return (
        f"{name!r} looks like an id or a row number, which can leak the label, and is left out. "
        f"{as_kind('numeric', name)} uses it anyway"
    )


def is_sparse(width: int, rows: int, stored: int) -> bool:
    """Whether a table is better taken as counts: a number costs time in every row, zero or not."""
    return width > NARROW and stored < _FILLED * rows * width


def _first_values(frame: Any) -> Iterator[tuple[Any, Any, list[Any]]]:
    """Each column's name, its type if it has one, and its first values."""
    import narwhals.stable.v2 as nw

    if isinstance(frame, Mapping):
        for name, cells in frame.items():
            yield name, None, list(cells[:LOOK_ROWS])
    else:
        head = nw.from_native(frame, eager_only=True).head(LOOK_ROWS)
        for name, series in zip(head.columns, head.iter_columns(), strict=True):
            yield name, series.dtype, series.to_list()
