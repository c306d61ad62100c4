"""The structures of a checkpoint and its journal, which are checked as they are read."""

from typing import Any, NotRequired, TypedDict

from ..._storage.snapshot import checked
from ..handler.lineage import Edit, Era, Holding, Span
from ..handler.provenance import Erased


class Commit(TypedDict):
    position: Any
    saved_at: str
    version: NotRequired[int | None]  # of the model
    stats: dict[str, int | float | None]


class Record(Commit):
    """Of the journal. The rest holds after its entries."""

    entries: list[Any]


class RowsOnDisk(TypedDict):
    name: str | None
    generation: int
    tables: dict[str, list[Any]]
    tenants: tuple[int, bool, int, int]


class Head(Commit):
    """A checkpoint's first envelope."""

    journal: str | None  # the segment that continues it
    database: NotRequired[RowsOnDisk | None]
    policy: dict[str, Any]
    counters: dict[str, int | float | bool | None]
    scores: list[Any]
    clock: list[float | str | None]
    delays: list[float | bool]
    lineage: tuple[
        int | None,
        int,
        list[Span],
        int,
        dict[int, Holding],
        list[Era],
        dict[int, Edit],
        list[int],
        dict[int, list[int]],
        int,
        int,
    ]
    provenance: tuple[bytes, bytes, int, list[Erased], list[int]]
    admission: list[Any]
    watch: list[Any]
    asking: tuple[int, float, list[float]]
    partitions: tuple[int | None, list[int]]


class Rows(TypedDict):
    """Kept rows in columns, as `Recent.parts` gives them."""

    store: str
    ids: list[int | str]
    packed: list[bytes]
    class_lists: list[tuple[Any, ...]]
    classes: list[int]
    labels: list[str]
    ticks: list[Any]
    turns: list[float]


def valid(structure: type, content: Any) -> dict[str, Any]:
    """The content as it is, or ValueError with the place of its fault."""
    checked(content, structure, "the checkpoint is corrupt")
    unchanged: dict[str, Any] = content
    return unchanged
