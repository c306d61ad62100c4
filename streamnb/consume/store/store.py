"""Makes a handler durable at a cost that follows its events, whatever the size of its model."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Any

from ..._base.classifier import Classifier
from ..handler.handler import Entry, Handler
from . import checkpoint, journal
from .background import BackgroundWrite, release_freed_memory
from .keeper import Keeper
from .permissions import for_file_in

# A snapshot is due when the journal would take this long to replay, which bounds a restart...
REPLAY_SECONDS = 4.0
# ...unless the state is so large that snapshots would then cost more than this share of the events.
_SNAPSHOT_SHARE = 0.2
_RECORD_SECONDS = 20e-6  # to read a record, whatever is in it
# The least that a byte counts for. A restart holds the journal in memory, however quick its events.
_BYTE_SECONDS = REPLAY_SECONDS / 2**26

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
        last: The position, time, version and stats of that commit, as they were stored.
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
        self._keeper = Keeper(folder)
        self._settle(self._head(handler.position))
        self._forget_pending()

    @property
    def is_dirty(self) -> bool:
        return bool(self._pending)

    @property
    def has_chores(self) -> bool:
        """Whether a `commit` would begin a snapshot or a version, which a `seal` never does."""
        if self._snapshot is not None or self._keeper.is_busy:  # One child at a time.
            return False
        return self.replay_seconds >= self._due or self._keeper.is_due(self.handler)

    def apply(self, entry: Entry) -> None:
        """Make and record a change that is no event."""
        began = time.thread_time()
        self.handler._apply(entry)
        self.record([entry], 0, time.thread_time() - began)

    def pass_time(self, *, idle: bool = False) -> None:
        """Tell the handler the wall clock's time: before events, or if `idle`, to expire rows."""
        waiting, now = self.handler._waiting, time.time()
        if not waiting.clock.support and (not idle or waiting.is_overdue(now)):
            self.apply(["now", now])

    def record(self, entries: Sequence[Entry], size: int = 0, cpu_seconds: float = 0.0) -> None:
        """Note entries that the handler has just been through, with their size and their cost."""
        self._pending += entries
        self.pending_bytes += size
        self._pending_seconds += max(cpu_seconds, size * _BYTE_SECONDS)

    def expect(self, events: Iterable[object]) -> None:
        """Let the handler prepare for events. A restart would have that work to do again."""
        began = time.thread_time()
        self.handler._expect(events)
        self._pending_seconds += time.thread_time() - began

    def commit(self, position: Any) -> None:
        """Return once everything recorded, and the position after it, would outlast a crash."""
        if self._segment is None:
            self._keeper.begin(self.handler)
            segment = journal.Segment(self.folder / journal.first_name())
            try:
                self._save(position, segment.path.name)
            except BaseException:
                segment.close()  # No snapshot leads to it, so a restart would miss its records.
                raise
            self._segment = segment
            self._keeper.prune(self.handler)
            return
        self.poll()
        self.seal(position)()
        if self.has_chores and self._keeper.is_due(self.handler):
            self._keeper.start(self.handler)
        elif self.has_chores:
            self._segment = self._segment.successor()
            self._start_snapshot(self._segment.path)

    def seal(self, position: Any) -> Callable[[], None]:
        """A commit in two steps. While another thread runs the one returned, `record` may go on."""
        segment, head = self._segment, self._head(position)
        record = {**head, "entries": self._pending}
        self.replay_seconds += self._pending_seconds + _RECORD_SECONDS
        self._forget_pending()

        def write() -> None:
            assert segment is not None, "the first commit is a whole one"
            segment.append(record)
            self.handler._position = position
            self._settle(head)

        return write

    def poll(self) -> None:
        """Take note of a snapshot or a version that has been written."""
        if entry := self._keeper.poll(self.handler):
            self.apply(entry)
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
        encoder = getattr(self.handler.model, "encoder", None)  # It may have moved since then.
        self.handler = Handler._recover(self.folder, encoder=encoder)
        self._forget_pending()

    def end(self) -> None:
        """After the last commit, leave one file and nothing to replay."""
        self.close()
        self._keeper.end(self.handler)
        self._save(self.handler.position, None)

    def restore(self, version_or_model: int | tuple[Classifier, str]) -> tuple[int, int, int]:
        """In place of a run, go on from a kept version, or from a model and its name.

        Returns the version that undoes this, the one now in use, and the waiting rows that the
        new model cannot read.
        """
        undo, version, misfits = self._keeper.restore(self.handler, version_or_model)
        self._save(self.handler.position, None)
        self._keeper.prune(self.handler, undo)
        return undo, version, misfits

    def close(self) -> None:
        """Stop writing, and leave the folder as a crash would."""
        if self._snapshot is not None:
            self._snapshot.wait()
        self._keeper.wait()
        self.poll()
        if self._segment is not None:
            self._segment.close()
            self._segment = None

    def _save(self, position: Any, segment: str | None) -> None:
        with self.handler._lock:
            checkpoint.write(
                self.folder, self.handler._parts(position), self.handler._read_back, segment
            )
        _delete([path for path in journal.segments(self.folder) if path.name != segment])
        self.handler._position = position
        self.replay_seconds = 0.0
        self._settle(self._head(position))
        self._forget_pending()
        release_freed_memory()

    def _start_snapshot(self, segment: Path) -> None:
        def write(file: IO[bytes]) -> None:
            checkpoint.write_to(
                file, _spending(self.handler), self.handler._read_back, segment.name
            )

        covered = [path for path in journal.segments(self.folder) if path != segment]
        self._covered = self.replay_seconds
        try:
            with self.handler._lock:
                path = checkpoint.locate(self.folder)
                self._snapshot = BackgroundWrite(
                    path, for_file_in(self.folder), write, partial(_delete, covered)
                )
        except OSError as error:
            self._put_off(error)

    def _put_off(self, error: OSError) -> None:
        self._due = self.replay_seconds + REPLAY_SECONDS
        log.warning(
            "a snapshot of %s failed: %s. Nothing is lost, but the journal grows meanwhile",
            self.folder,
            error.strerror or error,
        )

    def _head(self, position: Any) -> dict[str, Any]:
        stats, version = self.handler.stats(), self.handler._lineage.version
        return {
            "position": position,
            "saved_at": checkpoint.now(),
            "version": version,
            "stats": stats,
        }

    def _settle(self, head: dict[str, Any]) -> None:
        self.last, self.committed, self.committed_at = head, head["stats"], time.time()

    def _forget_pending(self) -> None:
        self._pending: list[Entry] = []
        self.pending_bytes = 0
        self._pending_seconds = 0.0


def _spending(handler: Handler) -> Iterator[Any]:
    """A child's parts of a checkpoint, each let go of before the next is made."""
    yield handler._state(handler.position)
    yield handler._spent_model()
    yield from handler._rows()


def _delete(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
