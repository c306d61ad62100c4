"""One module per file format, each a `base.Format` that yields the same grids of cells."""

from __future__ import annotations

from streamnb._schema.spellings import listed
from streamnb._schema.wording import option

from ..problems import ReadError
from .arff import Arff
from .base import Format, Opening
from .delimited import Delimited
from .dialect import shows_a_row
from .fasttext import FastText
from .folder import Folder
from .json_array import JsonArray
from .json_lines import JsonLines
from .libsvm import Libsvm
from .mail import Mail
from .parquet import Parquet
from .xlsx import Workbook

# By the name that the option `format` takes. Delimited text is what no other format claims.
FORMATS: dict[str, type[Format]] = {
    "parquet": Parquet,
    "folder": Folder,
    "xlsx": Workbook,
    "mail": Mail,
    "json": JsonArray,
    "jsonl": JsonLines,
    "arff": Arff,
    "libsvm": Libsvm,
    "fasttext": FastText,
    "csv": Delimited,
}
_OWN_OPTIONS: dict[str, list[type[Format]]] = {
    "delimiter": [Delimited],
    "sheet": [Workbook],
    "header_line": [Delimited, Workbook],
    "data_line": [Delimited, Workbook],
}


def open_format(opening: Opening) -> Format:
    """The format that the options name, or else the one that the content shows."""
    options = opening.options
    if options.format is not None and options.format not in FORMATS:
        raise ReadError(f"there is no format {options.format!r}; choose from: {listed(FORMATS)}")
    found = FORMATS[options.format] if options.format else _recognised(opening)
    for name, formats in _OWN_OPTIONS.items():
        if getattr(options, name) is not None and found not in formats:
            opening.problems.warn(
                f"{opening.name} is {found.title}, so {option(name)} does not apply"
            )
    return found(opening)


def _recognised(opening: Opening) -> type[Format]:
    def claiming(lines: list[str]) -> type[Format] | None:
        return next((each for each in FORMATS.values() if each.has_lines(lines, opening)), None)

    for each in FORMATS.values():
        if each.has_mark(opening):
            return each
    lines = opening.lines(
        lambda lines: bool(claiming(lines)) or shows_a_row(lines, opening.options)
    )
    return claiming(lines) or Delimited
