"""Takes what is erased out of a state folder's dead letters."""

from __future__ import annotations

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._storage.atomic import replacing
from ..handler.erasure import Erasure
from ..handler.events import decode, encode, key_of
from .folder import DEAD_LETTERS

_FIELD = r'"(\w+)"\s*:\s*("(?:[^"\\]|\\.)*"|[\w.+-]+)'
_HEAD = re.compile(rf"\s*\{{(?:\s*{_FIELD}\s*,)*")  # the fields that are surely the event's own
_BLANKED = ". An erasure has removed its text, since it could not be told whose that was"

log = logging.getLogger(__package__)


def clean(folder: Path, erasures: list[Erasure]) -> None:
    for name in (DEAD_LETTERS, f"{DEAD_LETTERS}.1"):
        if (folder / name).is_file():
            _clean_file(folder / name, erasures)


def _clean_file(path: Path, erasures: list[Erasure]) -> None:
    by_key = defaultdict(list)
    for erasure in erasures:
        by_key[erasure.key].append(erasure)

    def is_erased(event: dict[str, Any]) -> bool:
        key = None
        with suppress(ValueError, TypeError):
            key = key_of(event.get("id"))
        return any(each.concerns(event) for one in {key, None} for each in by_key.get(one, ()))

    with open(path, "rb") as file:
        lines = file.readlines()
    kept, blanked = [], 0
    # A torn line was never acknowledged, so it will be written again.
    for line in (line for line in lines if line[-1:] == b"\n"):
        letter = _object_in(line) or {"event": line.decode(errors="replace")}
        event = _object_in(text := str(letter.get("event")))
        if any(map(is_erased, _fields_in(text) if event is None else [event])):
            continue
        if event is None and ("{" in text or "\0" in text):  # It is cut, broken or binary.
            head = dict(_pairs_in(found[0])) if (found := _HEAD.match(text)) else {}
            if not all(each.spares(head) for each in erasures):
                reason = f"{letter.get('reason')}{_BLANKED}"
                line, blanked = (
                    encode(letter | {"reason": reason, "event": ""}) + b"\n",
                    blanked + 1,
                )
        kept.append(line)
    if kept != lines:
        with replacing(path) as new:
            new.writelines(kept)
    if blanked:
        log.warning("%d dead letters lose their text, which may be of what is erased", blanked)


def _object_in(text: bytes | str) -> dict[str, Any] | None:
    with suppress(ValueError):
        if type(found := decode(text)) is dict:
            return found
    return None


def _fields_in(text: str) -> Iterator[dict[str, Any]]:
    return ({name: value} for name, value in _pairs_in(text))


def _pairs_in(text: str) -> Iterator[tuple[str, Any]]:
    """Each field that can be made out, at any depth."""
    for name, value in re.findall(_FIELD, text):
        with suppress(ValueError):
            yield name, decode(value)
