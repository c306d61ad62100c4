"""Warnings and notes on standard error."""

from __future__ import annotations

import click

from ._escaping import printable


def warn(message: str) -> None:
    """Tell the user of something that may make the results mislead."""
    note(f"Warning: {message}")


def note(message: str) -> None:
    """Tell the user what is happening."""
    click.echo(printable(message), err=True)
