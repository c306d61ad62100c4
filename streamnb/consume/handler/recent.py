"""The bounded memory of recent events, by id. Compiled."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from itertools import chain, islice
from typing import Any

from .events import Key

MAX_BYTES = 256 * 2**20
_ROWS_PER_PART = 2000

# A packed row with its probabilities, their classes, and then
#   while it waits: "", the tick when it was predicted, and the clock's time then;
#   once labelled: the last label, its lessons, and its turn in the scores. The usual lessons, just
#   one of that label, are given as the tick alone.
Record = tuple[bytes, tuple[Hashable, ...], str, Any, Any]


class Recent:
    """Keeps at most `capacity` records and MAX_BYTES of packed data. The oldest go first."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.records: OrderedDict[Key, Record] = OrderedDict()
        self.evicted = 0
        self._bytes = 0

    def add(self, key: Key, record: Record) -> None:
        """Keep a record under a key that is not in use."""
        records = self.records
        records[key] = record
        self._bytes += len(record[0])
        while len(records) > self.capacity or self._bytes > MAX_BYTES:
            self._bytes -= len(records.popitem(False)[1][0])
            self.evicted += 1

    def discard(self, key: Key) -> bool:
        record = self.records.pop(key, None)
        if record is not None:
            self._bytes -= len(record[0])
        return record is not None

    def replace(self, key: Key, record: Record) -> None:
        """Change a record, and leave it in its place."""
        self._bytes += len(record[0]) - len(self.records[key][0])
        self.records[key] = record

    def parts(self) -> Iterator[dict[str, Any]]:
        """The records in order, a few at a time, so that storing them takes little memory."""
        # Records are never reordered, so the underlying dict, quicker to walk, has their order.
        keys, records = iter(dict.keys(self.records)), iter(dict.values(self.records))
        while ids := list(islice(keys, _ROWS_PER_PART)):
            # In columns, which are copied and encoded without a Python call per record.
            fields = list(chain.from_iterable(islice(records, len(ids))))
            packed, classes, labels, ticks, turns = (fields[i::5] for i in range(5))
            distinct = dict(zip(map(id, classes), classes, strict=True))
            numbers = {identity: number for number, identity in enumerate(distinct)}
            yield {
                "ids": ids,
                "packed": packed,
                "class_lists": list(distinct.values()),
                "classes": list(map(numbers.__getitem__, map(id, classes))),
                "labels": labels,
                "ticks": ticks,
                "turns": turns,
            }

    def restore(self, state: dict[str, Any]) -> None:
        """Add the records of one of those parts."""
        classes = [state["class_lists"][number] for number in state["classes"]]
        columns = state["packed"], classes, state["labels"], state["ticks"], state["turns"]
        for key, record in zip(state["ids"], zip(*columns, strict=True), strict=True):
            self.add(key, record)
