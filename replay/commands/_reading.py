"""The column flags and the reading flags, shared by every command that reads a table."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import click

from ..reading import Options, ReadError
from ..reading.formats import FORMATS
from ..reading.source import find_encoding
from ..reading.table import NoTarget

_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_COLUMN_FLAGS = {
    "numeric": "Read these columns as numbers.",
    "categorical": "Read these columns as levels.",
    "text": "Read these columns as text.",
    "datetime": "Read these columns as dates: hour, weekday, day and month.",
    "vector": "Read these columns as vectors: lists of numbers, all of one length.",
    "ignore": "Leave these columns out.",
}


def reading_options(
    *, target: bool = True, weight: bool = False
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Add the flags to a command, which receives them as `reading: Options`."""
    flags = [
        click.option(
            "--target",
            metavar="COL",
            multiple=True,  # or else a repeat would go unseen
            callback=_target,
            help="The labels: a column's name or number.",
        ),
        *(
            click.option(f"--{kind}", metavar="COL,...", multiple=True, help=help)
            for kind, help in _COLUMN_FLAGS.items()
        ),
        click.option(
            "--format",
            type=click.Choice(sorted(FORMATS), case_sensitive=False),
            help="For a file whose content does not settle it.",
        ),
        click.option("--sheet", metavar="NAME", help="The worksheet of a workbook."),
        click.option(
            "--encoding",
            metavar="NAME",
            callback=_encoding,
            help="For a file without a byte-order mark; UTF-8 by default.",
        ),
        click.option(
            "--encoding-errors",
            type=click.Choice(["strict", "replace"]),
            default="strict",
            help="Whether a byte that does not decode stops the run, or is replaced.",
        ),
        click.option(
            "--delimiter", metavar="CHAR", callback=_delimiter, help="Between cells, or 'tab'."
        ),
        click.option("--header/--no-header", default=None, help="Whether columns are named."),
        click.option(
            "--header-line", metavar="N", type=click.IntRange(1), help="The line of the names."
        ),
        click.option(
            "--data-line", metavar="N", type=click.IntRange(1), help="The line of the first row."
        ),
        click.option("--quotes/--no-quotes", default=None, help="Whether quotes enclose cells."),
        click.option(
            "--decimal", metavar="point|comma", callback=_decimal, help="The decimal mark."
        ),
        click.option(
            "--date-order",
            type=click.Choice(["dmy", "mdy", "ymd"]),
            help="The order of day, month and year in dates such as 01/02/03.",
        ),
        click.option(
            "--missing",
            metavar="TEXT",
            multiple=True,
            callback=lambda ctx, param, value: value or None,
            help="A spelling of a missing value, in place of ?, NA, null and so on. Repeatable.",
        ),
        click.option(
            "--fold-spelling",
            is_flag=True,
            help="Make one label or level of Spam, SPAM and 'spam.', and of 1 and 1.0.",
        ),
        click.option(
            "--totals/--no-totals",
            default=None,
            help="Whether a last row that begins with 'Total' is totals, and so left out.",
        ),
        click.option("--strict", is_flag=True, help="Stop at the first bad row."),
    ][0 if target else 1 :]
    if target:
        flags.append(
            click.option(
                "--label-separator",
                metavar="CHAR",
                callback=_separator,
                help="Between the labels in a cell, such as '|'. A row may then have several.",
            )
        )
    if weight:
        flags.insert(
            1, click.option("--weight", metavar="COL", help="How much each row is learned.")
        )

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def with_options(*args: Any, **values: Any) -> Any:
            names = [field.name for field in dataclasses.fields(Options) if field.name in values]
            reading = Options(**{name: values.pop(name) for name in names})
            try:
                return function(*args, reading=reading, **values)
            except NoTarget as error:
                raise click.UsageError(str(error)) from error

        for flag in reversed(flags):
            flag(with_options)
        return with_options

    return decorate


def _target(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(values) > 1:
        raise click.BadParameter(
            "give it once. For several labels a row, put them in one column, as in 'a|b', "
            "and use --label-separator '|'"
        )
    return values[0] if values else None


def _encoding(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    try:
        find_encoding(value)
    except ReadError as error:
        raise click.BadParameter(str(error)) from error
    return value


def _delimiter(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value is None:
        return None
    value = _DELIMITERS.get(value.lower(), value)
    if len(value) != 1 or value in '"\r\n':
        raise click.BadParameter("give one character other than a quote or a line end, or 'tab'")
    return value


def _separator(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value == "":
        raise click.BadParameter("it is empty")
    return value and _DELIMITERS.get(value.lower(), value)


def _decimal(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value is not None and value not in _DECIMALS:
        raise click.BadParameter("give point or comma")
    return value and _DECIMALS[value]
