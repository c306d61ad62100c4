"""The habits of the long-lived commands, `consume` and `serve`."""

from __future__ import annotations

import gc
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from .._messages import note, warn


@contextmanager
def showing_log(secrets: Sequence[str] = ()) -> Iterator[None]:
    """Show the consumer's log, and word its failures, with every secret struck out."""

    def censored(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, "***")
        return text

    class Messages(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            (warn if record.levelno >= logging.WARNING else note)(censored(record.getMessage()))

    log, messages = logging.getLogger("streamnb.consume"), Messages()
    log.setLevel(logging.DEBUG)
    log.addHandler(messages)
    try:
        yield
    except click.UsageError as error:
        raise click.UsageError(censored(error.format_message()), error.ctx) from None
    except ValueError as error:
        raise ValueError(censored(str(error))) from None
    finally:
        log.removeHandler(messages)


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """Kept rows are many objects and no cycles, which collections would only walk."""
    before = gc.get_threshold()
    gc.set_threshold(500_000)
    try:
        yield
    finally:
        gc.set_threshold(*before)
