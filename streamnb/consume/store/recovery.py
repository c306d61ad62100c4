"""Between a handler and its checkpoint: what is written, and bringing the handler back from it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, Literal

from ... import from_bytes
from ..._base.classifier import Classifier
from ..handler.database import Database
from ..handler.recent import records_of
from ..handler.state import State
from ..handler.tenancy import pieces
from . import checkpoint
from .background import release_freed_memory
from .checkpoint import Stored, StrPath
from .permissions import for_file_in

# What to do with a folder's database: use it as its owner, copy it, or only read it meanwhile.
Access = Literal["own", "copy", "read"]


def recover(
    handler: State, path: StrPath, access: Access, tokenizer: Any = None, encoder: Any = None
) -> Stored:
    """Make `handler` exactly what it was at the last commit."""
    folder = checkpoint.locate(path).parent
    while True:
        with checkpoint.reading(path) as stored:
            database = Database(folder, for_file_in(folder))
            database.is_writable = access == "own"
            if named := stored.state.get("database"):
                try:
                    database.open(named["name"], named["generation"], writable=access == "own")
                except ValueError:
                    database.close()
                    if stored.is_current():
                        raise
                    continue  # Its consumer has just written another snapshot.
            if access == "copy":
                database.detach()
            model = from_bytes(next(stored.model), tokenizer=tokenizer, encoder=encoder)
            handler._load(model, stored.state, stored.rows, database)
        handler._due_erasures = {} if access == "own" else None
        with model._between_events():
            handler._replay(stored.journal, path)
        return stored


@contextmanager
def reading_model(path: StrPath, encoder: Any = None) -> Iterator[Classifier]:
    """The model as of the last commit. Its tenants are read as needed, or all by `detach`.

    Leave the block soon: meanwhile the folder's owner cannot complete an erasure.
    """
    handler = State.__new__(State)
    recover(handler, path, "read", encoder=encoder)
    with closing(handler._database):
        yield handler.model


def parts(handler: State, position: Any, *, whole: bool) -> Iterator[Any]:
    """What a checkpoint holds, made as it is asked for. A `whole` one needs no other file."""
    yield handler._state(position) | {"database": None if whole else handler._archives()}
    yield pieces(handler.model, None if whole else handler._shelf.unsaved(), whole=True)
    yield from handler._rows(whole=whole)


def spending(handler: State) -> Iterator[Any]:
    """A child's parts of a snapshot, each let go of before the next is made."""
    yield handler._state(handler.position) | {"database": handler._archives()}
    yield spent_model(handler, handler._shelf.unsaved())
    yield from handler._rows(whole=False)


def spent_model(handler: State, tenants: dict[str, Any]) -> list[bytes]:
    """For a forked child: the pieces of the model's snapshot, in place of the model.

    For as long as the child has a page, the parent's first write to it makes a copy.
    """
    snapshot = pieces(handler.model, tenants, whole=True)
    handler.model._clear()
    handler.model._attach(handler._reader)  # Or the reader would keep the old features.
    release_freed_memory()
    return snapshot


def checker(model: Classifier) -> checkpoint.Check:
    """Does what a restart would with a checkpoint of this model, but keeps none of its rows."""

    def check(stored: Stored) -> Callable[[], None]:
        policy = stored.state["policy"] | {"learns": True}  # Or the model would be copied too.
        state = stored.state | {"policy": policy, "database": None}
        State.__new__(State)._load(model._reopened(lambda: stored.file), state, (), Database())
        return partial(_check_rows, stored.rows)

    return check


def _check_rows(rows: Iterator[dict[str, Any]]) -> None:
    for part in rows:
        records_of(part)
