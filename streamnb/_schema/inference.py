"""Tell from a sample of a column's strings whether they are levels, text, dates or ids."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any

from .dates import is_date, look_like_dates, order_warning, possible_orders, read_date
from .numerals import is_number
from .schema import Column
from .spellings import Missing, is_absent

LOOK_ROWS = 2_000
ID_LIKE, DATES = "id-like", "dates or times"  # Reasons for a column's kind.
SENTENCE = 4.5  # words
COUNTS = "features"  # The one feature, of counts, into which a sparse table's values go.
NARROW = 1_000  # So many columns are always read one by one,
_FILLED = 0.1  # and so are more, if this share of their cells is stored.

_ENOUGH = 40  # rows, before all values being distinct means anything
_ID_NAME = r"(?i:(^|[\W_])(id|uuid|key|index|no|nr|row)\.?$|^id[\W_])|[a-z]I[dD]$"
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
# Scripts written without spaces, and Korean, say a word in about two characters.
_DENSE_SCRIPT = f"[{_UNSPACED}\uac00-\ud7af]"


def infer_strings(name: str, cells: Sequence[str], *, mostly_numbers: bool = False) -> Column:
    """The kind of a column whose cells are not numbers. None of `cells` is missing."""
    if look_like_dates(cells):
        sample = cells[:: len(cells) // 50 + 1]
        whole = sum(read_date(cell) is not None for cell in sample) > len(sample) / 2
        return Column(name, "datetime" if whole else "ignored", DATES)
    distinct, words = len(set(cells)), words_per_cell(cells)
    varied = distinct > len(cells) / 2
    if words >= SENTENCE or (words >= 2.5 and (varied or distinct > 100)):
        reason = f"about {words:.0f} words a cell"
        return Column(name, "text", reason, unspaced=lack_spaces(cells))
    if words >= 1.5 and varied and distinct > _ENOUGH and not mostly_numbers:
        return Column(name, "text", "phrases that seldom repeat", unspaced=lack_spaces(cells))
    if len(cells) >= _ENOUGH and distinct >= 0.98 * len(cells):
        return Column(name, "ignored", ID_LIKE)
    return Column(name, "categorical", f"{distinct} level{'s' * (distinct > 1)} at the start")


def numeric_identity(name: str, numbers: Any, rows: int) -> str:
    """Why the numbers in a column's first rows look like an id, or nothing."""
    import numpy as np

    values = np.asarray(numbers, np.float64)
    values = values[~np.isnan(values)]
    if len(values) < max(10, 0.9 * rows) or (values != np.floor(values)).any():
        return ""
    steps = np.diff(values)
    if (steps > 0).mean() >= 0.98 or (steps < 0).mean() >= 0.98:
        return "whole numbers in order"
    distinct = len(set(values.tolist()))
    if distinct == len(values) == values.max() - values.min() + 1:
        return "each whole number once"
    if distinct >= 0.9 * len(values) and re.search(_ID_NAME, name):
        return "whole numbers that do not repeat"
    return ""


def is_sparse(width: int, rows: int, stored: int) -> bool:
    """Whether a table is better taken as counts: a number costs time in every row, zero or not."""
    return width > NARROW and stored < _FILLED * rows * width


def words_per_cell(cells: Sequence[str]) -> float:
    sample = cells[:: len(cells) // 500 + 1]
    words = 0.0
    for cell in sample:
        dense = 0 if cell.isascii() else len(re.findall(_DENSE_SCRIPT, cell[:200]))
        words += max(len(cell[:1000].split()), dense / 3)
    return words / len(sample)


def lack_spaces(texts: Sequence[str]) -> bool:
    """Whether much of these texts is in long runs of a script that puts no space between words."""
    sample = "\n".join(text[:200] for text in texts[:: len(texts) // 200 + 1])
    if sample.isascii():
        return False
    return sum(map(len, re.findall(f"[{_UNSPACED}]{{5,}}", sample))) > len(sample) / 3


def infer_kinds(
    frame: Any,
    warn: Callable[[str], object],
    *,
    dates: bool,
    settled: Collection[Hashable] = (),
    parses: bool = False,
) -> dict[Any, str]:
    """A model's `kinds` for a frame's columns, where the type of a value does not show the kind.

    They are inferred from the first rows, as a file's are. Unless `dates`, those are left out.
    `frame` may also be a mapping of names to arrays. Columns that are `settled` are passed over.
    Strings may be numbers only for a model that `parses` them, as one with a schema does.
    """
    import narwhals.stable.v2 as nw

    kinds: dict[Hashable, str] = {}
    for name, dtype, first in _first_cells(frame):
        values = [cell for cell in first if not is_absent(cell)]
        if name in settled:
            continue
        if dtype in (nw.Categorical, nw.Enum):
            column = Column(name, "categorical")
        elif dtype == nw.Duration:
            column = Column(name, "ignored", "durations")
        elif values and all(map(is_date, values)):
            column = Column(name, "datetime", DATES)
        elif values and all(isinstance(value, str) for value in values):
            cells = [value.strip() for value in values if not Missing().as_word(value)]
            column = infer_strings(name, cells) if cells else Column(name, "categorical")
            if parses and _are_measurements(cells):
                column = Column(name, "gaussian")
            if dates and column.kind == "datetime" and len(possible_orders(cells)) > 1:
                warn(order_warning(name, cells[0]))
        elif all(type(value) is int for value in values) and (
            identity := numeric_identity(str(name), values, len(first))
        ):
            if not re.fullmatch(r"(Unnamed: \d+)?", str(name)):  # As pandas and Polars name none.
                warn(
                    f"{name!r} looks like an id or a row number ({identity}). It can leak the "
                    "label and flatter the score: leave it out"
                )
                continue
            column = Column(name, "ignored", "unnamed row numbers")
        else:
            continue
        left_out = column.kind == "ignored" or (column.kind == "datetime" and not dates)
        if left_out:
            warn(f"{name!r} is left out ({column.reason}); the model's kinds can overrule that")
        kinds[name] = "ignore" if left_out else column.kind
    return kinds


def _first_cells(frame: Any) -> Iterator[tuple[Any, Any, list[Any]]]:
    """Each column's name, its type if it has one, and its first cells."""
    import narwhals.stable.v2 as nw

    if isinstance(frame, Mapping):
        for name, cells in frame.items():
            yield name, None, list(cells[:LOOK_ROWS])
    else:
        head = nw.from_native(frame, eager_only=True).head(LOOK_ROWS)
        for name, series in zip(head.columns, head.iter_columns(), strict=True):
            yield name, series.dtype, series.to_list()


def _are_measurements(cells: Sequence[str]) -> bool:
    """Whether strings are numbers, as when one "?" kept a frame's reader from parsing them."""
    distinct = set(cells)
    is_code = any(re.match(r"0\d", cell) for cell in distinct)
    return len(distinct) > _ENOUGH and not is_code and all(map(is_number, distinct))
