"""The consumer's loop: read, handle, send, and from time to time checkpoint and acknowledge."""

from __future__ import annotations

import logging
import math
import os
import random
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from .._schema.wording import option
from ._batches import Batches, stranded_rows
from ._status import StatusLine, figures
from .store import checkpoint
from .store.store import Store
from .transports.base import Outage, Payload, Sink, Source, SourceChanged

T = TypeVar("T")

_WAIT_SECONDS = 0.2  # the longest that a signal goes unnoticed
_LOOK_AHEAD = 256  # events of a backlog whose texts are encoded together
_ANSWER_SECONDS = 0.005  # about the longest that an answer waits for others to be sent with
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.1, 5.0
_OUTAGE_SECONDS = 30.0  # the least that a run with `until_idle` waits for a broker
_CHECKPOINT_BYTES = 2**23  # of events, which wait in memory and are then written in one go
_SCRAPE_SECONDS = 1.5  # the longest that metrics wait for a checkpoint

log = logging.getLogger(__package__)


@dataclass(frozen=True)
class Schedule:
    checkpoint_events: int = 100_000
    checkpoint_seconds: float = 1.0
    status_seconds: float = 10.0
    until_idle: float | None = None


class _Stopped(Outage):
    """The user asked to stop while a broker was out of reach."""


class Loop:
    """Runs a handler over a source.

    The guarantees rest on the order within `checkpoint`: outputs are made durable, then state and
    position are saved together, and only then is the source told. After any failure nothing more
    is saved, so the next run starts from a state that matches its position.
    """

    def __init__(
        self,
        store: Store,
        source: Source,
        output: Sink,
        dead_letters: Sink,
        schedule: Schedule,
        max_event_bytes: int,
    ) -> None:
        self._store = store
        self._source = source
        self._output = output
        self._dead_letters = dead_letters
        self._schedule = schedule
        self._batches = Batches(source, dead_letters.name, max_event_bytes)
        self._status = StatusLine(schedule.status_seconds, store.committed)
        self._stopping = False
        self._unsaved = self._rewinds = 0
        self._part_size = 1  # the events that are handled before their answers are sent
        self._lag: dict[str, int] = {}
        self._lag_due = 0.0
        self._saved = threading.Condition()
        self._due = self._heard_at = math.inf
        store.eraser.tell, store.eraser.may_wait = self._report_erasures, True

    def stop(self) -> None:
        """Finish the events in hand, checkpoint and return. Safe in a signal handler."""
        self._stopping = True

    def metrics(self) -> dict[str, Any]:
        """The figures of the last checkpoint, since no rewind or crash makes those fall."""
        with self._saved:
            if self._store.is_dirty and self._due - time.monotonic() < _SCRAPE_SECONDS:
                self._saved.wait(_SCRAPE_SECONDS)
        return figures(self._store) | self._lag

    def attach(self, source_is: Literal["new", "moved"] | None = None) -> None:
        """Find the saved position in the source, or refuse a source that it is not meant for."""
        source, saved = self._source, self._store.handler.position
        if saved is not None and (reason := self._mismatch(saved, source_is == "moved")):
            if source_is != "new" and self._store.committed["events"]:
                raise SourceChanged(reason)
            saved = None
        elif source_is == "new" and not source.checks_cursor:
            saved = None
        self._consumer = saved["consumer"] if saved else f"streamnb-{os.urandom(6).hex()}"
        source.start(self._consumer, self)
        try:
            source.seek(saved and saved["cursor"])
        except SourceChanged:
            if source_is != "new":
                raise
            source.seek(saved := None)
        # The broker will hold entries under this consumer's name, so the name is saved first.
        self._save()
        if saved:
            log.info("resuming %s at %s", source.name, source.place())

    def run(self) -> None:
        source, schedule, store = self._source, self._schedule, self._store
        before, self._heard_at = store.committed, time.monotonic()
        self._due = self._heard_at + schedule.checkpoint_seconds
        with suppress(_Stopped):
            while not (self._stopping or source.finished):
                batch = self.persist(self._read)
                self._handle(batch)
                now = time.monotonic()
                if batch or not source.ready:
                    self._heard_at = now
                elif (
                    schedule.until_idle is not None and now - self._heard_at >= schedule.until_idle
                ):
                    rewinds = self._rewinds
                    self.checkpoint()  # It may rewind, and then there is more to read.
                    if self._rewinds == rewinds:
                        break
                if self._unsaved >= schedule.checkpoint_events:
                    self.checkpoint()
                elif now >= self._due or store.pending_bytes >= _CHECKPOINT_BYTES:
                    self._handle(source.drain())  # No read may be under way at a checkpoint.
                    self.checkpoint()
                if now >= self._lag_due:
                    self._lag, self._lag_due = source.lag(), now + _WAIT_SECONDS
                if self._status.is_due(now):
                    joining = "" if batch or source.ready else "; waiting for the broker"
                    log.info("%s%s", self._status.text(store.handler.stats(), now), joining)
        self._handle(source.drain())
        self.checkpoint()
        store.end()
        log.info("%s", self._status.text(store.committed, time.monotonic(), whole_run=True))
        events, refused = (store.committed[name] - before[name] for name in ("events", "refused"))
        if events == refused > 0:
            raise ValueError(f"every event was refused: {self._dead_letters.name} has the reasons")

    def checkpoint(self) -> None:
        store = self._store
        store.poll()
        self._report_stranded_rows()
        moved = self._source.cursor() != store.handler.position["cursor"]
        if store.is_dirty or store.has_chores or moved:
            self._deliver(self._output.sync)
            self._deliver(self._dead_letters.sync)
            with suppress(Outage):  # While the broker is down, nobody can take anything over.
                self._source.confirm_ownership()
            self._save()
        try:
            self._source.acknowledge()
        except Outage as error:
            log.warning("acknowledging the last checkpoint is put off: %s", error)
        self._due = time.monotonic() + self._schedule.checkpoint_seconds

    def rewind(self) -> None:
        if self._store.is_dirty:
            log.warning(
                "%s may hand its unacknowledged events to another consumer, so the %d since the "
                "last checkpoint are forgotten here, to be learned once by whoever gets them",
                self._source.name,
                self._unsaved,
            )
            self._store.rewind()
            self._unsaved = 0
            self._rewinds += 1
        self._source.seek(self._store.handler.position["cursor"])

    def lost(self, count: int | None, description: str) -> None:
        log.warning("%s", description)
        self._store.apply(["lost", count or 0, time.time()])

    def persist(self, action: Callable[[], T]) -> T:
        began, pause = time.monotonic(), _FIRST_RETRY_SECONDS
        until_idle = self._schedule.until_idle
        patience = math.inf if until_idle is None else max(until_idle, _OUTAGE_SECONDS)
        while True:
            try:
                result = action()
            except _Stopped:
                raise
            except Outage as error:
                if self._stopping:
                    raise _Stopped(str(error)) from None
                if time.monotonic() - began > patience:
                    raise ValueError(f"gave up after {patience:g} s: {error}") from None
                log.warning("%s; trying again in %.1f s", str(error).rstrip("."), pause)
                self._sleep(pause * random.uniform(0.9, 1.1))
                pause = min(2 * pause, _LAST_RETRY_SECONDS)
            else:
                if pause > _FIRST_RETRY_SECONDS:
                    log.info("the broker is back")
                    self._heard_at = time.monotonic()  # An outage is not a quiet source.
                return result

    def _mismatch(self, saved: Any, moved: bool) -> str | None:
        if not checkpoint.is_bookmark(saved):
            return f"{self._store.folder} holds a position saved by another program"
        old, new = saved["source"], self._source.name
        movable = _kind(old) == _kind(new)
        if self._source.continues(old) or (moved and movable):
            return None
        hint = f" (if that is the same data at a new address, use {option('source_is', 'moved')})"
        return f"{self._store.folder} has been reading {old}, not {new}{hint if movable else ''}"

    def _read(self) -> Sequence[Payload]:
        schedule = self._schedule
        limit = schedule.checkpoint_events - self._unsaved
        idle = math.inf if schedule.until_idle is None else max(schedule.until_idle, 0.01)
        try:
            return self._source.read(limit, min(_WAIT_SECONDS, schedule.checkpoint_seconds, idle))
        except Outage:
            if self._store.is_dirty and time.monotonic() >= self._due:
                self.checkpoint()
            raise
        except SourceChanged:
            self.checkpoint()  # What was read from it cannot be read again.
            raise

    def _handle(self, batch: Sequence[Payload]) -> None:
        self._unsaved += len(batch)
        start = expected = 0
        while part := batch[start : start + self._part_size]:
            if start + len(part) > expected:
                expected = start + max(len(part), _LOOK_AHEAD)
                self._store.expect(batch[start:expected])
            began = time.perf_counter()
            answers = self._batches.answer(self._store, part, start)
            start += len(part)
            fitting = len(part) * _ANSWER_SECONDS / max(time.perf_counter() - began, 1e-6)
            self._part_size = min(math.ceil(fitting), self._output.batch_size)
            for sink, records in zip((self._output, self._dead_letters), answers, strict=True):
                if records:
                    self._deliver(partial(sink.send, records))

    def _report_stranded_rows(self) -> None:
        """The labels of a partition that has moved go to another consumer."""
        held, handler = self._source.partitions(), self._store.handler
        if held is None or not (gone := sorted(handler._partitions - held)):
            return
        count = 0
        for letters in stranded_rows(handler, gone, self._source.name):
            self._deliver(partial(self._dead_letters.send, letters))
            count += len(letters)
        self._store.apply(["moved", gone])
        if count:
            log.warning(
                "partitions %s have gone to another consumer, which lacks their %d waiting rows. "
                "Those are now in %s: send them again to have their labels learned",
                *(gone, count, self._dead_letters.name),
            )

    def _report_erasures(self, reports: list[dict[str, Any]]) -> None:
        self._deliver(partial(self._output.send, reports))
        self._deliver(self._output.sync)

    def _deliver(self, action: Callable[[], None]) -> None:
        try:
            self.persist(action)
        except BrokenPipeError:
            log.warning("the output was closed; the state stays at its last checkpoint")
            raise
        except _Stopped as error:
            raise ValueError(
                f"stopped without a checkpoint, since the output is undelivered: {error}"
            ) from None

    def _save(self) -> None:
        source = self._source
        position = checkpoint.bookmark(source.name, source.place(), self._consumer, source.cursor())
        self._store.commit(position)
        self._unsaved = 0
        with self._saved:
            self._saved.notify_all()

    def _sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while not self._stopping and (left := end - time.monotonic()) > 0:
            time.sleep(min(left, _WAIT_SECONDS))


def _kind(source_name: str) -> str:
    return source_name.partition("://")[0].replace("rediss", "redis")
