"""Decide from the first rows whether a column holds numbers, levels or text."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from .grid import Grid
from .layout import EMPTY, Column
from .number_formats import NumberFormat
from .problems import shown
from .spellings import Missing

_ENOUGH = 20  # rows, before all values being distinct means anything
_STEM = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH = rf"{_STEM}[a-z]*\.?"
_ENGLISH_MONTH = rf"{_STEM}(r?uary|ch|il|e|y|ust|t?ember|ober)?"  # With no year: 5 marks is none.
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|[a-z]{3,4}|[-+]\d\d(:?\d\d)?)?( \d{4})?"
_DATE = (
    rf"(((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(\d{{4}}[-/.] ?\d\d?[-/.] ?\d\d?\.?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}|(19|20)\d\d-[01]\d"
    rf"|\d\d?(st|nd|rd|th|\.)?[- ]{_MONTH}[-, ]+\d{{2,4}}"
    rf"|\d\d?[- ]{_ENGLISH_MONTH}|{_ENGLISH_MONTH}[- ](\d\d){{1,2}}"
    rf"|{_MONTH} +\d\d?(st|nd|rd|th)?(,? \d{{4}})?"
    rf"|\d{{4}}[年년] ?\d\d?[月월] ?\d\d?[日일])([t, ]+{_TIME})?|{_TIME})"
)
_FRACTIONS = re.compile(r"(?=.*\d\.\d)[][\d\s.,;eE+-]+")
_ID_NAME = r"(?i:(^|[\W_])(id|uuid|key|index|no|nr|row)\.?$|^id[\W_])|[a-z]I[dD]$"
# Scripts written without spaces, and Korean, say a word in about two characters.
_DENSE_SCRIPT = "[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"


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
    if _are_numbers(numbers) and not (numbers.unit and _are_dates(cells)):  # Such as 5 Jan.
        if identity := _numeric_identity(name, look, position):
            if unnamed:
                return Column(name, "ignored", "unnamed row numbers")
            warn(
                f"{name!r} looks like an id or a row number ({identity}). It can leak the label "
                f"and flatter the score: --ignore {name!r} leaves it out"
            )
        return Column(name, "numeric", "numbers", numbers.decimal, numbers.unit, numbers.percent)
    if _are_dates(cells):
        warn(
            f"{name!r} holds dates or times, such as {shown(cells[0])}, and is left out: each "
            f"would be a level of its own. --categorical {name!r} uses them anyway"
        )
        return Column(name, "ignored", "dates or times")
    distinct = len(set(cells))
    mostly_numbers = numbers.numbers > numbers.others.total()
    if mostly_numbers and numbers.others and not _are_scale_points(numbers):
        example = shown(numbers.others.most_common(1)[0][0])
        warn(
            f"{name!r} is mostly numbers but also holds {example}, so it is not read as numbers. "
            f"--numeric {name!r} skips such rows, and --missing "
            "names a spelling of a missing value"
        )
    words = _words_per_cell(cells)
    if words >= 1.5 and all(_FRACTIONS.fullmatch(cell[:100]) for cell in cells[:_ENOUGH]):
        warn(
            f"{name!r} holds lists of numbers, such as {shown(cells[0])}, which are not read as "
            f"numbers. Give each its own column, or use --ignore {name!r}"
        )
    varied = distinct > len(cells) / 2
    if words >= 4.5 or (words >= 2.5 and (varied or distinct > 100)):
        return Column(name, "text", f"about {words:.0f} words a cell")
    if words >= 1.5 and varied and distinct > 2 * _ENOUGH and not mostly_numbers:
        return Column(name, "text", "phrases that seldom repeat")
    if len(cells) >= 2 * _ENOUGH and distinct >= 0.98 * len(cells):
        warn(
            f"{name!r} looks like an id (values such as {shown(cells[0])} do not repeat) and is "
            f"left out. --categorical {name!r} or --text {name!r} uses it anyway"
        )
        return Column(name, "ignored", "id-like")
    return Column(name, "categorical", f"{distinct} level{'s' * (distinct > 1)} at the start")


def _are_numbers(found: NumberFormat) -> bool:
    others = found.others.total()
    few_others = found.numbers > 2 * others and others <= max(2, 0.05 * found.numbers)
    return few_others and not _are_scale_points(found)


def _are_scale_points(found: NumberFormat) -> bool:
    """Whether a word recurs among a few numbers, as in 0, 1, 2, 3+."""
    return found.distinct <= 12 and found.others.total() > len(found.others)


def _numeric_identity(name: str, look: Grid, position: int) -> str:
    """Why a column of numbers looks like an id, or nothing."""
    values = look.numbers(position, ".")[0]
    values = values[~np.isnan(values)]
    if len(values) < max(10, 0.9 * len(look)) or (values != np.floor(values)).any():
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


def _are_dates(cells: list[str]) -> bool:
    sample = cells[:: len(cells) // 50 + 1]
    if sum(len(cell) < 50 and any(map(str.isdigit, cell)) for cell in sample) < len(sample) / 2:
        return False  # Spares most files the time it takes to compile the pattern.
    dates = sum(bool(re.fullmatch(_DATE, cell, re.IGNORECASE)) for cell in sample)
    return dates >= 0.8 * len(sample)


def _words_per_cell(cells: list[str]) -> float:
    sample = cells[:: len(cells) // 500 + 1]
    words = 0.0
    for cell in sample:
        dense = 0 if cell.isascii() else len(re.findall(_DENSE_SCRIPT, cell[:200]))
        words += max(len(cell[:1000].split()), dense / 3)
    return words / len(sample)
