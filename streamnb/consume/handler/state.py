"""A handler as a whole: as plain data and back, with its journal replayed, and in figures."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, astuple, fields, replace
from time import perf_counter
from typing import Any

from ..._base.asking import Asking
from ..._base.classifier import Classifier
from ..._base.stamp import STAMP
from ..._base.tenants import Tenanted
from ..._storage.codec import unpack_row
from . import tenancy
from .admission import Admission
from .archive import Extent, Record
from .clock import Clock
from .database import Database
from .delays import Delays
from .editor import EDITS
from .events import Key, decode, key_of
from .kept import PARTITION, opened
from .learner import Entry, Learner, log_slip
from .lineage import Lineage
from .policy import Policy
from .provenance import Provenance
from .recent import Recent, records_of
from .shelf import Shelf
from .succession import Successor

_COUNTERS = (
    "events",
    "predictions",
    "unsure",
    "asked",
    "unscored",
    "corrections",
    "erasures",
    "duplicates",
    "unmatched",
    "refused",
    "ticks",
    "taught",
    "of_tenants",
    "unshared",
    "told",
    "rows_before",
    "delay_sum",
    "allowance",
    "lost",
    "gaps",
    "expired",
    "defaulted",
    "stranded",
    "gap_at",
    "is_shared",
)
_SAMPLE_SHARE = 0.02  # of the time, that may go to measuring familiarity

log = logging.getLogger(__package__)


class State(Successor):
    """It touches no file but its database. A method's caller holds the lock."""

    _is_monitored = False  # Its gauges can be read.
    _sample_due = 0.0

    def __init__(self, model: Classifier, policy: Policy, database: Database) -> None:
        Learner.__init__(self, model, policy, database)
        self._provenance.take_over(model, 0)
        self._stamp_model()

    @property
    def position(self) -> Any:
        return self._position

    def stats(self) -> dict[str, Any]:
        """Counts and prequential scores since the first event. Scores are None until a label."""
        with self._lock:
            return self._stats()

    def _tick(self) -> None:
        super()._tick()
        if self._is_monitored and self._policy.min_familiarity is None:
            self._samples = self._model.tags.has_familiarity and perf_counter() >= self._sample_due

    def _sample_familiarity(self, row: Any) -> None:
        """It takes several times as long as an event, so a busy stream has few rows measured."""
        began, self._samples = perf_counter(), False
        model: Any = self._predictor
        with contextlib.suppress(ValueError, TypeError):  # The row will be refused.
            if model.classes_ and self._entries is not None:
                self._apply(entry := ["familiarity", model.familiarity_one(row)])
                self._entries.append(entry)
        self._sample_due = began + min((perf_counter() - began) / _SAMPLE_SHARE, 1.0)

    def _state(self, position: Any) -> dict[str, Any]:
        """All but the model and the kept rows."""
        return {
            "policy": asdict(self._policy),
            "position": position,
            "stats": self._stats(),
            "version": self._lineage.version,
            "counters": {name: getattr(self, f"_{name}") for name in _COUNTERS},
            "scores": self._scores.state(),
            "clock": astuple(self._clock),
            "delays": astuple(self._delays),
            "lineage": astuple(self._lineage),
            "provenance": astuple(self._provenance),
            "admission": self._admission.state(),
            "watch": self._watch.state(),
            "asking": self._asking.state(),
            "partitions": [self._partition, sorted(self._partitions)],
        }

    def _rows(self, *, whole: bool) -> Iterator[dict[str, Any]]:
        for name, queue in self._queues().items():
            yield from ({"store": name, **part} for part in queue.parts(whole=whole))

    def _archives(self) -> dict[str, Any] | None:
        """What a snapshot has in place of the rows on disk."""
        if not (database := self._database).exists:
            return None
        tables = {
            name: [getattr(queue.archive.extent, each.name) for each in fields(Extent)]
            for name, queue in self._queues().items()
        }
        return {
            "name": database.name,
            "generation": database.generation,
            "tables": tables,
            "tenants": self._shelf.state(),
        }

    def _tidy(self) -> bool:
        """Clear a little of what no snapshot needs out of the database. False if there was none."""
        queues = self._queues().values()
        return (
            self._drop_old_copies() | any(queue.archive.tidy() for queue in queues)
            or self._shelf.tidy()
        )

    def _load(
        self,
        model: Classifier,
        state: dict[str, Any],
        rows: Iterable[dict[str, Any]],
        database: Database,
    ) -> None:
        """Become the handler that these describe. `database` is open, if the state names one."""
        shelf = Shelf(database)
        if state.get("database") and isinstance(model, Tenanted):
            shelf.restore(state["database"]["tenants"], model._tenants.roster)
            model._tenants.roster = shelf
        Learner.__init__(self, model, Policy(**state["policy"]), database, shelf)
        self._position = state["position"]
        for name in _COUNTERS:
            setattr(self, f"_{name}", state["counters"][name])
        self._scores.restore(state["scores"])
        self._clock, self._delays = Clock(*state["clock"]), Delays(*state["delays"])
        self._lineage, self._admission = Lineage(*state["lineage"]), Admission(*state["admission"])
        self._provenance = Provenance(*state["provenance"])
        if STAMP not in model._metadata:
            self._stamp_model()
        self._watch.restore(state["watch"])
        self._asking = Asking(*state["asking"])
        self._partition, self._partitions = state["partitions"][0], set(state["partitions"][1])
        queues = self._queues()
        for name, extent in state["database"]["tables"].items() if state.get("database") else ():
            queues[name].load_archive(Extent(*extent))
        for part in rows:
            queue = queues[part["store"]]
            for key, record in records_of(part):
                queue.add(key, record)

    def _replay(self, records: Iterable[dict[str, Any]], path: object) -> None:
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
        self._was_crowded = False
        stats = self._stats()
        if record and not (record["stats"] | {"unsure": stats["unsure"]}).items() <= stats.items():
            log.warning(
                "the journal of %s was written by a streamnb that answered differently, and its "
                "events are now learned as this one reads them",
                path,
            )

    def _apply(self, entry: Entry) -> None:
        match entry:
            case bytes():
                with contextlib.suppress(ValueError, TypeError):  # as only another release would
                    self._handle(entry)
            case ["read", packed]:
                with contextlib.suppress(ValueError, TypeError):
                    self._handle(unpack_row(packed))
            case ["refused", event]:
                with contextlib.suppress(ValueError, TypeError, RecursionError, OverflowError):
                    is_packed = event[0] & 0xF0 == 0x80  # No JSON begins as MessagePack's maps do.
                    row = (unpack_row if is_packed else decode)(event)["x"]
                    self._predictor.predict_proba_one(self._read_row(row))
                self._apply(None)
            case None:
                self._events += 1
                self._refused += 1
            case ["lost", count, *time]:
                self._lost += count
                self._gaps += 1
                self._gap_at = time[0] if time else self._gap_at
            case ["partition", number]:
                self._partition = number
                self._partitions.add(number)
            case ["moved", numbers]:
                for rows, key, _ in self._waiting_in(numbers):
                    self._stranded += rows.discard(key)
                self._partitions.difference_update(numbers)
                self._partition = None
            case ["shared", is_shared]:
                self._is_shared = is_shared
            case ["label", key, y]:
                was_shared, self._is_shared = self._is_shared, True
                with contextlib.suppress(ValueError, TypeError):
                    self._on_label(key, self._renames.name(y))
                self._is_shared = was_shared
            case ["edit", event]:
                with contextlib.suppress(ValueError, TypeError):
                    self._on_edit(decode(event))
            case ["learned elsewhere", key]:
                for rows in (self._waiting, self._presumed):
                    if (record := rows.get(key)) is not None and not record[2]:
                        self._duplicates += rows.discard(key)
            case ["erased"]:
                self._due_erasures = self._due_erasures and {}
            case ["familiarity", value]:
                self._watch.note_familiarity(value, None)
            case ["now", time]:
                self._on_wall_time(time)
            case ["version", number, tick, kept, *path]:
                self._lineage.keep(number, tick, kept, path)
            case _:
                raise ValueError(f"the journal holds {entry!r:.40}: upgrade streamnb")

    def _overheard(self, event: bytes) -> Entry:
        """The entry for what another handler's event means to this one; None if nothing."""
        with contextlib.suppress(ValueError, TypeError, AttributeError):  # That one refuses it.
            fields = decode(event)
            if fields.get("x") is None is fields.get("y") and fields.keys() & EDITS:
                return ["edit", event]
            if fields.get("y") is None or (key := key_of(fields.get("id"))) is None:
                return None
            if (feature := self._model._option("tenant")) is not None:
                key = tenancy.scoped(key, tenancy.tenant_of(fields, feature))
            if fields.get("x") is None:
                return ["label", key, y] if (y := self._label_text(fields["y"])) else None
            if self._waiting.get(key) is not None or self._presumed.get(key) is not None:
                return ["learned elsewhere", key]
        return None

    def _waiting_in(self, partitions: list[int]) -> Iterator[tuple[Recent, Key, Record]]:
        """The rows from these partitions that have no label yet."""
        for rows in (self._presumed, self._waiting):
            for key, record in rows.items():
                if not record[2] and opened(record, self._model)[2].get(PARTITION) in partitions:
                    yield rows, key, record

    def _change_policy(self, **changes: Any) -> None:
        self._set_policy(replace(self._policy, **changes))
        self._apply_limits()

    def _stats(self) -> dict[str, Any]:
        return {
            "events": self._events,
            "predictions": self._predictions,
            "unsure": self._unsure,
            "asked": self._asked,
            "labelled": self._scores.count + self._unscored - self._defaulted + self._told,
            "learned": self._taught,
            "scored": self._scores.count,
            **self._scores.summary(),
            "corrections": self._corrections,
            "erasures": self._erasures,
            "duplicates": self._duplicates,
            "waiting": self._waiting.count + self._presumed.count - self._told,
            "expired": self._expired,
            "defaulted": self._defaulted,
            "stranded": self._stranded,
            "unmatched": self._unmatched,
            "refused": self._refused,
            "lost": self._lost,
            "gaps": self._gaps,
            "wild_times": self._clock.wild,
        }

    def _recent_scores(self) -> dict[str, Any]:
        return self._scores.latest(self._model._option("positive"))

    def _gauges(self, wall_time: float) -> dict[str, Any]:
        """What is too costly to work out at every commit, or depends on when it is asked."""
        clock, features = self._clock, self._model._describe()
        now = clock.now if clock.support or clock.now is None else wall_time
        return {
            **self._recent_scores(),
            **self._watch.summary(),
            "predicted_share": self._scores.shares(),
            "by_class": self._scores.by_class(),
            "oldest_waiting_seconds": self._longest_wait(now),
            "lag_seconds": wall_time - (clock.now or 0) if clock.support else None,
            "last_gap_timestamp_seconds": self._gap_at or None,
            "learning": int(self._policy.learns),
            "model_version": self._lineage.version,
            "model_classes": len(self._model.classes_),
            "tenants": len(self._shelf),
            "model_features": len(features),
            "model_vocabulary": sum(feature["size"] or 0 for feature in features),
        }
