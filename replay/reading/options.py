"""What the user can say about a file, and the limits of reading."""

from __future__ import annotations

from dataclasses import dataclass

from streamnb._schema import inference

MAX_CELL = 1 << 20  # characters
MAX_LINE = 1 << 24  # characters
MAX_COLUMNS = 20_000
LOOK_ROWS = inference.LOOK_ROWS  # The first look ends after this many rows,
LOOK_SIZE = 1 << 22  # or about this many characters,
LOOK_SECONDS = 0.5  # or once a pipe has taken this long and has nothing more to give.


@dataclass(frozen=True)
class Options:
    """The reading flags. A column is a name or a 1-based number; None means "work it out"."""

    target: str | None = None
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    quotes: bool | None = None
    decimal: str | None = None
    missing: tuple[str, ...] | None = None
    fold_spelling: bool = False
    totals: bool | None = None
    strict: bool = False
    format: str | None = None
    sheet: str | None = None
    encoding_errors: str = "strict"
    datetime: tuple[str, ...] = ()
    date_order: str | None = None
    vector: tuple[str, ...] = ()
    header_line: int | None = None
    data_line: int | None = None
    weight: str | None = None
    label_separator: str | None = None
    multilabel: bool | None = False  # as the model is; None where the file is to choose it
    tenant_column: str | None = None  # the model's `tenant`
