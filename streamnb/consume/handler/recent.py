"""A queue of records by id: the latest in memory, and any before those on disk. Compiled."""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Callable, Iterator
from itertools import chain, islice, takewhile
from typing import Any

from . import archive
from .archive import Archive, Classes, Extent, Record
from .database import Database
from .events import Key

MEMORY_ROWS = 100_000
MEMORY_BYTES = 256 * 2**20
_ROWS_PER_PART = 2000


class Recent:
    """No result depends on where a record is, so a replay may divide them otherwise.

    Attributes:
        records: Those in memory, oldest first.
        count: Of all the records.
        size: The bytes of all their packed rows.
    """

    def __init__(self, database: Database, name: str, share: float = 1) -> None:
        """It takes this share of the usual memory."""
        self.records: OrderedDict[Key, Record] = OrderedDict()
        self.archive = Archive(database, name)
        self.count = self.size = self._bytes = self._archived = 0
        self._database = database
        self._most_rows = int(share * MEMORY_ROWS) + archive.STEP
        self._most_bytes = int(share * MEMORY_BYTES)

    def get(self, key: Key) -> Record | None:
        record = self.records.get(key)
        return self.archive.get(key) if record is None and self._archived else record

    def oldest(self) -> tuple[Key, Record]:
        """There is one."""
        return self.archive.oldest() if self._archived else next(iter(self.records.items()))

    def add(self, key: Key, record: Record) -> None:
        """Keep a record under a key that is not in use."""
        if len(self.records) >= self._most_rows or self._bytes > self._most_bytes:
            self._spill()
        self.records[key] = record
        self.count += 1
        self.size += len(record[0])
        self._bytes += len(record[0])

    def discard(self, key: Key) -> bool:
        record = self.records.pop(key, None)
        if record is not None:
            self.count -= 1
            self.size -= len(record[0])
            self._bytes -= len(record[0])
            return True
        if self._archived and self.archive.change(key, None):
            self._recount()
            return True
        return False

    def drop_oldest(self) -> None:
        if self._archived:
            self.discard(self.archive.oldest()[0])
        else:
            packed = self.records.popitem(False)[1][0]
            self.count -= 1
            self.size -= len(packed)
            self._bytes -= len(packed)

    def replace(self, key: Key, record: Record) -> None:
        """Change all but the classes of a record, and leave it in its place."""
        if key in self.records:
            self._bytes += len(record[0]) - len(self.records[key][0])
            self.records[key] = record
        else:
            self.archive.change(key, record)
        self._recount()

    def exceeds(self, rows: int, others: Recent | None = None) -> bool:
        """Whether these are more than so many, or larger than the room that comes with that."""
        count, size = self.count, self.size
        if others is not None:
            count, size = count + others.count, size + others.size
        if count > rows:
            return True
        return size > self._most_bytes and size > rows / MEMORY_ROWS * self._most_bytes

    def items(self) -> Iterator[tuple[Key, Record]]:
        """Oldest first. Meanwhile only the one just given may be changed."""
        return chain(self.archive.items(), list(self.records.items()))

    def keys_with(self, prefix: str) -> list[Key]:
        """Those that begin so, and perhaps some that did."""
        keys = [key for key in self.records if type(key) is str and key.startswith(prefix)]
        older = self.archive.keys_from(prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1))
        return list(dict.fromkeys([*keys, *older]))

    def keys_holding(self, data: bytes) -> list[Key]:
        """Those whose packed row has these bytes in any case, and perhaps some others."""
        data = data.lower()
        keys = [key for key, record in self.records.items() if data in record[0].lower()]
        return list(dict.fromkeys([*keys, *self.archive.keys_holding(data)]))

    def bound_stamps(self, least: float, most: float) -> None:
        """For waiting rows, whose stamps are in order."""
        records, limit = self.records, most if least == -math.inf else -math.inf
        for key in list(takewhile(lambda key: records[key][4] > limit, reversed(records))):
            records[key] = (*records[key][:4], min(max(records[key][4], least), most))
        self.archive.bound_stamps(least, most)

    def relabel(self, rename: Callable[[Classes], Classes]) -> None:
        for key, (packed, classes, label, mark, last) in list(self.records.items()):
            self.records[key] = packed, rename(classes), label, mark, last
        self.archive.relabel(rename)

    def parts(self, *, whole: bool) -> Iterator[dict[str, Any]]:
        """The records in order, a few at a time. Only the `whole` has those on disk."""
        older = self.archive.items() if whole else iter(())
        while items := dict(islice(older, _ROWS_PER_PART)):
            yield _in_columns(list(items), iter(items.values()))
        # Records are never reordered, so the underlying dict, quicker to walk, has their order.
        keys, records = iter(dict.keys(self.records)), iter(dict.values(self.records))
        while ids := list(islice(keys, _ROWS_PER_PART)):
            yield _in_columns(ids, records)

    def load_archive(self, extent: Extent) -> None:
        self.archive.load(extent)
        self._recount()

    def _spill(self) -> None:
        if not self._database.is_writable:  # A reader's rows are bounded by the journal.
            return
        items, size = [], 0
        for item in islice(self.records.items(), archive.STEP):
            items.append(item)
            if (size := size + len(item[1][0])) >= archive.STEP_BYTES:
                break
        self.archive.append(items)
        for key, _ in items:
            del self.records[key]
        self._bytes -= size
        self._recount()

    def _recount(self) -> None:
        self._archived = self.archive.extent.count
        self.count = len(self.records) + self._archived
        self.size = self._bytes + self.archive.extent.size


def records_of(part: dict[str, Any]) -> list[tuple[Key, Record]]:
    classes = [part["class_lists"][number] for number in part["classes"]]
    columns = part["packed"], classes, part["labels"], part["ticks"], part["turns"]
    return list(zip(part["ids"], zip(*columns, strict=True), strict=True))


def _in_columns(ids: list[Key], records: Iterator[Record]) -> dict[str, Any]:
    """Columns are copied and encoded without a Python call per record."""
    fields = list(chain.from_iterable(islice(records, len(ids))))
    packed, classes, labels, ticks, turns = (fields[i::5] for i in range(5))
    distinct = dict(zip(map(id, classes), classes, strict=True))
    numbers = {identity: number for number, identity in enumerate(distinct)}
    return {
        "ids": ids,
        "packed": packed,
        "class_lists": list(distinct.values()),
        "classes": list(map(numbers.__getitem__, map(id, classes))),
        "labels": labels,
        "ticks": ticks,
        "turns": turns,
    }
