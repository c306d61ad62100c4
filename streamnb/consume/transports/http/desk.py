"""Handles the events of requests as they come, and has each request wait for a shared sync."""

from __future__ import annotations

import asyncio
import logging
import time
from typing import Any

from ..._batches import too_large, with_text_labels
from ..._status import StatusLine
from ...handler.erasure import completed
from ...store.store import Store

_TICK_SECONDS = 0.2  # between commits that no request waits for
_ERASURE_SECONDS = 0.02  # between looks at one that a request waits for
_ANSWER_BYTES, _PROBABILITY_BYTES = 100, 25  # in JSON; a reason is about as long as a bare answer

log = logging.getLogger(__package__)


class Stopped(Exception):
    """Nothing more can be saved."""


class Desk:
    """All of it runs on the event loop, except the journal's write and sync.

    The requests that are handled during one sync share the next. After any failure nothing more is
    saved or acknowledged, since the handler may hold what the journal does not.
    """

    def __init__(self, store: Store, max_event_bytes: int, status_seconds: float) -> None:
        self.store = store
        self.failure: Exception | None = None
        store.handler._is_monitored = True
        self._max_event_bytes = max_event_bytes
        self._status = StatusLine(status_seconds, store.committed)
        self._wanted = asyncio.Event()  # A request is waiting.
        self._synced = asyncio.Event()  # the end of the next commit
        self._closing = False
        self._sized: tuple[object, int, int] = None, 0, 0  # labels, their number and mean length

    async def answer(self, events: list[bytes], max_bytes: int) -> list[Any]:
        """Each event's answer, or the error that refused it, once all that they changed is safe."""
        self.check()
        before = self.store.handler._erasures
        try:
            answers, matters = self._handle(events, max_bytes)
        except Exception as error:
            self._fail(error)
            raise Stopped(_cause(error)) from error
        erasures = self.store.handler._erasures
        if matters:
            await self.sync()
        while erasures > before and not self.store.eraser.has_done(erasures):
            await asyncio.sleep(_ERASURE_SECONDS)
            await self.sync()
        return answers

    def answer_bytes(self) -> int:
        """About the size of one row's answer."""
        handler = self.store.handler
        if handler._labels is not self._sized[0]:
            sizes = [len(text.encode(errors="replace")) for text in handler._labels]
            self._sized = handler._labels, len(sizes), sum(sizes) // max(len(sizes), 1)
        (_, classes, length), policy = self._sized, handler._policy
        shown = min(classes, policy.top or classes)
        return _ANSWER_BYTES * (1 + policy.explain) + shown * (length + _PROBABILITY_BYTES)

    async def sync(self) -> None:
        self.check()
        self._wanted.set()
        await self._synced.wait()
        self.check()

    async def run(self) -> None:
        """Commit until `close` or a failure."""
        store, loop = self.store, asyncio.get_running_loop()
        while self.failure is None:
            tick = loop.call_later(_TICK_SECONDS, self._wanted.set)
            await self._wanted.wait()
            tick.cancel()
            self._wanted.clear()
            last, synced, self._synced = self._closing, self._synced, asyncio.Event()
            try:
                self.check()
                store.poll()
                # The position is kept, for a state that also has a source to go back to.
                store.eraser.may_wait = not last
                if store.has_chores or last:
                    # Chores fork, when all that is in memory is in the journal.
                    store.commit(store.handler.position)
                elif store.is_dirty:
                    await loop.run_in_executor(None, store.seal(store.handler.position))
            except Exception as error:
                self._fail(error)
            synced.set()
            if last:
                return
            if self._status.is_due(now := time.monotonic()):
                log.info("%s", self._status.text(store.committed, now))
        self._synced.set()

    def close(self) -> None:
        self._closing = True
        self._wanted.set()

    def summary(self) -> str:
        return self._status.text(self.store.committed, time.monotonic(), whole_run=True)

    def _handle(self, events: list[bytes], max_bytes: int) -> tuple[list[Any], bool]:
        """The answers, and whether more has changed than the counts of events and predictions."""
        store, handler = self.store, self.store.handler
        if len(events) > 1:
            store.expect(event for event in events if len(event) <= self._max_event_bytes)
        labelled, kept = handler._scores.count + handler._unscored, False
        answers: list[Any] = []
        labels, size = handler._labels, 0
        for event in events:
            if size > max_bytes:  # The array itself has brought so many classes.
                answers.append(OverflowError("the answers are too large: send this event again"))
                continue
            if len(event) > self._max_event_bytes:
                store.apply(None)
                answers.append(OverflowError(too_large(self._max_event_bytes)))
                continue
            try:
                answer = handler.handle(event)
            except (ValueError, TypeError) as error:
                answers.append(ValueError(str(error)))  # without the frames that it holds
                continue
            if answer is not None and "erasure" in answer:
                kept = True
                answers.append(completed(answer))  # It is sent only once that is true.
                continue
            if answer is not None and handler._labels is not labels:
                size += _PROBABILITY_BYTES * len(answer["probabilities"])
            kept = kept or answer is None or answer["id"] is not None
            is_odd = handler._has_odd_labels
            answers.append(with_text_labels(answer) if answer and is_odd else answer)
        kept = kept or handler._scores.count + handler._unscored > labelled
        # Which rows are asked for depends on every answer before them.
        return answers, kept or handler._clock.support > 0 or handler._policy.ask > 0

    def check(self) -> None:
        if self.failure is not None:
            raise Stopped(_cause(self.failure))

    def _fail(self, error: Exception) -> None:
        self.failure = self.failure or error
        self._wanted.set()


def _cause(error: Exception) -> str:
    """For a client, who is not told the server's paths."""
    return getattr(error, "strerror", None) or type(error).__name__
