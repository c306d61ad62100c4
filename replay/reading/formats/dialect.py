"""Find the delimiter, the quoting, the titles and the header in a file's first lines."""

from __future__ import annotations

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace

from streamnb._schema.dates import look_like_dates
from streamnb._schema.numerals import is_number
from streamnb._schema.spellings import Missing, name_key, shown
from streamnb._schema.wording import option

from ..options import MAX_COLUMNS, Options
from ..problems import Problems, ReadError
from .base import Request
from .header_rows import further_header_rows
from .splitting import Dialect

DELIMITERS = "\t;|,"  # On a tie the rarer character wins: 1,5;2,5 has two cells.
_RECORDS = 200
_MOST_TITLES = 50
_MOST_NOTES = 10  # lines above the header that are as wide as the table

_EVEN = 0.9  # the share of rows that spaces must divide alike, where no header vouches for them
# Columns aligned with spaces, perhaps with a rule under the header. Where two or more divide
# the cells, a cell may hold a single one.
_MARGINS = (r"(?m)^[-= \t]*--[-= \t]*+$|^[ \t]++|(?<![ \t])[ \t]++$", "")
_PASTED = ("\xa0", " ")  # A web page pads with spaces that do not break.
_ALIGNED = (
    Dialect("\t", rewrites=(_PASTED, _MARGINS, (r"[ \t]{2,}", "\t"))),
    Dialect(" ", rewrites=(_PASTED, _MARGINS, ("\t", " "))),
)


@dataclass(frozen=True)
class Head:
    """The top of a delimited file. `header` is all blank where there is none."""

    dialect: Dialect
    header: list[str]
    least: int  # cells that a row must have
    lines: int  # before the first row of data


@dataclass(frozen=True)
class _Record:
    start: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        return max(position + 1 for position, cell in enumerate(self.cells) if cell)


def read_head(name: str, lines: list[str], request: Request, problems: Problems) -> Head:
    """The names that the header is expected to have are the surest way to find it."""
    options = request.options
    if "\0" in lines[0][:4]:
        raise ReadError(
            f"{name} is not UTF-8 text. If it is UTF-16 without a byte-order mark, "
            f"use {option('encoding', 'utf-16le')} or {option('encoding', 'utf-16be')}"
        )
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0], re.IGNORECASE)
    skip = _lines_above(name, lines, options) or (1 if declared else 0)
    names = filter(None, [*request.features, request.target])
    keys = {name_key(wanted) for wanted in names if not wanted.isdecimal()}
    given = options.delimiter or (declared[1] if declared else None)
    dialect, records = _best_dialect(lines, skip, given, request, keys)
    tabbed = dialect == Dialect("\t") and options.quotes is None
    if tabbed and (line := _broken_quote(lines, dialect)):
        problems.warn(
            f"{name}, line {line}: the quotes do not follow CSV's rules, so this tab-separated "
            f"file is read without quoting. "
            f"{option('quotes', False)} or {option('quotes', True)} settles it"
        )
        dialect = replace(dialect, quotes=False)
        records = _records(lines, skip, dialect)
    if not records:
        raise ReadError(f"{name} is empty")
    if not given and dialect.delimiter == " " and _are_pairs(records):
        raise ReadError(
            f"{name} has rows of pairs such as {shown(records[0].cells[-1])}. Those are not cells, "
            "nor are they LIBSVM's, which are an index, a colon and a number"
        )
    if request.labelled and not given and (mark := _rare_delimiter(records)):
        raise ReadError(
            f"{name} has one column, in which every line has {mark!r} equally often. If that "
            f"divides the cells, use {option('delimiter', mark)}"
        )
    named = None if options.header is False else _naming_record(records, keys)
    top = _first_full_record(records) if named is None else named
    if options.header_line or (options.data_line and options.header is False):
        top = 0
    first, body = records[top], records[top + 1 :]
    if options.data_line:
        body = [record for record in body if record.start >= options.data_line - 1]
    if len(first.cells) > MAX_COLUMNS:
        raise ReadError(
            f"{name} has {len(first.cells):,} columns, over the limit of {MAX_COLUMNS:,}"
        )
    if top:
        title = next(filter(None, records[0].cells))
        problems.warn(
            f"{name}: the table starts on line {first.start + 1}; what is above it was taken "
            f"for a title ({shown(title)}). {option('header_line')} settles it"
        )
    has_header = True if options.header_line else options.header
    if options.data_line and options.data_line <= first.end:
        if has_header or options.data_line <= first.start:
            raise ReadError(
                f"{name}: {option('data_line')} must be below the header, on line "
                f"{first.start + 1} (see {option('header_line')})"
            )
        has_header = False
    if has_header is None:
        has_header = named is not None or _looks_like_header(name, first, body, problems)
    end = first.end if has_header else first.start
    if options.data_line:
        end = options.data_line - 1
    elif has_header and (count := further_header_rows(first.cells, [one.cells for one in body])):
        end, described = body[count - 1].end, next(filter(None, body[0].cells))
        problems.warn(
            f"{name}: the rows start on line {end + 1}; what is between them and the names was "
            f"taken for more of the header ({shown(described)}). {option('data_line')} settles it"
        )
    if has_header and _has_row_numbers(first, body, lines, dialect):
        problems.warn(f"{name}: each row begins with its number, for which the header has no name")
        return Head(dialect, ["", *first.cells], first.extent + 1, end)
    if has_header:
        return Head(dialect, first.cells, first.extent, end)
    width = _usual_width(records[top:])
    least = max(record.extent for record in records[top:] if len(record.cells) == width)
    return Head(dialect, [""] * width, least, end)


def _lines_above(name: str, lines: list[str], options: Options) -> int:
    """Those that the options put above the table."""
    if options.header_line and options.header is False:
        raise ReadError(f"{option('header_line')} contradicts {option('header', False)}")
    first = options.header_line or (options.data_line if options.header is False else 0) or 1
    if first > len(lines):
        raise ReadError(f"{name} has no line {first:,} among the {len(lines):,} at its start")
    return first - 1


def shows_a_row(lines: list[str], options: Options) -> bool:
    """Whether these lines reach past any title, comment and header."""
    if len(lines) < max((options.header_line or 0) + 1, options.data_line or 0):
        return False
    lines = [line for line in lines if line.strip() and not line.startswith(("sep=", "% ", "%\n"))]
    marks = options.delimiter or [*DELIMITERS, "  "]
    divided = [line for line in lines if any(mark in line for mark in marks)]
    if any(options.target in line.split() for line in lines[:-1]):
        return True
    return len(divided if options.target else lines) >= (1 if options.header is False else 2)


def _best_dialect(
    lines: list[str], skip: int, given: str | None, request: Request, keys: set[str]
) -> tuple[Dialect, list[_Record]]:
    def tried(dialect: Dialect) -> tuple[Dialect, list[_Record]]:
        dialect = replace(dialect, quotes=request.options.quotes is not False)
        return dialect, _records(lines, skip, dialect)

    def fitness(trial: tuple[Dialect, list[_Record]]) -> tuple[bool, float]:
        return _fitness(trial[1], keys)

    # A spreadsheet that took each line for one cell ends it with its own delimiter: u,v,y;
    ending = _idle_ending(lines[skip : skip + _RECORDS]).replace(given or "\n", "")
    rewrites = ((f"(?m)(?<![{ending}])[{ending}]++$", ""),) if ending else ()
    trials = {mark: tried(Dialect(mark, rewrites=rewrites)) for mark in given or DELIMITERS}
    best = max(trials.values(), key=fitness)
    is_divided = _usual_width(best[1]) > 1
    if given is None and not is_divided:
        best = trials[","]
    if given == " ":
        return max(best, *map(tried, _ALIGNED), key=fitness)
    if given or fitness(best)[0]:
        return best
    aligned = max(map(tried, _ALIGNED), key=fitness)
    is_one_text = len(request.features) == 1 and not request.labelled
    if (named := _naming_record(aligned[1], keys)) is not None:
        header, *body = aligned[1][named:]
        fits = not (body or is_one_text) or _fitness(body, keys)[1] > 0.5
        return aligned if fits and best[0].delimiter not in lines[header.start] else best
    if is_one_text or fitness(aligned)[1] < _EVEN:
        return best
    top = "".join(lines[:_RECORDS])
    only_decimal = best[0].delimiter == "," and not re.search(r"(?<!\d),|,(?!\d)|,\d++,", top)
    return aligned if not is_divided or (only_decimal and aligned[0].delimiter == "\t") else best


def _rare_delimiter(records: list[_Record]) -> str | None:
    """A character that would divide a single column evenly. Pairs such as 3:0.5 are not cells."""
    texts = [record.cells[0] for record in records]
    if _usual_width(records) > 1 or any(re.search(r"\s\w+:", text) for text in texts):
        return None
    counts = {mark: {text.count(mark) for text in texts} for mark in ":~^¦"}
    return next((mark for mark, each in counts.items() if len(each) == 1 and 0 not in each), None)


def _are_pairs(records: list[_Record]) -> bool:
    """Whether all that follows each row's first word is name:number, and no time of day."""
    cells = [cell for record in records for cell in record.cells[1:50]]
    is_pair = re.compile(r"[^:]+:(\d+:)?[-+]?[\d.]+(e[-+]?\d+)?").fullmatch
    return all(map(is_pair, cells)) and bool(cells) and not look_like_dates(cells)


def _idle_ending(lines: list[str]) -> str:
    """A delimiter that ends every line, and divides none."""
    lines = [line.rstrip("\n") for line in lines if line.strip()]
    mark = lines[0][-1] if lines else ""
    idle = all(line.endswith(mark) and mark not in line.rstrip(mark) for line in lines)
    return mark if idle and mark in DELIMITERS else ""


def _records(lines: list[str], skip: int, dialect: Dialect) -> list[_Record]:
    """The first records that are not blank, read leniently."""
    reader = dialect.reader(map(dialect.rewritten, lines[skip:]), strict=False)
    records, start = [], skip
    for row in reader:
        end = skip + reader.line_num  # type: ignore[attr-defined]
        cells = [cell.strip() for cell in row]
        if any(cells) and not cells[0].startswith("```"):
            records.append(_Record(start, end, cells))
        start = end
        if len(records) == _RECORDS or len(row) > MAX_COLUMNS:
            break
    return records


def _usual_width(records: list[_Record]) -> int:
    widths = Counter(len(record.cells) for record in records)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _fitness(records: list[_Record], keys: set[str]) -> tuple[bool, float]:
    """How well a delimiter does: whether it sets a known name apart, and how even the rows are."""
    width = _usual_width(records)
    even = sum(len(record.cells) == width for record in records) / len(records) if width > 1 else 0
    return _naming_record(records, keys) is not None, even


def _broken_quote(lines: list[str], dialect: Dialect) -> int | None:
    """The line of the first record that breaks CSV's rules, or that swallows whole rows."""
    reader = dialect.reader(re.sub(r'" +(?=[\t\n])', '"', line) for line in lines)
    start = 0
    try:
        for row in reader:
            end = reader.line_num  # type: ignore[attr-defined]
            tabs = {line.count("\t") for line in lines[start:end]}
            if end > start + 1 and len(tabs) == 1 and tabs.pop() >= max(1, len(row) - 1):
                return start + 1
            start = end
    except csv.Error as error:
        # The look may end inside a quoted cell, which is no fault if it holds no rows.
        if "end of data" not in str(error) or "\t" in "".join(lines[start + 1 :]):
            return start + 1
    return None


def _naming_record(records: list[_Record], keys: set[str]) -> int | None:
    """The record with most of the expected names, if any has one."""
    if not keys or not records:
        return None
    width, top = _usual_width(records), records[:_MOST_TITLES]
    scores = [
        (len(keys.intersection(map(name_key, record.cells))), record.filled * 2 > width)
        for record in top
    ]
    if not max(scores)[0]:
        return None
    best, *equals = [at for at, score in enumerate(scores) if score == max(scores)]
    if len(equals) == 1 and top[equals[0]].cells != top[best].cells:
        later = equals[0]
        if later < _MOST_NOTES and top[later].start > top[later - 1].end:
            return later  # Notes that mention a name, a blank line, and then the table.
    first = _first_full_record(records)
    if best <= first or scores[best][0] > 1:
        return best
    # Further down, a name may be a value that happens to be spelled like it.
    is_value = any(top[at].cells != top[best].cells for at in equals) or (
        top[best].start == top[best - 1].end and any(map(is_number, top[best].cells[:200]))
    )
    return None if is_value or best > first + _MOST_NOTES else best


def _first_full_record(records: list[_Record]) -> int:
    """The first record that is as wide as the table, and not mostly blank."""
    width = _usual_width(records)
    usual = [record for record in records if len(record.cells) == width]
    filled = sorted(record.filled for record in usual)[len(usual) // 2]
    extent = min(record.extent for record in usual[len(usual) // 2 :])
    for position, record in enumerate(records[:_MOST_TITLES]):
        wide = len(record.cells) >= min(width, extent) and not record.cells[0].startswith("# ")
        if record.filled * 2 > filled and (wide or record.filled == width):
            return position + _is_above_header(record, records[position + 1 : position + 3])
    return 0


def _has_row_numbers(
    header: _Record, body: list[_Record], lines: list[str], dialect: Dialect
) -> bool:
    """Whether rows begin with a number that the header has no name for.

    R writes "1", "2" and so on, and a printed frame leaves a gap above its row numbers.
    """
    if {len(record.cells) for record in body} != {len(header.cells) + 1}:
        return False
    if _PASTED in dialect.rewrites and lines[header.start][0].isspace():
        return all(record.cells[0].isdecimal() for record in body)
    return any(record.cells[-1] for record in body) and all(
        lines[record.start].startswith(f'"{number}"') for number, record in enumerate(body, 1)
    )


def _is_above_header(record: _Record, below: list[_Record]) -> bool:
    """Whether a record names groups of columns: it has gaps, then come names, then numbers."""
    if len(below) < 2 or "" not in record.cells[1:] or below[0].filled <= record.filled:
        return False
    names, data = below[0].cells[:200], below[1].cells[:200]
    above = record.cells[:200] + names
    return any(map(is_number, data)) and not any(map(is_number, above))


def _looks_like_header(name: str, first: _Record, body: list[_Record], problems: Problems) -> bool:
    """Whether the first row stands out from those below it, column by column."""
    missing = Missing()
    rows = [record.cells for record in body[:50] if record.cells != first.cells]
    unlike = like = 0
    for position, cell in enumerate(first.cells[:200]):
        below = [row[position] for row in rows if position < len(row)]
        below = [value for value in below if not missing.as_number(value)]
        if missing.as_number(cell):
            continue
        if is_number(cell):
            like += 1
        elif below and sum(map(is_number, below)) > 0.8 * len(below):
            return True
        elif cell in below:
            like += 2
        elif len(below) >= 10 and len(set(below)) * 3 <= len(below):
            unlike += 1
    counting = first.cells == [str(position) for position in range(len(first.cells))]
    sentence = any(len(cell.split()) > 8 for cell in first.cells) and len(first.cells) < 4
    repeats = any(
        cell in (row[position] for row in rows if position < len(row))
        for position, cell in enumerate(first.cells[:200])
        if cell
    )
    if unlike and not repeats:
        return True
    if (like or sentence) and not (counting and len(first.cells) > 2):
        problems.warn(
            f"{name}: line {first.start + 1} looks like data, so the columns are named column_1, "
            f"column_2 and so on. {option('header', False)} or {option('header', True)} settles it"
        )
        return False
    problems.warn(
        f"{name}: line {first.start + 1} was taken for the header. "
        f"{option('header', True)} or {option('header', False)} settles it"
    )
    return True
