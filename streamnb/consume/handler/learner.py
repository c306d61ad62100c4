"""An event goes in and a prediction comes out, whatever the transport. Compiled."""

from __future__ import annotations

import contextlib
import logging
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from ..._base.answers import Answering
from ..._base.classifier import Classifier
from ..._core.batch.rows import WholeRows
from ..._core.engine.lock import Lock
from ..._schema.spellings import label_text
from ..._storage.codec import row_packer, unpack_row
from .clock import read_time
from .events import Key, checked_text, decode, key_of
from .lineage import Lesson, Lineage
from .policy import Policy
from .recent import Recent, Record
from .scores import Probabilities, Scores
from .waiting import Waiting
from .watch import Watch, stopped_warning

_SMALL_ID = 10**18
_LABELS_PER_DELAY, _DELAY_TOLERANCE = 64, 0.1  # for following the real delay of the labels
_MOST_LESSONS = 8  # of one row. A model older than all of them keeps the label that it has.

log = logging.getLogger(__package__)


def log_slip(message: str) -> None:
    log.warning("%s", message)


def _fields_of(event: Any) -> dict[str, Any]:
    if isinstance(event, (bytes, str)):
        event = decode(event)
    if type(event) is dict:
        return event
    if not isinstance(event, Mapping):
        raise TypeError(f"an event must be an object, not {type(event).__name__}")
    return dict(event)


class Learner:
    """All that a `Handler` does with an event."""

    def __init__(
        self,
        model: Classifier,
        max_waiting: int,
        max_correctable: int,
        min_rows: int,
        answering: Answering,
    ) -> None:
        self._position: Any = None
        self._answering = answering
        self._min_rows = min_rows
        self._is_plain = self._answering.is_plain and not min_rows

        # An id is in at most one of these.
        self._waiting = Waiting(max_waiting)
        self._learned = Recent(max_correctable)
        self._early = Recent(max_waiting)  # labels that came before their rows

        self._scores = Scores()
        self._events = self._predictions = self._unsure = self._corrections = 0
        self._duplicates = self._unmatched = self._refused = self._delay_sum = 0
        self._lost = self._gaps = self._only_scored = self._expired = self._defaulted = 0
        self._ticks = 0  # calls of learn_one, which is how the model's half_life counts time
        self._lineage, self._watch = Lineage(), Watch()

        # Packing a row as it arrives copies it out of the caller's reach, measures it, and proves
        # that it will not break a later checkpoint.
        self._pack = row_packer()
        self._take_model(model)
        self._set_policy(Policy())
        self._lock, self._writing = Lock(), Lock()  # These, unlike Python's, outlast a fork.

    @property
    def model(self) -> Classifier:
        return self._model

    def handle(self, event: Mapping[str, Any] | str | bytes) -> dict[str, Any] | None:
        """Apply one event, given as a mapping or as JSON.

        Returns the prediction for an event with "x", and None for a label on its own. A bad event
        raises ValueError or TypeError, and changes nothing but the counts of events and refusals.
        """
        with self._lock:
            self._events += 1
            try:
                fields = _fields_of(event)
                identity, x, y = fields.get("id"), fields.get("x"), fields.get("y")
                # The commonest ids and labels are known to be valid without a closer look.
                small = type(identity) is int and 0 <= identity < _SMALL_ID
                key = identity if small else key_of(identity)
                if y is not None and not (type(y) is str and y in self._labels):
                    y = self._label_text(y)
                if (time := fields.get("time")) is not None:
                    time = self._read_time(time)

                if x is not None:
                    if type(x) is not dict and not (
                        self._model.tags.reads_bags or hasattr(x, "items")
                    ):
                        raise TypeError(
                            f'"x" must be an object of features, not {type(x).__name__}'
                        )
                    answer = self._on_row(identity, key, self._prepare(x), y, time)
                elif key is None or y is None:
                    raise ValueError('an event needs "x", or else both "id" and "y"')
                else:
                    answer = None
                    self._on_label(key, y)
                # Only now, since an event that is refused must not move the clock.
                if time is not None:
                    self._on_time(time, key)
                elif self._waiting.clock.support and x is not None:
                    self._waiting.clock.observe_untimed_row()
                return answer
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

    def _expect(self, events: Iterable[object]) -> None:
        """Encode the texts of these events together. `handle` will refuse any that is bad."""
        if getattr(self._model, "encoder", None) is None:
            return
        rows, bad = [], contextlib.suppress(ValueError, TypeError, RecursionError, OverflowError)
        with self._lock:
            for event in events:
                with bad:
                    if type(event) is bytes and type(fields := decode(event)) is dict:
                        rows.append(self._prepare(fields.get("x")))
            with bad:
                self._predictor._expect(WholeRows(rows))

    def _take_model(self, model: Classifier, rows: int | None = None) -> None:
        """`rows` is how many it has learned, if that is known better than its weights tell."""
        self._model = self._predictor = model
        rows = round(sum(model.class_counts.values())) if rows is None else rows
        self._rows_before = rows - (self._scores.count - self._only_scored)
        self._reader = model._event_reader()
        self._prepare = self._reader.row
        model._diagnostics.report = log_slip
        self._note_classes(tuple(model.classes_))

    def _set_policy(self, policy: Policy) -> None:
        """Call it once the model's options are final."""
        self._policy = policy
        self._waiting.set_timeout(policy.label_timeout)
        # A copy, so that the model goes on afterwards just as it was.
        self._predictor = self._model if policy.learns else self._model.frozen()
        self._crowded_out: float = self._waiting.evicted

    @property
    def _rows_learned(self) -> int:
        """By the model, here or before."""
        return self._rows_before + self._scores.count - self._only_scored

    def _count_refusal(self) -> None:
        """Count an event that its transport could not hand over."""
        with self._lock:
            self._events += 1
            self._refused += 1

    def _label_text(self, y: Any) -> str | None:
        text = checked_text(y, "y")
        label = None if text is None else self._reader.label(text)
        return label if label is None or label is text else label_text(label)

    def _on_row(
        self, identity: Any, key: Key | None, row: Any, y: str | None, time: float | None
    ) -> dict[str, Any]:
        probabilities: Probabilities = self._predictor.predict_proba_one(row)
        guess = self._model._decide(probabilities)
        # It must be seen before it is learned, and counted only if it is not refused.
        sample = self._predictor._last_row() if self._watch.countdown == 1 else None
        if (classes := tuple(probabilities)) != self._classes:
            self._note_classes(classes)
        answer = {"id": identity, "prediction": guess, "probabilities": probabilities}
        if not self._is_plain:
            too_early = self._rows_learned < self._min_rows
            answer |= self._answering.answer(self._predictor, row, probabilities, guess, too_early)
        if (version := self._lineage.version) is not None:
            answer["model"] = version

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
                if y is None:
                    stamp = self._waiting.clock.stamp
                    if time is not None and time > stamp:  # `_on_time` lowers it if need be.
                        stamp = time
                    record = packed, classes, "", self._ticks, stamp
                else:
                    lessons, turn = self._learn(row, probabilities, guess, y)
                    record = packed, classes, y, lessons, turn
                if earlier is not None:  # The id now stands for another row.
                    self._expired += self._waiting.discard(key)
                    self._learned.discard(key)
                (self._waiting if y is None else self._learned).add(key, record)
                if key in self._early.records:
                    self._apply_early_label(key)

        self._predictions += 1
        self._unsure += "unsure" in answer
        self._scores.predicted.append(guess)
        if sample is None:
            self._watch.countdown -= 1
        elif stopped := self._watch.look(*sample):
            self._warn(stopped_warning(stopped))
        return answer

    def _on_label(self, key: Key, y: str) -> None:
        if record := self._waiting.records.get(key):
            packed, classes, _, predicted_at, _ = record
            row, probabilities = self._open(record)
            delay = self._ticks - predicted_at
            guess = self._model._decide(probabilities)
            lessons, turn = self._learn(row, probabilities, guess, y, delay)
            self._waiting.discard(key)
            self._learned.add(key, (packed, classes, y, lessons, turn))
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
    ) -> tuple[Any, int]:
        """Score and learn a row. Gives its lessons and its turn, as a record keeps them."""
        label = self._labels[y]
        if not self._policy.learns:
            self._check_label(label)
            self._only_scored += 1
            return (), self._scores.add(probabilities, guess, label)
        self._model.learn_one(row, label)
        self._ticks += 1
        self._delay_sum += delay
        turn = self._scores.add(probabilities, guess, label)
        if (turn + 1 - self._only_scored) % _LABELS_PER_DELAY == 0:
            self._model._observe_delay(self._delay_sum / _LABELS_PER_DELAY, _DELAY_TOLERANCE)
            self._delay_sum = 0
        return self._ticks, turn

    def _check_label(self, label: Hashable) -> None:
        """Refuse what the model would, if it were learning."""
        if (classes := self._model._option_values()["classes"]) and label not in classes:
            raise ValueError(f"the label {label!r:.40} is not one of the classes")

    def _correct(self, key: Key, record: Record, y: str) -> None:
        packed, classes, earlier_y, lessons, turn = record
        old, new = self._labels[earlier_y], self._labels[y]
        if new == old:
            self._duplicates += 1
            return
        row, probabilities = self._open(record)
        if type(lessons) is int:
            lessons = ((earlier_y, lessons),)
        if self._policy.learns:
            lessons = self._relearn(row, lessons, y)
        else:
            self._check_label(new)
        self._scores.revise(turn, probabilities, self._model._decide(probabilities), old, new)
        self._corrections += 1
        self._learned.discard(key)
        self._learned.add(key, (packed, classes, y, lessons, turn))

    def _relearn(self, row: Any, lessons: tuple[Lesson, ...], y: str) -> tuple[Lesson, ...]:
        """Put a label in place of the one that this model has for the row, if it has any."""
        held, age = self._lineage.held(lessons, self._ticks)
        if held is None or self._labels[held] != self._labels[y]:
            # Learning comes first because only it can be refused.
            self._model.learn_one(row, self._labels[y])
            self._ticks += 1
            lessons = (*lessons, (y, self._ticks))[-_MOST_LESSONS:]
            if held is not None:
                with contextlib.suppress(ValueError):  # The old row may have faded to nothing.
                    self._model.unlearn_one(row, self._labels[held], age=age + 1)
        return lessons

    def _read_time(self, value: Any) -> float | None:
        try:
            return read_time(value)
        except ValueError:
            if self._policy.label_timeout is None:  # Then the key may well mean something else.
                return None
            raise

    def _on_time(self, time: float, key: Key | None) -> None:
        waiting, clock = self._waiting, self._waiting.clock
        if not clock.step(time, waiting.reach):
            stamp, wild = clock.stamp, clock.wild
            waiting.follow_event(time, key)
            if waiting.timeout and clock.wild > wild == 0:
                self._warn(
                    f'the "time" {stamp:.0f} (in Unix seconds) is more than the label timeout '
                    "ahead of the events around it, and is not believed. Others are only counted"
                )
        if waiting.timeout:
            self._expire()

    def _expire(self) -> None:
        waiting, default = self._waiting, self._policy.default_label
        while waiting.is_overdue(waiting.clock.now):
            key = next(iter(waiting.records))
            if default is not None:
                with contextlib.suppress(ValueError, TypeError):  # A row that is refused expires.
                    self._on_label(key, default)
                    self._defaulted += 1
            self._expired += waiting.discard(key)
        if waiting.evicted > self._crowded_out and self._policy.label_timeout:
            self._crowded_out = math.inf
            self._warn(
                f"there is room for only {len(waiting.records):,} waiting rows (--max-waiting), so "
                "the oldest expire before the label timeout, and get no default label"
            )

    def _warn(self, message: str) -> None:
        self._model._diagnostics.report(message)

    def _open(self, record: Record) -> tuple[Any, Probabilities]:
        row, values = unpack_row(record[0])
        # Prepared again, since a feature that was new then may have a kind by now.
        return self._prepare(row), dict(zip(record[1], values, strict=True))

    def _is_same_row(self, record: Record, row: Any) -> bool:
        try:
            earlier, later = self._open(record)[0], unpack_row(self._pack(row))
        except (ValueError, TypeError):  # The earlier row does not fit the kinds settled since.
            return False
        # Bytes tell that NaN is NaN; values, that the order of the keys is nothing.
        return bool(earlier == later or self._pack(earlier) == self._pack(later))

    def _note_classes(self, classes: tuple[Hashable, ...]) -> None:
        self._classes = classes  # one tuple, shared by every record until the classes change
        self._labels = self._reader.labels()

    def _stats(self) -> dict[str, Any]:
        return {
            "events": self._events,
            "predictions": self._predictions,
            "unsure": self._unsure,
            "learned": self._scores.count - self._only_scored,
            "scored": self._scores.count,
            **self._scores.summary(),
            "corrections": self._corrections,
            "duplicates": self._duplicates,
            "waiting": len(self._waiting.records),
            "expired": self._waiting.evicted + self._expired,
            "defaulted": self._defaulted,
            "unmatched": self._unmatched,
            "refused": self._refused,
            "lost": self._lost,
            "gaps": self._gaps,
            "wild_times": self._waiting.clock.wild,
        }
