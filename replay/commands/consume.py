"""`streamnb consume`: predict and learn from a stream of events, for as long as it lasts."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Literal, TextIO

import click

from streamnb.consume._inner import (
    Loop,
    Schedule,
    addresses,
    checkpoint,
    folder,
    serving_metrics,
)

from .._interrupts import stopping_by
from .._messages import note
from ._consumer_flags import asked_schema, consumer_options, state_option
from ._consumer_process import collecting_rarely, showing_log
from ._consumer_state import open_state
from ._help import Sectioned
from ._models import ModelChoice, Number

__all__ = ["command"]

_SECONDS = Number(0, min_open=True)


def _host_and_port(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    host, _, port = text.rpartition(":")
    return host.strip("[]") or "127.0.0.1", click.IntRange(0, 65535)(port, param, ctx)


def _properties(ctx: click.Context, param: click.Parameter, file: TextIO | None) -> Any:
    settings = {}
    for number, line in enumerate(file or (), 1):
        key, separator, value = (part.strip() for part in line.partition("="))
        if line.strip() and not key.startswith("#"):
            if not separator:  # The line is not shown: it may be a password.
                raise click.BadParameter(f"line {number} is not KEY=VALUE")
            settings[key] = value
    return settings


@click.command(
    "consume",
    cls=Sectioned,
    common="state load model output follow min-confidence label-timeout metrics",
    context_settings={"allow_extra_args": True},
)
@click.argument("source")
@state_option
@click.option(
    "--output",
    default="-",
    metavar="ADDRESS",
    help="Where predictions go: a file, stream or topic; standard output by default.",
)
@click.option(
    "--dead-letters",
    metavar="ADDRESS",
    help=f"Where bad events go; {folder.DEAD_LETTERS} in the state folder by default.",
)
@click.option("--follow", is_flag=True, help="Wait for more lines at the end of a file.")
@click.option(
    "--until-idle",
    type=Number(0),
    metavar="SECONDS",
    help="End once the source has been quiet for this long.",
)
@click.option(
    "--checkpoint-events",
    type=click.IntRange(min=1),
    default=Schedule.checkpoint_events,
    show_default=True,
    help="Checkpoint after this many events.",
)
@click.option(
    "--checkpoint-seconds",
    type=_SECONDS,
    default=Schedule.checkpoint_seconds,
    show_default=True,
    help="Checkpoint this often.",
)
@click.option(
    "--source-is",
    type=click.Choice(["new", "moved"]),
    help="Accept another source over an existing state: new drops the saved position, and moved "
    "keeps it.",
)
@click.option(
    "--max-event-bytes",
    type=click.IntRange(min=1),
    default=addresses.Settings.max_event_bytes,
    show_default=True,
    help="A larger event is a dead letter.",
)
@click.option(
    "--metrics",
    metavar="[HOST:]PORT",
    callback=_host_and_port,
    help="Serve Prometheus metrics, on 127.0.0.1 unless a host is given.",
)
@click.option(
    "--kafka-config",
    type=click.File(encoding="utf-8-sig"),
    callback=_properties,
    help="Kafka client settings such as SASL and TLS, one KEY=VALUE a line.",
)
@consumer_options
def command(
    source: str,
    state: Path,
    output: str,
    dead_letters: str | None,
    source_is: Literal["new", "moved"] | None,
    load: Path | None,
    metrics: tuple[str, int] | None,
    models: ModelChoice,
    **flags: Any,
) -> None:
    """Predict and learn from events, exactly once across restarts.

    SOURCE is a JSON Lines file, - for standard input, redis://HOST:PORT/DB?stream=NAME or
    kafka://HOST:PORT/TOPIC. Set STREAMNB_REDIS_PASSWORD to keep a password out of the address.

    \b
    {"id": 7, "x": {...}}               predict, and keep the row for a later label
    {"id": 7, "x": {...}, "y": "spam"}  predict, score and learn
    {"id": 7, "y": "spam"}              a late label, or a correction
    {"rename": {"old": "new"}}, {"drop": "spam"} and {"erase": 7} are as `streamnb edit`.
    """
    folder.check_system()
    if click.get_current_context().args:  # click would quote them, and one may hold a password.
        raise click.UsageError("consume takes one SOURCE; name an output with --output")
    schedule = Schedule(
        flags["checkpoint_events"],
        flags["checkpoint_seconds"],
        flags["status_seconds"],
        flags["until_idle"],
    )
    settings = addresses.Settings(
        flags["max_event_bytes"],
        flags["follow"],
        schedule.checkpoint_seconds,
        os.environ.get("STREAMNB_REDIS_PASSWORD") or None,
        flags["kafka_config"],
    )
    asked = asked_schema(flags)
    outputs = {
        "--output": output,
        "--dead-letters": dead_letters or str(state / folder.DEAD_LETTERS),
    }

    with _reporting([source, *outputs.values()], settings), ExitStack() as stack:
        events = stack.enter_context(closing(addresses.open_source(source, settings)))
        store = stack.enter_context(open_state(state, load, models, asked, flags))
        _check_distinct(source, state, load, outputs)
        predictions = stack.enter_context(closing(addresses.open_sink(output, settings)))
        rejects = addresses.open_dead_letters(dead_letters or None, state, settings)
        stack.callback(rejects.close)
        if addresses.is_url(source) and events.channel in (predictions.name, rejects.name):
            raise click.UsageError("an output is the source itself, and would be read back")
        loop = Loop(store, events, predictions, rejects, schedule, settings.max_event_bytes)
        if metrics is not None:
            store.handler._is_monitored = True
            port = stack.enter_context(serving_metrics(*metrics, loop.metrics))
            note(f"metrics are at http://{metrics[0]}:{port}/metrics")
        stack.enter_context(stopping_by(loop.stop))
        stack.enter_context(collecting_rarely())
        loop.attach(source_is)
        loop.run()


def _check_distinct(source: str, state: Path, load: Path | None, outputs: dict[str, str]) -> None:
    """Refuse to append to a file that this run reads."""
    inputs = [
        0 if source == "-" else source,
        state / checkpoint.FILE_NAME,
        load and checkpoint.locate(load),
    ]
    taken = {_identity(file) for file in inputs if file is not None} - {None}
    for flag, address in outputs.items():
        if _identity(1 if address == "-" else address) in taken:
            raise click.UsageError(f"{flag} is a file that this command reads")


def _identity(file: int | str | Path) -> object:
    try:
        status = os.stat(file)
    except OSError:
        unborn = not isinstance(file, int) and not addresses.is_url(str(file))
        return os.path.realpath(str(file)) if unborn else None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def _reporting(given: list[str], settings: addresses.Settings) -> Iterator[None]:
    secrets: list[str] = []
    with showing_log(secrets):
        try:
            secrets += addresses.secrets(given, settings)
            yield
        except addresses.BadAddress as error:
            raise click.UsageError(str(error)) from None
