"""Warnings and notes on standard error."""

from __future__ import annotations

import errno

import click

from ._escaping import printable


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
