"""The routes, and the limits on what a request may cost."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from prometheus_client.exposition import choose_encoder
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...._schema.wording import option
from ... import _status
from ...handler.events import encode
from ...store import checkpoint
from . import MAX_BODY_BYTES, openapi
from .arrays import split
from .desk import Desk, Stopped
from .guard import Guard

MOST_EVENTS = 10_000  # in one array
MOST_REQUESTS = 1000  # in hand at once
BODIES_IN_HAND = 8  # the bytes of events and answers in hand at once, in the largest bodies
ANSWER_BODIES = 4  # the bytes of one array's answers, likewise
_SMALL_ANSWER = 2**16  # bytes, for which every connection has room
BODY_SECONDS = 30.0
_SCRAPE_SECONDS = 1.5
_RETRY = {"Retry-After": "1"}
_LONGEST_CAUSE = 1000

Inspector = Callable[[Any, dict[str, Any]], dict[str, Any]]  # of a model and its consumer


class Application:
    """The ASGI application. Events are spared the router, which serves the rest."""

    def __init__(
        self,
        desk: Desk,
        guard: Guard,
        max_body_bytes: int,
        inspect: Inspector,
        unsent: Callable[[], int],
    ) -> None:
        self._desk, self._guard, self._inspect, self._unsent = desk, guard, inspect, unsent
        self._max_body_bytes = max_body_bytes
        self._room = BODIES_IN_HAND * max(max_body_bytes, MAX_BODY_BYTES)
        self._max_answer_bytes = ANSWER_BODIES * max(max_body_bytes, MAX_BODY_BYTES)
        self._requests = self._bytes = self._answer_bytes = self._overloads = 0
        self._metrics = _status.registry(
            lambda: _status.figures(desk.store) | {"overloads": self._overloads}
        )
        routes = [
            Route("/health", self._health),
            Route("/metrics", self._scrape),
            Route("/model", self._model),
            Route("/openapi.json", self._openapi),
        ]
        refusals = dict.fromkeys([HTTPException, Stopped], _refused)
        self._others = Starlette(routes=routes, exception_handlers=refusals)
        self._others.router.redirect_slashes = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
        respond: ASGIApp = self._others
        try:
            self._guard.check(method, path, headers)
            if path == "/events":
                if method != "POST":
                    raise HTTPException(405, headers={"Allow": "POST"})
                self._check_size(int(headers.get(b"content-length", 0)))
                return await self._events(scope, receive, send)
        except (HTTPException, Stopped) as error:
            respond = _refusal(error)
        await respond(scope, receive, send)

    async def _events(self, scope: Scope, receive: Receive, send: Send) -> None:
        chunks: list[bytes] = []
        requests = answer_bytes = 0
        try:
            async with asyncio.timeout(BODY_SECONDS):
                message = await receive()  # Until this, it holds no more than an idle connection.
                self._requests += (requests := 1)
                size = self._take(message, chunks, 0)
                while message["more_body"]:
                    size = self._take(message := await receive(), chunks, size)
            events, is_array = _events_in(b"".join(chunks))
            self._answer_bytes += (answer_bytes := self._answer_size(events))
            answer = await self._desk.answer(events, self._max_answer_bytes)
            response = _json(_answers(answer) if is_array else _only_answer(answer[0]))
            del answer
            await response(scope, receive, send)
        except TimeoutError:
            cause = f"the body took more than {BODY_SECONDS:g} s"
            raise HTTPException(408, cause, {"Connection": "close"}) from None
        finally:
            self._requests -= requests
            self._bytes -= sum(map(len, chunks))
            self._answer_bytes -= answer_bytes

    def _take(self, message: Message, chunks: list[bytes], size: int) -> int:
        """Add a part to a body of this size, if there is room. Returns its new size."""
        if message["type"] == "http.disconnect":
            raise HTTPException(400, "the body is incomplete")
        chunks.append(chunk := message["body"])
        self._bytes += len(chunk)
        self._check_size(size := size + len(chunk))  # It may have come with no length.
        unsaved = self._desk.store.pending_bytes
        if self._requests > MOST_REQUESTS or self._bytes > self._room or unsaved > self._room:
            raise self._overload()
        return size

    def _answer_size(self, events: list[bytes]) -> int:
        """About how large the answer will be, if there is room for it."""
        each = self._desk.answer_bytes()
        if (size := each * len(events)) > _SMALL_ANSWER:
            size = each * sum(b'"x"' in event for event in events)  # A label's answer is null.
        if size > max(self._max_answer_bytes, each):
            raise HTTPException(
                413,
                f"the answers would be larger than {self._max_answer_bytes} bytes: send at most "
                f"{max(1, self._max_answer_bytes // each)} rows at a time, or serve with "
                + option("top"),
            )
        if size > _SMALL_ANSWER:
            held = self._answer_bytes + self._unsent()
            if held and self._bytes + held + size > self._room:
                raise self._overload()
        return size

    def _overload(self) -> HTTPException:
        self._overloads += 1
        return HTTPException(503, "the server is overloaded: send this again", _RETRY)

    def _check_size(self, size: int) -> None:
        if size > self._max_body_bytes:
            limit = f"{self._max_body_bytes} bytes ({option('max_body_bytes')})"
            raise HTTPException(413, f"the body is larger than {limit}")

    async def _health(self, request: Request) -> Response:
        self._desk.check()
        return _json({"status": "ready"})

    async def _scrape(self, request: Request) -> Response:
        with suppress(TimeoutError):  # A slow disk is when the figures are most wanted.
            await asyncio.wait_for(self._desk.sync(), _SCRAPE_SECONDS)
        write, kind = choose_encoder(request.headers.get("accept", ""))
        return Response(write(self._metrics), headers={"Content-Type": kind})

    async def _model(self, request: Request) -> Response:
        await self._desk.sync()
        store = self._desk.store
        return _json(self._inspect(store.handler.model, checkpoint.described(store.last)))

    async def _openapi(self, request: Request) -> Response:
        return _json(openapi.DOCUMENT)


def _events_in(body: bytes) -> tuple[list[bytes], bool]:
    """The events of a body, and whether it is an array."""
    try:
        events = split(body, MOST_EVENTS)
    except (ValueError, OverflowError) as error:
        raise _bad_request(error) from None
    return ([body], False) if events is None else (events, True)


def _only_answer(answer: Any) -> Any:
    if isinstance(answer, Exception):
        raise _bad_request(answer)
    return answer


def _answers(answers: list[Any]) -> list[Any]:
    return [_error(str(one)) if isinstance(one, Exception) else one for one in answers]


def _bad_request(error: Exception) -> HTTPException:
    return HTTPException(413 if type(error) is OverflowError else 400, str(error))


async def _refused(request: Request, error: Exception) -> Response:
    return _refusal(error)


def _refusal(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json(_error(error.detail), error.status_code, error.headers)
    return _json(_error(f"the server cannot save, and is stopping: {error}"), 503, _RETRY)


def _error(cause: str) -> dict[str, str]:
    return {"error": cause[:_LONGEST_CAUSE].encode(errors="backslashreplace").decode()}


def _json(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encode(content), status, headers, "application/json")
