"""An event goes in and a prediction comes out, whatever the transport."""

from __future__ import annotations

import contextlib
import copy
import logging
import threading
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any, Self

from ... import _snapshot, from_bytes
from ..._answers import Answering
from ..._classifier import Classifier
from ..._schema.spellings import label_text
from ..store import checkpoint
from ..store.checkpoint import StrPath
from .events import Key, checked_text, decode, key_of
from .recent import Recent, Record, new_packer, unpack
from .scores import Probabilities, Scores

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
)
_COUNTERS_SINCE_FORMAT_1 = {"lost": 0, "gaps": 0}
_SMALL_ID = 10**18
_LABELS_PER_DELAY, _DELAY_TOLERANCE = 64, 0.1  # for following the real delay of the labels

# What the journal holds: an event, None for a refused one, or a change named in `_apply`.
Entry = bytes | list[Any] | None

log = logging.getLogger(__package__)


def _log_slip(message: str) -> None:
    log.warning("%s", message)


class Handler:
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
        self._model = model
        self._position: Any = None
        self._answering = Answering(float(min_confidence), top, explain)
        self._min_rows = min_rows
        self._is_plain = self._answering.is_plain and not min_rows

        # An id is in at most one of these.
        self._waiting = Recent(max_waiting)
        self._learned = Recent(max_correctable)
        self._early = Recent(max_waiting)  # labels that came before their rows

        self._scores = Scores()
        self._events = self._predictions = self._unsure = self._corrections = 0
        self._duplicates = self._unmatched = self._refused = self._delay_sum = 0
        self._lost = self._gaps = 0
        self._ticks = 0  # calls of learn_one, which is how the model's half_life counts time
        self._rows_before = round(sum(model.class_counts.values()))

        self._reader = model._event_reader()
        self._prepare = self._reader.row
        model._slips.report = _log_slip
        self._pack = new_packer()
        self._note_classes(tuple(model.classes_))
        self._lock = threading.Lock()
        self._writing = threading.Lock()

    @property
    def model(self) -> Classifier:
        return self._model

    @property
    def position(self) -> Any:
        return self._position

    def handle(self, event: Mapping[str, Any] | str | bytes) -> dict[str, Any] | None:
        """Apply one event, given as a mapping or as JSON.

        Returns the prediction for an event with "x", and None for a label on its own. A bad event
        raises ValueError or TypeError, and changes nothing but the counts of events and refusals.
        """
        with self._lock:
            self._events += 1
            try:
                fields = decode(event) if isinstance(event, (bytes, str)) else event
                if type(fields) is not dict and not isinstance(fields, Mapping):
                    raise TypeError(f"an event must be an object, not {type(fields).__name__}")
                identity, x, y = fields.get("id"), fields.get("x"), fields.get("y")
                # The commonest ids and labels are known to be valid without a closer look.
                small = type(identity) is int and 0 <= identity < _SMALL_ID
                key = identity if small else key_of(identity)
                if y is not None and not (type(y) is str and y in self._labels):
                    y = self._label_text(y)

                if x is not None:
                    if type(x) is not dict and not (self._model._reads_bags or hasattr(x, "items")):
                        raise TypeError(
                            f'"x" must be an object of features, not {type(x).__name__}'
                        )
                    return self._on_row(identity, key, self._prepare(x), y)
                if key is None or y is None:
                    raise ValueError('an event needs "x", or else both "id" and "y"')
                self._on_label(key, y)
                return None
            except (ValueError, TypeError):
                self._refused += 1
                raise
            except (RecursionError, OverflowError) as error:
                self._refused += 1
                raise ValueError(f"the event is too deeply nested or too large: {error}") from None

    def stats(self) -> dict[str, Any]:
        """Counts and prequential scores since the first event. Scores are None until a label."""
        with self._lock:
            return self._stats()

    def checkpoint(self, path: StrPath, position: Any = None) -> None:
        """Save the model, scores, kept rows and `position` as one atomic unit.

        `path` is a file, or an existing folder to hold one. `position` is plain data that says
        where in the source the events handled so far end. Other threads wait only while the state
        is copied, not while it is written.
        """
        with self._writing:
            with self._lock:
                position = copy.deepcopy(position)
                parts = list(self._parts(position))
            checkpoint.write(path, parts)
            self._position = position

    @classmethod
    def restore(cls, path: StrPath, *, tokenizer: Any = None, **options: Any) -> Self:
        """The handler as it was at a checkpoint; its `position` says where to resume.

        Keyword options of the constructor replace the saved ones. `tokenizer` is for a model
        that has a function of your own, as in `streamnb.load`.
        """
        with checkpoint.reading(path) as stored:
            model = from_bytes(next(stored.model), tokenizer=tokenizer)
            handler = cls(model, **stored.state["options"])
            handler._load(stored.state, stored.rows)
        handler._replay(stored.journal, path)
        # Only now, since the journal's events were handled under the saved options.
        if (options := handler._options() | options) != handler._options():
            saved, handler = handler, cls(model, **options)
            handler._load(saved._state(saved.position), saved._rows())
        return handler

    def _parts(self, position: Any) -> Iterator[Any]:
        """What a checkpoint holds, made as it is asked for. The caller holds the lock."""
        yield self._state(position)
        yield _snapshot.pieces(self._model, self._model._name)
        yield from self._rows()

    def _rows(self) -> Iterator[dict[str, Any]]:
        for name, store in self._stores().items():
            yield from ({"store": name, **part} for part in store.parts())

    def _state(self, position: Any) -> dict[str, Any]:
        return {
            "options": self._options(),
            "position": position,
            "stats": self._stats(),
            "counters": {name: getattr(self, f"_{name}") for name in _COUNTERS},
            "scores": self._scores.state(),
            "evicted": {name: store.evicted for name, store in self._stores().items()},
        }

    def _load(self, state: dict[str, Any], rows: Iterable[dict[str, Any]]) -> None:
        self._position = state["position"]
        counters = _COUNTERS_SINCE_FORMAT_1 | state["counters"]
        for name in _COUNTERS:
            setattr(self, f"_{name}", counters[name])
        self._scores.restore(state["scores"])
        for name, store in self._stores().items():
            store.evicted = state["evicted"][name]
        for part in rows:
            self._stores()[part["store"]].restore(part)

    def _replay(self, records: Iterable[dict[str, Any]], path: StrPath) -> None:
        record = None
        self._model._slips.report = lambda message: None  # They were told when the events came.
        for record in records:
            for entry in record["entries"]:
                self._apply(entry)
            self._position = record["position"]
        self._model._slips.report = _log_slip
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
            case _:
                raise ValueError(f"the journal holds {entry!r:.40}: upgrade streamnb")

    def _count_refusal(self) -> None:
        """Count an event that its transport could not hand over."""
        with self._lock:
            self._events += 1
            self._refused += 1

    def _label_text(self, y: Any) -> str | None:
        text = checked_text(y, "y")
        label = None if text is None else self._reader.label(text)
        return label if label is None or label is text else label_text(label)

    def _on_row(self, identity: Any, key: Key | None, row: Any, y: str | None) -> dict[str, Any]:
        probabilities: Probabilities = self._model.predict_proba_one(row)
        guess = self._model._decide(probabilities)
        if (classes := tuple(probabilities)) != self._classes:
            self._note_classes(classes)
        answer = {"id": identity, "prediction": guess, "probabilities": probabilities}
        if not self._is_plain:
            too_early = self._rows_before + self._scores.count < self._min_rows
            answer |= self._answering.answer(self._model, row, probabilities, guess, too_early)

        if key is None:
            if y is not None:
                self._learn(row, probabilities, guess, y)
        else:
            packed = self._pack([row, list(probabilities.values())])
            earlier = self._learned.records.get(key) or self._waiting.records.get(key)
            if earlier is not None and self._is_same_row(earlier, row):
                if y is None:
                    self._duplicates += 1
                else:
                    self._on_label(key, y)
            else:
                classes = self._classes
                turn = 0 if y is None else self._learn(row, probabilities, guess, y)
                if earlier is not None:  # The id now stands for another row.
                    self._waiting.evicted += self._waiting.discard(key)
                    self._learned.discard(key)
                store = self._waiting if y is None else self._learned
                store.add(key, (packed, classes, y or "", self._ticks, turn))
                if key in self._early.records:
                    self._apply_early_label(key)

        self._predictions += 1
        self._unsure += "unsure" in answer
        return answer

    def _on_label(self, key: Key, y: str) -> None:
        if record := self._waiting.records.get(key):
            packed, classes, _, predicted_at, _ = record
            row, probabilities = self._open(record)
            delay = self._ticks - predicted_at
            turn = self._learn(row, probabilities, self._model._decide(probabilities), y, delay)
            self._waiting.discard(key)
            self._learned.add(key, (packed, classes, y, self._ticks, turn))
        elif record := self._learned.records.get(key):
            self._correct(key, record, y)
        else:
            self._unmatched += not self._early.discard(key)
            self._early.add(key, (y.encode(), (), "", 0, 0))

    def _apply_early_label(self, key: Key) -> None:
        label = self._early.records[key][0].decode()
        self._early.discard(key)
        # A label that the model refuses stays unmatched: its row has done nothing wrong.
        if key in self._waiting.records or key in self._learned.records:
            with contextlib.suppress(ValueError, TypeError):
                self._on_label(key, label)
                self._unmatched -= 1

    def _learn(
        self, row: Any, probabilities: Probabilities, guess: Hashable, y: str, delay: int = 0
    ) -> int:
        label = self._labels[y]
        self._model.learn_one(row, label)
        self._ticks += 1
        self._delay_sum += delay
        turn = self._scores.add(probabilities, guess, label)
        if (turn + 1) % _LABELS_PER_DELAY == 0:
            self._model._observe_delay(self._delay_sum / _LABELS_PER_DELAY, _DELAY_TOLERANCE)
            self._delay_sum = 0
        return turn

    def _correct(self, key: Key, record: Record, y: str) -> None:
        packed, classes, earlier_y, learned_at, turn = record
        old, new = self._labels[earlier_y], self._labels[y]
        if new == old:
            self._duplicates += 1
            return
        row, probabilities = self._open(record)
        # Learning comes first because only it can be refused.
        self._model.learn_one(row, new)
        self._ticks += 1
        with contextlib.suppress(ValueError):  # The old row may have faded to nothing.
            self._model.unlearn_one(row, old, age=self._ticks - learned_at)
        self._scores.revise(turn, probabilities, self._model._decide(probabilities), old, new)
        self._corrections += 1
        self._learned.discard(key)
        self._learned.add(key, (packed, classes, y, self._ticks, turn))

    def _open(self, record: Record) -> tuple[Any, Probabilities]:
        row, values = unpack(record[0])
        # Prepared again, since a feature that was new then may have a kind by now.
        return self._prepare(row), dict(zip(record[1], values, strict=True))

    def _is_same_row(self, record: Record, row: Any) -> bool:
        try:
            earlier, later = self._open(record)[0], unpack(self._pack(row))
        except (ValueError, TypeError):  # The earlier row does not fit the kinds settled since.
            return False
        # Bytes tell that NaN is NaN; values, that the order of the keys is nothing.
        return bool(earlier == later or self._pack(earlier) == self._pack(later))

    def _note_classes(self, classes: tuple[Hashable, ...]) -> None:
        self._classes = classes  # one tuple, shared by every record until the classes change
        self._labels = self._reader.labels()

    def _stores(self) -> dict[str, Recent]:
        return {"waiting": self._waiting, "learned": self._learned, "early": self._early}

    def _options(self) -> dict[str, Any]:
        return {
            "max_waiting": self._waiting.capacity,
            "max_correctable": self._learned.capacity,
            **asdict(self._answering),
            "min_rows": self._min_rows,
        }

    def _stats(self) -> dict[str, Any]:
        return {
            "events": self._events,
            "predictions": self._predictions,
            "unsure": self._unsure,
            "learned": self._scores.count,
            **self._scores.summary(),
            "corrections": self._corrections,
            "duplicates": self._duplicates,
            "waiting": len(self._waiting.records),
            "expired": self._waiting.evicted,
            "unmatched": self._unmatched,
            "refused": self._refused,
            "lost": self._lost,
            "gaps": self._gaps,
        }
