"""Tells which of a handler's lessons a model has, when it comes back from a file or a copy.

The handler stamps its model with the ticks that it holds. Another handler has the same ticks, and
so has a copy of this one, so each tick also has a byte of a running checksum of the lessons.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import NamedTuple
from zlib import crc32

from ..._base.classifier import Classifier
from ..._base.stamp import EDITED_SINCE, LAST_LESSON, STAMP, TAUGHT_SINCE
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

    def __post_init__(self) -> None:
        self.recent, self.erased = bytearray(self.recent), [Erased(*each) for each in self.erased]

    @property
    def next_tick(self) -> int:
        """That the trail needs."""
        return next(islice(_trail_ticks(), len(self.trail), None))

    def note_erasure(self, origins: float, ticks: list[int], events: int) -> None:
        checksum = crc32(repr([origins, ticks, events]).encode(), self._last_erasure) or 1
        self.erased.append(Erased(checksum, origins, ticks))
        del self.erased[:-_MOST_ERASURES]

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
        if STAMP not in model._metadata:
            return Holding([], self.origins + 1)
        stamp = Stamp(*model._metadata[STAMP])
        last, byte = divmod(model._metadata[LAST_LESSON], 256)
        agreed = [0, 0]  # The last byte that agrees may do so by chance.
        for tick, ours, theirs in zip(_trail_ticks(), self.trail, stamp.trail, strict=False):
            if ours != theirs:
                break
            agreed.append(tick)
        else:
            # One that is ahead can be checked no further, nor can one that is far behind.
            if not 0 <= now - last < len(self.recent) or self.recent[last - now - 1] == byte:
                agreed += [min(last, now)] * 2
        spans = [
            (start, min(end, agreed[-2])) for start, end in [*stamp.spans, (stamp.since, last)]
        ]
        is_all_ours = 0 < last == agreed[-2] and TAUGHT_SINCE not in model._stored_metadata()
        return Holding(
            [(start, end) for start, end in spans if start < end],
            min(stamp.origin, self.origins + 1) if is_all_ours else self.origins + 1,
        )

    def would_revive(self, model: Classifier, holding: Holding, shelf: Shelf) -> bool:
        """Whether it has a row or a tenant that was erased after its stamp."""
        if STAMP not in model._metadata:
            return False
        stamp = Stamp(*model._metadata[STAMP])
        missed = list(takewhile(lambda each: each.checksum != stamp.erasure, self.erased[::-1]))
        if not missed or not (holding.spans or self.trail.startswith(stamp.trail)):
            return False
        tenants = model._tenants.roster if isinstance(model, Tenanted) else ()
        if len(missed) == _MOST_ERASURES or any(shelf.find(name) is None for name in tenants):
            return True
        return any(
            each.origins < stamp.origin or any(covers(holding.spans, tick) for tick in each.ticks)
            for each in missed
        )

    @property
    def _last_erasure(self) -> int:
        return self.erased[-1].checksum if self.erased else 0


def forget_changes(model: Classifier) -> None:
    """Those since its stamp, since it is about to get another."""
    model._direct_lessons = 0
    for key in (TAUGHT_SINCE, EDITED_SINCE):
        model._metadata.pop(key, None)


def _trail_ticks() -> Iterator[int]:
    """A hundred million lessons take 270 bytes."""
    tick = 1
    while True:
        yield tick
        tick += 1 + tick // 16
