"""Warnings and notes on standard error, and their remedies as flags."""

from __future__ import annotations

import errno
from typing import Any

import click

from streamnb._schema.wording import Wording

from ._escaping import printable


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


class FlagWording(Wording):
    shuffle = "use --shuffle SEED"
    threshold = "--positive and --min-recall choose"
    char_ngrams = "--char-ngrams 1,2"
    encoder = "--encoder"
    as_events = "`streamnb replay FILE --target COL --events` prints its rows as events"

    def option(self, name: str, value: Any) -> str:
        if name == "kinds":
            return "--numeric, --categorical or --text"
        if value is None or isinstance(value, bool):
            return flag("no_" * (value is False) + name)
        word = {".": "point", ",": "comma"}[value] if name == "decimal" else value
        return f"{flag(name)} {word if word[:1].isalnum() else repr(word)}"

    def several_labels(self, separator: str | None) -> str:
        in_file = f" or, for a file, use --label-separator {separator!r}" if separator else ""
        return f"give --model multilabel a list of them{in_file}"

    def kind(self, kind: str, feature: Any) -> str:
        return f"--{kind} {feature!r:.100}"


def warn(message: str) -> None:
    """Tell the user of something that may make the results mislead."""
    note(f"Warning: {message}")


def note(message: str) -> None:
    """Tell the user what is happening."""
    try:
        click.echo(printable(message), err=True)
    except OSError as error:
        if error.errno != errno.EIO:  # The terminal has closed, and the work must still be saved.
            raise
