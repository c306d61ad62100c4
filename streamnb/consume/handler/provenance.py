"""Tells which of a handler's lessons a model has, when it comes back from a file or a copy.

The handler stamps its model with the ticks that it holds. Another handler has the same ticks, and
so has a copy of this one, so each tick also has a byte of a running checksum of the lessons.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any, NamedTuple
from zlib import crc32

from ..._base.classifier import Classifier
from ..._base.stamp import EDITED_SINCE, LAST_LESSON, STAMP, TAUGHT_SINCE, keep_stamps, stamps_in
from ..._base.tenants import Tenanted
from .lineage import Holding, Span, covers
from .shelf import Shelf

_MOST_ERASURES = 10_000  # that are remembered


class Stamp(NamedTuple):
    trail: bytes
    spans: list[Span]
    since: int  # the tick from which it has every lesson, up to its `LAST_LESSON`
    origin: int  # as in `Holding`
    erasure: int  # the checksum of the last one that it was given


class Erased(NamedTuple):
    checksum: int  # of this erasure and those before it
    origins: float  # A model of a later origin may have had the row.
    ticks: list[int]


@dataclass(slots=True)
class Provenance:
    recent: bytearray = field(default_factory=lambda: bytearray(1))  # a byte for each late tick
    trail: bytes = b""  # and for each of `_trail_ticks`
    origins: int = 0  # models that have taken over with lessons from elsewhere
    erased: list[Erased] = field(default_factory=list)
    retrained: list[int] = field(default_factory=list)  # the origins that had learned the kept rows

    def __post_init__(self) -> None:
        self.recent, self.erased = bytearray(self.recent), [Erased(*each) for each in self.erased]

    @property
    def next_tick(self) -> int:
        """That the trail needs."""
        return next(islice(_trail_ticks(), len(self.trail), None))

    def note_erasure(self, origins: float, ticks: list[int], events: int) -> int:
        checksum = crc32(repr([origins, ticks, events]).encode(), self._last_erasure) or 1
        self.erased.append(Erased(checksum, origins, ticks))
        del self.erased[:-_MOST_ERASURES]
        return checksum

    def stamp(self, model: Classifier, holding: Holding, now: int) -> None:
        length = sum(1 for _ in takewhile(now.__ge__, _trail_ticks()))
        self.trail = self.trail.ljust(length, self.recent[-1:])
        spans, since = [list(span) for span in holding.spans], now
        while spans and spans[-1][1] == since:  # The stamp is the same whenever it is made.
            since = spans.pop()[0]
        model._metadata[STAMP] = [self.trail, spans, since, holding.origin, self._last_erasure]
        model._metadata[LAST_LESSON] = 256 * now + self.recent[-1]

    def note_erased(self, version: Classifier) -> None:
        """It has been given every erasure so far."""
        if STAMP in version._metadata:
            stamp = Stamp(*version._metadata[STAMP])
            version._metadata[STAMP] = list(stamp._replace(erasure=self._last_erasure))

    def trace(self, model: Classifier, now: int) -> Holding:
        stamps = stamps_in(model._metadata)
        found = [self._spans(stored, last, now) for stored, last in stamps]
        spans = max(reversed(found), key=lambda spans: sum(b - a for a, b in spans), default=[])
        if STAMP in model._metadata and TAUGHT_SINCE not in model._stored_metadata():
            stamp, last = Stamp(*stamps[-1][0]), stamps[-1][1]
            if 0 < last // 256 == self._last_in_common(stamp, last, now):
                return Holding(spans, min(stamp.origin, self.origins + 1))
        return Holding(spans, self.origins + 1)

    def would_revive(self, model: Classifier, shelf: Shelf, now: int) -> bool:
        """Whether it has a row or a tenant that was erased after one of its stamps."""
        tenants = model._tenants.roster if isinstance(model, Tenanted) else ()
        checksums = [each.checksum for each in self.erased]
        for stored, last in stamps_in(model._metadata):
            stamp, spans = Stamp(*stored), self._spans(stored, last, now)
            is_ours = spans or self.trail.startswith(stamp.trail)
            start = checksums.index(stamp.erasure) + 1 if stamp.erasure in checksums else 0
            if not ((missed := self.erased[start:]) and is_ours):
                continue
            if len(missed) == _MOST_ERASURES or any(shelf.find(name) is None for name in tenants):
                return True
            if any(
                each.origins < stamp.origin or any(covers(spans, tick) for tick in each.ticks)
                for each in missed
            ):
                return True
        return False

    def take_over(self, model: Classifier, now: int) -> None:
        """Before it gets another stamp, which will cover all that has happened to it here."""
        stamps = [each for each in stamps_in(model._metadata) if each[1] // 256]
        keep_stamps(model._metadata, [[a, b] for a, b in stamps if not self._spans(a, b, now)])
        model._direct_lessons = 0
        for key in (TAUGHT_SINCE, EDITED_SINCE):
            model._metadata.pop(key, None)

    def _spans(self, stored: list[Any], last: int, now: int) -> list[Span]:
        """Those of a stamp that are this handler's."""
        most = self._last_in_common(stamp := Stamp(*stored), last, now)
        spans = (
            (start, min(end, most)) for start, end in [*stamp.spans, (stamp.since, last // 256)]
        )
        return [(start, end) for start, end in spans if start < end]

    def _last_in_common(self, stamp: Stamp, last: int, now: int) -> int:
        agreed = [0, 0]  # The last byte that agrees may do so by chance.
        for tick, ours, theirs in zip(_trail_ticks(), self.trail, stamp.trail, strict=False):
            if ours != theirs:
                return agreed[-2]
            agreed.append(tick)
        tick, byte = divmod(last, 256)
        # One that is ahead can be checked no further, nor can one that is far behind.
        if 0 <= now - tick < len(self.recent) and self.recent[tick - now - 1] != byte:
            return agreed[-2]
        return min(tick, now)

    @property
    def _last_erasure(self) -> int:
        return self.erased[-1].checksum if self.erased else 0


def _trail_ticks() -> Iterator[int]:
    """A hundred million lessons take 270 bytes."""
    tick = 1
    while True:
        yield tick
        tick += 1 + tick // 16
