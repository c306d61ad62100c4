"""Makes a handler durable at a cost that follows its events, whatever the size of its state."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from ..._base.classifier import Classifier
from ..handler import database
from ..handler.erasure import completed, outcome
from ..handler.events import encode
from ..handler.learner import Entry
from ..handler.state import State
from . import checkpoint, journal, recovery, requests
from .background import BackgroundWrite, Job, release_freed_memory
from .eraser import Eraser
from .keeper import Keeper, Replacement, opened
from .permissions import for_file_in

# A snapshot is due when the journal would take this long to replay, which bounds a restart...
REPLAY_SECONDS = 4.0
# ...unless the state is so large that snapshots would then cost more than this share of the events.
_SNAPSHOT_SHARE = 0.2
_RECORD_SECONDS = 20e-6  # to read a record, whatever is in it
# The least that a byte counts for. A restart holds the journal in memory, however quick its events.
_BYTE_SECONDS = REPLAY_SECONDS / 2**26
_LOOK_SECONDS = 0.1  # between looks for another process's requests

log = logging.getLogger(__package__)


class Store:
    """The writer of a locked state folder: a snapshot, and a journal of what came after it.

    The handler notes each event that it takes. One `commit` makes all of those durable, so any
    number of events can share a sync, and other threads may go on handling meanwhile.

    The first commit, and the first after `lose_track`, saves the whole state and begins a journal.
    That is how to save a change that no entry describes, such as other options or another model.

    Attributes:
        committed: The handler's stats at the last commit, which no crash or rewind takes back.
        committed_at: When that was, in Unix seconds.
        last: The position, time, version and stats of that commit, as they were stored.
        replay_seconds: About how long the journal would take to replay.
    """

    def __init__(self, folder: Path, handler: State) -> None:
        self.folder = folder
        self.handler = handler
        self.replay_seconds = 0.0
        self._process = os.getpid()
        self._segment: journal.Segment | None = None
        self._settings: dict[str, Any] | None = None  # the model's, while the journal has track
        self._has_lost_events = False
        self._snapshot: tuple[BackgroundWrite, Callable[[], bool]] | None = None
        self._covered = 0.0  # the part of `replay_seconds` that the snapshot under way will end
        self._due = REPLAY_SECONDS
        self._requests: list[Path] = []
        self._look_due = 0.0
        self._keeper = Keeper(folder)
        self.eraser = Eraser(folder, handler, self._keeper)
        self._settle(self._head(handler.position))
        self._forget_pending()

    @property
    def is_dirty(self) -> bool:
        return bool(self.handler._entries) or self._has_lost_events

    @property
    def pending_bytes(self) -> int:
        """The size of the events that wait for a commit."""
        return self.handler._entry_bytes

    @property
    def has_chores(self) -> bool:
        """Whether a `commit` would do more than a `seal` does."""
        if self._requests or self._settings != _settings(self.handler.model):
            return True
        if self._snapshot is not None or self._keeper.is_busy:  # One child at a time.
            return False
        if self.eraser.is_due:
            return True
        is_long = self.replay_seconds + self._pending_seconds() >= self._due
        return is_long or self._keeper.is_due(self.handler)

    def check_process(self) -> None:
        if self._process != os.getpid():
            raise RuntimeError(
                f"{self.folder} was opened before this process was forked, and only the one that "
                "opened it may write there. For several workers, run `streamnb serve`"
            )

    def apply(self, entry: Entry) -> None:
        """Make and record a change that is no event."""
        with self.handler._lock:
            self._apply(entry)

    def overhear(self, event: bytes) -> None:
        """Take what concerns this handler's rows from an event that another one was given."""
        with self.handler._lock:
            if entry := self.handler._overheard(event):
                self._apply(entry)

    def expect(self, events: Iterable[object]) -> None:
        """Let the handler prepare for events. A restart would have that work to do again."""
        with self.handler._lock:
            began = time.thread_time()
            self.handler._expect(events)
            self.handler._entry_seconds += time.thread_time() - began

    def lose_track(self) -> None:
        """Have the next commit save the whole state. The caller holds the handler's lock."""
        self._has_lost_events = self.is_dirty
        self._settings = None
        self._forget_pending()

    def poll(self) -> None:
        """Call it often, and before `has_chores`: time passes, and other processes finish."""
        with self.handler._lock:
            self._poll()

    def commit(self, position: Any) -> None:
        """Return once everything handled, and the position after it, would outlast a crash."""
        handler, eraser = self.handler, self.eraser
        with handler._writing:
            erasures = handler._erasures
            self._commit(position)
            while not (eraser.may_wait or eraser.has_done(erasures)):
                self._wait()  # Other threads go on handling meanwhile.
                self._commit(position)

    def seal(self, position: Any) -> Callable[[], None]:
        """A commit without chores, in two steps. Another thread may run the one returned."""
        with self.handler._lock:
            return self._seal(position)

    def rewind(self) -> None:
        """Forget what has not been committed."""
        handler = self.handler
        with handler._writing, handler._lock:
            self._wait()  # A later snapshot must not land once the database has gone back.
            handler._database.close()
            # The encoder may have moved since the state was saved.
            tokenizer, encoder = map(handler.model._option, ("tokenizer", "encoder"))
            recovery.recover(handler, self.folder, "own", tokenizer, encoder)
            self._has_lost_events = False
            self._forget_pending()

    def replace_model(
        self, wanted: int | tuple[Classifier, str], *, saves: bool = True
    ) -> Replacement:
        """Go on from a kept version, or from a model and its name."""
        with self.handler._writing, self.handler._lock:
            self.check_process()
            return self._replace_model(wanted, saves)

    def edit(self, events: list[dict[str, Any]]) -> list[Any]:
        """Apply edits that come from no source, and save them.

        Gives the version from before any edit of classes, and the outcome of each erasure.
        """
        with self.handler._writing, self.handler._lock:
            return self._edit(events)

    def end(self) -> None:
        """After the last commit, leave nothing to replay."""
        with self.handler._writing, self.handler._lock:
            self._stop()
            self.eraser.clean()
            self._keeper.end(self.handler)
            self._save(self.handler.position, None)

    def close(self) -> None:
        """Stop writing, and leave the folder as a crash would."""
        if self._process != os.getpid():  # A forked process must leave it to the owner.
            return
        with self.handler._writing, self.handler._lock:
            try:
                self._stop()
            finally:
                self.handler._database.close()

    def _commit(self, position: Any) -> None:
        handler = self.handler
        with handler._lock:
            self.check_process()
            self._poll()
            if self._settings != _settings(handler.model):
                self._begin(position)
                self._keeper.prune(handler)
            if self.has_chores:  # They fork, when all that is in memory is in the journal.
                self._seal(position)()
                self._do_chores()
            if self.eraser.pending and self._must_pause(position):
                self._begin(position)
            if not self.is_dirty and position == handler.position:
                return
            write = self._seal(position)
        write()

    # From here on, the caller holds the handler's lock.

    def _apply(self, entry: Entry) -> None:
        handler, began = self.handler, time.thread_time()
        handler._apply(entry)
        assert handler._entries is not None
        handler._entries.append(entry)
        handler._entry_seconds += time.thread_time() - began

    def _poll(self) -> None:
        handler, now = self.handler, time.time()
        self._reap()
        if not handler._clock.support and handler._due_rows(now) is not None:
            self._apply(["now", now])
        if time.monotonic() >= self._look_due:
            self._requests = requests.waiting(self.folder)
            handler._tidy()
            self._look_due = time.monotonic() + _LOOK_SECONDS

    def _reap(self) -> None:
        """Take note of a snapshot or a version that has been written."""
        if entry := self._keeper.poll(self.handler):
            self._apply(entry)
        if self._snapshot is None or self._snapshot[0].is_running:
            return
        (snapshot, release), self._snapshot = self._snapshot, None
        if snapshot.failure:
            self._put_off(snapshot.failure)
        else:
            self.replay_seconds -= self._covered
            self._due = max(REPLAY_SECONDS, snapshot.cpu_seconds / _SNAPSHOT_SHARE)
            if release():
                self.eraser.saved()

    def _wait(self) -> None:
        if self._snapshot is not None:
            self._snapshot[0].wait()
        self._keeper.wait()

    def _stop(self) -> None:
        segment, self._segment, self._settings = self._segment, None, None
        if segment is not None:
            segment.close()
        self._wait()
        with suppress(OSError):  # The database has failed, and said so.
            self._reap()

    def _begin(self, position: Any) -> None:
        self._stop()
        self.eraser.clean()
        self._keeper.begin(self.handler)
        segment = journal.Segment(self.folder / journal.first_name())
        try:
            self._save(position, segment.path.name)
        except BaseException:
            segment.close()  # No snapshot leads to it, so a restart would miss its records.
            raise
        self._segment, self._settings = segment, _settings(self.handler.model)

    def _seal(self, position: Any) -> Callable[[], None]:
        handler, segment, head = self.handler, self._segment, self._head(position)
        assert segment is not None and self._settings is not None, "that commit is a whole one"
        handler._database.check()
        record = {**head, "entries": handler._entries}
        self.replay_seconds += self._pending_seconds() + _RECORD_SECONDS
        self._forget_pending()

        def write() -> None:
            try:
                segment.append(record)
            except BaseException:
                self._settings, self._has_lost_events = None, True
                raise
            handler._position = position
            self._settle(head)

        return write

    def _do_chores(self) -> None:
        if self._requests:
            waiting, self._requests = self._requests, []
            for path in waiting:
                if reply := requests.take(path, self._grant):
                    self.eraser.after(reply) if self._settings is not None else reply()
            if self._settings is None:  # The reply has told of a failure, and so must this.
                self._begin(self.handler.position)
        elif self.eraser.is_saved:
            self.eraser.finish()
        elif self.eraser.pending:  # No child may write what it has yet to clean.
            if self.eraser.dismiss():
                self._apply(["erased"])
                self.eraser.wake()
            elif (
                self._must_pause(self.handler.position) or (jobs := self.eraser.delegate()) is None
            ):
                self._begin(self.handler.position)
            else:
                self._start_snapshot(jobs)
        elif self._keeper.is_due(self.handler):
            self._keeper.start(self.handler)
        else:
            self._start_snapshot([])

    def _must_pause(self, position: Any) -> bool:
        """Whether a caller waits for an erasure, and no event may come before its position."""
        return position is not None and not self.eraser.may_wait

    def _grant(self, request: dict[str, Any]) -> Any:
        if "edits" in request:
            return self._edit(request["edits"], is_running=True)
        if "model" in request:
            model = opened(lambda: request["model"], self.handler.model)
            return list(self._replace_model((model, request["name"]), True))
        return list(self._replace_model(request["version"], True))

    def _edit(self, events: list[dict[str, Any]], *, is_running: bool = False) -> list[Any]:
        handler, undo = self.handler, None
        # One that is refused must leave no other made.
        read = list(map(handler._read_edit, events))
        if edits := [edit for kind, value in read if kind in ("rename", "drop") for edit in value]:
            handler._check_edits(edits)
            self._begin(handler.position)  # A version holds only what has been committed.
            undo = self._keeper.keep(handler, "before edit")
        if is_running and not edits:  # Later commits complete the erasures.
            reports = []
            for event in events:
                assert handler._entries is not None
                handler._entries.append(["edit", encode(event)])
                reports.append(handler._on_edit(event))
        else:
            self.lose_track()
            reports = [handler._on_edit(event) for event in events]
            self._begin(handler.position)
            self._keeper.prune(handler, *filter(None, [undo]))
        # A reply is a file too, so it names nothing that was erased.
        outcomes = [outcome(completed(each)) for each in reports if each]
        return [undo, outcomes]

    def _replace_model(self, wanted: int | tuple[Classifier, str], saves: bool) -> Replacement:
        self._wait()
        self._reap()
        self.eraser.clean()
        before = self.handler._lineage.version
        try:
            replaced = self._keeper.restore(self.handler, wanted)
        except BaseException:
            if self.handler._lineage.version != before:
                self.lose_track()
            raise
        self.lose_track()
        if saves:
            self._begin(self.handler.position)
        self._keeper.prune(self.handler, replaced.undo)
        return replaced

    def _save(self, position: Any, segment: str | None) -> None:
        handler, release = self.handler, self._prepare_database()
        parts = recovery.parts(handler, position, whole=False)
        checkpoint.write(self.folder, parts, recovery.checker(handler.model), segment)
        _delete([path for path in journal.segments(self.folder) if path.name != segment])
        files, name = self.folder.glob(database.PATTERN), handler._database.name
        _delete([path for path in files if not (name and path.name.startswith(name))])
        release()
        handler._position = position
        self.replay_seconds, self._has_lost_events = 0.0, False
        self._settle(self._head(position))
        self._forget_pending()
        self.eraser.finish()
        release_freed_memory()

    def _prepare_database(self) -> Callable[[], bool]:
        """Call it before a snapshot, and what it returns once that is on disk."""
        database = self.handler._database
        database.sync()
        generation = database.generation
        saved = [(each.archive, each.archive.saved()) for each in self.handler._queues().values()]

        def release() -> bool:
            if database is not self.handler._database:  # After a rewind, the next snapshot will.
                return False
            database.release(generation)
            self.handler._shelf.release(generation)
            for archive, extent in saved:
                archive.release(extent)
            return True

        return release

    def _start_snapshot(self, versions: list[Job]) -> None:
        assert self._segment is not None
        settings, self._settings = self._settings, None
        self._segment, self._settings = self._segment.successor(), settings
        segment = self._segment.path

        def write(file: IO[bytes]) -> None:
            check = recovery.checker(self.handler.model)
            checkpoint.write_to(file, recovery.spending(self.handler), check, segment.name)

        covered = [path for path in journal.segments(self.folder) if path != segment]
        self._covered, release = self.replay_seconds, self._prepare_database()
        jobs = [*versions, (checkpoint.locate(self.folder), for_file_in(self.folder), write)]
        try:
            snapshot = BackgroundWrite(jobs, partial(_delete, covered))
            self._snapshot = snapshot, release
        except OSError as error:
            self._put_off(error)

    def _put_off(self, error: OSError) -> None:
        self._due = self.replay_seconds + REPLAY_SECONDS
        if self.eraser.pending:  # The next commit writes one itself, and tells of any fault.
            return
        log.warning(
            "a snapshot of %s failed: %s. Nothing is lost, but the journal grows meanwhile",
            self.folder,
            error.strerror or error,
        )

    def _head(self, position: Any) -> dict[str, Any]:
        return {
            "position": position,
            "saved_at": checkpoint.now(),
            "version": self.handler._lineage.version,
            "stats": self.handler._stats(),
        }

    def _settle(self, head: dict[str, Any]) -> None:
        self.last, self.committed, self.committed_at = head, head["stats"], time.time()

    def _pending_seconds(self) -> float:
        return max(self.handler._entry_seconds, self.handler._entry_bytes * _BYTE_SECONDS)

    def _forget_pending(self) -> None:
        handler = self.handler
        handler._entries, handler._entry_bytes, handler._entry_seconds = [], 0, 0.0


def _settings(model: Classifier) -> dict[str, Any]:
    """What only a program changes, which the journal does not see."""
    return model._option_values() | {"label_delay": None, "lessons": model._direct_lessons}


def _delete(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)
