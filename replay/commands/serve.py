"""`streamnb serve`: a consumer whose events come over HTTP."""

from __future__ import annotations

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from streamnb.consume._inner import MAX_BODY_BYTES, addresses, folder, http_server

from .._interrupts import stopping_by
from ._consumer_flags import asked_schema, consumer_options, state_option
from ._consumer_process import collecting_rarely, showing_log
from ._consumer_state import open_state
from ._facts import model_facts, plain
from ._help import Sectioned
from ._models import ModelChoice

__all__ = ["command"]


@click.command(
    "serve", cls=Sectioned, common="state host port load model min-confidence label-timeout"
)
@state_option
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any but loopback needs STREAMNB_TOKEN.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any."
)
@click.option(
    "--max-body-bytes",
    type=click.IntRange(min=1),
    default=MAX_BODY_BYTES,
    show_default=True,
    help="A larger request is refused.",
)
@click.option(
    "--max-event-bytes",
    type=click.IntRange(min=1),
    default=addresses.Settings.max_event_bytes,
    show_default=True,
    help="A larger event is refused.",
)
@consumer_options
def command(
    state: Path, host: str, port: int, load: Path | None, models: ModelChoice, **flags: Any
) -> None:
    """Predict and learn from events over HTTP. What gets a 2xx answer outlasts any crash.

    POST one event, or an array of them, to /events as application/json. GET /health, /metrics,
    /model and /openapi.json tell the rest. If STREAMNB_TOKEN is set, send it as a bearer token.

    \b
    {"id": 7, "x": {...}}               predict, and keep the row for a later label
    {"id": 7, "x": {...}, "y": "spam"}  predict, score and learn
    {"id": 7, "y": "spam"}              a late label, or a correction
    {"rename": {"old": "new"}}, {"drop": "spam"} and {"erase": 7} are as `streamnb edit`.
    """
    folder.check_system()
    http = http_server()
    asked = asked_schema(flags)
    token = os.fsencode(os.environ.get("STREAMNB_TOKEN", "")).strip() or None
    with showing_log(), ExitStack() as stack:
        try:
            listener = stack.enter_context(http.bound(host, port, token))
        except http.NotLoopback as error:
            raise click.UsageError(str(error)) from None
        server = http.Server(
            stack.enter_context(open_state(state, load, models, asked, flags)),
            http.Guard(token, host),
            lambda model, consumer: plain(model_facts(model) | {"consumer": consumer}),
            max_event_bytes=flags["max_event_bytes"],
            max_body_bytes=flags["max_body_bytes"],
            status_seconds=flags["status_seconds"],
        )
        stack.enter_context(stopping_by(server.stop))
        stack.enter_context(collecting_rarely())
        server.run(listener)
