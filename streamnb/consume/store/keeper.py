"""Decides when a consumer's model becomes a version, and goes back to one."""

from __future__ import annotations

import logging
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ... import load
from ..._base.classifier import Classifier
from ..handler.handler import Entry, Handler
from .background import BackgroundWrite
from .checkpoint import now
from .folder import LOCK
from .history import History, write_version

VERSION_SECONDS = 3600.0
_RETRY_SECONDS = 60.0

log = logging.getLogger(__package__)


class Keeper:
    """A version holds only what has been committed, and is on disk before any answer names it."""

    def __init__(self, folder: Path) -> None:
        self._history = History(folder)
        self._writing: tuple[BackgroundWrite, int, int] | None = None  # and its number and tick
        # A consumer that crashes more often than that must still get its versions.
        since = time.time()
        with suppress(FileNotFoundError):
            since = min(since, self._history.newest_at() or (folder / LOCK).stat().st_mtime)
        self._due = since + VERSION_SECONDS

    @property
    def is_busy(self) -> bool:
        return self._writing is not None

    def is_due(self, handler: Handler) -> bool:
        """Ask often: the hour runs from the last time that there was nothing new to keep."""
        if not _has_news(handler):
            self._due = time.time() + VERSION_SECONDS
        return time.time() >= self._due

    def begin(self, handler: Handler) -> None:
        """Give a state its history. A model that comes to it trained is the first version."""
        if handler._lineage.version is None:
            handler._lineage.version = 0
            if handler.model.classes_ and handler._policy.keep_models:
                self._keep(handler, "start")
        if not _has_news(handler):
            self._due = time.time() + VERSION_SECONDS

    def start(self, handler: Handler) -> None:
        """Have the model written in the background."""
        self._due = time.time() + VERSION_SECONDS
        try:
            number = self._number(handler)
            describe = partial(self._history.describe, number, _facts(handler, "hourly"))
            with handler._lock:
                writing = BackgroundWrite(
                    self._history.path(number),
                    self._history.permissions(),
                    lambda file: write_version(file, handler.model, handler._spent_model()),
                    describe,
                )
            self._writing = writing, number, handler._ticks
        except OSError as error:
            self._put_off(error)

    def poll(self, handler: Handler) -> Entry:
        """The entry that tells the handler of a version that has just been written."""
        if self._writing is None or self._writing[0].is_running:
            return None
        (writing, number, tick), self._writing = self._writing, None
        if writing.failure:
            self._put_off(writing.failure)
            return None
        self._history.prune(handler._policy.keep_models)
        return ["version", number, tick, self._history.numbers()]

    def wait(self) -> None:
        if self._writing is not None:
            self._writing[0].wait()

    def end(self, handler: Handler) -> None:
        if _has_news(handler):
            try:
                self._keep(handler, "end of run")
            except OSError as error:
                self._put_off(error)
            self.prune(handler)

    def restore(
        self, handler: Handler, wanted: int | tuple[Classifier, str]
    ) -> tuple[int, int, int]:
        """As `Store.restore`, short of saving the handler."""
        if isinstance(wanted, int):
            kept = {each["version"]: each for each in self._history.versions()}
            if wanted not in kept:
                listed = ", ".join(map(str, kept)) or "none"
                raise ValueError(f"there is no version {wanted}; those kept are: {listed}")
            model = _load(self._history.path(wanted), getattr(handler.model, "encoder", None))
            undo = self._keep(handler, "before restore")
            return undo, wanted, handler._switch_model(model, wanted, kept[wanted]["learned"])
        undo = self._keep(handler, "before restore")
        number = self._number(handler)
        misfits = handler._switch_model(wanted[0], number, None)
        unscored = dict.fromkeys(["parent", *handler._recent_scores()])
        self._history.add(number, handler.model, _facts(handler, f"from {wanted[1]}") | unscored)
        return undo, number, misfits

    def prune(self, handler: Handler, *needed: int) -> None:
        keep = max(handler._policy.keep_models, len(needed))
        self._history.prune(keep, *needed, handler._lineage.version or 0)

    def _keep(self, handler: Handler, cause: str) -> int:
        number = self._number(handler)
        self._history.add(number, handler.model, _facts(handler, cause))
        handler._apply(["version", number, handler._ticks, self._history.numbers()])
        return number

    def _number(self, handler: Handler) -> int:
        # Never one that this state has used, even if its files were deleted.
        return self._history.reserve(*handler._lineage.versions, handler._lineage.version or 0)

    def _put_off(self, error: OSError) -> None:
        self._due = time.time() + _RETRY_SECONDS
        log.warning(
            "a version of the model could not be kept: %s. The state itself is whole",
            error.strerror or error,
        )


def _has_news(handler: Handler) -> bool:
    return bool(handler._policy.keep_models) and handler._ticks > handler._lineage.kept_at


def _facts(handler: Handler, cause: str) -> dict[str, Any]:
    return {
        "saved_at": now(),
        "cause": cause,
        "parent": handler._lineage.version or None,
        "learned": handler._rows_learned,
        **handler._recent_scores(),
    }


def _load(path: Path, encoder: Any) -> Classifier:
    """A version names its encoder's folder as it was, and `encoder` may be that one, moved."""
    try:
        return load(path)
    except ValueError:
        if encoder is None:
            raise
    return load(path, encoder=encoder)
