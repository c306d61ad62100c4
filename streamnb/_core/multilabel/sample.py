"""A random sample of the rows learned, on which the weights are trained."""

from __future__ import annotations

import math
from array import array
from collections.abc import Hashable
from heapq import heapify, heappop, heappush
from typing import Any, NamedTuple

_MOST_ROWS = 1 << 14
_MOST_BYTES = 1 << 24


class Kept(NamedTuple):
    rank: float  # The lowest leaves first.
    serial: int
    time: int  # on the model's clock
    weight: float  # 0 for a blank, which stands for a row that was unlearned or not saved
    size: int  # about its bytes
    labels: tuple[Hashable, ...]
    values: dict[Hashable, list[Any]]  # by feature: its kind, and then what each view packed

    def blank(self) -> Kept:
        return Kept(self.rank, self.serial, 0, 0.0, self.size, (), {})


def redact(state: dict[str, Any]) -> None:
    """Leave only blanks in what `Sample.dump` gave."""
    rows, state["rows"] = [Kept(*row) for row in state["rows"]], []
    state["blanks"] = array("d", sorted(row.rank for row in rows)).tobytes()
    state["size"] = sum(row.size for row in rows) // max(len(rows), 1)


class Sample:
    """Every row is as likely to be kept, whatever their order. With a half-life, old ones are not.

    Blanks keep their places, so that a few new rows never count as if they were all.
    """

    def __init__(self, half_life: float) -> None:
        self.rows: list[Kept] = []  # a heap
        self.serial = self._bytes = 0
        self._ageing = math.log(2) / half_life if half_life else 0.0
        self._room = min(_MOST_ROWS, 32 + 2 * half_life) if half_life else _MOST_ROWS

    def rank(self, chance: float, time: int) -> float | None:
        """For the next row, from a uniform draw. None if it would leave at once."""
        self.serial += 1
        rank = time * self._ageing - math.log(-math.log(chance))
        return None if len(self.rows) >= self._room and rank < self.rows[0].rank else rank

    def add(self, row: Kept) -> None:
        heappush(self.rows, row)
        self._bytes += row.size
        self._trim()

    def forget(self, labels: tuple[Hashable, ...], values: dict[Hashable, list[Any]]) -> None:
        """Blank a row. Features may have come or gone since it was kept."""
        wanted, size, found = {*labels}, len(labels), []
        for place, row in enumerate(self.rows):
            if len(row.labels) == size and wanted.issuperset(row.labels) and row.weight:
                shared = row.values.keys() & values.keys()
                if all(row.values[name] == values[name] for name in shared):
                    found.append((len(shared), -len(row.values), place))
        if found and (max(found)[0] or not values):
            place = max(found)[2]
            self.rows[place] = self.rows[place].blank()

    def relabel(self, old: Hashable, *new: Hashable) -> None:
        """Give the rows of a label another, or none."""
        for place, row in enumerate(self.rows):
            if old in row.labels:
                others = (label for label in row.labels if label != old and label not in new)
                self.rows[place] = row._replace(labels=(*others, *new))

    def merge(self, later: Sample, start: int) -> None:
        """`start` is the time at which the other's clock began."""
        for rank, serial, time, *rest in later.rows:
            moved = rank + start * self._ageing, serial + self.serial, time + start
            self.add(Kept(*moved, *rest))  # type: ignore[arg-type]
        self.serial += later.serial

    def dump(self) -> dict[str, Any]:
        return {"serial": self.serial, "rows": list(map(list, self.rows))}

    def load(self, state: dict[str, Any], now: int) -> None:
        self.serial, self.rows = state["serial"], [Kept(*row) for row in state["rows"]]
        for serial, rank in enumerate(array("d", state.get("blanks", b"")), 1):
            self.rows.append(Kept(rank, serial, 0, 0.0, state["size"], (), {}))
        is_sound = type(self.serial) is int and 0 <= self.serial < 2**62
        if not is_sound or len({row.serial for row in self.rows}) < len(self.rows):
            raise ValueError("the kept rows are wrongly numbered")
        for row in self.rows:
            if tuple(map(type, row)) != (float, int, int, float, int, tuple, dict) or not (
                math.isfinite(row.rank)
                and row.serial <= self.serial
                and 0 <= row.time <= now
                and 0 <= row.weight <= 1e30
                and row.size >= 0
            ):
                raise ValueError("a kept row is malformed")
        heapify(self.rows)
        self._bytes = sum(row.size for row in self.rows)

    def _trim(self) -> None:
        while len(self.rows) > self._room or self._bytes > _MOST_BYTES:
            self._bytes -= heappop(self.rows).size
