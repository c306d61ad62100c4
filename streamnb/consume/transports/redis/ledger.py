"""How many entries left a stream before its group could read them.

Every entry ever added has been delivered, is still to come, or is lost. `XINFO` tells how many
were added and, at either end of the stream, how many are still to come. The deliveries are counted
here, because servers disagree: after trimming, a group's `entries-read` leaves the lost entries
out in Redis 7.0, and takes them in in Redis 8 and Valkey. Its growth only serves to count what
other consumers were given.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

START = b"0-0"


def order(entry_id: bytes) -> tuple[int, int]:
    milliseconds, _, sequence = entry_id.partition(b"-")
    return int(milliseconds), int(sequence)


def fields(names_and_values: list[Any]) -> dict[bytes, Any]:
    return dict(zip(names_and_values[::2], names_and_values[1::2], strict=True))


class StreamInfo(NamedTuple):
    length: int = 0
    added: int | None = 0  # None before Redis 7
    first: bytes | None = None
    last: bytes | None = None
    newest: bytes = START  # the last id given out, whether or not its entry is left

    @classmethod
    def of(cls, reply: list[Any]) -> StreamInfo:
        info = fields(reply)
        first, last = (info[key] and info[key][0] for key in (b"first-entry", b"last-entry"))
        return cls(
            info[b"length"], info.get(b"entries-added"), first, last, info[b"last-generated-id"]
        )

    @property
    def removed(self) -> int | None:
        return None if self.added is None else self.added - self.length

    def starts_after(self, entry_id: bytes) -> bool:
        return self.first is None or order(self.first) > order(entry_id)


class GroupInfo(NamedTuple):
    delivered: bytes  # the last id
    read: int | None  # None before Redis 7, and while the server has lost count

    @classmethod
    def of(cls, reply: list[Any], name: str) -> GroupInfo | None:
        for group in map(fields, reply):
            if group[b"name"] == name.encode():
                return cls(group[b"last-delivered-id"], group.get(b"entries-read"))
        return None


class Gap(NamedTuple):
    size: int | None
    description: str


@dataclass
class Ledger:
    at: bytes | None = None  # where the group stood when this was last brought up to date
    settled: int | None = None  # the entries delivered by then, or known to be lost
    drift: int | None = 0  # `settled` less the server's `entries-read`
    drift_lasts: bool = False  # It has outlasted a delivery, as it does only in Redis 7.0.
    emptied: bytes = START  # before Redis 7: the newest id when the stream was last seen empty
    is_new: bool = True  # `settled` is the server's word, which may leave out losses of long ago.

    def audit(self, stream: StreamInfo, group: GroupInfo) -> Gap | None:
        """What has been lost since the last audit, from the state just before a read."""
        if group.delivered != self.at:
            if group.read is None or self.drift is None:
                self.settled = None
            else:
                made_up = not self.drift_lasts and group.read > (self.settled or 0)
                self.settled = group.read + (0 if made_up else self.drift)
            self.at = group.delivered
        if stream.added is None:
            return self._suspect(stream, self.at)
        if stream.starts_after(self.at):
            to_come = stream.length
            place = f"after {self.at.decode()}"
            place += f" and before {stream.first.decode()}" if stream.first else ""
        elif order(stream.last or START) <= order(self.at):
            to_come, place = 0, f"up to {stream.newest.decode()}"
            if self.is_new:
                self.settled = None
        else:
            return None
        before, self.settled, self.is_new = self.settled, stream.added - to_come, False
        if before is None or (lost := self.settled - before) <= 0:
            return None
        return Gap(lost, f"{lost} entries were trimmed or deleted before they were read, {place}")

    def deliver(self, ids: list[bytes]) -> None:
        """Count entries that follow `at` with no delivery to another consumer among them."""
        if ids:
            self.at = ids[-1]
            if self.settled is not None:
                self.settled += len(ids)

    def align(self, group: GroupInfo, delivered: bool) -> None:
        """Note the server's own count, from the state just after a read."""
        if group.delivered != self.at:  # Another consumer came between.
            self.drift = None
        elif group.read is None or self.settled is None:  # When it counts again, it counts anew.
            self.drift, self.drift_lasts = 0, False
        else:
            self.drift = self.settled - group.read
            if delivered:
                self.drift_lasts = self.drift > 0

    def unread(self, stream: StreamInfo, group: GroupInfo) -> int | None:
        """The entries that the group has yet to be given, if the counts tell."""
        read = group.read if self.settled is None else self.settled
        return None if read is None or stream.added is None else max(0, stream.added - read)

    def _suspect(self, stream: StreamInfo, at: bytes) -> Gap | None:
        """With no counts, all that shows is that the last entry read is gone."""
        emptied = self.emptied
        if stream.first is None:
            self.emptied = stream.newest
            overtaken = order(stream.newest) > max(order(at), order(emptied))
        else:
            overtaken = stream.starts_after(at) and order(emptied) < order(at)
        if not overtaken or at == START:
            return None
        return Gap(None, f"entries after {at.decode()} may have been trimmed before they were read")
