"""An event goes in and a prediction comes out, whatever the transport. Compiled."""

from __future__ import annotations

import contextlib
import logging
import time as wall_clock
from collections.abc import Hashable, Iterable, Mapping
from time import perf_counter
from typing import Any

from ..._base.answers import Tagging, closest_call
from ..._base.asking import Asking
from ..._base.classifier import Classifier
from ..._core.batch.rows import WholeRows
from ..._core.engine.lock import Lock
from ..._core.multilabel.sets import label_set
from ..._core.tenants.layer import tenant_name
from ..._schema.spellings import Spellings, label_text
from ..._schema.weights import read_weight
from ..._schema.wording import option
from . import tenancy
from .admission import MOST_NEW, WIDE, narrowed, pattern_of
from .clock import read_time
from .database import Database
from .erasure import Erasure
from .events import Key, checked_text, decode, decode_strictly, key_of
from .kept import (
    EARLIER,
    ORIGINS,
    OWN_CHANCES,
    OWNER,
    PARTITION,
    SAID_OWNER,
    TAGS,
    UNSCORED,
    WEIGHT,
    Notes,
)
from .label_sets import MARK, names_in, set_text
from .policy import Policy
from .renames import Renames
from .scores import Probabilities
from .shelf import Shelf
from .teacher import MOST_AT_ONCE, Teacher
from .tenancy import TENANT, scoped, tenant_of
from .watch import Watch, stopped_warning

# What the journal holds: an event as JSON, None for one that was refused unread, or a list that
# begins with one of the names in `State._apply`.
Entry = bytes | list[Any] | None

_COLLECTIONS = (list, tuple, set, frozenset)
_SMALL_ID = 10**18
_DAY = 86_400.0  # how far one event can move the clock, where there is no timeout to say
_TICK_SECONDS = 0.01  # how stale the handler's wall clock may be
_ENTRY_BYTES = 64  # what an entry takes in memory, whatever is in it

log = logging.getLogger(__package__)


def log_slip(message: str) -> None:
    log.warning("%s", message)


def _fields_of(event: Any) -> dict[str, Any]:
    if isinstance(event, (bytes, str)):
        try:
            event = decode_strictly(event)  # It spares a Python call.
        except (ValueError, RecursionError):
            event = decode(event)
    if type(event) is dict:
        return event
    if not isinstance(event, Mapping):
        raise TypeError(f"an event must be an object, not {type(event).__name__}")
    return dict(event)


def _split_weight(fields: dict[str, Any], key: str) -> tuple[float | None, Any]:
    """An event's weight, which may be at the top or in "x", and the rest of "x"."""
    weight, x = read_weight(fields[key], key) if key in fields else None, fields.get("x")
    if (type(x) is dict or isinstance(x, Mapping)) and key in x:
        x = dict(x)
        inner = read_weight(x.pop(key), key)
        if weight is not None and weight != inner:
            raise ValueError(f"the event has two weights, {weight:g} and {inner:g}")
        weight = inner
    return weight, x


class Learner(Teacher):
    """All that a `Handler` does with an event. A private method's caller holds the lock."""

    def __init__(
        self, model: Classifier, policy: Policy, database: Database, shelf: Shelf | None = None
    ) -> None:
        Teacher.__init__(self, model, Spellings(()), database)
        self._position: Any = None
        self._label_count = 0
        self._predictions = self._unsure = self._asked = self._refused = 0
        self._lost = self._gaps = self._stranded = self._erasures = 0
        self._gap_at: float | None = None  # when the last gap was found, in Unix seconds
        self._partition: int | None = None  # of the source, that the events now come from
        self._partitions: set[int] = set()  # that waiting rows may have come from
        self._watch, self._asking = Watch(), Asking()
        self._scoped_by: Hashable = None  # the tenants' feature, once no kept row is found with it
        # The erasures that the folder's files have yet to get, by number; None without a folder.
        self._due_erasures: dict[int, Erasure] | None = None

        # What has changed since the last commit; None without a journal.
        self._entries: list[Entry] | None = None
        self._entry: Any = None
        self._entry_bytes = 0
        self._entry_seconds = self._tick_due = 0.0
        self._samples = self._has_asked = self._was_flooded = self._was_unscoped = False

        self._shelf = Shelf(database) if shelf is None else shelf
        if getattr(self, "_lock", None) is None:  # Or else other threads may be waiting for them.
            self._lock, self._writing = Lock(), Lock()  # These, unlike Python's, outlast a fork.
        self._take_model(model)
        self._set_policy(policy)

    @property
    def model(self) -> Classifier:
        return self._model

    def handle(self, event: Mapping[str, Any] | str | bytes) -> dict[str, Any] | None:
        """Apply one event, given as a mapping or as JSON.

        Returns the prediction for an event with "x", a report for an erasure, and else None. A bad
        event raises ValueError or TypeError, and changes only the counts of events and refusals.
        """
        with self._lock:
            return self._handle(event) if self._entries is None else self._handle_and_record(event)

    def _handle_and_record(self, event: Any) -> dict[str, Any] | None:
        began = perf_counter()
        if began >= self._tick_due:
            self._tick()
            self._tick_due = perf_counter() + _TICK_SECONDS
        assert self._entries is not None
        self._entry, self._has_asked = event if type(event) is bytes else None, False
        try:
            answer = self._handle(event)
        except (ValueError, TypeError):
            # A model may count its queries, so a replay must make this one too.
            self._entries.append(["refused", self._entry] if self._has_asked else None)
            raise
        except BaseException:
            self._lose_track()
            raise
        else:
            self._entries.append(self._entry if self._entry is event else ["read", self._entry])
            return answer
        finally:
            self._entry_bytes += _ENTRY_BYTES + (0 if self._entry is None else len(self._entry))
            ended = perf_counter()
            self._entry_seconds += ended - began

    def _tick(self) -> None:
        """Called now and then before an event that is journalled."""
        if not self._clock.support:
            assert self._entries is not None
            self._entries.append(["now", now := wall_clock.time()])
            self._on_wall_time(now)

    def _sample_familiarity(self, row: Any) -> None:
        raise NotImplementedError

    def _lose_track(self) -> None:
        """The handler has changed in a way that no entry describes."""

    def _handle(self, event: Any) -> dict[str, Any] | None:
        self._events += 1
        try:
            fields = _fields_of(event)
            identity, x = fields.get("id"), fields.get("x")
            y: Any = fields.get("y")
            # The commonest ids and labels are known to be valid without a closer look.
            small = type(identity) is int and 0 <= identity < _SMALL_ID
            key: Any = identity if small else key_of(identity)
            if y is not None and (self._multilabel or not (type(y) is str and y in self._labels)):
                y = self._label_text(y)
            if (time := fields.get("time")) is not None:
                time = self._read_time(time)
            weight = None
            if self._weight_key is not None:
                weight, x = _split_weight(fields, self._weight_key)
            notes: Notes = {} if weight is None else {WEIGHT: weight}
            tenant = said = None
            if (feature := getattr(self._model, TENANT, None)) is not None:
                tenant = tenant_of(fields, feature)
            else:
                self._scoped_by = None
                if TENANT in fields and (said := self._ignored_tenant(fields[TENANT])):
                    notes[SAID_OWNER] = said
            if self._unseen:
                self._check_names(fields, {TENANT: tenant, "weight": weight})
            if x is None:
                if key is None or y is None:
                    return self._on_edit(fields)
            elif type(x) is dict or self._model.tags.reads_bags or hasattr(x, "items"):
                x = self._read_row(x) if feature is None else self._read_own_row(x, feature)
            else:
                raise TypeError(f'"x" must be an object of features, not {type(x).__name__}')
            if self._entries is not None and type(event) is not bytes:
                told = names_in(y) if self._multilabel and y is not None else y
                read = {"id": key, "x": x, "y": told, "time": time}
                if tenant or said:
                    read[TENANT] = tenant or said
                self._entry = self._pack(
                    read if weight is None else read | {self._weight_key: weight}
                )
            if feature is not None and key is not None:
                key = scoped(key, tenant)
            if self._renamed and y is not None:
                y = self._renames.name(y)

            if x is None:
                answer = None
                if weight is not None:
                    self._set_weight(key, weight)
                self._on_label(key, y)
            else:
                answer = self._on_row(identity, key, x, y, time, notes, tenant)
            # Only now, since an event that is refused must not move the clock.
            if time is not None:
                self._on_time(time, key)
            elif self._clock.support and x is not None:
                self._clock.observe_untimed_row()
            if self._timeout is not None:
                self._pass_time()
            return answer
        except (ValueError, TypeError):
            self._refused += 1
            raise
        except (RecursionError, OverflowError) as error:
            self._refused += 1
            raise ValueError(f"the event is too deeply nested or too large: {error}") from None

    def _check_names(self, fields: dict[str, Any], found: dict[str, Any]) -> None:
        """Look for a misspelling of the tenant's and the weight's key, until an event has it."""
        x = fields.get("x")
        self._rows_searched += x is not None
        keys = [*fields, *(x if isinstance(x, Mapping) else ())]
        check = self._model._diagnostics.check_name
        for role, name in list(self._unseen.items()):
            if found[role] is not None or check(role, name, keys, self._rows_searched):
                del self._unseen[role]

    def _ignored_tenant(self, value: Any) -> str | None:
        if value is None or self._weight_key == TENANT:
            return None
        if not self._was_unscoped:
            self._was_unscoped = True
            self._warn(
                'an event has a "tenant", which is ignored: all tenants teach one model, and share '
                f"their ids. {option('tenant', TENANT)} keeps them apart"
            )
        with contextlib.suppress(ValueError, TypeError):
            return tenant_name(value)
        return None

    def _on_edit(self, fields: dict[str, Any]) -> dict[str, Any] | None:
        """Take an event that has neither a row nor the label of one."""
        raise NotImplementedError

    def _expect(self, events: Iterable[object]) -> None:
        """Encode the texts of these events together. `handle` will refuse any that is bad."""
        if self._model._option("encoder") is None:
            return
        rows, bad = [], contextlib.suppress(ValueError, TypeError, RecursionError, OverflowError)
        for event in events:
            with bad:
                if type(event) is bytes and type(fields := decode(event)) is dict:
                    rows.append(self._read_row(fields.get("x")))
        with bad:
            self._predictor._expect(WholeRows(rows))

    def _take_model(self, model: Classifier, rows: int | None = None) -> None:
        """`rows` is how many it has learned, if that is known better than its weights tell."""
        self._model = self._predictor = model
        rows = round(model._total_weight()) if rows is None else rows
        self._rows_before = rows - self._taught + self._unshared
        self._renames = Renames.of(model)
        self._renamed = self._renames.classes
        model._guard = self._lock
        self._reader = model._event_reader()
        self._prepare = self._reader.row
        model._diagnostics.report = log_slip
        tenancy.attach(self._shelf, model, self._reader.labels())
        self._note_classes(tuple(model.classes_))
        # Only a model from Python can have labels that JSON cannot use as keys.
        self._has_odd_labels = not all(
            type(label) is int or (type(label) is str and label == label_text(label))
            for label in self._labels.values()
        )

    def _set_policy(self, policy: Policy) -> None:
        """Call it once the model's options are final."""
        policy.answering().check(self._model)
        self._take_policy(policy)
        self._answering = policy.answering()
        self._is_plain = self._answering.is_plain and not policy.min_rows
        # A copy, so that the model goes on afterwards just as it was.
        self._predictor = self._model if policy.learns else tenancy.frozen(self._model)
        self._predictor._diagnostics.report = self._model._diagnostics.report
        self._is_outdated = False
        self._ask, self._weight_key = policy.ask, policy.weight
        tenant = self._model._option(TENANT)
        keys = {TENANT: None if tenant is None or len(self._shelf) else tenant}
        keys["weight"] = policy.weight
        self._unseen = {role: key for role, key in keys.items() if key is not None}
        self._rows_searched = 0
        self._labels = self._reader.labels()

    def _model_changed(self) -> None:
        """By an edit, which changes even a model that is held still."""
        self._is_outdated = self._predictor is not self._model
        self._note_classes(tuple(self._model.classes_))

    @property
    def _rows_learned(self) -> int:
        """By the model, here or before."""
        return self._rows_before + self._taught - self._unshared

    def _read_row(self, x: Any) -> Any:
        if type(x) is dict and len(x) > WIDE and (kept := narrowed(self._model, x)) is not x:
            if not self._was_flooded:
                self._was_flooded = True
                self._warn(
                    f"an event has {len(x):,} keys, such as {pattern_of(list(x)[-20:])}, which is "
                    f"over max_features. Only the known ones and the first {MOST_NEW:,} are read"
                )
            x = kept
        return self._prepare(x)

    def _read_own_row(self, x: Any, feature: Hashable) -> Any:
        """Without its tenant, which no schema may read."""
        if feature in x:
            x = dict(x)
            del x[feature]
        if feature in (row := self._read_row(x)):  # It was spelled otherwise.
            del row[feature]
        return row

    def _label_text(self, y: Any) -> str | None:
        """None if there is no label. With sets, an empty list is one, and a bare label is too."""
        if not (isinstance(y, _COLLECTIONS) or (self._multilabel and isinstance(y, dict))):
            text = self._one_label_text(y)
            return self._label_text([text]) if self._multilabel and text is not None else text
        texts = [self._one_label_text(each) for each in label_set(y)]
        names = [text for text in texts if text is not None]
        if not self._multilabel:
            if len(names) > 1:
                raise ValueError(
                    f'"y" has {len(names)} labels, but a row has one label unless the model is '
                    + option("model", "multilabel")
                )
            return names[0] if names else None
        if MARK in "".join(names):
            raise ValueError('a label in "y" holds the control character U+001E')
        return set_text(names) if names or not texts else None

    def _one_label_text(self, y: Any) -> str | None:
        text = checked_text(y, "y")
        label = None if text is None else self._reader.label(text)
        return label if label is None or label is text else label_text(label)

    def _on_row(
        self,
        identity: Any,
        key: Key | None,
        row: Any,
        y: str | None,
        time: float | None,
        notes: Notes,
        tenant: str | None,
    ) -> dict[str, Any]:
        if self._is_outdated:
            self._set_policy(self._policy)
        if self._samples:
            self._sample_familiarity(row)
        self._has_asked = tenant is None
        query = row if tenant is None else {**row, getattr(self._model, TENANT): tenant}
        if self._multilabel:
            tagging = self._tag(query, notes)
            probabilities, prediction = dict(tagging), list(tagging.chosen)
            guess = self._guess(probabilities, notes)
        else:
            probabilities = self._predictor.predict_proba_one(query)
            guess = prediction = self._model._decide(probabilities)
            classes = tuple(probabilities if tenant is None else self._predictor.classes_)
            if classes != self._classes:
                self._note_classes(classes)
        # It must be seen before it is learned, and counted only if it is not refused.
        sample = self._predictor._last_row() if self._watch.countdown == 1 else None
        answer = {"id": identity} if tenant is None else {"id": identity, TENANT: tenant}
        answer["prediction"], answer["probabilities"] = prediction, probabilities
        if (knows_little := len(probabilities) < 2 - self._multilabel) or not self._is_plain:
            own = tenant and self._shelf.find(tenant)
            learned = self._rows_learned + (own.rows - own.pooled if own else 0)
            too_early = learned < self._policy.min_rows or (
                knows_little and len(self._model._option("classes") or ()) != 1
            )
            answer |= self._answering.answer(
                self._predictor, query, probabilities, prediction, too_early
            )
        if (version := self._lineage.version) is not None:
            answer["model"] = version

        if tenant is not None:
            notes[OWNER] = tenant
        if self._ask and not self._asking.audits(self._ask):
            notes[UNSCORED] = True
        if key is not None:
            self._keep_row(key, row, probabilities, guess, y, time, notes)
        elif y is not None:
            self._learn(row, probabilities, guess, y, notes)

        if self._ask and self._asking.choose(
            self._ask, closest_call(tagging if self._multilabel else probabilities)
        ):
            answer["ask"] = True
            self._asked += 1
        if y is None and tenant is None:
            self._model._await_label()
        self._predictions += 1
        self._unsure += "unsure" in answer
        self._scores.predicted.append(tagging.chosen if self._multilabel else guess)
        if not self._is_plain and "familiarity" in answer:
            self._watch.note_familiarity(answer["familiarity"], self._policy.min_familiarity)
        if sample is None:
            self._watch.countdown -= 1
        elif stopped := self._watch.look(*sample):
            self._warn(stopped_warning(stopped))
        return answer

    def _tag(self, query: Any, notes: Notes) -> Tagging:
        """Answer with a set of labels, and note what will be scored of that."""
        predictor: Any = self._predictor
        if (count := predictor._label_count()) != self._label_count:
            self._label_count, self._labels = count, self._reader.labels()
        tagging: Tagging = predictor._tag(query, self._answering.listed(count))
        sets = list(tagging)[:1], tagging.chosen
        notes[TAGS] = [self._renames.name(set_text(map(label_text, own))) for own in sets]
        return tagging

    def _keep_row(
        self,
        key: Key,
        row: Any,
        probabilities: Probabilities,
        guess: Hashable,
        y: str | None,
        time: float | None,
        notes: Notes,
    ) -> None:
        if self._partition is not None:
            notes[PARTITION] = self._partition
        if origins := self._provenance.origins:
            notes[ORIGINS] = origins
        values = [] if self._multilabel else list(probabilities.values())
        if len(values) > len(self._classes):
            shared = len(self._classes)
            own = list(probabilities.items())[shared:]
            values, notes[OWN_CHANCES] = values[:shared], {label_text(name): p for name, p in own}
        packed = self._pack([row, values, notes] if notes else [row, values])
        rows = self._learned
        if (earlier := rows.get(key)) is None:
            rows = self._waiting
            if (earlier := rows.get(key)) is None:
                rows = self._presumed
                earlier = rows.get(key)
        if earlier is not None and self._is_same_row(earlier, row):
            if y is None:
                self._duplicates += 1
            else:
                if WEIGHT in notes:
                    self._set_weight(key, notes[WEIGHT])
                self._on_label(key, y)
            return
        if y is None:
            stamp = self._clock.stamp
            if time is not None and time > stamp:  # `_on_time` lowers it if need be.
                stamp = time
            record = packed, self._classes, "", self._ticks, stamp
        else:
            lessons, turn = self._learn(row, probabilities, guess, y, notes)
            record = packed, self._classes, y, lessons, turn
        if earlier is not None and self._supersede(rows, key, earlier):
            record = self._noted(record, EARLIER, 0)
        if y is None:
            self._waiting.add(key, record)
            if self._default is not None:
                self._delays.rows += 1
        else:
            self._keep_scored(key, record)
        if self._early.count and (label := self._early.get(key)) is not None:
            self._apply_early_label(key, label)
        if y is None:
            self._make_room()

    def _learn(
        self, row: Any, probabilities: Probabilities, guess: Hashable, y: str, notes: Notes
    ) -> tuple[Any, int]:
        """Learn and score a row that has its label with it. Gives its lessons and its turn."""
        return self._teach(row, y, notes, 0), self._score(probabilities, guess, y, notes)

    def _read_time(self, value: Any) -> float | None:
        try:
            return read_time(value)
        except ValueError:
            if self._timeout is None:  # Then the key may well mean something else.
                return None
            raise

    def _on_time(self, time: float, key: Key | None) -> None:
        clock, reach = self._clock, self._timeout or _DAY
        if not clock.step(time, reach):
            stamp, wild, began = clock.stamp, clock.wild, not clock.support
            clock.observe(time, key, reach)
            self._restamp(everything=began)
            if self._timeout and clock.wild > wild == 0:
                self._warn(
                    f'the "time" {stamp:.0f} (in Unix seconds) is more than the label timeout '
                    "ahead of the events around it, and is not believed. Others are only counted"
                )

    def _on_wall_time(self, time: float) -> None:
        began = self._clock.now is None
        self._clock.follow_wall(time)
        self._restamp(everything=began)
        self._allowance = MOST_AT_ONCE
        self._pass_time()

    def _note_classes(self, classes: tuple[Hashable, ...]) -> None:
        # One tuple, shared by every record until the classes change.
        self._classes, self._label_count = () if self._multilabel else classes, len(classes)
        self._labels = self._reader.labels()
