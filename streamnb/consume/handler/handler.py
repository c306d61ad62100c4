"""The handler as a whole: saving it, bringing it back, and giving it another model."""

from __future__ import annotations

import contextlib
import copy
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, astuple, replace
from functools import cache, partial
from typing import Any, Self

from ... import from_bytes
from ..._base.answers import Answering
from ..._base.classifier import Classifier
from ..._schema.spellings import label_text
from ..._storage.codec import unpack_row
from ..store import checkpoint
from ..store.background import release_freed_memory
from ..store.checkpoint import Stored, StrPath
from .clock import Clock
from .learner import Learner, log_slip
from .lineage import Lineage
from .policy import Policy
from .recent import Recent
from .watch import Watch

_COUNTERS = (
    "events",
    "predictions",
    "unsure",
    "corrections",
    "duplicates",
    "unmatched",
    "refused",
    "ticks",
    "rows_before",
    "delay_sum",
    "lost",
    "gaps",
    "only_scored",
    "expired",
    "defaulted",
)

_NO_ROWS = {"max_waiting": 0, "max_correctable": 0}

# What the journal holds: an event, None for a refused one, or a change named in `_apply`.
Entry = bytes | list[Any] | None

log = logging.getLogger(__package__)


class Handler(Learner):
    """Predicts, scores and learns from events. Any thread may call any method.

    Args:
        model: The classifier, new or trained. The handler updates it in place.
        max_waiting: Most rows kept for a late label. Older ones expire.
        max_correctable: Most learned rows kept, to apply corrections and recognise repeats.
        min_confidence: Answer "unsure" when the predicted class is less probable than this.
        min_rows: Answer "unsure" until the model has learned this many rows.
        top: Give only this many of the likeliest classes' probabilities; 0 gives all.
        explain: Give this many of the strongest reasons for each prediction.

    Attributes:
        model: The classifier.
        position: What was passed to the last checkpoint, or restored from one; else None.

    Examples:
        >>> from streamnb import MixedNB
        >>> handler = Handler(MixedNB())
        >>> handler.handle({"id": 7, "x": {"plan": "pro"}})
        {'id': 7, 'prediction': None, 'probabilities': {}}
        >>> handler.handle({"id": 7, "y": "stays"})
        >>> handler.handle({"id": 8, "x": {"plan": "pro"}})
        {'id': 8, 'prediction': 'stays', 'probabilities': {'stays': 1.0}}
    """

    def __init__(
        self,
        model: Classifier,
        *,
        max_waiting: int = 100_000,
        max_correctable: int = 100_000,
        min_confidence: float = 0.0,
        min_rows: int = 0,
        top: int = 0,
        explain: int = 0,
    ) -> None:
        if not isinstance(model, Classifier):
            raise TypeError(f"model must be a streamnb classifier, not {type(model).__name__}")
        counts = {"max_waiting": max_waiting, "max_correctable": max_correctable}
        for name, value in (counts | {"min_rows": min_rows}).items():
            if type(value) is not int or value < 0:
                raise ValueError(f"{name} must be an integer of at least 0, not {value!r}")
        answering = Answering(float(min_confidence), top, explain)
        super().__init__(model, max_waiting, max_correctable, min_rows, answering)

    @property
    def position(self) -> Any:
        return self._position

    def checkpoint(self, path: StrPath, position: Any = None) -> None:
        """Save the model, scores, kept rows and `position` as one atomic unit.

        `path` is a file, or an existing folder to hold one. `position` is plain data that says
        where in the source the events handled so far end. Other threads wait only while the state
        is copied, not while it is written. The old file stays until the new one has been read back.
        """
        with self._writing:
            with self._lock:
                position = copy.deepcopy(position)
                parts = list(self._parts(position))
            checkpoint.write(path, parts, self._read_back)
            self._position = position

    @classmethod
    def restore(
        cls, path: StrPath, *, tokenizer: Any = None, encoder: Any = None, **options: Any
    ) -> Self:
        """The handler as it was at a checkpoint; its `position` says where to resume.

        Keyword options of the constructor replace the saved ones. `tokenizer` and `encoder` are
        those of `streamnb.load`.
        """
        handler = cls._recover(path, tokenizer, encoder)
        handler._set_policy(replace(handler._policy, learns=True))
        # Only now, since the journal's events were handled under the saved options.
        if (options := handler._options() | options) != handler._options():
            saved, handler = handler, cls(handler.model, **options)
            handler._load(saved._state(saved.position), saved._rows())
        return handler

    @classmethod
    def _recover(cls, path: StrPath, tokenizer: Any = None, encoder: Any = None) -> Self:
        """The handler exactly as it was, even if it was not learning."""
        with checkpoint.reading(path) as stored:
            model = from_bytes(next(stored.model), tokenizer=tokenizer, encoder=encoder)
            handler = cls(model, **stored.state["options"])
            handler._load(stored.state, stored.rows)
        handler._replay(stored.journal, path)
        return handler

    def _read_back(self, stored: Stored) -> Callable[[], None]:
        """Do what a restart would with a checkpoint of this handler, but keep none of its rows."""
        model = self._model._reopened(stored.model.__next__)
        handler = Handler(model, **stored.state["options"] | _NO_ROWS)
        policy = stored.state["policy"] | {"learns": True}  # Or the model would be copied too.
        return partial(handler._load, stored.state | {"policy": policy}, stored.rows)

    def _switch_model(self, model: Classifier, version: int, rows: int | None) -> int:
        """Go on with another model. Returns how many of the waiting rows it cannot read."""
        was_bag = self._model.tags.reads_bags
        self._take_model(model, rows)
        self._lineage.switch(version, self._ticks)
        self._watch = Watch()
        texts = [each["name"] for each in model._describe() if each["kind"] == "text"]
        # A bag model's row is a bare text, and the same label may be 1 there and "1" here.
        name = texts[0] if was_bag and not model.tags.reads_bags and len(texts) == 1 else None
        own = cache(lambda classes: tuple(self._labels[label_text(each)] for each in classes))
        for store in (self._waiting, self._learned):
            for key, (packed, classes, *rest) in list(store.records.items()):
                if name is not None and type((both := unpack_row(packed))[0]) is str:
                    packed = self._pack([{name: both[0]}, both[1]])
                store.replace(key, (packed, own(classes), rest[0], rest[1], rest[2]))
        self._scores.relabel(lambda label: self._labels[label_text(label)])
        misfits = 0
        for record in self._waiting.records.values():
            try:
                model.predict_one(self._open(record)[0])
            except (ValueError, TypeError):
                misfits += 1
        return misfits

    def _parts(self, position: Any) -> Iterator[Any]:
        """What a checkpoint holds, made as it is asked for. The caller holds the lock."""
        yield self._state(position)
        yield self._model._snapshot_pieces()
        yield from self._rows()

    def _spent_model(self) -> list[bytes]:
        """For a forked child: the pieces of the model's snapshot, in place of the model.

        For as long as the child has a page, the parent's first write to it makes a copy.
        """
        pieces = self._model._snapshot_pieces()
        self._model._clear()
        self._model._attach(self._reader)  # Or the reader would keep the old features.
        release_freed_memory()
        return pieces

    def _rows(self) -> Iterator[dict[str, Any]]:
        for name, store in self._stores().items():
            yield from ({"store": name, **part} for part in store.parts())

    def _state(self, position: Any) -> dict[str, Any]:
        return {
            "options": self._options(),
            "position": position,
            "stats": self._stats(),
            "version": self._lineage.version,
            "counters": {name: getattr(self, f"_{name}") for name in _COUNTERS},
            "scores": self._scores.state(),
            "evicted": {name: store.evicted for name, store in self._stores().items()},
            "policy": asdict(self._policy),
            "clock": astuple(self._waiting.clock),
            "lineage": astuple(self._lineage),
            "watch": self._watch.state(),
        }

    def _load(self, state: dict[str, Any], rows: Iterable[dict[str, Any]]) -> None:
        self._position = state["position"]
        for name in _COUNTERS:
            setattr(self, f"_{name}", state["counters"].get(name, 0))  # Format 1 has fewer.
        self._scores.restore(state["scores"])
        for name, store in self._stores().items():
            store.evicted = state["evicted"][name]
        for part in rows:
            self._stores()[part["store"]].restore(part)
        if "policy" in state:
            self._waiting.clock, self._lineage = Clock(*state["clock"]), Lineage(*state["lineage"])
            self._watch.restore(state["watch"])
            self._set_policy(Policy(**state["policy"]))

    def _replay(self, records: Iterable[dict[str, Any]], path: StrPath) -> None:
        record = None
        diagnostics = self._model._diagnostics, self._predictor._diagnostics
        for each in diagnostics:
            each.report = lambda message: None  # They were told when the events came.
        for record in records:
            self._expect(record["entries"])
            for entry in record["entries"]:
                self._apply(entry)
            self._position = record["position"]
        for each in diagnostics:
            each.report = log_slip
        if record and not record["stats"].items() <= self._stats().items():
            log.warning(
                "the journal of %s was written by a streamnb that answered differently, and its "
                "events are now learned as this one reads them",
                path,
            )

    def _apply(self, entry: Entry) -> None:
        match entry:
            case bytes():
                with contextlib.suppress(ValueError, TypeError):  # as only another release would
                    self.handle(entry)
            case None:
                self._count_refusal()
            case ["lost", count]:
                with self._lock:
                    self._lost += count
                    self._gaps += 1
            case ["now", time]:
                with self._lock:
                    self._waiting.follow_wall(time)
                    self._expire()
            case ["version", number, tick, kept]:
                with self._lock:
                    self._lineage.keep(number, tick, kept)
            case _:
                raise ValueError(f"the journal holds {entry!r:.40}: upgrade streamnb")

    def _stores(self) -> dict[str, Recent]:
        return {"waiting": self._waiting, "learned": self._learned, "early": self._early}

    def _options(self) -> dict[str, Any]:
        return {
            "max_waiting": self._waiting.capacity,
            "max_correctable": self._learned.capacity,
            **asdict(self._answering),
            "min_rows": self._min_rows,
        }

    def _recent_scores(self) -> dict[str, Any]:
        recent = {"recent_accuracy": self._scores.summary()["recent_accuracy"]}
        return recent | self._scores.of_class(self._model._option_values()["positive"])

    def _gauges(self, wall_time: float) -> dict[str, Any]:
        """What is too costly to work out at every commit, or depends on when it is asked."""
        with self._lock:
            clock, features = self._waiting.clock, self._model._describe()
            now = clock.now if clock.support or clock.now is None else wall_time
            return {
                **self._recent_scores(),
                **self._watch.summary(),
                "predicted_share": self._scores.shares(),
                "oldest_waiting_seconds": self._waiting.longest_wait(now),
                "lag_seconds": wall_time - (clock.now or 0) if clock.support else None,
                "learning": int(self._policy.learns),
                "model_version": self._lineage.version,
                "model_classes": len(self._model.classes_),
                "model_features": len(features),
                "model_vocabulary": sum(feature["size"] or 0 for feature in features),
            }
