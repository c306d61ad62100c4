"""A worksheet of an Excel workbook, read as the delimited text that saving it would give."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice
from typing import Any

from streamnb._schema.records import cell_text
from streamnb._schema.spellings import listed, name_key, shown
from streamnb._schema.wording import option

from ..compression import ZIP, check_member
from ..grid import GRID_CELLS, Grid, check_cell
from ..options import LOOK_ROWS, MAX_LINE
from ..problems import ReadError
from ..source import BLOCK
from ..spellings import match_column
from .base import Format, Opening
from .delimited import Delimited
from .xlsx_survey import Survey

# XML cannot hold these characters, so no cell needs quotes, and a line's number is its row's.
_BETWEEN, _LINE_END = "\x01", "\x02"
_MOST_ROWS = 1 << 20  # as in Excel
_HEAD_ROWS = 50  # in which a header is sought
_MOST_HELD = 1 << 28  # bytes of XML outside the worksheets, such as shared texts, read whole
_SMALL, _MOST_PACKED = 1 << 23, 100  # More bytes than this may be zipped at most so many times.


class Workbook(Format):
    title = "a workbook"

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        options = replace(opening.options, delimiter=_BETWEEN, quotes=False)
        request = replace(opening.request, options=options)
        self._saved = Opening(opening.source, request, opening.problems, self._text(opening))
        self._table = Delimited(self._saved)
        self.header, self.delimiter = self._table.header, _BETWEEN

    @classmethod
    def has_mark(cls, opening: Opening) -> bool:
        if not opening.source.mark.startswith(ZIP):
            return False
        import zipfile

        try:
            with zipfile.ZipFile(opening.source.path) as archive:
                return "xl/workbook.xml" in archive.namelist()
        except (zipfile.BadZipFile, NotImplementedError, UnicodeError, OSError):
            return False  # Unpacking it will name the fault.

    def rows(self, opening: Opening) -> Iterator[Grid]:
        for grid in self._table.rows(self._saved):
            yield replace(grid, data=grid.data.replace(_LINE_END.encode(), b"\n"))

    def _text(self, opening: Opening) -> Iterator[str]:
        """Blocks of lines, each with as many cells as the longest of the first rows."""
        with _opened(opening) as book:
            rows = enumerate(_rows(book, _chosen(book, opening), opening), 1)
            lines = (self._line(cells, number) for number, cells in rows)
            top = _some(lines, LOOK_ROWS, 10 * GRID_CELLS)
            width = max((line.count(_BETWEEN) for line in top), default=0) + 1
            for block in chain([top], iter(lambda: _some(lines, BLOCK // width, BLOCK), [])):
                yield "".join(self._fitted(line, width, opening) for line in block)

    def _line(self, cells: list[str], number: int) -> str:
        if number > _MOST_ROWS:
            raise ReadError(f"{self.name} has more rows than a worksheet's {_MOST_ROWS:,}")
        if not cells:
            return ""
        check_cell(self.name, number, max(map(len, cells)))
        if sum(map(len, cells)) > MAX_LINE:
            raise ReadError(
                f"{self.name}, line {number} is over the limit of {MAX_LINE:,} characters"
            )
        line = _BETWEEN.join(cells).rstrip(_BETWEEN)
        return line.replace("\n", _LINE_END)

    def _fitted(self, line: str, width: int, opening: Opening) -> str:
        if not line:
            return "\n"
        if (short := width - 1 - line.count(_BETWEEN)) < 0:
            opening.problems.warn(
                f"{self.name}: what is to the right of column {width} is left out, since the "
                "first rows have nothing there"
            )
            line = _BETWEEN.join(line.split(_BETWEEN)[:width])
        return line + _BETWEEN * short + "\n"


def _some(lines: Iterator[str], most: int, size: int) -> list[str]:
    taken = []
    with _quiet():
        for line in islice(lines, max(1, most)):
            taken.append(line)
            if (size := size - len(line)) < 0:
                break
    return taken


def _rows(book: Any, sheet: Any, opening: Opening) -> Iterator[list[str]]:
    """Cells that are merged downwards have their value in each row."""
    from openpyxl.utils import get_column_letter

    settings = book._archive.read("xl/workbook.xml")
    with sheet._get_source() as xml:
        survey = Survey(xml, bool(re.search(rb'fullCalcOnLoad="(1|true)"', settings)))
    if idle := survey.uncomputed:
        count, first = sum(map(len, idle.values())), min(idle)
        opening.problems.warn(
            f"{opening.name} has formulas that were never computed ({count:,}, from cell "
            f"{get_column_letter(idle[first][0])}{first}), so those cells are missing. Open it in "
            "a spreadsheet program, and save it"
        )
    decimal, merged = opening.options.decimal, dict[int, tuple[int, str]]()
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = ["" if cell.value is None else _cell(cell, decimal) for cell in row]
        for column in idle.get(number, ()):
            cells[column - 1 : column] = [""]
        if merged and any(cells):
            merged = {column: span for column, span in merged.items() if number <= span[0]}
            cells += [""] * (max(merged, default=0) - len(cells))
            for column, (_, value) in merged.items():
                cells[column - 1] = value
        for column, last in survey.merged.get(number, {}).items():
            merged[column] = last, "".join(cells[column - 1 : column])
        yield cells


def _cell(cell: Any, decimal: str | None) -> str:
    value = cell.value
    if isinstance(value, str):
        if "_x00" in value:  # So a workbook writes control characters.
            value = re.sub("_x000D_\n?|_x000A_", "\n", value)
            value = re.sub("_x00[01][0-9A-F]_", " ", value)
        return value.replace("\r\n", "\n") if "\r" in value else value
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal or ".")
    if isinstance(value, datetime):
        from openpyxl.styles.numbers import is_datetime

        if is_datetime(cell.number_format.lower()) == "date":
            return str(value.date())
    return cell_text(value)


def _chosen(book: Any, opening: Opening) -> Any:
    """The worksheet named, or else the first shown that has an expected name, or anything."""
    names, wanted = [sheet.title for sheet in book.worksheets], opening.options.sheet
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs write them wrongly, and rows would be lost.
    if wanted is not None:
        if (position := match_column(wanted, names)) is None:
            raise ReadError(f"{opening.name} has no sheet {wanted!r}. Its sheets: {listed(names)}")
        return book.worksheets[position]
    filled = [
        sheet for sheet in book.worksheets if sheet.sheet_state == "visible" and _has_cells(sheet)
    ]
    if not filled:
        raise ReadError(f"{opening.name} is empty")
    if len(filled) == 1:
        return filled[0]
    keys = set(map(name_key, opening.request.expected))
    chosen = next((sheet for sheet in filled if keys & _first_cells(sheet)), filled[0])
    opening.problems.warn(
        f"{opening.name} has the sheets {listed(sheet.title for sheet in filled)}, and "
        f"{shown(chosen.title)} is read. {option('sheet')} settles it"
    )
    return chosen


def _first_cells(sheet: Any) -> set[str]:
    with _quiet():
        rows = sheet.iter_rows(max_row=_HEAD_ROWS, values_only=True)
        return {name_key(cell[:1000]) for row in rows for cell in row if isinstance(cell, str)}


def _has_cells(sheet: Any) -> bool:
    with _quiet():
        rows = sheet.iter_rows(max_row=_MOST_ROWS, values_only=True)
        return any(row.count(None) < len(row) for row in rows)


def _quiet() -> warnings.catch_warnings[None]:
    """The library warns of what it would lose on saving a workbook, which is never done here."""
    return warnings.catch_warnings(action="ignore")


@contextmanager
def _opened(opening: Opening) -> Iterator[Any]:
    name = opening.name
    try:
        import openpyxl
    except ImportError as error:
        raise ImportError(
            f'{name} is a workbook, which needs the xlsx extra: pip install ".[xlsx]"'
        ) from error
    with opening.source.file(Workbook.title) as file:
        try:
            _check_sizes(name, file)
            with _quiet():
                book = openpyxl.load_workbook(
                    file, read_only=True, data_only=True, keep_links=False
                )
            with closing(book):
                yield book
        except (ReadError, MemoryError):
            raise
        except Exception as error:  # The library has no error of its own for a damaged workbook.
            cause = error.__cause__ or error
            raise ReadError(f"{name} is not a readable xlsx workbook: {cause}") from error


def _check_sizes(name: str, file: Any) -> None:
    """Go by the sizes that the archive states, beyond which `zipfile` unpacks nothing."""
    import zipfile

    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
    for member in members:
        check_member(name, member)
    size = sum(member.file_size for member in members)
    if size > max(_SMALL, _MOST_PACKED * sum(member.compress_size for member in members)):
        raise ReadError(
            f"{name} would unpack to {size:,} bytes, over the limit of {_MOST_PACKED} times its "
            "size: save the sheet as CSV"
        )
    unread = ("xl/worksheets/", "xl/media/", "xl/pivotCache/", "xl/calcChain")
    if sum(one.file_size for one in members if not one.filename.startswith(unread)) > _MOST_HELD:
        raise ReadError(
            f"{name} has texts and styles over the limit of {_MOST_HELD:,} bytes, and they would "
            "all be held in memory: save the sheet as CSV"
        )
