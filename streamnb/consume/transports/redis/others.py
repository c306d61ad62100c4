"""The labels that a group has dealt to its other members.

Redis gives each entry to whichever member asks first, so a late label mostly goes to one that does
not hold its row. Every member therefore reads the entries that went to the others, outside the
group and in the stream's order, and takes the labels for its own rows from them.
"""

from __future__ import annotations

from typing import Any

from .ledger import order


class Others:
    """How far a member has followed the rest of its group.

    Attributes:
        heard: Every entry up to this id has been dealt to this member, or overheard by it.
        are_active: Whether labels without rows are likely to be for theirs.
    """

    def __init__(self, client: Any, key: str, group: str, consumer: str) -> None:
        self._client, self._key, self._group, self._consumer = client, key, group, consumer
        self.heard: bytes | None = None
        self.are_active = False
        self._until: bytes | None = None

    @property
    def is_behind(self) -> bool:
        return self._until is not None

    def join(self, delivered: bytes, idle_seconds: float) -> None:
        """What was delivered meanwhile may be theirs, or this member's own and still pending."""
        idle = self._idle_times()
        self.are_active = any(seconds < idle_seconds for seconds in idle)
        self._until = None
        if self.heard is None or not idle or order(self.heard) >= order(delivered):
            self.heard = delivered
        else:
            self._until = delivered

    def note_read(self, before: bytes, after: bytes) -> None:
        """Take the group's last delivered id on either side of this member's read."""
        assert self.heard is not None
        if order(before) > order(self.heard) and (self.are_active or self._idle_times()):
            self.are_active, self._until = True, before
        else:
            self.heard = after

    def catch_up(self, count: int) -> list[Any]:
        """The next of their entries. Once there are none, it is no longer behind."""
        assert self.heard is not None and self._until is not None
        entries: list[Any] = self._client.xrange(self._key, b"(" + self.heard, self._until, count)
        if entries:
            self.heard = entries[-1][0]
        else:
            self.heard, self._until = self._until, None
        return entries

    def _idle_times(self) -> list[float]:
        members = self._client.xinfo_consumers(self._key, self._group)
        own = self._consumer.encode()
        return [each["idle"] / 1000 for each in members if not each["name"].startswith(own)]
