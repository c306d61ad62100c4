"""How another process asks the owner of a state folder for a change: a file, and one in reply.

The owner takes `request.NAME` by renaming it, so a request is either withdrawn or answered.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._storage.atomic import replacing
from ..._storage.envelope import Envelope
from .permissions import for_file_in

PATIENCE = 30.0  # in seconds, until a request is taken

_ENVELOPE = Envelope("request", b"SNBREQST", 1)
_NAME = "request." + "[0-9a-f]" * 12
_LOOK_SECONDS = 0.05


def ask(folder: Path, request: Any, has_owner: Callable[[], bool]) -> Any:
    """The owner's reply, or None if it has gone without one."""
    path = folder / f"request.{os.urandom(6).hex()}"
    reply = path.with_name(f"{path.name}.reply")
    try:
        _write(path, request)
        deadline = time.monotonic() + PATIENCE
        while (is_running := has_owner()) and not reply.exists():
            if time.monotonic() > deadline and _withdraw(path):
                raise ValueError(
                    f"the consumer in {folder} did not answer within {PATIENCE:g} s, and nothing "
                    "has changed. It answers at a checkpoint, and a handler at a call of sync"
                )
            time.sleep(_LOOK_SECONDS)
        if not (is_running or reply.exists()):
            return None
        outcome = _ENVELOPE.open(reply.read_bytes())[1]
    finally:
        _withdraw(path)
        _withdraw(reply)
    if "error" in outcome:
        raise ValueError(outcome["error"])
    return outcome["reply"]


def waiting(folder: Path) -> list[Path]:
    return sorted(folder.glob(_NAME))


def take(path: Path, act: Callable[[Any], Any]) -> Callable[[], None] | None:
    """Gives what sends the reply. An error of `act` is the asker's, and does not stop the owner."""
    taken = path.with_name(f"{path.name}.taken")
    try:
        path.rename(taken)
    except FileNotFoundError:
        return None
    try:
        if time.time() - taken.stat().st_mtime > 2 * PATIENCE:  # Its asker was killed.
            return None
        outcome = {"reply": act(_ENVELOPE.open(taken.read_bytes())[1])}
    except (ValueError, OSError, ImportError) as error:
        outcome = {"error": str(error)}
    finally:
        taken.unlink()

    def reply() -> None:
        with suppress(OSError):
            _write(path.with_name(f"{path.name}.reply"), outcome)

    return reply


def clear(folder: Path) -> None:
    """Remove what killed processes have left."""
    for path in folder.glob(f"{_NAME}*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > 2 * PATIENCE:
                path.unlink()


def _write(path: Path, content: Any) -> None:
    with replacing(path, permissions=for_file_in(path.parent)) as file:
        file.writelines(_ENVELOPE.pieces(content))


def _withdraw(path: Path) -> bool:
    try:
        path.unlink()
    except FileNotFoundError:
        return False
    return True
