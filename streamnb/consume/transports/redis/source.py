"""Redis Streams, through a consumer group.

A group hands out new entries in the order of their ids, so the last id handled tells which of
this consumer's own entries are in a checkpoint. Entries claimed from a dead consumer are older
than that. They are held under a second consumer name, and the cursor lists them one by one.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

import redis

from ...._schema.wording import option
from ..addresses import BadAddress, Settings, Url
from ..base import BATCH, Outage, Overheard, Payload, Source, Unreadable
from .client import FIELD, Stream
from .ledger import START, GroupInfo, Ledger, StreamInfo, fields, order
from .others import Others
from .receipt import Receipt

_IDS_PER_COMMAND = 5000
_TICK_SECONDS = 1.0  # A server ends a wait at a tick of its clock, and `hz` may be as low as 1.
_TRIMMED = Unreadable("the entry was deleted or trimmed from the stream before it was learned")

log = logging.getLogger(__name__)


class BrokerSource(Stream, Source):
    def __init__(self, url: Url, settings: Settings) -> None:
        options = dict(url.query)
        self._group = options.pop("group", "streamnb")
        self._claim_seconds = _claim_seconds(options.pop("claim_seconds", None), settings)
        super().__init__(url, settings, options)
        self.channel = self.name
        self.name += f"&group={quote(self._group, safe=':/')}"
        self._receipt: Receipt | None = None  # from the first time that the group is joined
        self._next_sweep = 0.0
        self._unread: int | None = None  # by the whole group
        self._held: list[Any] = []  # entries that wait until the others' before them are heard

    def seek(self, cursor: Any) -> None:
        cursor = cursor or {"last": START, "claimed": (), "handled": 0}
        self._last: bytes = cursor["last"]
        self._claimed: set[bytes] = set(cursor["claimed"])
        self._handled: int | None = cursor.get("handled")  # The first release did not count.
        self._ledger = Ledger(**cursor.get("ledger", {}))
        self._forgotten: tuple[bytes, bytes] | None = None  # a range for XRANGE
        self._unacknowledged: list[bytes] = []
        self._held_since = 0.0  # when the first unacknowledged entry was read
        self._vanished: list[bytes] = []
        self._ids: list[bytes] = []
        self._others = Others(self._client, self._key, self._group, self._consumer)
        self._others.heard = cursor.get("heard", None if self._last == START else self._last)
        self._interrupted()

    def read(self, limit: int, timeout: float) -> Sequence[Payload]:
        count = min(limit, BATCH)
        with self._talking():
            if not self._joined:
                self._join()
            if self._forgotten:
                return self._read_forgotten(*self._forgotten, count)
            if self._held or (self._others.is_behind and not self._backlogs):
                return self._overhear(count)
            if not (self._asked or self._backlogs) and time.monotonic() >= self._next_sweep:
                self._sweep()
            if self._vanished:
                self._ids, self._vanished = self._vanished[:count], self._vanished[count:]
                return self._counted([_TRIMMED] * len(self._ids))
            if self._backlogs:
                return self._read_pending(count)
            if not self._asked:
                self._ask(count, timeout)
            entries = self._reply()
            if self._others.is_behind:
                self._held = entries
                return self._overhear(count)
            # While this batch is handled, the server can get the next one ready.
            if len(entries) == count < limit and time.monotonic() < self._next_sweep:
                self._ask(min(limit - count, BATCH))
        self.ready = not entries
        return self._accept(entries, claimed=False) if entries else ()

    def drain(self) -> Sequence[Payload]:
        with suppress(Outage), self._talking():  # A lost reply's entries stay pending.
            if self._asked and (entries := self._reply()):
                if not self._others.is_behind:
                    return self._accept(entries, claimed=False)
                self._held = entries
        return ()

    def origin(self, index: int) -> str:
        return f"{self.name}, entry {self._ids[index].decode()}"

    def cursor(self) -> dict[str, Any]:
        place = {"last": self._last, "claimed": sorted(self._claimed)}
        return place | {
            "heard": self._others.heard,
            "handled": self._handled,
            "ledger": asdict(self._ledger),
        }

    def place(self) -> str:
        return f"entry {self._last.decode()}"

    @property
    def is_shared(self) -> bool:  # type: ignore[override]
        return self._others.are_active

    def lag(self) -> dict[str, int]:
        return {} if self._unread is None else {"lag_events": self._unread}

    def confirm_ownership(self) -> None:
        if not self._unacknowledged or time.monotonic() - self._held_since < self._claim_seconds:
            return
        with self._talking():
            pending = self._pending()
        if sum(pending.get(name, 0) for name in self._names) < len(set(self._unacknowledged)):
            self._host.rewind()

    def acknowledge(self) -> None:
        with self._talking():
            # Oldest first, so that nothing is acknowledged beyond an entry that is pending.
            while ids := self._unacknowledged[:_IDS_PER_COMMAND]:
                self._client.xack(self._key, self._group, *ids)
                del self._unacknowledged[:_IDS_PER_COMMAND]
                self._claimed.difference_update(ids)
            if self._receipt and self._joined and not self._forgotten:
                self._receipt.write(self._handled or 0)

    @property
    def _names(self) -> tuple[str, str]:
        return f"{self._consumer}-claimed", self._consumer

    def _interrupted(self) -> None:
        super()._interrupted()
        self._joined = self._asked = False
        self._held = []

    def _ask(self, count: int, wait: float = 0) -> None:
        """Ask for new entries, with the state of the stream just before and after.

        The server runs what comes in one packet without a break, and a transaction would be
        refused at `maxmemory`. The wait takes no entry, so that trimming during it shows too.
        """
        key, after = self._key, self._ledger.at
        self._wait = wait if after else 0
        block = ("XREAD", "COUNT", 1, "BLOCK", max(1, round(wait * 1000)), "STREAMS", key, after)
        groups, take = ("XINFO", "GROUPS", key), self._taking(self._consumer, b">", count)
        commands = [block] * bool(self._wait) + [("XINFO", "STREAM", key), groups, take, groups]
        self._connection.send_packed_command(self._connection.pack_commands(commands))
        self._asked = True

    def _reply(self) -> list[Any]:
        if self._wait:
            self._connection.can_read(self._wait + _TICK_SECONDS)  # Only then the socket's timeout.
            self._receive()
        stream, before, taken, after = (self._receive() for _ in range(4))
        self._asked = False
        entries: list[Any] = taken[0][1] if taken else []
        before, after = (GroupInfo.of(groups, self._group) for groups in (before, after))
        if before and after:
            stream = StreamInfo.of(stream)
            if gap := self._ledger.audit(stream, before):
                self._host.lost(gap.size, f"{self.name}: {gap.description}")
            self._ledger.deliver([entry[0] for entry in entries])
            self._ledger.align(after, delivered=bool(entries))
            self._unread = self._ledger.unread(stream, after)
            self._others.note_read(
                before.delivered, entries[-1][0] if entries else before.delivered
            )
        return entries

    def _overhear(self, count: int) -> Sequence[Payload]:
        """The entries that other members took, and then this one's that followed them."""
        self.ready = False
        if self._others.is_behind and (theirs := self._others.catch_up(count)):
            return [Overheard(entry[1].get(FIELD, b"")) for entry in theirs]
        entries, self._held = self._held, []
        if not entries:
            return ()
        self._others.heard = entries[-1][0]
        return self._accept(entries, claimed=False)

    def _taking(self, name: str, after: bytes, count: int) -> tuple[Any, ...]:
        return "XREADGROUP", "GROUP", self._group, name, "COUNT", count, "STREAMS", self._key, after

    def _receive(self) -> Any:
        """A reply as it comes, with an entry as [id, [name, value, ...]]. Reshaping is costly."""
        return self._connection.read_response(disable_decoding=True)

    def _call(self, *command: Any) -> Any:
        self._connection.send_command(*command)
        return self._receive()

    def _join(self) -> None:
        """Make sure of the group, and go through what it has delivered before anything new."""
        stream, group = StreamInfo(), None
        if self._client.exists(self._key):
            stream = StreamInfo.of(self._call("XINFO", "STREAM", self._key))
            group = GroupInfo.of(self._call("XINFO", "GROUPS", self._key), self._group)
        # Had this stream merely been trimmed past the position, it would have lost all before it.
        short = stream.removed is not None and stream.removed < (self._ledger.settled or 0)
        is_new = group is None and short and stream.starts_after(self._last)
        if is_new or order(stream.newest) < order(self._last):
            self._host.lost(
                None,
                f"{self.name} does not continue from {self.place()}: the server lost data, or the "
                "stream was made anew. Whatever was unread there is lost",
            )
            self._last, self._ledger = min(self._last, stream.newest, key=order), Ledger()
        if group is None:  # A server at `maxmemory` refuses to make even a group that exists.
            self._make_group(stream)
        joined_before = self._receipt is not None
        self._receipt = Receipt(self._client, self._key, self._group, self._consumer)
        self._forgotten = group and self._find_forgotten(self._receipt, stream, group)
        if not self._forgotten:
            self._settle()
        self._others.join(group.delivered if group else self._last, self._claim_seconds)
        self._backlogs = dict.fromkeys(self._names, b"0")  # name: the last pending id read
        if joined_before:
            # After an outage everyone's entries look abandoned. Their owners get time to return.
            self._next_sweep = time.monotonic() + self._claim_seconds
        else:
            self._sweep()
        self._joined = True

    def _make_group(self, stream: StreamInfo) -> None:
        try:
            self._client.xgroup_create(self._key, self._group, self._last, mkstream=True)
        except redis.ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise
            return
        if self._last == START:
            self._ledger = Ledger(START, stream.removed, is_new=False)
        else:
            log.warning("%s had lost its group, now made again at %s", self.name, self.place())

    def _find_forgotten(
        self, receipt: Receipt, stream: StreamInfo, group: GroupInfo
    ) -> tuple[bytes, bytes] | None:
        start = max(self._last, self._ledger.at or START, key=order)
        span = receipt.beyond(self._handled, start, group.delivered)
        if span:
            log.warning(
                "%s: the group has moved on from %s, as after a restore from a backup. What lies "
                "between is read again",
                self.name,
                self.place(),
            )
            if self._handled is None and stream.starts_after(start):
                self._host.lost(None, f"{self.name} may have been trimmed after {self.place()}")
        return span

    def _read_forgotten(self, start: bytes, end: bytes, count: int) -> Sequence[Payload]:
        self.ready = False
        entries = self._call("XRANGE", self._key, start, end, "COUNT", count)
        if not entries:
            self._forgotten = None
            self._settle()
            return ()
        self._ids = [entry[0] for entry in entries]
        self._last = self._ids[-1]
        self._forgotten, self._ledger.at = (b"(" + self._last, end), None
        return self._counted([_payload(entry[1]) for entry in entries])

    def _settle(self) -> None:
        """Report what was acknowledged, is not in this state, and could not be read again."""
        acknowledged = (self._receipt and self._receipt.count) or 0
        if self._handled is not None and (missing := acknowledged - self._handled) > 0:
            self._host.lost(
                missing,
                f"{self.name}: this consumer acknowledged {missing} entries that its state lacks, "
                "as after a restore from a backup. They have been trimmed, or cannot be told from "
                "those of the group's other consumers",
            )
            self._ledger.at = None
        self._handled = max(acknowledged, self._handled or 0)

    def _read_pending(self, count: int) -> Sequence[Payload]:
        self.ready = False
        name, after = next(iter(self._backlogs.items()))
        reply = self._call(*self._taking(name, after, count))
        if not (entries := reply and reply[0][1]):
            del self._backlogs[name]
            return ()
        self._backlogs[name] = entries[-1][0]
        own, at = name == self._consumer, self._ledger.at
        if own and at and self._receipt and self._receipt.is_alone:
            self._ledger.deliver([entry[0] for entry in entries if order(entry[0]) > order(at)])
        return self._accept(entries, claimed=not own)

    def _counted(self, payloads: list[Payload]) -> list[Payload]:
        if self._handled is not None:
            self._handled += len(payloads)
        return payloads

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
            last = order(self._last)
            if order(entries[0][0]) <= last:
                entries = [entry for entry in entries if order(entry[0]) > last]
            if entries:
                self._last = entries[-1][0]
        if len(entries) < len(self._ids):
            self._ids = [entry[0] for entry in entries]
        return self._counted(
            [f[1] if f and f[0] == FIELD and f[1] else _payload(f) for _, f in entries]
        )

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
                missed = sorted(set(ids).difference(won), key=order)
                self._vanished += [i for i in missed if not self._client.xrange(self._key, i, i)]
        self._next_sweep = time.monotonic() + self._claim_seconds / 4


def _claim_seconds(given: str | None, settings: Settings) -> float:
    # A live consumer's entries stay pending until its next checkpoint.
    least = 2 * settings.checkpoint_seconds
    if given is None:
        return max(60.0, 2 * least)
    if not given.replace(".", "", 1).isdecimal() or float(given) < least:
        raise BadAddress(
            f"claim_seconds must be at least {least:g}, twice {option('checkpoint_seconds')}"
        )
    return float(given)


def _payload(names_and_values: list[bytes] | None) -> Payload:
    if not names_and_values:
        return _TRIMMED
    entry = fields(names_and_values)
    return entry.get(FIELD) or Unreadable(
        'the entry has nothing in a field called "data"', b" ".join(map(b"=".join, entry.items()))
    )
