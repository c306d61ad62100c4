"""One client's connection, and the limits on what all of them may hold."""

from __future__ import annotations

import asyncio
import resource
import time
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

IDLE_SECONDS = 75  # after an answer: longer than clients and proxies keep theirs
STALL_SECONDS = 30.0  # for the headers of a request, or with an answer that is not read
LAST_SECONDS = 2.0  # after a request to stop, for a body to come or an answer to go

_MOST_HEADER_BYTES = 2**16
_MOST_CONNECTIONS = 10_000
_OWN_DESCRIPTORS = 96  # for the state, the event loop and the clients' libraries


class Connections:
    """Keeps descriptors free for the state, by closing the connection that is longest idle."""

    def __init__(self) -> None:
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        if descriptors == resource.RLIM_INFINITY:
            descriptors = 2 * _MOST_CONNECTIONS
        self._most = min(max(descriptors - _OWN_DESCRIPTORS, descriptors // 2), _MOST_CONNECTIONS)
        self.all: dict[Connection, None] = {}  # by the time of the last data, oldest first
        self.blocked: set[Connection] = set()  # whose clients are behind with reading

    def admit(self, new: Connection) -> None:
        self.all[new] = None
        if len(self.all) > self._most:
            next(each for each in self.all if each is new or each.awaits_client).drop()

    def unsent(self) -> int:
        """The bytes of answers that wait for their clients to read."""
        return sum(each.transport.get_write_buffer_size() for each in self.blocked)

    def sweep(self) -> None:
        now = time.monotonic()
        for each in [each for each in self.all if each.is_stalled(now)]:
            each.drop()


class Connection(HttpToolsProtocol):
    def __init__(self, peers: Connections, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._peers = peers
        self._header_bytes = 0  # httptools keeps headers in memory, however long they go on.
        self._head_since: float | None = time.monotonic()  # while a request's head is due
        self._unsent = (0, 0.0)  # bytes, and since when

    @property
    def awaits_client(self) -> bool:
        """Whether no complete request is being worked on or answered."""
        cycle = self.cycle
        is_answered = cycle is None or cycle.response_complete or cycle.more_body
        return is_answered and not self.transport.get_write_buffer_size()

    def is_stalled(self, now: float) -> bool:
        if (unsent := self.transport.get_write_buffer_size()) != self._unsent[0]:
            self._unsent = unsent, now
        if unsent:
            return now - self._unsent[1] > STALL_SECONDS
        since = self._head_since
        return since is not None and now - since > STALL_SECONDS and self.awaits_client

    def drop(self) -> None:
        self._peers.all.pop(self, None)
        self.transport.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._peers.admit(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._peers.all.pop(self, None)
        self._peers.blocked.discard(self)
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        self._peers.blocked.add(self)
        super().pause_writing()

    def resume_writing(self) -> None:
        self._peers.blocked.discard(self)
        super().resume_writing()

    def shutdown(self) -> None:
        super().shutdown()
        self.loop.call_later(LAST_SECONDS, self._drop_unless_working)

    def data_received(self, data: bytes) -> None:
        self._peers.all[self] = self._peers.all.pop(self, None)
        self._header_bytes += len(data)
        self._unset_keepalive_if_required()
        while data and not self.transport.is_closing():
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:
                data = self._without_upgrade(data[upgrade.args[0] :])
            except httptools.HttpParserError:
                self.send_400_response("The request is not valid HTTP.")
        if self._header_bytes > _MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are larger than {_MOST_HEADER_BYTES} bytes.")
        elif self._head_since is None and self.cycle.response_complete:
            self._head_since = time.monotonic()  # It goes on with a body that has been refused.

    def on_message_begin(self) -> None:
        self._head_since = self._head_since or time.monotonic()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes, self._head_since = 0, None
        if not self.parser.should_upgrade():
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self.parser.should_upgrade():
            super().on_message_complete()

    def _without_upgrade(self, rest: bytes) -> bytes:
        """The request again, for a new parser. The old one took its body for another protocol.

        Java's client and curl can offer HTTP/2 in this way, and go on if it is ignored.
        """
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":
            self.send_400_response("This is no proxy.")
            return b""
        lines = [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        return b"\r\n".join([b"%s %s HTTP/%s" % (method, self.url, version), *lines, b"", rest])

    def _drop_unless_working(self) -> None:
        if self.awaits_client or self.transport.get_write_buffer_size():
            self.drop()
        elif self in self._peers.all:
            self.loop.call_later(LAST_SECONDS, self._drop_unless_working)
