"""The older part of a queue of records, in one table of the database."""

from __future__ import annotations

import copy
import math
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..._schema.spellings import integer_or_text
from .database import Database
from .events import Key

Classes = tuple[Hashable, ...]
# A packed row, for `kept.opened`; the classes of its probabilities; a label or "", and then
#   while it waits: the tick of its prediction or, once learned, its lessons; and the clock's time
#   at its arrival;
#   once scored: its lessons, and its turn in the scores or -1. The usual lessons, just one of
#   that label, are given as the tick alone.
Record = tuple[bytes, Classes, str, Any, Any]

STEP = 250  # rows that are written, read or cleared away at a time, which bounds a pause
STEP_BYTES = 2**21


@dataclass(slots=True)
class Extent:
    """What a snapshot says of a table. Rows have places, which only ever grow."""

    head: int = 0  # Rows before this place are gone.
    tail: int = 0  # Rows from this place on were written after the snapshot.
    count: int = 0
    size: int = 0  # of the packed rows
    changes: dict[int, bytes | None] = field(default_factory=dict)  # not yet made in the table
    class_lists: dict[int, Classes] = field(default_factory=dict)  # by the first place to use each
    bounds: list[list[Any]] = field(default_factory=list)  # a tail, and the limits of stamps before
    newest_stamp: float = -math.inf


class Archive:
    """Rows are appended at once. A change stays in memory until a snapshot on disk holds it."""

    def __init__(self, database: Database, table: str) -> None:
        self.extent = Extent()
        self._database, self._table = database, table
        self._ahead: OrderedDict[int, tuple[Key, Record]] = OrderedDict()  # the first rows
        self._found: tuple[Key, int, Record] | None = None  # by the last `get`
        self._released = Extent()  # what is left to do of the last snapshot on disk
        self._cleared = self._untidy = 0
        self._find = (
            f"SELECT place, record FROM {table} WHERE id = ? AND place < ? "
            "ORDER BY place DESC LIMIT 1"
        )

    def load(self, extent: Extent) -> None:
        self.extent = extent
        if self._database.is_writable:
            self._define()
            self._database.run(f"DELETE FROM {self._table} WHERE place >= ?", [extent.tail])

    def saved(self) -> Extent:
        """For a snapshot, and once that is on disk, for `release`."""
        extent = copy.copy(self.extent)
        extent.changes, extent.class_lists = dict(extent.changes), dict(extent.class_lists)
        extent.bounds = copy.deepcopy(extent.bounds)
        return extent

    def append(self, items: Sequence[tuple[Key, Record]]) -> None:
        extent, rows = self.extent, []
        for place, (key, record) in enumerate(items, extent.tail):
            if not extent.class_lists or record[1] != next(reversed(extent.class_lists.values())):
                extent.class_lists[place] = record[1]
            rows.append(
                (place, _stored(key), self._sealed(record, next(reversed(extent.class_lists))))
            )
        if extent.tail == 0:
            self._define()
        size = sum(len(record[0]) for _, record in items)
        self._database.write((f"INSERT INTO {self._table} VALUES (?, ?, ?)", rows), size=size)
        extent.tail += len(items)
        extent.count += len(items)
        extent.size += size
        extent.newest_stamp = items[-1][1][4]

    def get(self, key: Key) -> Record | None:
        if self._found is None or self._found[0] != key:
            # An id is used again only after its row has gone, so only the last can be live.
            rows = self._database.run(self._find, (_stored(key), self.extent.tail))
            if not rows or (record := self._opened(*rows[0])) is None:
                return None
            self._found = key, rows[0][0], record
        return self._found[2]

    def oldest(self) -> tuple[Key, Record]:
        """There is one."""
        extent = self.extent
        while not self._ahead:
            end, self._ahead = self._read(extent.head)
            self._advance(next(iter(self._ahead), end))
        place, (key, record) = next(iter(self._ahead.items()))
        self._found = key, place, record
        return key, record

    def change(self, key: Key, record: Record | None) -> bool:
        """Replace a record by one of the same row, or with None remove it."""
        if self.get(key) is None:
            return False
        assert self._found is not None
        extent, (_, place, before), self._found = self.extent, self._found, None
        if record is not None:
            number = max(start for start in extent.class_lists if start <= place)
            extent.changes[place] = self._sealed(record, number)
            extent.size += len(record[0]) - len(before[0])
            if place in self._ahead:
                self._ahead[place] = key, record
        else:
            extent.count -= 1
            extent.size -= len(before[0])
            extent.changes[place] = None
            self._ahead.pop(place, None)
            if not extent.count:
                self._advance(extent.tail)
            elif self._ahead or place == extent.head:
                self._advance(next(iter(self._ahead), place + 1))
        self._untidy += 2  # Clearing away must be quicker than changing.
        if self._untidy >= STEP:
            self.tidy()
        return True

    def items(self) -> Iterator[tuple[Key, Record]]:
        """Oldest first. Meanwhile only the one just given may be changed."""
        start = self.extent.head
        while start < self.extent.tail and self.extent.count:
            start, rows = self._read(start)
            yield from rows.values()

    def keys_from(self, start: str, stop: str) -> list[Key]:
        """Those in a range. Some may be of rows that have gone."""
        if not self.extent.count:
            return []
        query = f"SELECT DISTINCT id FROM {self._table} WHERE id >= ? AND id < ?"
        return [key for (key,) in self._database.run(query, (start, stop))]

    def keys_holding(self, data: bytes) -> list[Key]:
        """As `Recent.keys_holding`."""
        if not self.extent.count:
            return []
        query = f"SELECT id FROM {self._table} WHERE instr(CAST(lower(record) AS BLOB), ?)"
        return [_read_key(key) for (key,) in self._database.run(query, [data])]

    def bound_stamps(self, least: float, most: float) -> None:
        extent = self.extent
        if extent.count and (least > -math.inf or most < extent.newest_stamp):
            if extent.bounds and extent.bounds[-1][0] == extent.tail:
                _, *earlier = extent.bounds.pop()
                least, most = (min(max(limit, least), most) for limit in earlier)
            extent.bounds.append([extent.tail, least, most])
            extent.newest_stamp = min(max(extent.newest_stamp, least), most)
            self._forget_reads()

    def relabel(self, rename: Callable[[Classes], Classes]) -> None:
        extent = self.extent
        extent.class_lists = {start: rename(each) for start, each in extent.class_lists.items()}
        self._forget_reads()

    def release(self, saved: Extent) -> None:
        """Let `tidy` make the changes that a snapshot holds."""
        self._released = saved

    def tidy(self) -> bool:
        """Make a few of the released changes in the table. False if there were none."""
        database, table, extent = self._database, self._table, self.extent
        self._untidy = 0
        if database.folder is None:  # No snapshot depends on a private file.
            self._released = Extent(extent.head, changes=dict(extent.changes))
        released = self._released
        if not (released.changes or released.head > self._cleared):
            return False
        ((first,),) = database.run(f"SELECT min(place) FROM {table}")
        self._cleared = released.head if first is None else min(released.head, first + STEP)
        due = [released.changes.popitem() for _ in range(min(STEP, len(released.changes)))]
        database.write(
            (f"DELETE FROM {table} WHERE place < ?", [[self._cleared]]),
            (f"DELETE FROM {table} WHERE place = ?", [[at] for at, data in due if data is None]),
            (f"UPDATE {table} SET record = ?2 WHERE place = ?1", [one for one in due if one[1]]),
        )
        for place, data in due:
            if extent.changes.get(place, b"") == data:
                del extent.changes[place]
        return True

    def _define(self) -> None:
        table, columns = self._table, "place INTEGER PRIMARY KEY, id, record BLOB"
        self._database.ensure()
        self._database.run(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
        self._database.run(f"CREATE INDEX IF NOT EXISTS {table}_by_id ON {table} (id)")

    def _read(self, start: int) -> tuple[int, OrderedDict[int, tuple[Key, Record]]]:
        """The live ones among the next rows, and the place after those."""
        extent = self.extent
        count = max(1, min(STEP, STEP_BYTES * extent.count // max(extent.size, 1)))
        rows = self._database.run(
            f"SELECT place, id, record FROM {self._table} WHERE place >= ? AND place < ? "
            "ORDER BY place LIMIT ?",
            (start, extent.tail, count),
        )
        if not rows and start == extent.head:
            raise self._database.fail("rows are missing from it")
        live = OrderedDict(
            (place, (_read_key(key), record))
            for place, key, data in rows
            if (record := self._opened(place, data))
        )
        return rows[-1][0] + 1 if rows else extent.tail, live

    def _sealed(self, record: Record, classes: int) -> bytes:
        return self._database.sealed([record[0], classes, *record[2:]])

    def _opened(self, place: int, data: bytes | None) -> Record | None:
        extent = self.extent
        if place < extent.head or (data := extent.changes.get(place, data)) is None:
            return None
        packed, number, label, mark, last = self._database.unsealed(data, "a kept row")
        for tail, least, most in extent.bounds:  # A second pass over them changes nothing.
            if place < tail:
                last = min(max(last, least), most)
        return packed, extent.class_lists[number], label, mark, last

    def _advance(self, head: int) -> None:
        """No row before `head` is live."""
        extent = self.extent
        if head - extent.head > len(extent.changes):
            extent.changes = {at: data for at, data in extent.changes.items() if at >= head}
        else:
            for place in range(extent.head, head):
                extent.changes.pop(place, None)
        if head // STEP > extent.head // STEP:
            for start in [start for start in extent.class_lists if start <= head][:-1]:
                del extent.class_lists[start]
            extent.bounds = [bound for bound in extent.bounds if bound[0] > head]
        extent.head = head

    def _forget_reads(self) -> None:
        self._ahead.clear()
        self._found = None


def _stored(key: Key) -> Key:
    """SQLite's integers have 64 bits."""
    return key if isinstance(key, str) or -(2**63) <= key < 2**63 else str(key)


def _read_key(stored: Any) -> Key:
    return stored if type(stored) is int else integer_or_text(stored)
