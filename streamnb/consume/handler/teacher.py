"""Joins labels to the kept rows, and decides when each row is learned and scored. Compiled.

    waiting --(patience)--> presumed --(timeout)--> learned
       +---------------(a label, or the timeout)-------^

Under a default label, a row stays until its timeout even if its label has come, and is scored
only then. Otherwise the scores would be of the quick labels alone.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

from ..._base.classifier import Classifier
from ..._base.stamp import LAST_LESSON
from ..._core.engine.room import takes_whole
from ..._core.multilabel.sets import label_set
from ..._core.support.checksum import extend
from ..._schema.spellings import Spellings
from ..._storage.codec import row_packer, unpack_row
from .admission import SMALL, Admission
from .archive import Record
from .clock import Clock
from .database import Database
from .delays import Delays
from .events import Key
from .kept import (
    EARLIER,
    OWN_CHANCES,
    OWNER,
    TAGS,
    UNSCORED,
    WEIGHT,
    Notes,
    lessons_of,
    opened,
    superseded,
)
from .label_sets import NO_LABELS, SetScores, set_text
from .lineage import MOST_LESSONS, UNSHARED, Lesson, Lineage, held
from .policy import OptionError, Policy
from .provenance import Provenance
from .recent import Recent
from .renames import Renames
from .scores import Probabilities, Scores
from .tenancy import TENANT, shared

# Rows that time may move on at one event, which bounds a pause, and for each further event.
MOST_AT_ONCE, _MORE_PER_EVENT = 500, 8
EARLY_EVENTS = 100_000  # for which a label waits for its row

_MOST_RECENT = 2**20  # lessons, whose checksums are kept
_COPIES_SHARE = 0.02  # of the memory that rows may take
_ELSEWHERE = "elsewhere"  # marks an early label that is not counted as unmatched
_LABELS_PER_DELAY, _DELAY_TOLERANCE = 64, 0.1  # for following the real delay of the labels


class Teacher:
    def __init__(self, model: Classifier, labels: Spellings, database: Database) -> None:
        self._model, self._labels, self._database = model, labels, database
        self._prepare: Any = None
        # Packing a row as it arrives copies it out of the caller's reach, measures it, and proves
        # that it will not break a later checkpoint.
        self._pack = row_packer()
        self._renames = Renames()
        self._renamed = self._renames.classes
        # An id is in at most one of these.
        self._waiting = Recent(database, "waiting")
        self._presumed = Recent(database, "presumed")
        self._learned = Recent(database, "learned")
        self._early = Recent(database, "early")  # labels that came before their rows
        self._superseded = Recent(database, "superseded")  # kept only to be erased
        self._copies = Recent(database, "copies", _COPIES_SHARE)  # of tenants, from before edits

        self._multilabel = model.tags.multilabel
        self._scores, self._lineage = SetScores() if self._multilabel else Scores(), Lineage()
        self._provenance = Provenance()
        self._stamp_due = 0  # the tick whose lesson outdates the model's stamp
        self._clock, self._delays, self._admission = Clock(), Delays(), Admission()
        self._events = self._corrections = self._duplicates = self._unmatched = 0
        self._expired = self._defaulted = self._delay_sum = 0
        self._taught = 0  # rows, each counted once
        self._of_tenants = self._unshared = 0  # among those; and that the shared model lacks
        self._told = 0  # rows that have their label, and wait only to be scored
        self._unscored = 0  # real labels that are left out of the scores
        self._ticks = 0  # calls of learn_one, which is how the model's half_life counts time
        self._allowance = MOST_AT_ONCE
        self._was_crowded = False
        self._is_shared = False  # Labels without rows are then most likely for other handlers'.

    def _take_policy(self, policy: Policy) -> None:
        if self._multilabel and policy.default_label not in (None, NO_LABELS):
            raise OptionError(f"with sets of labels, `default_label` can only be {NO_LABELS}")
        self._policy, self._learns = policy, policy.learns
        self._max_waiting = min(policy.max_waiting, 2**62)
        self._max_correctable = min(policy.max_correctable, 2**62)
        self._timeout: Any = policy.label_timeout
        self._default: Any = policy.default_label and self._renames.name(policy.default_label)
        if self._multilabel and self._default is not None:
            self._default = set_text(())

    def _class(self, y: str) -> Hashable:
        """The model's label for the name that one is kept under."""
        if self._multilabel or self._renamed:
            return self._renames.label(y, self._labels)
        return self._labels[y]

    def _guess(self, probabilities: Probabilities, notes: Notes) -> Hashable:
        """A kept row's prediction, as the scores take it."""
        if self._multilabel:
            return tuple([self._class(text) for text in notes[TAGS]])
        guess: Hashable = self._model._decide(probabilities)
        return guess

    def _apply_limits(self) -> None:
        """Bring the kept rows into line with a new policy."""
        for rows in (self._presumed, self._waiting):
            for key, record in rows.items() if self._told and self._default is None else ():
                if record[2]:
                    self._end_wait(rows, key, record)
        self._make_room()
        for rows in (self._learned, self._superseded):
            while rows.exceeds(self._max_correctable):
                rows.drop_oldest()

    def _on_label(self, key: Key, y: str) -> None:
        rows = self._waiting
        if (record := rows.get(key)) is None:
            rows = self._presumed
            record = rows.get(key)
        if record is not None:
            if self._default is None:
                self._close(rows, key, record, y)
            else:
                self._tell(rows, key, record, y)
        elif (record := self._learned.get(key)) is not None:
            self._correct(key, record, y)
        else:
            self._keep_early_label(key, y)

    def _close(self, rows: Recent, key: Key, record: Record, y: str) -> None:
        """Give a waiting row its label: see that the model has it, and score it."""
        packed, classes, told, lessons, _ = record
        row, probabilities, notes = self._open(record)
        if type(lessons) is int:
            lessons = self._teach(row, y, notes, self._ticks - lessons)
        elif not told and lessons and lessons[-1][0] != y:
            lessons = self._reteach(row, y, notes, lessons)
        turn = self._score(probabilities, self._guess(probabilities, notes), y, notes)
        rows.discard(key)
        self._told -= bool(told)
        self._keep_scored(key, (packed, classes, y, lessons, turn))

    def _score(self, probabilities: Probabilities, guess: Hashable, y: str, notes: Notes) -> int:
        """Gives the row's turn in the scores, or -1."""
        if UNSCORED in notes:
            self._unscored += 1
            return -1
        return self._scores.add(probabilities, guess, self._class(y))

    def _keep_scored(self, key: Key, record: Record) -> None:
        self._learned.add(key, record)
        while self._learned.exceeds(self._max_correctable):
            self._learned.drop_oldest()

    def _tell(self, rows: Recent, key: Key, record: Record, y: str) -> None:
        """Note the label of a row that stays until its timeout."""
        packed, classes, told, mark, stamp = record
        label = self._class(y)
        if told and label == self._class(told):
            self._duplicates += 1
            return
        self._check_label(label)
        row, _, notes = self._open(record)
        is_complaint = label != self._class(self._default)
        if type(mark) is not int:
            mark = self._reteach(row, y, notes, mark)
        elif not self._learns:
            mark = ()
        elif is_complaint and self._delays.is_known:
            mark = ((y, self._teach(row, y, notes, self._ticks - mark)),)
        rows.replace(key, (packed, classes, y, mark, stamp))
        if told:
            self._corrections += 1
            return
        self._told += 1
        if is_complaint and (now := self._clock.now) is not None:
            delay = min(max(now - stamp, 0), self._timeout)
            self._delays.observe(delay, self._longest_wait(now))

    def _correct(self, key: Key, record: Record, y: str) -> None:
        packed, classes, earlier_y, _, turn = record
        old, new = self._class(earlier_y), self._class(y)
        if new == old:
            self._duplicates += 1
            return
        row, probabilities, notes = self._open(record)
        lessons = self._reteach(row, y, notes, lessons_of(record))
        if turn >= 0:
            self._scores.revise(turn, probabilities, self._guess(probabilities, notes), old, new)
        self._corrections += 1
        self._learned.discard(key)
        self._learned.add(key, (packed, classes, y, lessons, turn))

    def _teach(self, row: Any, y: str, notes: Notes, delay: int) -> Any:
        """Give a row its first lesson. Returns the tick, or no lessons if there is none."""
        if self._renamed and y in self._renames.dropped:
            return ()
        if not self._learns:
            self._check_label(self._class(y))
            return ()
        if OWNER in notes:
            tick = self._teach_tenant(row, y, notes)
            self._taught += 1
            self._of_tenants += 1
            self._unshared += tick <= UNSHARED
            return tick
        self._learn_one(row, self._class(y), notes.get(WEIGHT, 1.0))
        self._taught += 1
        self._delay_sum += delay
        if (self._taught - self._of_tenants) % _LABELS_PER_DELAY == 0:
            self._model._observe_delay(self._delay_sum / _LABELS_PER_DELAY, _DELAY_TOLERANCE)
            self._delay_sum = 0
        return self._ticks

    def _reteach(
        self, row: Any, y: str, notes: Notes, lessons: tuple[Lesson, ...]
    ) -> tuple[Lesson, ...]:
        """Put a label in place of the one that this model has for the row, if it has any."""
        if not self._learns:
            self._check_label(self._class(y))
            return lessons
        lesson, weight = held(lessons, self._lineage.spans(self._ticks)), notes.get(WEIGHT, 1.0)
        if lesson is not None and lesson[0] in self._renames.dropped:
            lesson = None
        # Learning comes first because only it can be refused.
        if OWNER in notes:
            if self._own_label(lessons, self._labels, self._lineage.path) == self._class(y):
                return lessons
            now = self._teach_tenant(row, y, notes)
            with contextlib.suppress(ValueError):  # The new lesson stands.
                self._unteach_tenant(row, notes, lessons)
        elif lesson is None or self._class(lesson[0]) != self._class(y):
            self._learn_one(row, self._class(y), weight)
            now = self._ticks
        else:
            return lessons
        if lesson is not None and now > UNSHARED:
            old, tick, age = lesson
            row = self._admission.as_learned(self._model, row, tick)
            with contextlib.suppress(ValueError):  # The old row may have faded to nothing.
                shared(self._model).unlearn_one(row, self._class(old), weight, age=age + 1)
        if now <= UNSHARED:  # It takes the place of any that the shared model never had.
            lessons = tuple([each for each in lessons if each[1] > UNSHARED])
        return (*lessons, (y, now))[-MOST_LESSONS:]

    def _teach_tenant(self, row: Any, y: str, notes: Notes) -> int:
        """Gives the lesson's tick. Only one that is pooled makes the shared model any older."""
        model: Any = self._model
        label, weight = self._class(y), notes.get(WEIGHT, 1.0)
        pooled = partial(self._learn_one, row, label, weight)
        labels = model._own_set(label) if self._multilabel else (label,)
        is_pooled = model._tenants.learn(model, notes[OWNER], row, labels, weight, pooled)
        return self._ticks if is_pooled else UNSHARED - len(self._lineage.eras)

    def _unteach_tenant(self, row: Any, notes: Notes, lessons: tuple[Lesson, ...]) -> None:
        model: Any = self._model
        label = self._own_label(lessons, self._labels, self._lineage.path)
        self._unteach(model._tenants, row, notes, label)

    def _unteach(self, tenants: Any, row: Any, notes: Notes, label: Any) -> None:
        """`label` is None if it has been dropped. Merged labels of sets have estimated counts."""
        if label is not None:
            labels = label_set(label) if self._multilabel else (label,)
            weight = notes.get(WEIGHT, 1.0)
            tenants.unlearn(self._model, notes[OWNER], row, labels, weight, self._multilabel)

    def _own_label(
        self, lessons: tuple[Lesson, ...], labels: Spellings, path: Sequence[int]
    ) -> Hashable:
        """A tenant has a row's last lesson, whichever shared model is in use."""
        if not lessons:
            return None
        (name, tick), lineage, renames = lessons[-1], self._lineage, self._renames
        if (era := lineage.era_of(tick)) < len(lineage.eras):
            renames = lineage.table_after(era, path)
        return None if name in renames.dropped else renames.label(name, labels)

    def _learn_one(self, row: Any, label: Hashable, weight: float) -> None:
        model, admission = self._model, self._admission
        learner = model if getattr(model, TENANT, None) is None else shared(model)
        if takes_whole(model, row, SMALL if admission.began is None else 0):
            learner.learn_one(row, label, weight)
        else:
            learner.learn_one((plan := admission.plan(model, row)).row, label, weight)
            if warning := admission.commit(model, plan, self._ticks + 1):
                self._warn(warning)
        self._ticks += 1
        recent = self._provenance.recent
        checksum = extend(recent, row, label)
        if len(recent) // 2 > self._max_correctable or len(recent) // 2 > _MOST_RECENT:
            del recent[: len(recent) // 2]
        model._metadata[LAST_LESSON] = 256 * self._ticks + checksum
        if self._ticks >= self._stamp_due:
            self._stamp_model()

    def _stamp_model(self) -> None:
        self._provenance.stamp(self._model, self._lineage.holding(self._ticks), self._ticks)
        self._stamp_due = self._provenance.next_tick

    def _check_label(self, label: Any) -> None:
        """Refuse what the model would, if it were learning now."""
        if classes := self._model._option("classes"):
            for each in label if self._multilabel else (label,):
                if each not in classes:
                    raise ValueError(f"the label {each!r:.40} is not one of the classes")

    # Ids that come again.

    def _supersede(self, rows: Any, key: Key, record: Record) -> bool:
        """Free an id for another row. Whether any that has had it may have been learned."""
        if rows is not self._learned and record[2]:
            self._end_wait(rows, key, record)
            record = self._learned.get(key) or record
        elif rows is not self._learned:
            self._expired += rows.discard(key)
        if not (record[3] if self._learned.discard(key) else type(record[3]) is not int):
            return EARLIER in opened(record, self._model)[2]
        rows, latest = self._superseded, superseded(key)
        if (older := rows.get(latest)) is not None:
            rows.discard(latest)
            rows.add(superseded(key, self._events), older)
            record = self._noted(record, EARLIER, self._events)
        rows.add(latest, record)
        while rows.exceeds(self._max_correctable):
            rows.drop_oldest()
        return True

    def _noted(self, record: Record, key: str, value: Any) -> Record:
        row, values, notes = opened(record, self._model)
        return self._pack([row, values, notes | {key: value}]), *record[1:]

    def _set_weight(self, key: Key, weight: float) -> None:
        """Take a weight that comes with a late label."""
        for rows in (self._waiting, self._presumed, self._learned):
            if (record := rows.get(key)) is None:
                continue
            if weight == (earlier := opened(record, self._model)[2].get(WEIGHT, 1.0)):
                return
            if rows is self._learned or type(record[3]) is not int:
                raise ValueError(f"the row has been learned with the weight {earlier:g}")
            rows.replace(key, self._noted(record, WEIGHT, weight))

    def _is_same_row(self, record: Record, row: Any) -> bool:
        try:
            earlier, later = self._open(record)[0], unpack_row(self._pack(row))
        except (ValueError, TypeError):  # The earlier row does not fit the kinds settled since.
            return False
        # Bytes tell that NaN is NaN; values, that the order of the keys is nothing.
        return bool(earlier == later or self._pack(earlier) == self._pack(later))

    # Labels without rows.

    def _keep_early_label(self, key: Key, y: str) -> None:
        early, clock = self._early, self._clock
        if (earlier := early.get(key)) is None:
            mark = _ELSEWHERE if self._is_shared else ""
            self._unmatched += not mark
        else:
            mark = earlier[2]
            early.discard(key)
        stamp = math.inf if clock.now is None else clock.now
        early.add(key, (y.encode(), (), mark, self._events, stamp))
        most = min(self._max_waiting, EARLY_EVENTS)
        while early.count > most or (early.count and self._is_stale(early.oldest()[1])):
            early.drop_oldest()

    def _apply_early_label(self, key: Key, record: Record) -> None:
        self._early.discard(key)
        is_kept = self._waiting.get(key) or self._learned.get(key)
        # A label that the model refuses stays unmatched: its row has done nothing wrong.
        if is_kept and not (self._is_stale(record) or record[0].decode() in self._renames.dropped):
            with contextlib.suppress(ValueError, TypeError):
                self._on_label(key, record[0].decode())
                self._unmatched -= not record[2]

    def _is_stale(self, label: Record) -> bool:
        """Whether a row with its id would by now be another row."""
        if self._events - label[3] >= EARLY_EVENTS:
            return True
        return self._timeout is not None and (self._clock.now or 0) - label[4] >= self._timeout

    # The end of a wait.

    def _end_wait(self, rows: Recent, key: Key, record: Record) -> None:
        told = record[2]
        if told or self._default is not None:
            with contextlib.suppress(ValueError, TypeError):  # A row that is refused expires.
                self._close(rows, key, record, told or self._default)
                self._defaulted += not told
                return
        rows.discard(key)
        self._told -= bool(told)
        self._expired += 1

    def _make_room(self) -> None:
        while self._waiting.exceeds(self._max_waiting, self._presumed):
            rows = self._presumed if self._presumed.count else self._waiting
            if self._timeout is None and not self._told:
                rows.drop_oldest()
                self._expired += 1
                continue
            self._delays.is_known = self._default is not None  # No row can be watched for longer.
            self._end_wait(rows, *rows.oldest())
            if not self._was_crowded:
                self._was_crowded = True
                self._warn(
                    f"there is room for only {self._waiting.count + self._presumed.count:,} "
                    "waiting rows (max_waiting), so the oldest are treated as if they had waited "
                    "out the label timeout"
                )

    def _pass_time(self) -> None:
        """Move on the rows whose time has come, as far as the allowance goes."""
        self._allowance = min(self._allowance + _MORE_PER_EVENT, MOST_AT_ONCE)
        while self._allowance and (rows := self._due_rows(self._clock.now)) is not None:
            self._allowance -= 1
            key, record = rows.oldest()
            if self._clock.now - record[4] >= self._timeout:
                self._delays.is_known = self._default is not None
                self._end_wait(rows, key, record)
            else:
                self._presume(key, record)

    def _due_rows(self, now: float | None) -> Recent | None:
        """The queue whose first row will be due by then."""
        if now is None or self._timeout is None:
            return None
        if self._presumed.count and now - self._presumed.oldest()[1][4] >= self._timeout:
            return self._presumed
        if self._waiting.count:
            wait = now - self._waiting.oldest()[1][4]
            presumes = self._learns and self._default is not None
            if wait >= self._timeout or (presumes and wait > self._delays.patience()):
                return self._waiting
        return None

    def _presume(self, key: Key, record: Record) -> None:
        packed, classes, told, mark, stamp = record
        if type(mark) is int:
            y = told or self._default
            with contextlib.suppress(ValueError, TypeError):  # It is tried again at the timeout.
                row, _, notes = self._open(record)
                tick = self._teach(row, y, notes, self._ticks - mark)
                mark = tick and ((y, tick),)
        self._waiting.discard(key)
        self._presumed.add(key, (packed, classes, told, mark, stamp))

    def _longest_wait(self, now: float | None) -> float:
        rows = self._presumed if self._presumed.count else self._waiting
        return max(0.0, now - rows.oldest()[1][4]) if rows.count and now is not None else 0.0

    def _restamp(self, *, everything: bool) -> None:
        """No row may wait from a time that is not believed, or from that of another clock."""
        stamp = self._clock.stamp
        for rows in (self._waiting, self._presumed):
            rows.bound_stamps(stamp if everything else -math.inf, stamp)

    def _open(self, record: Record) -> tuple[Any, Probabilities, Notes]:
        row, values, notes = opened(record, self._model)
        probabilities = dict(zip(record[1], values, strict=True))
        if len(probabilities) < len(values):  # Classes have been merged since.
            probabilities = dict.fromkeys(probabilities, 0.0)
            for label, value in zip(record[1], values, strict=True):
                probabilities[label] += value
        if OWN_CHANCES in notes:
            for name, value in notes[OWN_CHANCES].items():
                probabilities[self._class(name)] = probabilities.get(self._class(name), 0) + value
        # Prepared again, since a feature that was new then may have a kind by now.
        return self._prepare(row), probabilities, notes

    def _warn(self, message: str) -> None:
        self._model._diagnostics.report(message)
