"""Giving a state folder another model from outside, whether or not its consumer runs."""

from __future__ import annotations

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
    """Have the state's owner do it or, if there is none, do it here."""
    while True:
        try:
            with folder.locked(state), closing(_stopped(state, encoder)) as store:
                outcome = store.replace_model(wanted, saves=False)
                store.end()
                return outcome
        except folder.InUse:
            request: dict[str, Any] = {"version": wanted}
            if not isinstance(wanted, int):
                request = {"model": wanted[0].to_bytes(), "name": wanted[1]}
            if reply := requests.ask(state, request, lambda: folder.has_owner(state)):
                return Replacement(*reply)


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
