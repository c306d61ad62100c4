"""Changing a state folder's model from outside, whether or not its consumer runs."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from ..._base.classifier import Classifier
from ..handler.state import State
from . import folder, requests, rules
from .keeper import Replacement
from .recovery import recover
from .store import Store


def replace_model(state: Path, wanted: int | tuple[Classifier, str], encoder: Any) -> Replacement:
    def request() -> dict[str, Any]:
        if isinstance(wanted, int):
            return {"version": wanted}
        return {"model": wanted[0].to_bytes(), "name": wanted[1]}

    return Replacement(
        *_change(state, encoder, request, lambda store: store.replace_model(wanted, saves=False))
    )


def edit(state: Path, events: list[dict[str, Any]], encoder: Any) -> Any:
    """As `Store.edit`."""
    return _change(state, encoder, lambda: {"edits": events}, lambda store: store.edit(events))


def _change(
    state: Path, encoder: Any, request: Callable[[], Any], act: Callable[[Store], Any]
) -> Any:
    """Have the state's owner do it or, if there is none, do it here."""
    while True:
        try:
            with folder.locked(state), closing(_stopped(state, encoder)) as store:
                outcome = act(store)
                store.end()
                return outcome
        except folder.InUse:
            if reply := requests.ask(state, request(), lambda: folder.has_owner(state)):
                return reply


def _stopped(state: Path, encoder: Any) -> Store:
    """`encoder` may be the state's own, moved, or only that of the model to come."""
    handler = State.__new__(State)
    try:
        stored = recover(handler, state, "own")
    except ValueError:
        if encoder is None:
            raise
        stored = recover(handler, state, "own", encoder=encoder)
    if stored.state.get("is_old"):
        rules.upgrade(handler)
    return Store(state, handler)
