"""Decides when a consumer's model becomes a version, and goes back to one."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ... import from_bytes
from ..._base.classifier import Classifier
from ..._tokenizer import Tokenizer
from ..handler.erasure import Erasure, forget_labels
from ..handler.learner import Entry
from ..handler.state import State
from ..handler.tenancy import pieces
from . import rules
from .background import BackgroundWrite, Job
from .checkpoint import now
from .folder import LOCK
from .history import History, write_version
from .recovery import spent_model

VERSION_SECONDS = 3600.0
_RETRY_SECONDS = 60.0
_FOREIGN = "from "  # begins the cause of a version that was trained elsewhere
_SETTINGS = (*rules.CHANGEABLE, "positive", "threshold")

log = logging.getLogger(__package__)


class Replacement(NamedTuple):
    undo: int  # the version that was replaced
    version: int
    waiting: int  # rows
    misfits: int  # among the latest of those, which the new model cannot read
    changes: dict[str, tuple[str, str]]  # options that differ: as they were, and as they are


class Keeper:
    """A version holds only what has been committed, and is on disk before any answer names it."""

    def __init__(self, folder: Path) -> None:
        self._history = History(folder)
        # With the version's number, tick and edits.
        self._writing: tuple[BackgroundWrite, int, int, list[int]] | None = None
        # A consumer that crashes more often than that must still get its versions.
        since = time.time()
        with suppress(FileNotFoundError):
            since = min(since, self._history.newest_at() or (folder / LOCK).stat().st_mtime)
        self._due = since + VERSION_SECONDS

    @property
    def is_busy(self) -> bool:
        return self._writing is not None

    def is_due(self, handler: State) -> bool:
        """Ask often: the hour runs from the last time that there was nothing new to keep."""
        if not _has_news(handler):
            self._due = time.time() + VERSION_SECONDS
        return time.time() >= self._due

    def begin(self, handler: State) -> None:
        """Give a state its history. A model that comes to it trained is the first version."""
        if handler._lineage.version is None:
            handler._lineage.version = 0
            if handler.model.classes_ and handler._policy.keep_models:
                self.keep(handler, "start")
        if not _has_news(handler):
            self._due = time.time() + VERSION_SECONDS

    def start(self, handler: State) -> None:
        """Have the model written in the background."""
        self._due = time.time() + VERSION_SECONDS
        try:
            number = self._number(handler)
            describe = partial(self._history.describe, number, _facts(handler, "hourly"))
            job = self._job(number, lambda: (handler.model, spent_model(handler, {})))
            writing = BackgroundWrite([job], describe)
            self._writing = writing, number, handler._ticks, list(handler._lineage.path)
        except OSError as error:
            self._put_off(error)

    def poll(self, handler: State) -> Entry:
        """The entry that tells the handler of a version that has just been written."""
        if self._writing is None or self._writing[0].is_running:
            return None
        (writing, number, tick, path), self._writing = self._writing, None
        if writing.failure:
            self._put_off(writing.failure)
            return None
        self._history.prune(handler._policy.keep_models)
        return ["version", number, tick, self._history.numbers(), *path]

    def wait(self) -> None:
        if self._writing is not None:
            self._writing[0].wait()

    def end(self, handler: State) -> None:
        if _has_news(handler):
            try:
                self.keep(handler, "end of run")
            except OSError as error:
                self._put_off(error)
            self.prune(handler)

    def restore(self, handler: State, wanted: int | tuple[Classifier, str]) -> Replacement:
        """As `Store.replace_model`, short of saving the handler."""
        old, lineage = handler.model, handler._lineage
        if isinstance(wanted, int):
            kept = {each["version"]: each for each in self._history.versions()}
            if wanted not in kept:
                listed = ", ".join(map(str, kept)) or "none"
                raise ValueError(f"there is no version {wanted}; those kept are: {listed}")
            path = self._history.path(wanted)
            try:
                model = opened(path.read_bytes, old)
            except ValueError as error:
                raise ValueError(f"{path}: {error}") from error
            adoption = handler._adopt(model, lineage.versions.get(wanted))
            undo, version = self.keep(handler, "before restore"), wanted
            rows = kept[wanted]["learned"]
        else:
            model, name = wanted
            adoption = handler._adopt(model)
            rules.bound(model)
            # The command line that started the state must still restart it.
            model._metadata[rules.LOADED] = old._metadata.get(rules.LOADED)
            undo, version = self.keep(handler, "before restore"), self._number(handler)
            rows = round(model._total_weight())
            unscored = dict.fromkeys(["parent", *handler._recent_scores()]) | {"learned": rows}
            self._history.add(version, model, _facts(handler, _FOREIGN + name) | unscored)
        misfits = handler._switch_model(adoption, version, rows)
        if not isinstance(wanted, int):
            lineage.keep(version, handler._ticks, self._history.numbers(), lineage.path)
        changes = {
            name: (repr(old._option(name)), repr(model._option(name)))
            for name in _SETTINGS
            if old.tags.takes(name) and model.tags.takes(name) and name != "label_delay"
            if old._option(name) != model._option(name)
        }
        return Replacement(undo, version, handler._stats()["waiting"], misfits, changes)

    def erase(self, handler: State, erasures: list[Erasure]) -> None:
        """Apply erasures to each version, and delete any that cannot be given them."""
        for number in self._holders(handler, erasures):
            try:
                self._history.write(number, self._erased(handler, erasures, number))
            except (ValueError, TypeError) as error:
                self._give_up(number, error)

    def erasing(self, handler: State, erasures: list[Erasure]) -> list[Job]:
        """The same for a child, which fails if a version cannot be given them."""

        def erased(number: int) -> tuple[Classifier, list[bytes]]:
            model = self._erased(handler, erasures, number)
            return model, pieces(model, {}, whole=False)

        return [self._job(each, partial(erased, each)) for each in self._holders(handler, erasures)]

    def _holders(self, handler: State, erasures: list[Erasure]) -> list[int]:
        history, holders = self._history, []
        history.prune(len(history.numbers()))  # what a kill has left unfinished
        for facts in history.versions():
            holding = handler._lineage.versions.get(facts["version"])
            if holding is None and not facts["cause"].startswith(_FOREIGN):
                self._give_up(facts["version"], "it is not known which rows it has learned")
            elif holding is None or any(each.labels or each.is_in(holding) for each in erasures):
                holders.append(facts["version"])
        return holders

    def _erased(self, handler: State, erasures: list[Erasure], number: int) -> Classifier:
        model = opened(self._history.path(number).read_bytes, handler.model)
        holding = handler._lineage.versions.get(number)
        holding = holding or handler._provenance.trace(model, handler._ticks)
        given = set(model._metadata.get(rules.ERASED, ()))
        for each in [each for each in erasures if each.is_in(holding) and each.mark not in given]:
            each.take_from(model, holding)
            given.add(each.mark)
        model._metadata[rules.ERASED] = sorted(given)
        handler._provenance.note_erased(model)
        forget_labels(model, {label for each in erasures for label in each.labels})
        return model

    def _give_up(self, number: int, cause: object) -> None:
        self._history.remove(number)
        log.warning("version %d is deleted, to complete an erasure: %s", number, cause)

    def _job(self, number: int, make: Callable[[], tuple[Classifier, list[bytes]]]) -> Job:
        history = self._history
        return (
            history.path(number),
            history.permissions(),
            lambda file: write_version(file, *make()),
        )

    def prune(self, handler: State, *needed: int) -> None:
        keep = max(handler._policy.keep_models, len(needed))
        self._history.prune(keep, *needed, handler._lineage.version or 0)

    def keep(self, handler: State, cause: str) -> int:
        number = self._number(handler)
        self._history.add(number, handler.model, _facts(handler, cause))
        handler._lineage.keep(
            number, handler._ticks, self._history.numbers(), handler._lineage.path
        )
        return number

    def _number(self, handler: State) -> int:
        # Never one that this state has used, even if its files were deleted.
        return self._history.reserve(*handler._lineage.versions, handler._lineage.version or 0)

    def _put_off(self, error: OSError) -> None:
        self._due = time.time() + _RETRY_SECONDS
        log.warning(
            "a version of the model could not be kept: %s. The state itself is whole",
            error.strerror or error,
        )


def _has_news(handler: State) -> bool:
    return bool(handler._policy.keep_models) and handler._ticks > handler._lineage.kept_at


def _facts(handler: State, cause: str) -> dict[str, Any]:
    return {
        "saved_at": now(),
        "cause": cause,
        "parent": handler._lineage.version or None,
        "learned": handler._rows_learned,
        **handler._recent_scores(),
    }


def user_function(option: Any) -> Any:
    """A tokenizer or an encoder that no snapshot can hold; else None."""
    return None if type(option) is Tokenizer or not callable(option) else option


def opened(read: Callable[[], bytes], current: Classifier) -> Classifier:
    """A snapshot may need the functions of the model in use, or its encoder where that now is."""
    data, (tokenizer, encoder) = read(), map(current._option, ("tokenizer", "encoder"))
    for given in ({}, {"encoder": encoder}, {"tokenizer": tokenizer}):
        if None not in given.values():
            try:
                return from_bytes(data, **given)
            except ValueError:
                if tokenizer is None and encoder is None:
                    raise
    return from_bytes(data, tokenizer=tokenizer, encoder=encoder)
