"""Which features a model learns, when rows keep bringing new names.

A small model takes every feature. In a larger one a new name must come in a few rows first, so ids
used as names take no room, and in a full one the features that have stopped coming make way.
"""

from __future__ import annotations

import re
from collections import Counter, OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field
from heapq import nsmallest
from itertools import islice
from typing import Any, NamedTuple
from zlib import crc32

from ..._base.classifier import Classifier
from ..._core.engine import room
from ..._schema.spellings import is_absent

SMALL = 1000  # features
MOST_NEW = 1000  # names that one row can bring
WIDE = 10_000  # keys, with which even reading a row is a pause

_SIGHTINGS = 3
_MOST_CANDIDATES = 20_000
_STALE_ROWS = 1000  # without a feature, after which it may lose its place
_EVICTED_SHARE = 0.05  # of the features, at a time
_WARNING_ROWS = 100  # that had names left out
_VARYING = re.compile(r"[0-9a-fA-F]*[0-9][0-9a-fA-F]*(?:-[0-9a-fA-F]{4,})*")

Row = dict[Hashable, Any]


class Plan(NamedTuple):
    row: Row  # to be learned
    admitted: list[Hashable]
    left_out: list[Hashable]
    is_full: bool


@dataclass
class Admission:
    """It follows only the rows that are learned, so a replay repeats it. Times are ticks."""

    began: int | None = None  # when the model first came near a limit
    last_seen: dict[Hashable, int] = field(default_factory=dict)
    admitted_at: dict[Hashable, int] = field(default_factory=dict)
    candidates: dict[int, int] = field(default_factory=dict)  # sightings, by the name's checksum
    eviction_due: int = 0
    trimmed_rows: int = 0

    def __post_init__(self) -> None:
        self.candidates = OrderedDict(self.candidates)  # A dict is slow to give up its first key.

    def state(self) -> list[Any]:
        return [dict(value) if isinstance(value, dict) else value for value in vars(self).values()]

    def plan(self, model: Classifier, row: Row) -> Plan:
        """What of a row may be learned. Nothing changes until `commit`."""
        new = [name for name in room.unknown(model, row) if not is_absent(row[name])]
        if not new:
            return Plan(row, [], [], False)
        declared, free = _declared(model), room.places(model, min(len(new), MOST_NEW))
        unearned = SMALL - room.count(model)
        admitted = [name for name in new if name in declared]  # The user's own are never left out.
        left_out: list[Hashable] = []
        is_full = False
        for name in islice((name for name in new if name not in declared), MOST_NEW):
            sightings = self.candidates.get(_checksum(name), 0) + 1
            is_due = len(admitted) < unearned or sightings >= _SIGHTINGS
            is_full |= is_due and len(admitted) >= free
            (admitted if is_due and not is_full else left_out).append(name)
        unwanted = set(new).difference(admitted)
        kept = {name: value for name, value in row.items() if name not in unwanted}
        return Plan(kept, admitted, left_out, is_full)

    def commit(self, model: Classifier, plan: Plan, tick: int) -> str | None:
        """Note that the plan's row has been learned. Gives a warning, once."""
        self.began = tick if self.began is None else self.began
        self.last_seen.update({name: tick for name, value in plan.row.items() if value is not None})
        for name in plan.admitted:
            self.admitted_at[name] = tick
            self.candidates.pop(_checksum(name), None)
        for checksum in map(_checksum, plan.left_out):
            self.candidates[checksum] = self.candidates.pop(checksum, 0) + 1
        while len(self.candidates) > _MOST_CANDIDATES:
            del self.candidates[next(iter(self.candidates))]
        if plan.is_full and tick >= self.eviction_due:
            count = max(1, round(_EVICTED_SHARE * room.count(model)))
            self.evict(model, count, tick - _STALE_ROWS)
            self.eviction_due = tick + min(count, _STALE_ROWS // 10)
        if len(self.last_seen) > 2 * room.count(model) + MOST_NEW:  # Features fade, too.
            self.forget_unknown(model)
        self.trimmed_rows += bool(plan.left_out)
        if not plan.left_out or self.trimmed_rows != _WARNING_ROWS:
            return None
        names = plan.left_out + list(islice(reversed(self.admitted_at), 20))
        return (
            f"rows keep bringing new feature names, such as {pattern_of(names)}: is an id or a "
            f"value part of a name? Now a name is learned only once it has come {_SIGHTINGS} "
            "times, and those that have stopped make way when max_features or max_bytes is reached"
        )

    def evict(self, model: Classifier, count: int, before: float) -> None:
        """Drop so many features, of those that were last seen by then."""
        declared, began = _declared(model), self.began or 0
        seen = {name: self.last_seen.get(name, began) for name in room.names(model)}
        stale = (name for name, tick in seen.items() if tick <= before and name not in declared)
        if names := nsmallest(count, stale, key=seen.__getitem__):
            room.drop(model, names)
            self._forget(names)

    def of(self, row: Any) -> Admission:
        """Enough to tell `as_learned` of this row later."""
        names = self.admitted_at.keys() & row.keys() if type(row) is dict else ()
        return Admission(admitted_at={name: self.admitted_at[name] for name in names})

    def as_learned(self, model: Classifier, row: Any, tick: int) -> Any:
        """What the model still has of a row that it learned then."""
        if type(row) is not dict or model.tags.reads_bags:
            return row
        unknown = set(room.unknown(model, row))
        return {
            name: value
            for name, value in row.items()
            if name not in unknown and self.admitted_at.get(name, 0) <= tick
        }

    def forget_unknown(self, model: Classifier) -> None:
        self._forget(room.unknown(model, self.last_seen))

    def _forget(self, names: list[Hashable]) -> None:
        for name in names:
            self.last_seen.pop(name, None)
            self.admitted_at.pop(name, None)


def narrowed(model: Classifier, x: Row) -> Row:
    """Of a row with more keys than the model may have features, the first and the known ones."""
    declared = _declared(model)
    if model.tags.reads_bags or len(x) <= model._option("max_features") + len(declared):
        return x
    names = room.names(model)
    wanted = {*declared, *names, *map(str, names), *islice(x, MOST_NEW)}
    return {key: value for key, value in x.items() if key in wanted}


def pattern_of(names: list[Hashable]) -> str:
    patterns = Counter(_VARYING.sub("*", str(name)[:60]) for name in names)
    return repr(patterns.most_common(1)[0][0])


def _declared(model: Classifier) -> set[Hashable]:
    return {*(model._option("kinds") or ()), *(model._schema.kinds if model._schema else ())}


def _checksum(name: Hashable) -> int:
    return crc32(ascii(name).encode())
