"""The routes, and the limits on what a request may cost."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ... import _status
from ...handler.events import encode, split
from ...store import checkpoint
from . import MAX_BODY_BYTES, openapi
from .desk import Desk, Stopped
from .guard import Guard

MOST_EVENTS = 10_000  # in one array
MOST_REQUESTS = 1000  # in hand at once
BODIES_IN_HAND = 8  # the bytes of events in hand at once, in bodies of the largest size
BODY_SECONDS = 30.0
_SCRAPE_SECONDS = 1.5
_RETRY = {"Retry-After": "1"}
_LONGEST_CAUSE = 1000

Inspector = Callable[[Any, dict[str, Any]], dict[str, Any]]  # of a model and its consumer


def application(desk: Desk, guard: Guard, max_body_bytes: int, inspect: Inspector) -> ASGIApp:
    api = _Api(desk, max_body_bytes, inspect)
    routes = [
        Route("/events", api.events, methods=["POST"]),
        Route("/health", api.health),
        Route("/metrics", api.metrics),
        Route("/model", api.model),
        Route("/openapi.json", api.openapi),
    ]
    refusals = dict.fromkeys([HTTPException, Stopped, ClientDisconnect], _refused)
    app = Starlette(routes=routes, exception_handlers=refusals)
    app.router.redirect_slashes = False

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            guard.check(scope["method"], scope["path"], dict(scope["headers"]))
        except HTTPException as error:
            await _refusal(error)(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guarded


class _Api:
    def __init__(self, desk: Desk, max_body_bytes: int, inspect: Inspector) -> None:
        self._desk, self._inspect = desk, inspect
        self._max_body_bytes = max_body_bytes
        self._room = BODIES_IN_HAND * max(max_body_bytes, MAX_BODY_BYTES)
        self._requests = self._bytes = self._overloads = 0
        self._metrics = _status.registry(
            lambda: _status.figures(desk.store) | {"overloads": self._overloads}
        )

    async def events(self, request: Request) -> Response:
        self._check_size(int(request.headers.get("content-length", 0)))
        chunks: list[bytes] = []
        self._requests += 1
        try:
            await self._read(request, chunks)
            return _json(await self._answer(b"".join(chunks)))
        finally:
            self._requests -= 1
            self._bytes -= sum(map(len, chunks))

    async def health(self, request: Request) -> Response:
        self._desk.check()
        return _json({"status": "ready"})

    async def metrics(self, request: Request) -> Response:
        with suppress(TimeoutError):  # A slow disk is when the figures are most wanted.
            await asyncio.wait_for(self._desk.sync(), _SCRAPE_SECONDS)
        write, kind = choose_encoder(request.headers.get("accept", ""))
        return Response(write(self._metrics), headers={"Content-Type": kind})

    async def model(self, request: Request) -> Response:
        await self._desk.sync()
        store = self._desk.store
        return _json(self._inspect(store.handler.model, checkpoint.described(store.last)))

    async def openapi(self, request: Request) -> Response:
        return _json(openapi.DOCUMENT)

    async def _answer(self, body: bytes) -> Any:
        try:
            events = split(body)
        except ValueError as error:
            raise HTTPException(400, str(error)) from None
        if events is None:
            (answer,) = await self._desk.answer([body])
            if isinstance(answer, Exception):
                raise HTTPException(413 if type(answer) is OverflowError else 400, str(answer))
            return answer
        if len(events) > MOST_EVENTS:
            raise HTTPException(413, f"an array may have {MOST_EVENTS} events, not {len(events)}")
        answers = await self._desk.answer(events)
        return [_error(str(one)) if isinstance(one, Exception) else one for one in answers]

    async def _read(self, request: Request, chunks: list[bytes]) -> None:
        size = 0
        self._check_load()
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while True:
                    message = await request.receive()
                    if message["type"] == "http.disconnect":
                        raise ClientDisconnect
                    chunks.append(chunk := message["body"])
                    size += len(chunk)
                    self._bytes += len(chunk)
                    self._check_size(size)  # It may have come with no length.
                    self._check_load()
                    if not message["more_body"]:
                        return
        except TimeoutError:
            raise HTTPException(408, f"the body took more than {BODY_SECONDS:g} s") from None

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            limit = f"{self._max_body_bytes} bytes (--max-body-bytes)"
            raise HTTPException(413, f"the body is larger than {limit}")

    def _check_load(self) -> None:
        unsaved = self._desk.store.pending_bytes
        if self._requests > MOST_REQUESTS or max(self._bytes, unsaved) > self._room:
            self._overloads += 1
            raise HTTPException(503, "the server is overloaded: send this again", _RETRY)


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, Stopped):
        error = HTTPException(503, f"the server cannot save, and is stopping: {error}", _RETRY)
    return _refusal(error if isinstance(error, HTTPException) else HTTPException(400))


def _refusal(error: HTTPException) -> Response:
    return _json(_error(error.detail), error.status_code, error.headers)


def _error(cause: str) -> dict[str, str]:
    return {"error": cause[:_LONGEST_CAUSE].encode(errors="backslashreplace").decode()}


def _json(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encode(content), status, headers, "application/json")
