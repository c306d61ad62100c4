"""How many entries a consumer has acknowledged, kept on the server.

An acknowledged entry leaves no trace of who had it. So a state restored from a backup could not
tell its own later work from that of the group's other consumers. The count is kept in the name of
a consumer that never reads, which lasts just as long as the group and needs no key of its own.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import redis

from ..base import BATCH
from .ledger import START, order


class Receipt:
    def __init__(self, client: Any, key: str, group: str, consumer: str) -> None:
        self._client, self._key, self._group, self._consumer = client, key, group, consumer
        self._prefix = f"{consumer}-acknowledged-"
        names = [
            each["name"].decode(errors="replace") for each in client.xinfo_consumers(key, group)
        ]
        self._names = [name for name in names if name.startswith(self._prefix)]
        self.count = max(
            (int(name.removeprefix(self._prefix)) for name in self._names), default=None
        )
        self.is_alone = all(name.startswith(consumer) for name in names)

    def write(self, count: int) -> None:
        if count == self.count:
            return
        # A server at `maxmemory` refuses this, and must still be drained.
        with suppress(redis.ResponseError):
            name = f"{self._prefix}{count}"
            self._client.xgroup_createconsumer(self._key, self._group, name)
            stale, self._names, self.count = set(self._names) - {name}, [name], count
            for old in stale:
                self._client.xgroup_delconsumer(self._key, self._group, old)

    def beyond(self, handled: int | None, start: bytes, end: bytes) -> tuple[bytes, bytes] | None:
        """The range of entries that a state lacks, if they are left and were all this consumer's.

        The state has `handled` entries, all up to `start`. The group has delivered up to `end`.
        """
        if self.count is None or handled is None:  # The first release kept no count.
            missing = None
            if start == START or not self.is_alone:
                return None
        elif (missing := self.count - handled) <= 0:
            return None
        if order(end) <= order(start):
            return None
        after = b"(" + start
        for pending in self._client.xpending_range(
            self._key, self._group, after, "+", 1, self._consumer
        ):
            end = b"(" + pending["message_id"]
        found = self._size(after, end, 0 if self.is_alone else missing or 0)
        return (after, end) if found and (self.is_alone or found == missing) else None

    def _size(self, start: bytes, end: bytes, enough: int) -> int:
        """The entries in a range, counted only until they are more than enough."""
        size = 0
        while size <= enough and (found := self._client.xrange(self._key, start, end, BATCH)):
            start, size = b"(" + found[-1][0], size + len(found)
        return size
