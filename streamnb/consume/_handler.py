"""The handler that programs use: in memory, or as the owner of a state folder."""

from __future__ import annotations

import copy
import copyreg
import logging
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Self

from .._base.classifier import Classifier
from .._schema.spellings import label_text
from .handler.database import Database
from .handler.policy import IN_MEMORY, ON_DISK, Policy
from .handler.state import State
from .store import checkpoint, recovery, rules
from .store.checkpoint import StrPath
from .store.claims import Claims
from .store.folder import locked
from .store.keeper import user_function
from .store.permissions import for_file_in
from .store.store import Store

_MOST_UNSYNCED_BYTES = 2**28  # of events. Past this, the next sync saves the whole state instead.

log = logging.getLogger(__package__)


class Handler(State):
    """Predicts, scores and learns from events. Any thread may call any method.

    `Handler.open` gives one that lives in a state folder, as `streamnb consume` does. The
    constructor gives one in memory, which can be pickled or saved with `checkpoint`.

    Args:
        model: The classifier, new or trained. The handler updates it in place.
        max_waiting: Most rows kept for a late label. Older ones expire.
        max_correctable: Most learned rows kept, to apply corrections and recognise repeats.
        min_confidence: Answer "unsure" when the predicted class is less probable than this.
        min_familiarity: Give each row's familiarity, and answer "unsure" below this.
        min_rows: Answer "unsure" until the model has learned this many rows.
        top: Give only this many of the likeliest classes' probabilities; 0 gives all.
        explain: Give this many of the strongest reasons for each prediction.
        ask: Have about this share of the answers ask for a label, and score only a random audit.
        weight: The key, of an event or its "x", that holds a row's weight.

    Attributes:
        model: The classifier.
        position: What was passed to the last sync or checkpoint, or restored from one; else None.

    Examples:
        >>> from streamnb import MixedNB
        >>> handler = Handler(MixedNB())
        >>> handler.handle({"id": 7, "x": {"plan": "pro"}})
        {'id': 7, 'prediction': None, 'probabilities': {}, 'unsure': True}
        >>> handler.handle({"id": 7, "y": "stays"})
        >>> _ = handler.handle({"x": {"plan": "free"}, "y": "leaves"})
        >>> handler.handle({"id": 8, "x": {"plan": "pro"}})["prediction"]
        'stays'
    """

    __module__ = "streamnb.consume"  # Pickles name it.

    _store: Store | None = None
    _closing: ExitStack | None = None  # until an open folder is closed
    _is_stopped = False

    def __init__(
        self,
        model: Classifier,
        *,
        max_waiting: int = IN_MEMORY,
        max_correctable: int = IN_MEMORY,
        min_confidence: float = 0.0,
        min_familiarity: float | None = None,
        min_rows: int = 0,
        top: int = 0,
        explain: int = 0,
        ask: float = 0.0,
        weight: str | None = None,
    ) -> None:
        policy = Policy(
            max_waiting,
            max_correctable,
            float(min_confidence),
            min_rows,
            top,
            explain,
            ask=ask,
            min_familiarity=min_familiarity,
            weight=weight,
        )
        super().__init__(_checked(model), policy, Database())
        self._claims = Claims()

    # With a state folder.

    @classmethod
    def open(
        cls,
        folder: StrPath,
        model: Classifier | Callable[[], Classifier],
        *,
        tokenizer: Any = None,
        encoder: Any = None,
        **options: Any,
    ) -> Self:
        """Take a state folder, made if need be, until `close` or the end of a `with` block.

        `model`, or a function that makes it, is used only for a new folder. `options` replace the
        saved ones: those of the constructor, `label_timeout`, `default_label`, `keep_models` and
        `learns`, and the model's `classes`, `order`, `label_delay`, `tenant`, `pool` and limits.
        `tokenizer` and `encoder` are those of `streamnb.load`. A function of `model`'s stands in.
        """
        if isinstance(model, Classifier):
            tokenizer = tokenizer or user_function(model._option("tokenizer"))
            encoder = encoder or user_function(model._option("encoder"))
        handler = cls._open_unsaved(Path(folder), model, tokenizer, encoder, options)
        try:
            if isinstance(model, Classifier):
                _warn_if_unlike(handler.model, model, options)
            handler.sync()
        except BaseException:
            handler._abandon()
            raise
        return handler

    @classmethod
    def _open_unsaved(
        cls,
        folder: Path,
        model: Classifier | Callable[[], Classifier],
        tokenizer: Any,
        encoder: Any,
        options: dict[str, Any],
    ) -> Self:
        """As `open`, but the caller may still refuse or change the state: nothing is saved yet."""
        handler = cls.__new__(cls)
        handler._claims = Claims()
        with ExitStack() as stack:
            stack.enter_context(locked(folder))
            if checkpoint.locate(folder).exists():
                stored = recovery.recover(handler, folder, "own", tokenizer, encoder)
                if stored.state.get("is_old"):
                    rules.upgrade(handler)
            else:
                model = _checked(model() if callable(model) else model)
                rules.bound(model)
                database = Database(folder, for_file_in(folder))
                State.__init__(handler, model, Policy(max_waiting=ON_DISK), database)
            handler._partition, handler._is_shared = None, False  # Those were of its last source.
            handler._store = store = Store(folder, handler)
            stack.callback(store.close)
            rules.apply(handler, options)
            rules.check(handler)
            handler._closing = stack.pop_all()
        return handler

    def sync(self, position: Any = None) -> None:
        """Return once all that was handled would outlast a crash. Threads share one write.

        `position` is plain data that says where in the source those events end. None keeps the
        last one. The cost is that of the events, not of the model, unless one was an erasure.
        """
        store = self._open_store()
        store.commit(self.position if position is None else copy.deepcopy(position))

    def close(self) -> None:
        """Let go of the folder. Events since the last `sync` are saved, unless positions are used.

        In that case they lie after the saved position, and will be read again.
        """
        if self._closing is None:
            return
        store = self._open_store()
        try:
            if self.position is None or not store.is_dirty:
                store.commit(self.position)
                self._stop_handling()
                store.end()
            else:
                log.warning("the events since the last sync are not saved: they have no position")
        finally:
            self._abandon()

    def __enter__(self) -> Self:
        self._open_store()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None or self.position is None:
            self.close()
        else:
            self._abandon()

    def replace_model(self, model: Classifier | int) -> None:
        """Go on with another model or, in a state folder, with the kept version of this number.

        The waiting rows, the counts and the position are kept, and other threads wait meanwhile.
        In a folder, the old model becomes a version, and the change is saved at once, or with the
        next `sync` if there are events that await a position.
        """
        if self._store is None:
            with self._lock:
                misfits = self._switch_model(self._adopt(_checked(model)), None, None)
        else:
            store = self._open_store()
            wanted = model if type(model) is int else (_checked(model), "replace_model")
            saves = self.position is None or not store.is_dirty
            misfits = store.replace_model(wanted, saves=saves).misfits
        if misfits:
            log.warning("the new model cannot read %d of the latest waiting rows", misfits)

    def _take_model(self, model: Classifier, rows: int | None = None) -> None:
        super()._take_model(model, rows)
        model._owner = partial(_take_edit, weakref.ref(self))

    def _open_store(self) -> Store:
        if self._store is None:
            raise RuntimeError("this handler has no state folder: make it with Handler.open")
        self._store.check_process()
        if self._closing is None:
            raise RuntimeError(f"the handler of {self._store.folder} is closed")
        return self._store

    def _abandon(self) -> None:
        """Leave the folder as a crash would."""
        self._stop_handling()
        closing, self._closing = self._closing, None
        if closing is not None:
            closing.close()

    def _stop_handling(self) -> None:
        with self._lock:
            self._is_stopped, self._tick_due = True, 0.0

    def _tick(self) -> None:
        store = self._open_store()
        if self._is_stopped:
            raise RuntimeError(f"the handler of {store.folder} is closed")
        if store.pending_bytes > _MOST_UNSYNCED_BYTES:
            store.lose_track()
        super()._tick()

    def _lose_track(self) -> None:
        self._open_store().lose_track()

    # As one file, or one pickle.

    def checkpoint(self, path: StrPath, position: Any = None) -> None:
        """Save the model, scores, kept rows and `position` as one atomic unit.

        `path` is a file, or an existing folder to hold one. `position` is plain data that says
        where in the source the events handled so far end. The old file stays until the new one has
        been read back. If another handler has written it, ValueError is raised and it stays.
        """
        position = copy.deepcopy(position)
        with self._writing, self._claims.replacing(checkpoint.locate(path)), ExitStack() as held:
            held.enter_context(self._lock)
            parts, check = recovery.parts(self, position, whole=True), recovery.checker(self.model)
            if not self._database.exists:  # Then other threads wait only while it is copied.
                parts = iter(list(parts))
                held.close()
            checkpoint.write(path, parts, check)
            if self._store is None:
                self._position = position

    @classmethod
    def restore(
        cls, path: StrPath, *, tokenizer: Any = None, encoder: Any = None, **options: Any
    ) -> Self:
        """A copy of the handler at a checkpoint or in a folder; `position` says where to resume.

        `options` replace the saved ones. `tokenizer` and `encoder` are those of `streamnb.load`.
        """
        handler = cls.__new__(cls)
        stored = recovery.recover(handler, path, "copy", tokenizer, encoder)
        # Only now, since the journal's events were handled under the saved options.
        rules.apply(handler, options)
        handler._claims = Claims()
        handler._claims.note(checkpoint.locate(path), stored.identity)
        return handler

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle or a copy is a handler in memory, even of one that has a folder."""
        with self._lock:
            stored = {
                "format": checkpoint.FORMAT,
                "model": (type(self.model), self.model.__getstate__(whole=True)),
                "state": self._state(self.position),
                "rows": list(self._rows(whole=True)),
                "seen": dict(self._claims.seen),
            }
        return copyreg.__newobj__, (type(self),), stored  # type: ignore[attr-defined]

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored["format"] > checkpoint.FORMAT:
            raise ValueError(f"the stored handler has format {stored['format']}: upgrade streamnb")
        kind, state = stored["model"]
        model = kind.__new__(kind)
        model.__setstate__(state)
        self._load(model, stored["state"], stored["rows"], Database())
        self._claims = Claims()
        self._claims.seen |= stored["seen"]


def _take_edit(owner: weakref.ref[Handler], model: Classifier, kind: str, *named: Any) -> bool:
    """Make an event of an edit of the model, so that the kept rows and the folder follow it."""
    if (handler := owner()) is None or handler.model is not model or handler._is_stopped:
        return False
    texts = list(map(label_text, named))
    for label, text in zip(named, texts, strict=True) if kind != "erase_tenant" else ():
        if (read := model._label(text)) != label:
            raise ValueError(f"the model's handler would read the label {label!r} as {read!r}")
    handler.handle({kind: {texts[0]: texts[1]} if kind == "rename" else texts[0]})
    if handler._store is not None and handler.position is None:
        handler.sync()
    return True


def _checked(model: object) -> Classifier:
    if not isinstance(model, Classifier):
        raise TypeError(f"model must be a streamnb classifier, not {type(model).__name__}")
    return model


def _warn_if_unlike(saved: Classifier, given: Classifier, options: dict[str, Any]) -> None:
    unused = "the given model is used only for a new folder, and this one has %s, not %s"
    old, new = saved._option("tenant"), given._option("tenant")
    if saved.tags.name != given.tags.name:
        log.warning(unused, type(saved).__name__, type(given).__name__)
    elif old != new and "tenant" not in options:
        remedy = "" if new is None else f". Handler.open(..., tenant={new!r}) sets it"
        log.warning(unused, f"tenant={old!r}", f"{new!r}{remedy}")
