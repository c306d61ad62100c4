"""One class per kind of column. Each infers itself, and reads a value or a column."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, ClassVar, Protocol

from . import dates
from .column import AS_ASKED, DECLARED, ROW_NUMBERS, Column
from .durations import read_duration, seconds_in
from .numerals import is_ambiguous, is_number, read_number
from .records import cell_text
from .sample import Sample, lack_spaces, words_per_cell
from .spellings import Missing, fold, lookalike_warning, read_level, shown, text_of
from .wording import as_kind, option

SENTENCE = 4.5  # words
REMEMBERED = 5_000  # distinct strings a column, which bounds memory

_ENOUGH = 40  # rows, before all values being distinct means anything
_MANY_NUMBERS = 100
_DATES = "dates or times"
DURATIONS = "durations, in seconds"

Warn = Callable[[str], object]
Faults = dict[int, str]  # the cause of each bad row, by its position


class Cells(Protocol):
    """Rows of trimmed text, which give a column without a Python call per cell."""

    def cell(self, row: int, column: int) -> str: ...
    def sizes(self, column: int) -> Any: ...
    def strings(self, column: int) -> list[str]: ...
    def levels(self, column: int) -> tuple[list[str], Any]: ...
    def numbers(self, column: int, decimal: str) -> tuple[Any, list[int]]: ...


class Kind:
    """The reader of one column. `warn` takes a message, and a topic to tell only once."""

    name: ClassVar[str]  # in a schema and in reports
    keyword: ClassVar[str | None] = None  # that asks for it, as a flag and in `kinds`
    likelihoods: ClassVar[tuple[str, ...]] = ()  # other values of `kinds` that are read as it

    def __init__(
        self, column: Column, missing: Missing, warn: Callable[[str, Hashable], object]
    ) -> None:
        self.column, self._missing, self._warn = column, missing, warn

    @classmethod
    def infer(cls, sample: Sample, warn: Warn) -> Column | None:
        """The column, if its cells are of this kind. It may be one that is left out."""
        return None

    @classmethod
    def describe(cls, sample: Sample, reason: str) -> Column:
        """The column as this kind, with what its cells show of how they are written."""
        return Column(sample.name, cls.name, reason)

    def read(self, value: Any) -> Any:
        """What a value means; None if it is missing. Raises ValueError or TypeError if it is bad.

        It is never given None or NaN, and reading its result again changes nothing.
        """
        return value

    def read_column(self, cells: Cells, at: int, faults: Faults) -> Any:
        """What `read` gives for each cell. Python sees only the distinct ones."""
        import numpy as np

        distinct, codes = cells.levels(at)
        values = np.full(len(distinct), None, object)
        for code, cell in enumerate(distinct):
            try:
                values[code] = self._read_cell(cell)
            except ValueError as error:
                for row in np.flatnonzero(codes == code).tolist():
                    faults.setdefault(row, str(error))
        return values[codes].tolist()

    def _read_cell(self, cell: str) -> Any:
        return self.read(cell)

    def _doubt(self, cell: str, is_label: bool = False) -> None:
        """Announce a usual spelling of "missing" that could be a real value, such as NA."""
        if doubt := self._missing.doubt(self.column.name, cell, is_label=is_label):
            self._warn(doubt, (self.column.name, "missing", cell.lower()))


class Numeric(Kind):
    """A cell that only the other decimal mark can read is read by it, unless the mark is fixed."""

    name = keyword = "numeric"
    likelihoods = ("gaussian", "kernel")

    # A file sets these three from its own cells and options.
    source: str | None = None
    is_guess = False  # whether the column's mark is only a guess
    is_fixed = False  # whether the user or the format has named it

    @classmethod
    def infer(cls, sample: Sample, warn: Warn) -> Column | None:
        if sample.holds_durations:
            return cls.describe(sample, DURATIONS)
        found, name = sample.numbers, sample.name
        others = found.others.total()
        if found.numbers <= 2 * others or others > max(2, 0.05 * found.numbers):
            return None
        if found.are_scale_points or (found.unit and dates.look_like_dates(sample.cells)):
            return None  # As 0, 1, 2, 3+, or 5 Jan.
        if identity := sample.identity():
            if sample.unnamed:
                return Column(name, Ignored.name, "unnamed row numbers")
            if sample.numbers_the_rows():
                return Column(name, Ignored.name, ROW_NUMBERS)
            warn(
                f"{name!r} looks like an id or a row number ({identity}). It can leak the label "
                f"and flatter the score: {as_kind('ignore', name)} leaves it out"
            )
        elif _are_padded_codes(sample):
            return None
        return cls.describe(sample, "numbers")

    @classmethod
    def describe(cls, sample: Sample, reason: str) -> Column:
        if sample.holds_durations or (reason == AS_ASKED and _are_clocks(sample)):
            return Column(sample.name, cls.name, reason, duration=True)
        found = sample.numbers
        return Column(sample.name, cls.name, reason, found.decimal, found.unit, found.percent)

    def codes(self) -> set[float]:
        """The numbers that stand for a missing value."""
        return self._missing.codes(self.column.decimal or ".")

    def read(self, value: Any) -> Any:
        if isinstance(value, str):
            value = None if self._missing.as_number(value) else self._parse(value.strip())
        elif (length := seconds_in(value)) is not None:
            return length
        is_number = self._missing.given and isinstance(value, Real | Decimal)
        return None if is_number and value in self.codes() else value

    def read_column(self, cells: Cells, at: int, faults: Faults) -> Any:
        values, unusual = cells.numbers(at, self.column.decimal or ".")
        texts = cells.strings(at) if 8 * len(unusual) > len(values) else None
        for row in unusual:
            if not self._missing.as_number(cell := texts[row] if texts else cells.cell(row, at)):
                try:
                    values[row] = self._parse(cell)
                except ValueError as error:
                    faults.setdefault(row, str(error))
        for code in self.codes():
            values[values == code] = float("nan")
        return values

    def warn_of_mark(self, cell: str, decimal: str) -> None:
        name, place = self.column.name, f"{self.source}: " if self.source else ""
        doubt = f"nothing {'in the first rows of' if self.source else 'learned of'} {name!r} shows"
        doubt += " its decimal mark"
        if self.column.decimal and not self.is_guess:
            doubt = f"{name!r} mixes decimal marks"
        remedy = "Writing it as a number, with no quotes,"
        if self.source:
            remedy = f"{option('decimal', '.')} or {option('decimal', ',')}"
        self._warn(
            f"{place}{doubt}, so {shown(cell)} is read with {decimal!r} as that mark. "
            f"{remedy} settles it",
            (self.source, name, "decimal"),
        )

    def _parse(self, cell: str) -> float:
        column = self.column
        is_unseen = column.reason == AS_ASKED and column.percent is None and not column.unit
        may_last = column.duration or (is_unseen and not read_number(cell, "."))
        if may_last and (length := read_duration(cell)) is not None:
            return length
        usual = decimal = column.decimal or "."
        other = ".,".replace(usual, "")
        number = read_number(cell, usual)
        if number is None and ("," in cell or "." in cell):
            decimal, number = other, read_number(cell, other)
        if not number or number.unit not in ("", column.unit):
            cause = f"(see {option('missing')} and {as_kind('categorical', column.name)})"
        elif decimal == other and self.is_fixed:
            cause = f"with {usual!r} as the decimal mark (see {option('decimal')})"
        else:
            unsure = (self.is_guess or not column.decimal) and (decimal == "," or "," in cell)
            if decimal == other or (unsure and is_ambiguous(cell)):
                self.warn_of_mark(cell, decimal)
            return number.value
        raise ValueError(f"{shown(cell)} in {column.name!r} is not a finite number {cause}")


class Datetime(Kind):
    """A cell that is no date is refused only if dates were asked for."""

    name = keyword = "datetime"

    @classmethod
    def infer(cls, sample: Sample, warn: Warn) -> Column | None:
        cells, name = sample.cells, sample.name
        if not dates.look_like_dates(cells):
            return None
        some = cells[:: len(cells) // 50 + 1]
        if sum(dates.read_date(cell) is not None for cell in some) > len(some) / 2:
            return cls.describe(sample, _DATES)
        warn(
            f"{name!r} holds parts of dates, such as {shown(cells[0])}, and is left out. "
            f"{as_kind('categorical', name)} makes each a level"
        )
        return Column(name, Ignored.name, _DATES)

    @classmethod
    def describe(cls, sample: Sample, reason: str) -> Column:
        order, language = dates.order_of(sample.counts), dates.language_of(sample.counts)
        return Column(sample.name, cls.name, reason, date_order=order, language=language)

    def read(self, value: Any) -> Any:
        name = self.column.name
        if dates.is_date(value) or seconds_in(value) is not None:
            return value
        if (cell := text_of(value)) is None:
            raise TypeError(f"feature {name!r} must be a date, not {type(value).__name__}")
        if self._missing.as_number(cell := cell.strip()):
            return None
        moment = dates.read_date(cell, self.column.date_order, self.column.language)
        if moment is None and (length := read_duration(cell)) is not None:
            return timedelta(seconds=length)
        if isinstance(moment, time) and dates.has_doubtful_month(cell):
            self._warn(
                f"the month of {shown(cell)} in {name!r} depends on its language, so of such a "
                "date only the hour is used. ISO 8601 settles it",
                (name, "language"),
            )
        if isinstance(moment, time) and len(dates.possible_orders([cell])) > 1:
            self._warn(
                f"day and month could be swapped in {name!r}, as in {shown(cell)}, so of such a "
                f"date only the hour is used. {option('date_order', 'dmy')} or "
                f"{option('date_order', 'mdy')} settles it, as does ISO 8601",
                (name, "date order"),
            )
        if moment is None and self.column.reason == AS_ASKED:
            remedies = f"{option('date_order')} and {option('missing')}"
            raise ValueError(f"{shown(cell)} in {name!r} is not a date (see {remedies})")
        if moment is None:
            self._warn(
                f"{name!r} holds dates, so {shown(cell)} is taken as missing", (name, "no date")
            )
        return moment

    def _read_cell(self, cell: str) -> Any:
        """In ISO 8601, so that nothing later depends on how the file wrote it."""
        if self._missing.given is None and (usual := dates.read_iso(cell)):
            return usual.isoformat()
        if isinstance(moment := self.read(cell), timedelta):
            return f"{'-' * (moment.days < 0)}PT{abs(moment).total_seconds():f}S"
        return moment and moment.isoformat()


class Text(Kind):
    name = keyword = "text"

    @classmethod
    def infer(cls, sample: Sample, warn: Warn) -> Column | None:
        distinct, words = len(sample.counts), words_per_cell(sample.cells)
        varied = distinct > len(sample.cells) / 2
        if words >= SENTENCE or (words >= 2.5 and (varied or distinct > 100)):
            return cls.describe(sample, f"about {words:.0f} words a cell")
        if words >= 1.5 and varied and distinct > _ENOUGH and not sample.mostly_numbers:
            return cls.describe(sample, "phrases that seldom repeat")
        return None

    @classmethod
    def describe(cls, sample: Sample, reason: str) -> Column:
        return Column(sample.name, cls.name, reason, unspaced=lack_spaces(sample.cells))

    def read(self, value: Any) -> str | None:
        text = value if type(value) is str else cell_of(value)
        if text is None:
            name = self.column.name
            raise TypeError(f"feature {name!r} must be a string, not {type(value).__name__}")
        text = text.strip()
        if len(text) <= self._missing.longest and self._missing.as_word(text):
            self._doubt(text)
            return None
        return text

    def read_column(self, cells: Cells, at: int, faults: Faults) -> Any:
        texts: list[Any] = cells.strings(at)
        for row in (cells.sizes(at) <= self._missing.longest).nonzero()[0].tolist():
            texts[row] = self.read(texts[row])
        return texts


class Categorical(Kind):
    """It reads labels too."""

    name = keyword = "categorical"

    folding = False
    is_label = False

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._levels: dict[str, str | None] = {}  # by cell
        self._by_fold: dict[str, str] = {}
        self._numbers = None if self.column.reason in (AS_ASKED, DECLARED) else 0

    @classmethod
    def infer(cls, sample: Sample, warn: Warn) -> Column:
        name, cells, distinct = sample.name, sample.cells, len(sample.counts)
        if len(cells) < _ENOUGH or distinct < 0.98 * len(cells):
            return cls.describe(sample, f"{distinct} level{'s' * (distinct > 1)} at the start")
        warn(
            f"{name!r} looks like an id (values such as {shown(cells[0])} do not repeat) and is "
            f"left out. {as_kind('categorical', name)} or {as_kind('text', name)} uses it anyway"
        )
        return Column(name, Ignored.name, "id-like")

    def read(self, value: str) -> str | None:
        if (level := read_level(value, self._missing, self.folding)) is None:
            self._doubt(value.strip(), self.is_label)
        return level

    def know(self, levels: Iterable[Hashable]) -> None:
        """Take note of the levels that later ones are compared with."""
        self._by_fold |= {fold(level): level for level in levels if type(level) is str}

    def compare(self, level: str) -> None:
        """Warn if a level differs from an earlier one only in its spelling."""
        if len(self._by_fold) < REMEMBERED:
            self._by_fold.setdefault(key := fold(level), level)
            if (first := self._by_fold[key]) != level:
                name = self.column.name
                self._warn(lookalike_warning(name, first, level), (name, "lookalikes"))

    def read_column(self, cells: Cells, at: int, faults: Faults) -> Any:
        import numpy as np

        distinct, codes = cells.levels(at)
        known, read = self._levels, self._read_cell
        return np.array([known.get(cell) or read(cell) for cell in distinct], object)[
            codes
        ].tolist()

    def _read_cell(self, cell: str) -> str | None:
        level = self.read(cell)
        if level and len(self._levels) < REMEMBERED:
            self._levels[cell] = level
            self.compare(level)
            if self._numbers is not None and level[-1].isdigit() and is_number(level):
                self._count_number(level, self._numbers + 1)
        return level

    def _count_number(self, level: str, count: int) -> None:
        self._numbers, name = count, self.column.name
        if level[0] != "0" and count >= max(_MANY_NUMBERS, 0.9 * len(self._levels)):
            self._numbers = None
            self._warn(
                f"{name!r} is read as levels but has come to hold many numbers, such as "
                f"{shown(level)}. {as_kind('numeric', name)} reads it as numbers",
                (name, "late type"),
            )


class Vector(Kind):
    """A list of numbers, or a text of them between commas or spaces."""

    name = keyword = "vector"

    @classmethod
    def describe(cls, sample: Sample, reason: str) -> Column:
        """It has the usual length, so that a bad first row does not make all the others wrong."""
        cells = (cell for cell in sample.cells if not sample.missing.as_number(cell))
        lengths = Counter(len(_items(cell)) for cell in cells)
        usual = max(filter(None, lengths), key=lengths.__getitem__, default=None)
        return Column(sample.name, cls.name, reason, length=usual)

    def read(self, value: Any) -> Any:
        import numpy as np

        if not isinstance(value, str):
            return value
        if self._missing.as_number(value):
            return None
        items, length = _items(value.strip()), self.column.length
        try:
            vector = np.fromiter(map(float, items), np.float64, len(items))
        except ValueError:
            fault = "is not a list of numbers, such as [0.5, -1]"
        else:
            if not np.isfinite(vector).all():
                fault = "holds a number that is missing or infinite"
            elif length not in (None, len(vector)):
                fault = f"has {len(vector)} numbers, not {length}"
            else:
                return vector
        raise ValueError(f"the vector {shown(value)} in {self.column.name!r} {fault}")


class Counts(Kind):
    """A mapping of tokens to numbers. Only a sparse format gives a file such a column."""

    name = "counts"
    likelihoods = ("counts", "bernoulli")


class Ignored(Kind):
    name, keyword = "ignored", "ignore"


KINDS = {
    kind.name: kind for kind in (Numeric, Categorical, Text, Datetime, Vector, Counts, Ignored)
}
BY_KEYWORD = {kind.keyword: kind for kind in KINDS.values() if kind.keyword}
# By every value that a model's `kinds` may hold.
NAMED = BY_KEYWORD | {name: kind for kind in KINDS.values() for name in kind.likelihoods}


def cell_of(value: Any) -> str | None:
    """The text that a file would hold for a scalar or a list; None for anything else."""
    if type(value).__module__ == "numpy" and not dates.is_date(value):
        value = value.tolist()
    if isinstance(value, list | Decimal) or dates.is_date(value):
        return cell_text(value)
    return text_of(value)


def _are_clocks(sample: Sample) -> bool:
    return 2 * sum(":" in cell for cell in sample.cells) > len(sample.cells)


def _are_padded_codes(sample: Sample) -> bool:
    """Whether the cells are digits that recur, some led by a zero, as postcodes are."""
    cells = sample.counts
    recur = len(sample.cells) < _ENOUGH or len(cells) < 0.98 * len(sample.cells)
    return recur and all(map(str.isdecimal, cells)) and any(re.match(r"0\d", one) for one in cells)


def _items(cell: str) -> Sequence[str]:
    if cell[:1] + cell[-1:] in ("[]", "()", "{}"):
        cell = cell[1:-1]
    return cell.split("," if "," in cell else None)
