"""A handler's tenants: the busy ones in memory, and the idle ones in its database. Compiled.

A snapshot holds those that the table lacks. Each row of the table has the generation in which it
was written, and a snapshot sees only the rows of generations before its own.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from typing import Any

from ..._core.tenants.tenant import Tenant
from ..._storage.codec import pack
from .database import Database

MEMORY_TENANTS = 20_000  # that have changed, and as many that have only been read
MEMORY_BYTES = 48 * 2**20  # likewise
_STEP, _STEP_BYTES = 100, 2**20  # that are written at a time, which bounds a pause

_FIND = (
    "SELECT state FROM tenants WHERE name = ? AND generation < ? ORDER BY generation DESC LIMIT 1"
)
_NAMES = (
    "SELECT DISTINCT name FROM tenants WHERE name > ? AND instr(state, ?) ORDER BY name LIMIT 1000"
)
_WRITTEN = "SELECT generation, name, place FROM tenants WHERE place > ? ORDER BY place LIMIT ?"
_SUPERSEDED = (
    "DELETE FROM tenants WHERE name = ?2 AND (generation < ?1 OR generation = ?1 AND state IS NULL)"
)


class _Cache:
    """The least recently used come first."""

    def __init__(self) -> None:
        self.entries: OrderedDict[str, list[Any]] = OrderedDict()  # the tenant and its size
        self._bytes = 0

    def is_full(self) -> bool:
        count = len(self.entries)
        return count > MEMORY_TENANTS or (self._bytes > MEMORY_BYTES and count > 1)

    def put(self, name: str, tenant: Tenant | None) -> None:
        size = tenant.__sizeof__()
        if (entry := self.entries.get(name)) is not None:
            self.entries.move_to_end(name)
            self._bytes -= entry[1]
            entry[0], entry[1] = tenant, size
        else:
            self.entries[name] = [tenant, size]
        self._bytes += size

    def take(self, name: str) -> Tenant | None:
        tenant, size = self.entries.pop(name, (None, 0))
        self._bytes -= size
        return tenant


class Shelf:
    """A model's `Roster`. No result depends on where a tenant is."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._changed, self._read = _Cache(), _Cache()  # None stands for one that was dropped.
        self._count = 0
        self._has_table = False
        self._before = 2**62  # the generation from which rows do not count
        self._tail = self._tidied = 0  # the last place that was written, and that was tidied
        self._released = 0
        self._absent: str | None = None  # An event looks for its tenant several times.

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self.items())

    def values(self) -> Iterator[Tenant]:
        return (tenant for _, tenant in self.items())

    def holders(self, label: Hashable) -> Iterator[tuple[str, Tenant]]:
        """Those that have a class. Only text is stored in just one way: 1 may be 1.0 or True."""
        pairs = self.items(pack(label) if type(label) is str else b"")
        return (pair for pair in pairs if label in pair[1].classes)

    def items(self, stored: bytes = b"") -> Iterator[tuple[str, Tenant]]:
        """Without the idle ones that lack these bytes. Those given may be changed meanwhile."""
        changed = self.unsaved()
        yield from changed.items()
        last = ""
        while self._has_table and (names := self._database.run(_NAMES, [last, stored])):
            for (last,) in names:
                if last not in changed and (tenant := self.find(last)) is not None:
                    yield last, tenant

    def find(self, name: str) -> Tenant | None:
        if (entry := self._changed.entries.get(name)) is not None:
            return entry[0]  # type: ignore[no-any-return]
        if not self._has_table:
            return None
        if name == self._absent:
            return None
        if (entry := self._read.entries.get(name)) is not None:
            self._read.entries.move_to_end(name)
            return entry[0]  # type: ignore[no-any-return]
        if (tenant := self._fetch(name)) is None:
            self._absent = name
            return None
        self._read.put(name, tenant)
        while self._read.is_full():
            self._read.take(next(iter(self._read.entries)))
        return tenant

    def keep(self, name: str, tenant: Tenant) -> None:
        self._count += self.find(name) is None
        self._absent = None
        if self._has_table:
            self._read.take(name)
        self._changed.put(name, tenant)
        while self._changed.is_full() and self._spills:
            self._spill()

    def drop(self, name: str) -> None:
        """No snapshot will have the name. Nor will the table, once it has been tidied after one."""
        if self.find(name) is None:
            return
        self._count -= 1
        self._read.take(name)
        self._changed.take(name)
        if self._has_table and self._spills:
            self._write([(name, None)], 0)
        elif self._has_table:
            self._changed.put(name, None)

    def unsaved(self) -> dict[str, Tenant]:
        return {name: own for name, (own, _) in self._changed.entries.items() if own is not None}

    def state(self) -> list[Any]:
        return [self._count, self._has_table, self._tail, self._tidied]

    def restore(self, state: list[Any], unsaved: dict[str, Tenant]) -> None:
        database = self._database
        self._count, self._has_table, self._tail, self._tidied = state
        for name, tenant in unsaved.items():
            self._changed.put(name, tenant)
        if self._spills:
            self._define()
            database.run("DELETE FROM tenants WHERE place > ?", [self._tail])
        else:
            self._before = database.generation

    def release(self, generation: int) -> None:
        """That snapshot is on disk, so `tidy` may delete what only earlier ones would read."""
        self._released = generation

    def tidy(self) -> bool:
        """Delete a few of the rows that later ones have replaced. False if there were none."""
        if not self._released or self._tidied == self._tail:
            return False
        rows = self._database.run(_WRITTEN, [self._tidied, 2 * _STEP])
        if due := [row for row in rows if row[0] < self._released]:
            self._database.write((_SUPERSEDED, [row[:2] for row in due]))
            self._tidied = due[-1][2]
        else:
            self._released = 0
        return bool(due)

    @property
    def _spills(self) -> bool:
        return self._database.folder is not None and self._database.is_writable

    def _fetch(self, name: str) -> Tenant | None:
        rows = self._database.run(_FIND, (name, self._before))
        if not rows or (data := rows[0][0]) is None:
            return None
        return Tenant.load(self._database.unsealed(data, "a tenant"))

    def _spill(self) -> None:
        rows: list[tuple[str, bytes | None]] = []
        size, sealed = 0, self._database.sealed
        while len(self._changed.entries) > 1 and len(rows) < _STEP and size < _STEP_BYTES:
            name = next(iter(self._changed.entries))
            tenant = self._changed.take(name)
            assert tenant is not None
            rows.append((name, data := sealed(tenant.dump())))
            size += len(data)
        self._write(rows, size)
        self.tidy()

    def _write(self, rows: list[tuple[str, bytes | None]], size: int) -> None:
        if not self._has_table:
            self._define()
            self._has_table = True
        generation = self._database.generation
        values = [(place, generation, *row) for place, row in enumerate(rows, self._tail + 1)]
        self._database.write(
            ("INSERT OR REPLACE INTO tenants VALUES (?, ?, ?, ?)", values), size=size
        )
        self._tail += len(rows)

    def _define(self) -> None:
        database = self._database
        database.ensure()
        columns = "place INTEGER PRIMARY KEY, generation INTEGER, name TEXT, state BLOB"
        database.run(f"CREATE TABLE IF NOT EXISTS tenants ({columns}, UNIQUE (name, generation))")
