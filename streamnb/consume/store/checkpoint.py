"""The checkpoint file and the journal after it, which can be read even while their consumer runs.

A checkpoint is a series of envelopes, so that neither writing nor reading holds all of it at once:

1. a `Head`, with a random "nonce";
2. the model's snapshot;
3. the kept rows that are not on disk, as `Rows`;
4. an empty mapping.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..._storage.atomic import replacing
from ..._storage.envelope import Envelope, read_next
from . import journal, migrations
from .background import reading_back, release_freed_memory, write_gently
from .permissions import for_file_in
from .structures import Head, Record, Rows, valid

FILE_NAME = "checkpoint"
FORMAT = 3

_ENVELOPE = Envelope("checkpoint", b"SNBCHKPT", FORMAT)

StrPath = str | os.PathLike[str]


class Stored(NamedTuple):
    """A checkpoint being read. The model comes before the rows."""

    state: dict[str, Any]
    model: Iterator[bytes]
    file: IO[bytes]  # at the model, in any format but the first
    rows: Iterator[dict[str, Any]]
    journal: Iterator[dict[str, Any]]
    identity: bytes
    is_current: Callable[[], bool]  # whether the file has not been replaced since


# Opens the model, and returns a function that opens the rest.
Check = Callable[[Stored], Callable[[], None]]


def locate(path: StrPath) -> Path:
    """The checkpoint that a path stands for: the file itself, or the one in a state folder."""
    return Path(path, FILE_NAME) if os.path.isdir(path) else Path(path)


def is_checkpoint(path: StrPath) -> bool:
    """Whether a path is a state folder or one's stored state, as opposed to a saved model."""
    if os.path.isfile(path):
        return journal.is_segment(Path(path)) or _ENVELOPE.marks(path)
    return os.path.isdir(path)


def write(path: StrPath, parts: Iterable[Any], check: Check, segment: str | None = None) -> None:
    target = locate(path)
    with replacing(target, permissions=for_file_in(target.parent)) as file:
        write_to(file, parts, check, segment)


def write_to(file: IO[bytes], parts: Iterable[Any], check: Check, segment: str | None) -> None:
    """`parts` are the state, the list of pieces of the model's snapshot, and the rows.

    `check` gets them back from the file. If it cannot use them, OSError is raised.
    """
    parts = iter(parts)
    facts = {"journal": segment, "saved_at": now(), "nonce": os.urandom(8)}
    write_gently(file, [_ENVELOPE.seal(next(parts) | facts)])
    write_gently(file, next(parts))
    with reading_back(file) as path, reading(path) as stored:
        # The model first: to walk the rows, a forked child must copy their pages, and keeps them.
        check_rest = check(stored)
        release_freed_memory()
        write_gently(file, map(_ENVELOPE.seal, chain(parts, [{}])))
        file.flush()
        check_rest()


@contextmanager
def reading(path: StrPath) -> Iterator[Stored]:
    """Open a checkpoint, and name the file in any error that using it raises.

    Its journal is in memory, and is for after the block. A copy of the file under another name is
    read without one: it is whole, as of its own position.
    """
    location = locate(path)
    file, segments = _open(location)
    with file, blaming(path):
        version, state = _ENVELOPE.open(first := read_next(file))
        identity = _identity(first, map(len, segments.values()))
        model: Iterator[bytes] = map(read_next, [file])
        rows: Iterable[Any] = iter(lambda: _ENVELOPE.open(read_next(file))[1], {})
        if version == 1:
            state, snapshot, rows = migrations.from_format_1(state)
            model = iter([snapshot])
        if version <= 2:
            state, rows = migrations.from_format_2(state, rows)
        state, rows = valid(Head, state), map(partial(valid, Rows), rows)
        name = state["journal"] if location.name == FILE_NAME else None
        records = journal.records(location.parent, name, segments) if name else iter(())
        records = map(partial(valid, Record), records)
        is_current = partial(_is_current, location, os.fstat(file.fileno()))
        yield Stored(state, model, file, iter(rows), records, identity, is_current)


def identity(path: Path) -> bytes | None:
    """Differs after any commit. None if there is no checkpoint."""
    if not (path.is_file() and _ENVELOPE.marks(path)):
        return None
    with open(path, "rb") as file:
        return _identity(read_next(file), (each.stat().st_size for each in _segments_of(path)))


def _identity(envelope: bytes, segment_sizes: Iterable[int]) -> bytes:
    return envelope[-32:] + b"%d" % sum(segment_sizes)  # An envelope ends with its checksum.


def _is_current(path: Path, status: os.stat_result) -> bool:
    return os.path.samestat(status, path.stat())


def _open(path: Path) -> tuple[IO[bytes], dict[str, bytes]]:
    """A checkpoint and the bytes of the segments beside it, as they all were at one time."""
    while True:
        with ExitStack() as stack:
            file = stack.enter_context(open(path, "rb"))
            with suppress(FileNotFoundError):
                paths = _segments_of(path)
                # Newest first, since a segment is complete before its successor has anything.
                segments = {segment.name: segment.read_bytes() for segment in reversed(paths)}
                unchanged = paths == _segments_of(path)
                if unchanged and _is_current(path, os.fstat(file.fileno())):
                    stack.pop_all()
                    return file, segments


def _segments_of(path: Path) -> list[Path]:
    return journal.segments(path.parent) if path.name == FILE_NAME else []


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{locate(path)}: {error}") from error
    except (LookupError, TypeError) as error:
        raise ValueError(f"{locate(path)}: the checkpoint is corrupt: {error!r}") from error


def describe(state_dir: StrPath) -> dict[str, Any]:
    """The source, position, time, counts and scores of the last commit, as flat JSON data."""
    with reading(state_dir) as stored:
        last = stored.state
    for record in stored.journal:
        last = record
    with blaming(state_dir):
        return described(last)


def described(last: dict[str, Any]) -> dict[str, Any]:
    """The same, given the state or the record that was written last."""
    position = last["position"]
    if is_bookmark(position):
        source, place = position["source"], position["place"]
    else:
        source, place = None, None if position is None else repr(position)
    where = {"source": source, "position": place, "saved_at": last["saved_at"]}
    return {**where, "version": last.get("version"), **last["stats"]}


def bookmark(source: str, place: str, consumer: str, cursor: Any) -> dict[str, Any]:
    """The position that `streamnb consume` saves. `cursor` belongs to the source's adapter."""
    return {"streamnb": 1, "source": source, "place": place, "consumer": consumer, "cursor": cursor}


def is_bookmark(position: Any) -> bool:
    return isinstance(position, dict) and position.keys() == bookmark("", "", "", None).keys()
