"""The checkpoint file and the journal after it, which can be read even while their consumer runs.

The file is one mapping: "model" (a snapshot), "options", "position", "saved_at", "stats" (as they
were reported then), and the handler's "counters", "scores" and "stores". Format 2 adds "journal":
the name of the segment that continues it, or None. A record of the journal has the handler's
"entries", and the "position", "saved_at" and "stats" that hold after them.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from ..._atomic import replacing
from ..._envelope import Envelope
from . import journal

FILE_NAME = "checkpoint"

_ENVELOPE = Envelope("checkpoint", b"SNBCHKPT", 2)
_SYNC_BYTES = 2**22

StrPath = str | os.PathLike[str]


def locate(path: StrPath) -> Path:
    """The checkpoint that a path stands for: the file itself, or the one in a state folder."""
    return Path(path, FILE_NAME) if os.path.isdir(path) else Path(path)


def is_checkpoint(path: StrPath) -> bool:
    """Whether a path is a state folder or one's stored state, as opposed to a saved model."""
    if os.path.isfile(path):
        return journal.is_segment(Path(path)) or _ENVELOPE.marks(path)
    return os.path.isdir(path)


def write(path: StrPath, content: dict[str, Any], segment: str | None = None) -> None:
    with replacing(locate(path)) as file:
        write_to(file, content, segment)


def write_to(file: IO[bytes], content: dict[str, Any], segment: str | None) -> None:
    # A sync of the journal may have to wait for all unsynced data, so there is never much.
    unsynced = 0
    for piece in _ENVELOPE.pieces({**content, "journal": segment, "saved_at": _now()}):
        for start in range(0, len(piece), _SYNC_BYTES):
            unsynced += file.write(memoryview(piece)[start : start + _SYNC_BYTES])
            if unsynced >= _SYNC_BYTES:
                os.fsync(file.fileno())
                unsynced = 0


def record(entries: list[Any], position: Any, stats: dict[str, Any]) -> dict[str, Any]:
    return {"entries": entries, "position": position, "stats": stats, "saved_at": _now()}


def read(path: StrPath) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    """A checkpoint's content, and the journal's records after it.

    A copy of the file under another name is read by itself: it is whole, as of its own position.
    """
    file = locate(path)
    data, segments = _files(file) if file.name == FILE_NAME else (file.read_bytes(), None)
    with blaming(path):
        content = {"journal": None, **_ENVELOPE.open(data)[1]}
    if content["journal"] is None or segments is None:
        return content, iter(())
    return content, journal.records(file.parent, content["journal"], segments)


def _files(file: Path) -> tuple[bytes, dict[str, bytes]]:
    """The bytes of a checkpoint and of the segments beside it, as they all were at one time."""
    while True:
        with open(file, "rb") as opened, suppress(FileNotFoundError):
            paths = journal.segments(file.parent)
            # Newest first, since a segment is complete before its successor has anything.
            segments = {path.name: path.read_bytes() for path in reversed(paths)}
            unchanged = paths == journal.segments(file.parent)
            if unchanged and os.path.samestat(os.fstat(opened.fileno()), file.stat()):
                return opened.read(), segments


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{locate(path)}: {error}") from error
    except (LookupError, TypeError) as error:
        raise ValueError(f"{locate(path)}: the checkpoint is corrupt: {error!r}") from error


def model_in(content: dict[str, Any], tokenizer: Any = None) -> Any:
    from ... import from_bytes

    return from_bytes(content["model"], tokenizer=tokenizer)


def read_model(state_dir: StrPath) -> Any:
    """The model as of the last commit."""
    from ..handler.handler import Handler

    return Handler.restore(state_dir).model


def describe(state_dir: StrPath) -> dict[str, Any]:
    """The source, position, time, counts and scores of the last commit, as flat JSON data."""
    last, records = read(state_dir)
    for last in records:  # noqa: B007
        pass
    with blaming(state_dir):
        position = last["position"]
        if is_bookmark(position):
            source, place = position["source"], position["place"]
        else:
            source, place = None, None if position is None else repr(position)
        return {"source": source, "position": place, "saved_at": last["saved_at"], **last["stats"]}


def bookmark(source: str, place: str, consumer: str, cursor: Any) -> dict[str, Any]:
    """The position that `streamnb consume` saves. `cursor` belongs to the source's adapter."""
    return {"streamnb": 1, "source": source, "place": place, "consumer": consumer, "cursor": cursor}


def is_bookmark(position: Any) -> bool:
    return isinstance(position, dict) and position.keys() == bookmark("", "", "", None).keys()
