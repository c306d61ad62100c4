"""JSON Lines: one object a line. A value becomes the text that a CSV file would hold for it."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..grid import Grid
from ..problems import Problems, ReadError
from ..records import Record, record_grids, record_of
from .base import LineFormat, Opening, has_content
from .keys import first_keys

# Numbers stay text, so that the label 1 and the label "1" are one class.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


class JsonLines(LineFormat):
    title = "JSON Lines"

    def __init__(self, opening: Opening) -> None:
        super().__init__(opening)
        lines = list(filter(has_content, opening.lines()))
        if lines and (lines[0].strip() == "{" or (len(lines) == 1 and _wraps(lines[0], opening))):
            raise ReadError(
                f"{self.name} is one JSON document, and not an array of rows. Put one object on "
                "each line: if the rows are under a key, with jq -c '.KEY[]'; from pandas, with "
                "orient='records'"
            )
        self.header = first_keys(opening, map(_record, lines))

    @classmethod
    def has_lines(cls, lines: list[str], opening: Opening) -> bool:
        first = next(filter(has_content, lines), "").strip()
        is_object = first == "{" or first.replace(" ", "").startswith(('{"', "{}"))
        return is_object and opening.options.delimiter is None

    def block(self, text: str, line: int, problems: Problems) -> Iterator[Grid]:
        lines = enumerate(text.split("\n")[:-1], line)
        records = ((number, _record(line)) for number, line in lines if has_content(line))
        return record_grids(self.name, records, self.header, problems)


def record_in(value: object) -> Record | str:
    """The flat record of a JSON value, or what is wrong with it."""
    return record_of(value) if isinstance(value, dict) else "it is not a JSON object"


def _wraps(line: str, opening: Opening) -> bool:
    """Whether an object has none of the names expected as a key, but has one further in."""
    record, expected = _record(line), opening.request.expected
    if isinstance(record, str) or not record[0].keys().isdisjoint(expected):
        return False
    return any(f'"{name}"' in line for name in expected)


def _record(line: str) -> Record | str:
    try:
        return record_in(DECODER.decode(line))
    except json.JSONDecodeError as error:
        return f"it is not valid JSON: {error.msg} (character {error.colno})"
    except RecursionError:
        return "its JSON is nested too deeply"
