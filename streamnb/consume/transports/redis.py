"""Redis Streams, through a consumer group.

A group hands out new entries in the order of their ids, so the last id handled tells which of
this consumer's own entries are in a checkpoint. Entries claimed from a dead consumer are older
than that. They are held under a second consumer name, and the cursor lists them one by one.
"""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlencode

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from ..handler.events import encode
from .addresses import BadAddress, Settings, Url
from .base import BATCH, Outage, Payload, Sink, Source, Unreadable

_FIELD = b"data"
_IDS_PER_COMMAND = 5000
_SOCKET_SECONDS = 10
# redis-py's other options take Python objects, or change its retries or the form of its replies.
_CLIENT_OPTION = re.compile(
    r"username|password|client_name|health_check_interval|socket_(keepalive|(connect_)?timeout)"
    r"|ssl_(ca_(certs|data|path)|cert_reqs|certfile|check_hostname|ciphers|keyfile|password)"
)
_TRIMMED = Unreadable("the entry was deleted or trimmed from the stream before it was learned")
# Error replies that pass by themselves, or once the group has been made again.
_PASSING = ("NOGROUP", "UNBLOCKED", "no such key", "BUSY ", "MISCONF", "MASTERDOWN", "NOREPLICAS")

log = logging.getLogger(__package__)


class _Stream:
    """A connection, and one stream on it."""

    def __init__(self, url: Url, settings: Settings, options: dict[str, str]) -> None:
        self._key = options.pop("stream", "")
        database = options.pop("db", url.path or "0")
        if not self._key or not database.isdecimal() or "," in url.hosts:
            raise BadAddress("a Redis address is redis://HOST:PORT/DB?stream=NAME")
        if unknown := [name for name in options if not _CLIENT_OPTION.fullmatch(name)]:
            raise BadAddress(f"{unknown[0]!r} is not a parameter of this Redis address")
        base = f"{url.scheme}://{url.hosts}/{int(database)}"
        self.name = f"{base}?stream={quote(self._key, safe=':/')}"
        try:
            self._client: Any = redis.Redis.from_url(
                f"{base}?{urlencode(options)}",
                username=url.username,
                password=url.password or settings.redis_password,
                protocol=2,
                socket_timeout=_SOCKET_SECONDS,
                socket_connect_timeout=_SOCKET_SECONDS,
                # A read that the client repeated unseen would skip the entries of a lost reply.
                retry=Retry(NoBackoff(), 0),
            )
            pool = self._client.connection_pool
            # Making a connection checks the options. It opens when it is first used.
            self._connection = pool.connection_class(**pool.connection_kwargs)
        except (TypeError, ValueError, redis.RedisError) as error:
            raise BadAddress(f"{self.name}: {error}") from None

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            passing = isinstance(
                error,
                redis.ConnectionError
                | redis.TimeoutError
                | redis.ReadOnlyError
                | redis.OutOfMemoryError,
            ) or any(reply in str(error) for reply in _PASSING)
            if not passing or isinstance(error, redis.AuthenticationError):
                raise ValueError(f"{self.name}: {error}") from None
            self._interrupted()
            raise Outage(f"{self.name}: {error}") from None

    def _interrupted(self) -> None:
        pass

    def close(self) -> None:
        self._connection.disconnect()
        self._client.close()


class BrokerSource(_Stream, Source):
    def __init__(self, url: Url, settings: Settings) -> None:
        options = dict(url.query)
        self._group = options.pop("group", "streamnb")
        self._claim_seconds = _claim_seconds(options.pop("claim_seconds", None), settings)
        super().__init__(url, settings, options)
        self.channel = self.name
        self.name += f"&group={quote(self._group, safe=':/')}"
        self._connected_before = False
        self._next_sweep = 0.0
        self._trimmed_unread = 0

    def seek(self, cursor: Any) -> None:
        self._last: bytes = cursor["last"] if cursor else b"0-0"
        self._claimed: set[bytes] = set(cursor["claimed"] if cursor else ())
        self._unacknowledged: list[bytes] = []
        self._held_since = 0.0  # when the first unacknowledged entry was read
        self._vanished: list[bytes] = []
        self._ids: list[bytes] = []
        self._interrupted()

    def read(self, limit: int, timeout: float) -> Sequence[Payload]:
        count = min(limit, BATCH)
        with self._talking():
            if not self._joined:
                self._join()
            if not (self._asked or self._backlogs) and time.monotonic() >= self._next_sweep:
                self._sweep()
            if self._vanished:
                self._ids, self._vanished = self._vanished[:count], self._vanished[count:]
                return [_TRIMMED] * len(self._ids)
            name, after = next(iter(self._backlogs.items()), (self._consumer, b">"))
            if not self._asked:
                self._ask(name, after, count, "BLOCK", max(1, round(timeout * 1000)))
            entries = self._reply()
            # While this batch is handled, the server can get the next one ready.
            more = len(entries) == count < limit and not self._backlogs
            if more and time.monotonic() < self._next_sweep:
                self._ask(name, after, min(limit - count, BATCH))
        self.ready = not entries and not self._backlogs
        if not entries:
            self._backlogs.pop(name, None)
            return ()
        if self._backlogs:
            self._backlogs[name] = entries[-1][0]
        return self._accept(entries, claimed=name != self._consumer)

    def drain(self) -> Sequence[Payload]:
        with suppress(Outage), self._talking():  # A lost reply's entries stay pending.
            if self._asked and (entries := self._reply()):
                return self._accept(entries, claimed=False)
        return ()

    def origin(self, index: int) -> str:
        return f"{self.name}, entry {self._ids[index].decode()}"

    def cursor(self) -> dict[str, Any]:
        return {"last": self._last, "claimed": sorted(self._claimed)}

    def place(self) -> str:
        return f"entry {self._last.decode()}"

    def confirm_ownership(self) -> None:
        if not self._unacknowledged or time.monotonic() - self._held_since < self._claim_seconds:
            return
        with self._talking():
            pending = self._pending()
        if sum(pending.get(name, 0) for name in self._names) < len(set(self._unacknowledged)):
            self._host.rewind()

    def acknowledge(self) -> None:
        with self._talking():
            while ids := self._unacknowledged[-_IDS_PER_COMMAND:]:
                self._client.xack(self._key, self._group, *ids)
                del self._unacknowledged[-_IDS_PER_COMMAND:]
                self._claimed.difference_update(ids)

    @property
    def _names(self) -> tuple[str, str]:
        return f"{self._consumer}-claimed", self._consumer

    def _interrupted(self) -> None:
        self._connection.disconnect()
        self._joined = self._asked = False

    def _ask(self, name: str, after: bytes, count: int, *options: str | int) -> None:
        self._connection.send_command(
            *("XREADGROUP", "GROUP", self._group, name, "COUNT", count, *options),
            *("STREAMS", self._key, after),
        )
        self._asked = True

    def _reply(self) -> Any:
        """The entries asked for, as they come: [id, [name, value, ...]]. Reshaping is costly."""
        reply = self._connection.read_response(disable_decoding=True)
        self._asked = False
        return reply[0][1] if reply else []

    def _join(self) -> None:
        """Make sure of the group, and go through what is pending before anything new."""
        if self._client.exists(self._key):
            newest = self._client.xinfo_stream(self._key)["last-generated-id"]
        else:
            newest = b"0-0"
        if _order(newest) < _order(self._last):
            log.warning(
                "%s ends at entry %s, before the entry %s already learned: the server lost data, "
                "or the stream was made anew. Only entries after its end will be learned",
                self.name,
                newest.decode(),
                self._last.decode(),
            )
            self._last = newest
        try:
            self._client.xgroup_create(self._key, self._group, self._last, mkstream=True)
            if self._last != b"0-0":
                log.warning("%s had lost its group, now made again at %s", self.name, self.place())
        except redis.ResponseError as error:
            if "BUSYGROUP" not in str(error):
                raise
        self._backlogs = dict.fromkeys(self._names, b"0")  # name: the last pending id read
        if self._connected_before:
            # After an outage everyone's entries look abandoned. Their owners get time to return.
            self._next_sweep = time.monotonic() + self._claim_seconds
        else:
            self._sweep()
        self._joined = self._connected_before = True

    def _accept(self, entries: list[Any], claimed: bool) -> list[Payload]:
        """Note entries for acknowledgement, and return those that have not been handled."""
        if not self._unacknowledged:
            self._held_since = time.monotonic()
        self._ids = [entry[0] for entry in entries]
        self._unacknowledged += self._ids
        if claimed:
            entries = [entry for entry in entries if entry[0] not in self._claimed]
            self._claimed.update(entry[0] for entry in entries)
        else:
            last = _order(self._last)
            if _order(entries[0][0]) <= last:
                entries = [entry for entry in entries if _order(entry[0]) > last]
            if entries:
                self._last = entries[-1][0]
        if len(entries) < len(self._ids):
            self._ids = [entry[0] for entry in entries]
        return [f[1] if f and f[0] == _FIELD and f[1] else _payload(f) for _, f in entries]

    def _pending(self) -> dict[str, int]:
        consumers = self._client.xpending(self._key, self._group)["consumers"]
        return {c["name"].decode(errors="surrogateescape"): c["pending"] for c in consumers}

    def _sweep(self) -> None:
        """Claim the entries that other consumers have left idle."""
        idle = round(self._claim_seconds * 1000)
        for owner in self._pending().keys() - self._names:
            name = owner.encode(errors="surrogateescape")
            while found := self._client.xpending_range(
                self._key, self._group, "-", "+", _IDS_PER_COMMAND, name, idle
            ):
                ids = [entry["message_id"] for entry in found]
                won = self._client.xclaim(
                    self._key, self._group, self._names[0], idle, ids, justid=True
                )
                log.info("claimed %d entries that consumer %r left idle", len(won), owner)
                self._backlogs[self._names[0]] = b"0"
                # Redis 7 drops a deleted entry from the pending list instead of handing it over.
                missed = sorted(set(ids).difference(won), key=_order)
                self._vanished += [i for i in missed if not self._client.xrange(self._key, i, i)]
        self._warn_of_trimming()
        self._next_sweep = time.monotonic() + self._claim_seconds / 4

    def _warn_of_trimming(self) -> None:
        pipeline = self._client.pipeline(transaction=False)
        stream, groups = pipeline.xinfo_stream(self._key).xinfo_groups(self._key).execute()
        group: Any = next((g for g in groups if g["name"] == self._group.encode()), {})
        if group.get("entries-read") is None:  # Before Redis 7, or before the group's first read.
            return
        missed = stream["entries-added"] - stream["length"] - group["entries-read"]
        if missed > self._trimmed_unread:
            log.warning("%s: %d entries were trimmed before the group read them", self.name, missed)
        self._trimmed_unread = max(missed, 0)


class BrokerSink(_Stream, Sink):
    def __init__(self, url: Url, settings: Settings) -> None:
        options = dict(url.query)
        length = options.pop("maxlen", None)
        if length is not None and not length.isdecimal():
            raise BadAddress("maxlen must be a number of entries")
        self._max_length = None if length is None else int(length)
        super().__init__(url, settings, options)

    def send(self, records: list[dict[str, Any]]) -> None:
        with self._talking():
            pipeline = self._client.pipeline(transaction=False)
            for record in records:
                pipeline.xadd(self._key, {_FIELD: encode(record)}, maxlen=self._max_length)
            pipeline.execute()


def _claim_seconds(given: str | None, settings: Settings) -> float:
    # A live consumer's entries stay pending until its next checkpoint.
    least = 2 * settings.checkpoint_seconds
    if given is None:
        return max(60.0, 2 * least)
    if not given.replace(".", "", 1).isdecimal() or float(given) < least:
        raise BadAddress(f"claim_seconds must be at least {least:g}, twice --checkpoint-seconds")
    return float(given)


def _order(entry_id: bytes) -> tuple[int, int]:
    milliseconds, _, sequence = entry_id.partition(b"-")
    return int(milliseconds), int(sequence)


def _payload(names_and_values: list[bytes] | None) -> Payload:
    if not names_and_values:
        return _TRIMMED
    fields = dict(zip(names_and_values[::2], names_and_values[1::2], strict=True))
    return fields.get(_FIELD) or Unreadable(
        'the entry has nothing in a field called "data"', b" ".join(map(b"=".join, fields.items()))
    )
