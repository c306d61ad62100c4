"""The listening socket, and uvicorn on it for as long as the desk can save."""

from __future__ import annotations

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
import uvloop
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from ...store.store import Store
from .app import BODY_SECONDS, Application, Inspector
from .desk import Desk
from .guard import Guard, is_loopback

_MOST_HEADER_BYTES = 2**16

log = logging.getLogger(__package__)


class NotLoopback(ValueError):
    """Others could reach the server, and nothing would keep them out."""


@contextmanager
def bound(host: str, port: int, token: bytes | None) -> Iterator[socket.socket]:
    """Take the address. Connections are refused until the server runs."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
        if token is None and not is_loopback(str(address[0])):
            raise NotLoopback(
                f"--host {host} would let other machines teach the model: set STREAMNB_TOKEN to a "
                "secret that clients must send"
            )
        listener = socket.socket(family, kind, protocol)
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
        except OSError:
            listener.close()
            raise
    except OSError as error:
        raise OSError(error.errno, error.strerror, f"--host {host} --port {port}") from error
    with listener:
        yield listener


class _Protocol(HttpToolsProtocol):
    """httptools keeps a request's headers in memory, however long they go on."""

    _header_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > _MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are larger than {_MOST_HEADER_BYTES} bytes.")

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)


class Uvicorn(uvicorn.Server):
    def __init__(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app,
            http=_Protocol,
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than clients and proxies keep theirs
            timeout_graceful_shutdown=round(BODY_SECONDS) + 5,
        )
        super().__init__(config)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # The command has them, and ends with 0 after a request to stop.


class Server:
    """Runs a store behind a socket."""

    def __init__(
        self,
        store: Store,
        guard: Guard,
        inspect: Inspector,
        *,
        max_event_bytes: int,
        max_body_bytes: int,
        status_seconds: float,
    ) -> None:
        self._store = store
        self._desk = Desk(store, max_event_bytes, status_seconds)
        self._uvicorn = Uvicorn(Application(self._desk, guard, max_body_bytes, inspect))

    def stop(self) -> None:
        """Answer the requests in hand, save and return. Safe in a signal handler."""
        self._uvicorn.should_exit = True

    def run(self, listener: socket.socket) -> None:
        self._store.commit(self._store.handler.position)
        listener.listen(self._uvicorn.config.backlog)
        host, port = listener.getsockname()[:2]
        log.info("serving at http://%s:%d", f"[{host}]" if ":" in host else host, port)
        uvloop.run(self._serve(listener))
        if self._desk.failure is not None:
            raise self._desk.failure
        self._store.end()
        log.info("%s", self._desk.summary())

    async def _serve(self, listener: socket.socket) -> None:
        committing = asyncio.create_task(self._desk.run())
        committing.add_done_callback(lambda _: self.stop())
        await self._uvicorn.serve([listener])
        self._desk.close()
        await committing
