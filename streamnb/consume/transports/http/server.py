"""The listening socket, and uvicorn on it for as long as the desk can save."""

from __future__ import annotations

import asyncio
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn
import uvloop
from starlette.types import ASGIApp

from ...._schema.wording import option
from ...store.store import Store
from .app import BODY_SECONDS, Application, Inspector
from .connection import IDLE_SECONDS, Connection, Connections
from .desk import Desk
from .guard import Guard, is_loopback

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
                f"{option('host', host)} would let other machines teach the model: set "
                "STREAMNB_TOKEN to a secret that clients must send"
            )
        listener = socket.socket(family, kind, protocol)
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
        except OSError:
            listener.close()
            raise
    except OSError as error:
        place = f"{option('host', host)} {option('port', str(port))}"
        raise OSError(error.errno, error.strerror, place) from error
    with listener:
        yield listener


class Uvicorn(uvicorn.Server):
    def __init__(self, app: ASGIApp, connections: Connections) -> None:
        self._connections = connections
        config = uvicorn.Config(
            app,
            http=partial(Connection, connections),  # type: ignore[arg-type]
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=round(BODY_SECONDS) + 5,
        )
        super().__init__(config)

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:  # each second
            self._connections.sweep()
        return await super().on_tick(counter)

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
        connections = Connections()
        app = Application(self._desk, guard, max_body_bytes, inspect, connections.unsent)
        self._uvicorn = Uvicorn(app, connections)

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
