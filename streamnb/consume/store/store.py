"""Makes a handler durable at a cost that follows its events, whatever the size of its model."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

from ..handler.handler import Entry, Handler
from . import checkpoint, journal
from .background import BackgroundWrite, release_freed_memory

# A snapshot is due when the journal would take this long to replay, which bounds a restart...
REPLAY_SECONDS = 4.0
# ...unless the state is so large that snapshots would then cost more than this share of the events.
_SNAPSHOT_SHARE = 0.1
_RECORD_SECONDS = 20e-6  # to read a record, whatever is in it

log = logging.getLogger(__package__)


class Store:
    """The writer of a locked state folder: a snapshot, and a journal of what came after it.

    Whoever changes the handler calls `record`. One `commit` makes all that was recorded durable,
    so any number of events can share a sync. Calls must not overlap.

    The first commit, and the first after `close`, saves the whole state and begins a journal. That
    is how to save a change that no entry describes, such as other options or another model.

    Attributes:
        handler: Replaced by `rewind`.
        committed: The handler's stats at the last commit, which no crash or rewind takes back.
        committed_at: When that was, in Unix seconds.
        pending_bytes: The size of the events that wait for a commit.
        replay_seconds: About how long the journal would take to replay.
    """

    def __init__(self, folder: Path, handler: Handler) -> None:
        self.folder = folder
        self.handler = handler
        self.replay_seconds = 0.0
        self._segment: journal.Segment | None = None
        self._snapshot: BackgroundWrite | None = None
        self._covered = 0.0  # the part of `replay_seconds` that the snapshot under way will end
        self._due = REPLAY_SECONDS
        self._settle()

    @property
    def is_dirty(self) -> bool:
        return bool(self._pending)

    def record(self, entries: Sequence[Entry], size: int = 0, cpu_seconds: float = 0.0) -> None:
        """Note entries that the handler has just been through, with their size and their cost."""
        self._pending += entries
        self.pending_bytes += size
        self._pending_seconds += cpu_seconds

    def commit(self, position: Any) -> None:
        """Return once everything recorded, and the position after it, would outlast a crash."""
        if self._segment is None:
            self._segment = journal.Segment(self.folder / journal.first_name())
            self._save(position, self._segment.path.name)
            return
        self._segment.append(checkpoint.record(self._pending, position, self.handler.stats()))
        self.handler._position = position
        self.replay_seconds += self._pending_seconds + _RECORD_SECONDS
        self._settle()
        self.poll()
        if self._snapshot is None and self.replay_seconds >= self._due:
            self._segment = self._segment.successor()
            self._start_snapshot(self._segment.path)

    def poll(self) -> None:
        """Take note of a snapshot that has ended."""
        if (snapshot := self._snapshot) is None or snapshot.is_running:
            return
        self._snapshot = None
        if snapshot.failure:
            self._put_off(snapshot.failure)
        else:
            self.replay_seconds -= self._covered
            self._due = max(REPLAY_SECONDS, snapshot.cpu_seconds / _SNAPSHOT_SHARE)

    def rewind(self) -> None:
        """Forget what has not been committed."""
        self.handler = Handler.restore(self.folder)
        self._forget_pending()

    def end(self) -> None:
        """After the last commit, leave one file and nothing to replay."""
        self.close()
        self._save(self.handler.position, None)

    def close(self) -> None:
        """Stop writing, and leave the folder as a crash would."""
        if self._snapshot is not None:
            self._snapshot.wait()
            self.poll()
        if self._segment is not None:
            self._segment.close()
            self._segment = None

    def _save(self, position: Any, segment: str | None) -> None:
        with self.handler._lock:
            checkpoint.write(self.folder, self.handler._parts(position), segment)
        _delete([path for path in journal.segments(self.folder) if path.name != segment])
        self.handler._position = position
        self.replay_seconds = 0.0
        self._settle()
        release_freed_memory()

    def _start_snapshot(self, segment: Path) -> None:
        def write(file: IO[bytes]) -> None:
            checkpoint.write_to(file, _spending(self.handler), segment.name)

        covered = [path for path in journal.segments(self.folder) if path != segment]
        self._covered = self.replay_seconds
        try:
            with self.handler._lock:
                path = checkpoint.locate(self.folder)
                self._snapshot = BackgroundWrite(path, write, partial(_delete, covered))
        except OSError as error:
            self._put_off(error)

    def _put_off(self, error: OSError) -> None:
        self._due = self.replay_seconds + REPLAY_SECONDS
        log.warning(
            "a snapshot of %s failed: %s. Nothing is lost, but the journal grows meanwhile",
            self.folder,
            error.strerror or error,
        )

    def _settle(self) -> None:
        self.committed, self.committed_at = self.handler.stats(), time.time()
        self._forget_pending()

    def _forget_pending(self) -> None:
        self._pending: list[Entry] = []
        self.pending_bytes = 0
        self._pending_seconds = 0.0


def _spending(handler: Handler) -> Iterator[Any]:
    """A child's parts of a checkpoint, giving up the model as soon as it is encoded.

    For as long as the child has a page, the parent's first write to it makes a copy.
    """
    parts = handler._parts(handler.position)
    first = [next(parts), next(parts)]
    handler.model._clear()
    release_freed_memory()
    yield first.pop(0)
    yield first.pop(0)
    release_freed_memory()
    yield from parts


def _delete(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
