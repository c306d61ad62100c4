"""Tells which of a handler's lessons a model has, when it comes back from a file or a copy.

The handler stamps its model with the ticks that it holds. Another handler has the same ticks, so
the stamp has a *trail* too: a byte for every so many lessons, which depends only on the events.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any
from zlib import crc32

from ..._base.classifier import EDITED_SINCE, PROVENANCE, TAUGHT_SINCE, Classifier
from ..._base.tenants import Tenanted
from ..._schema.spellings import label_text
from ..._storage.codec import row_packer
from .lineage import Holding, covers
from .shelf import Shelf

# More of a model's metadata.
LAST_TICK = "last_tick"  # apart from the stamp, since each lesson changes it
ERASED = "erased"  # in a version: the last tick of each row that was erased since its stamp

_MOST_ERASURES = 10_000  # that are remembered


@dataclass(slots=True)
class Provenance:
    trail: bytes = b""
    imports: int = 0  # models that have taken over with lessons from elsewhere
    erasures: int = 0  # that have taken something away
    erased: list[tuple[float, list[int]]] = field(default_factory=list)  # the latest, as noted

    @property
    def next_tick(self) -> int:
        """That the trail needs."""
        return next(islice(_trail_ticks(), len(self.trail), None))

    def extend(self, tick: int, row: Any, label: Hashable) -> None:
        labels = label if isinstance(label, frozenset) else [label]
        checksum = crc32("".join(sorted(map(label_text, labels))).encode())
        with suppress(ValueError, TypeError, OverflowError):
            checksum = crc32(row_packer()(row), checksum)
        length = sum(1 for _ in takewhile(tick.__ge__, _trail_ticks()))
        self.trail = self.trail.ljust(length, bytes([checksum % 256]))

    def note_erasure(self, imports: float, ticks: list[int]) -> None:
        """Of a row that came after so many imports, and was learned at these ticks."""
        self.erasures += 1
        self.erased.append((imports, ticks))
        del self.erased[:-_MOST_ERASURES]

    def stamp(self, model: Classifier, holding: Holding, now: int) -> None:
        """From `now` on, it gets every lesson up to its `LAST_TICK`."""
        spans, since = [list(span) for span in holding.spans], now
        while spans and spans[-1][1] == since:  # The stamp is the same whenever it is made.
            since = spans.pop()[0]
        stamp = [self.trail, spans, since, holding.imported, self.erasures]
        model._metadata |= {PROVENANCE: stamp, LAST_TICK: now}
        model._metadata.pop(ERASED, None)

    def trace(self, model: Classifier, now: int) -> Holding:
        if PROVENANCE not in model._metadata:
            return Holding([], self.imports + 1)
        trail, spans, since, imported, _ = model._metadata[PROVENANCE]
        last = model._metadata[LAST_TICK]
        common = self._last_in_common(trail, min(last, now))
        is_all_ours = common == last and TAUGHT_SINCE not in model._stored_metadata()
        clipped = [(start, min(end, common)) for start, end in [*spans, (since, last)]]
        return Holding(
            [(start, end) for start, end in clipped if start < end],
            min(imported, self.imports + 1) if is_all_ours and last else self.imports + 1,
        )

    def would_revive(self, model: Classifier, holding: Holding, shelf: Shelf) -> bool:
        """Whether it has what was erased after its stamp."""
        trail, *_, imported, erasures = model._metadata.get(PROVENANCE, [b"", 0, self.erasures])
        if (missed := self.erasures - erasures) <= 0:
            return False
        if not (holding.spans or self.trail.startswith(trail)):  # It is another handler's.
            return False
        tenants = model._tenants.roster if isinstance(model, Tenanted) else ()
        if missed > len(self.erased) or any(shelf.find(name) is None for name in tenants):
            return True
        given = set(model._metadata.get(ERASED, ()))
        return any(
            imports < imported or any(covers(holding.spans, tick) for tick in ticks)
            for imports, ticks in self.erased[-missed:]
            if given.isdisjoint(ticks)
        )

    def _last_in_common(self, trail: bytes, most: int) -> int:
        agreed = [0, 0]  # The last byte that agrees may do so by chance.
        for tick, ours, theirs in zip(_trail_ticks(), self.trail, trail, strict=False):
            if ours != theirs:
                return agreed[-2]
            agreed.append(tick)
        return most


def wipe(model: Classifier) -> None:
    """Of what has happened to it since its stamp, which is about to get another."""
    model._direct_lessons = 0
    for key in (TAUGHT_SINCE, EDITED_SINCE):
        model._metadata.pop(key, None)


def _trail_ticks() -> Iterator[int]:
    """A hundred million lessons take 270 bytes."""
    tick = 1
    while True:
        yield tick
        tick += 1 + tick // 16
