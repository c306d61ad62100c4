"""The flags that `consume` and `serve` share."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from streamnb._schema.column import AS_ASKED, Column
from streamnb._schema.kinds import BY_KEYWORD
from streamnb._schema.schema import Schema
from streamnb.consume._inner import ON_DISK, Policy, Schedule

from ..evaluation.timing import Duration
from ._deciding import answer_options
from ._models import Number, model_options

_COUNT = click.IntRange(min=0)

state_option = click.option(
    "--state",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder of this consumer's state; made if need be.",
)


def _timeout(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    if text in (None, "never"):
        return None if text is None else math.inf
    try:
        if seconds := Duration.parse(str(text)).amount:
            return seconds
    except ValueError:
        pass
    raise click.BadParameter(f"{text!r} is not a time such as 90s, 15m, 2h or 30d, nor never")


def _role_flag(flag: str, help: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(flag, multiple=True, metavar="NAMES", help=help)


_FLAGS = [
    click.option(
        "--load",
        type=click.Path(path_type=Path),
        help="Start a new state from this saved model, or from the model in another state.",
    ),
    _role_flag("--text", "Features to split into words. Repeat it, or use commas."),
    _role_flag("--categorical", "Features whose values are levels, even if they are numbers."),
    _role_flag("--numeric", "Features that are numbers, even if they come as strings."),
    _role_flag(
        "--datetime", "Features that are dates: their hour, weekday, day and month are used."
    ),
    _role_flag("--vector", "Features that are lists of numbers of one length, such as embeddings."),
    _role_flag("--ignore", "Features to leave out."),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="Of the --datetime features."
    ),
    click.option("--missing", metavar="TEXT", multiple=True, help="A spelling of a missing value."),
    click.option("--fold-spelling", is_flag=True, help="Make one label or level of Spam and SPAM."),
    answer_options,
    click.option(
        "--ask",
        type=Number(0, 1),
        metavar="SHARE",
        help="Have about this share of the answers ask for a label, and score only a random audit.",
    ),
    click.option("--weight", metavar="KEY", help="The key of events that holds a row's weight."),
    click.option("--min-rows", type=_COUNT, help="Be unsure until this many rows are learned."),
    click.option(
        "--max-waiting", type=_COUNT, help=f"Rows kept for a late label; {ON_DISK} at first."
    ),
    click.option(
        "--max-correctable", type=_COUNT, help="Learned rows kept for corrections; 100000 at first."
    ),
    click.option(
        "--label-timeout",
        metavar="TIME",
        callback=_timeout,
        help="A row expires once it has waited this long for its label, such as 30d; or never.",
    ),
    click.option(
        "--default-label",
        metavar="LABEL",
        help="Score and learn a row as this at the timeout, until a real label corrects it.",
    ),
    click.option("--no-learn", is_flag=True, help="Answer frozen and score the labels, this run."),
    click.option(
        "--keep-models",
        type=_COUNT,
        metavar="N",
        help=f"Versions of the model kept for `restore`; {Policy.keep_models} at first.",
    ),
    click.option(
        "--status-seconds",
        type=Number(0),
        default=Schedule.status_seconds,
        show_default=True,
        help="Print a status line this often; 0 for only at the end.",
    ),
    model_options(reads_events=True),
]


def consumer_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add them to a command. Those that a state remembers are None unless they are given."""
    return functools.reduce(lambda inner, flag: flag(inner), reversed(_FLAGS), function)


def asked_schema(flags: dict[str, Any]) -> Schema:
    columns: dict[str, str] = {}
    for flag, role in ((flag, kind.name) for flag, kind in BY_KEYWORD.items()):
        for name in (name.strip() for names in flags[flag] for name in names.split(",")):
            if not name:
                raise click.UsageError(f"--{flag} has an empty name")
            if columns.setdefault(name, role) != role:
                raise click.UsageError(f"{name!r} cannot be both {columns[name]} and {role}")
    if flags["date_order"] and not flags["datetime"]:
        raise click.UsageError("--date-order needs --datetime, to name the features that it is for")
    named = (
        Column(name, kind, AS_ASKED, date_order=flags["date_order"] if kind == "datetime" else None)
        for name, kind in columns.items()
    )
    missing = tuple(map(str.strip, flags["missing"])) or None
    return Schema(columns=tuple(named), missing=missing, fold_spelling=flags["fold_spelling"])
