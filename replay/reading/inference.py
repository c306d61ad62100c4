"""Decide from the first rows whether a column holds numbers, levels or text."""

from __future__ import annotations

import re
from collections.abc import Callable

from streamnb._schema.dates import look_like_dates
from streamnb._schema.inference import (
    DATES,
    ID_LIKE,
    infer_strings,
    numeric_identity,
    words_per_cell,
)
from streamnb._schema.schema import EMPTY, Column
from streamnb._schema.spellings import Missing

from .grid import Grid
from .number_formats import NumberFormat
from .problems import shown

_FRACTIONS = re.compile(r"(?=.*\d\.\d)[][\d\s.,;eE+-]+")


def infer_column(
    name: str,
    look: Grid,
    position: int,
    numbers: NumberFormat,
    missing: Missing,
    warn: Callable[[str], None],
    *,
    unnamed: bool = False,
) -> Column:
    cells = [cell for cell in look.strings(position) if not missing.as_word(cell)]
    if not cells:
        return Column(name, "ignored", EMPTY)
    if unnamed and len(cells) < 0.05 * len(look):
        return Column(name, "ignored", "unnamed and nearly empty")
    if _are_numbers(numbers) and not (numbers.unit and look_like_dates(cells)):  # As 5 Jan.
        if identity := numeric_identity(name, look.numbers(position, ".")[0], len(look)):
            if unnamed:
                return Column(name, "ignored", "unnamed row numbers")
            warn(
                f"{name!r} looks like an id or a row number ({identity}). It can leak the label "
                f"and flatter the score: --ignore {name!r} leaves it out"
            )
        return Column(name, "numeric", "numbers", numbers.decimal, numbers.unit, numbers.percent)
    mostly_numbers = numbers.numbers > numbers.others.total()
    column = infer_strings(name, cells, mostly_numbers=mostly_numbers)
    if column.reason == DATES:
        if column.kind == "ignored":
            warn(
                f"{name!r} holds parts of dates, such as {shown(cells[0])}, and is left out. "
                f"--categorical {name!r} makes each a level"
            )
        return column
    if mostly_numbers and numbers.others and not _are_scale_points(numbers):
        example = shown(numbers.others.most_common(1)[0][0])
        warn(
            f"{name!r} is mostly numbers but also holds {example}, so it is not read as numbers. "
            f"--numeric {name!r} skips such rows, and --missing "
            "names a spelling of a missing value"
        )
    if words_per_cell(cells) >= 1.5 and all(
        _FRACTIONS.fullmatch(cell[:100]) for cell in cells[:20]
    ):
        warn(
            f"{name!r} holds lists of numbers, such as {shown(cells[0])}, which are not read as "
            f"numbers. Use --vector {name!r}, give each its own column, or use --ignore {name!r}"
        )
    if column.reason == ID_LIKE:
        warn(
            f"{name!r} looks like an id (values such as {shown(cells[0])} do not repeat) and is "
            f"left out. --categorical {name!r} or --text {name!r} uses it anyway"
        )
    return column


def _are_numbers(found: NumberFormat) -> bool:
    others = found.others.total()
    few_others = found.numbers > 2 * others and others <= max(2, 0.05 * found.numbers)
    return few_others and not _are_scale_points(found)


def _are_scale_points(found: NumberFormat) -> bool:
    """Whether a word recurs among a few numbers, as in 0, 1, 2, 3+."""
    return found.distinct <= 12 and found.others.total() > len(found.others)
