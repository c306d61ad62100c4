"""Erases a row or a tenant from all that a handler holds, and the labels that only it had."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from ..._schema.spellings import label_text, text_of
from .admission import Admission
from .archive import Record
from .erasure import Erasure, Report, RowErasure, TenantErasure, outcome
from .events import Key
from .evidence import Suspect
from .kept import (
    EARLIER,
    ORIGINS,
    OWN_CHANCES,
    OWNER,
    SAID_OWNER,
    TAGS,
    Notes,
    lessons_of,
    names_of,
    opened,
    superseded,
)
from .label_sets import names_in, set_text
from .lineage import UNSHARED
from .recent import Recent
from .renames import Renames
from .tenancy import TENANT, held_name, scope, scoped
from .undo import Undoer

_MOST_LOOKALIKES = 100
_OUT_OF_REACH = {
    "erasure": "failed",
    "reason": "an earlier row with this id is older than the kept rows, and stays in the model",
}

log = logging.getLogger(__package__)


class Forgetter(Undoer):
    """A method's caller holds the lock."""

    def _relabel(self, rename: Callable[[Hashable], Hashable]) -> None:
        """In the predictions that have been made."""
        renamed = cache(lambda classes: tuple(map(rename, classes)))
        for queue in self._queues().values():
            queue.relabel(renamed)
        self._scores.relabel(rename)

    def _erase_row(self, key: Key, tenant: str | None) -> Report:
        feature = self._model._option(TENANT)
        kept = key if feature is None else scoped(key, tenant)
        places, is_whole = self._rows_with(kept)
        self._take(self._early, kept)
        records = [self._take(*each) for each in places]
        found = self._unlearn_all([(key, each) for each in records], tenant)
        erasure, *earlier = found or [self._unlearn(key, None, tenant)]
        erasure.report |= {} if is_whole else _OUT_OF_REACH
        return self._erase(erasure, earlier)

    def _rows_with(self, key: Key) -> tuple[list[tuple[Recent, Key]], bool]:
        """Those that have had a key, newest first, and whether all of them are still kept."""
        queues = self._waiting, self._presumed, self._learned
        places: list[tuple[Recent, Key]] = [(rows, key) for rows in queues if rows.get(key)]
        number: Any = 0
        is_whole = not any(EARLIER in self._notes(*each) for each in places)
        while self._superseded.get(older := superseded(key, number)):
            places.append((self._superseded, older))
            is_whole = (number := self._notes(*places[-1]).get(EARLIER)) is None
            if not number:
                break
        return places, is_whole

    def _notes(self, rows: Any, key: Key) -> Notes:
        return opened(rows.get(key), self._model)[2]

    def _erase_tenant(self, name: str) -> Report:
        model: Any = self._model
        keys = [
            (rows, key) for rows in self._queues().values() for key in rows.keys_with(scope(name))
        ]
        labels, unscoped = self._ever_taught(name), self._unscoped_rows(name)
        is_known = bool(keys or unscoped) or self._shelf.find(name) is not None
        records = [(key, record) for rows, key in keys if (record := self._take(rows, key))]
        names = {name for _, record in records for name in names_of(record)}
        earlier = self._unlearn_all([(key, self._take(rows, key)) for rows, key in unscoped], None)
        for key, record in records if self._provenance.retrained else ():
            if all(tick <= UNSHARED for _, tick in lessons_of(record)):  # What it pooled stays.
                earlier.append(self._unlearn(key, record, None))
                earlier[-1].labels = set()
        if str(self._clock.doubted).startswith(scope(name)):
            self._clock.doubted = None
        model._tenants.drop(name)
        shared = set(model.classes_)  # The recent scores do not tell whose a label was.
        self._scores.relabel(lambda label: label if label in shared else None)
        erasure = TenantErasure(name, model.tenant, is_known=is_known)
        erasure.labels = self._forget_renames(labels | self._labels_of(names))
        return self._erase(erasure, earlier)

    def _unlearn_all(self, rows: list[tuple[Key, Any]], tenant: str | None) -> list[Erasure]:
        """Rows that are no longer kept. Their labels go last, since each may need the renames."""
        erasures = [self._unlearn(key, record, tenant) for key, record in rows]
        for each in [each for each in erasures if each.labels]:
            if tenant is not None:
                unused = {self._labels[text] for text in self._unused(each.labels)}
                self._strip_copies(unused, tenant)
            each.labels = self._forget_labels(each.labels, None if each.ticks else tenant)
        return erasures

    def _unlearn(self, key: Key, record: Record | None, tenant: str | None) -> Erasure:
        """The result has all the labels that may have been this row's alone."""
        feature = self._model._option(TENANT)
        if record is None:
            return RowErasure(key, None, Admission(), tenant, feature)
        row, _, notes = opened(record, self._model)
        erasure = RowErasure(key, record, self._admission.of(row), tenant, feature)
        is_private = OWNER in notes and not self._model._option("pool")
        retrained = list(self._provenance.retrained)
        erasure.suspect = Suspect(record, notes.get(ORIGINS, 0), retrained, is_private)
        erasure.labels = self._labels_of(names_of(record)) | self._ever_taught(tenant)
        if tenant is not None and lessons_of(record):
            with _unlearning(erasure):
                self._unteach_tenant(self._prepare(row), notes, lessons_of(record))
        if erasure.is_in(holding := self._lineage.holding(self._ticks)):
            with _unlearning(erasure):
                erasure.take_from(self._model, holding, self._learned_holding)
            self._model_changed()
        return erasure

    def _unscoped_rows(self, name: str) -> list[tuple[Recent, Key]]:
        """A tenant's rows from before there were tenants, when it was a feature like any other."""
        if (feature := self._model._option(TENANT)) == self._scoped_by:
            return []

        @cache
        def as_read(text: str) -> Any:
            with suppress(ValueError, TypeError):
                return held_name(self._prepare({feature: text}), feature)
            return None

        # In any case, at any depth. Only ASCII has no other spelling that the search would miss.
        part = max(re.findall(r"[a-z0-9_]+", str(feature).lower()) or [""], key=len)
        owners: dict[tuple[Recent, Key], bool] = {}
        for sought in (part.encode(), self._pack(SAID_OWNER)):
            for rows, key, record in self._rows_holding(sought):
                row, _, notes = opened(record, self._model)
                text = text_of(held_name(row, feature)) if type(row) is dict else None
                if SAID_OWNER in notes:
                    owners[rows, key] = notes[SAID_OWNER] == name
                elif text is not None:
                    owners[rows, key] = text == name or as_read(text) == as_read(name) is not None
        self._scoped_by = None if owners else feature
        return [place for place, is_theirs in owners.items() if is_theirs]

    def _forget_labels(self, labels: set[str], owner: str | None) -> set[str]:
        """Those that only an erased row had. `owner` is its tenant, if no other learned it."""
        model: Any = self._model
        own = owner and self._shelf.find(owner)
        texts = self._unused(
            labels.difference(self._renames.dropped), own.class_counts if own else ()
        )
        if texts and owner is None:
            texts = self._unused(texts, model._all_classes())
        gone = {self._labels[text] for text in texts}
        for label in gone if model._option(TENANT) is not None else ():
            model._tenants.relabel(label, None, owner)
        if gone:
            self._strip_copies(gone, owner)
            self._relabel(lambda label: None if label in gone else label)
        for name in texts | self._renames.names_for(texts):
            self._unpredict(name, "" if owner is None else scope(owner))
        if owner is not None:
            return self._forget_renames(labels)
        # A rename of a shared class was the operator's word, and goes on applying.
        return texts.difference(self._renames.classes.values())

    def _unpredict(self, name: str, prefix: str) -> None:
        """Take a label out of the predictions that the rows with such keys have in their notes."""
        if not self._multilabel and self._model._option(TENANT) is None:
            return
        for rows, key, record in self._rows_holding(name.encode()):
            row, values, notes = opened(record, self._model)
            if notes and str(key).startswith(prefix):
                notes.get(OWN_CHANCES, {}).pop(name, None)
                if TAGS in notes:
                    notes[TAGS] = [set_text({*names_in(each)} - {name}) for each in notes[TAGS]]
                rows.replace(key, (self._pack([row, values, notes]), *record[1:]))

    def _forget_renames(self, labels: set[str]) -> set[str]:
        """Of those that nothing has any more. Returns all that they have been called."""
        tables, lineage = self._tables(), self._lineage
        renamed = {label for each in tables for label in each.classes.values()}
        renamed.update(text for edit in lineage.edits.values() for text in edit.texts())
        labels = lineage.related(labels) & renamed
        if not labels:
            return set()
        for in_use in self._labels_in_use(labels):
            if not (labels := labels - lineage.related(in_use)):
                return set()
        names = labels.union(*(each.names_for(labels) for each in tables))
        for each in tables:
            each.forget(labels)
        self._renames.save(self._model)
        edits = {number for number, edit in lineage.edits.items() if edit.texts() & labels}
        lineage.forget(edits)
        self._discard_copies(edits)
        return names

    def _labels_in_use(self, labels: set[str]) -> Iterator[set[str]]:
        """By the shared model, the tenants, their copies and the kept rows: cheapest first."""
        yield labels - self._unused(labels)
        yield labels - self._unused(labels, self._model._all_classes())
        copied = (label for *_, copy in self._copies_of() for label in copy.class_counts)
        yield labels - self._unused(labels, copied)
        records = (record for rows in self._row_queues() for _, record in rows.items())
        yield self._labels_of({name for record in records for name in names_of(record)})

    def _ever_taught(self, tenant: str | None) -> set[str]:
        """A tenant's labels, with those that it has corrected away."""
        parts = [
            tenant and self._shelf.find(tenant),
            *(copy for *_, copy in self._own_copies(tenant)),
        ]
        return {label_text(label) for own in parts if own for label in own.classes}

    def _labels_of(self, names: set[str]) -> set[str]:
        """The texts of the classes that these stand for, to the model or to a tenant."""
        lineage = self._lineage
        tables = [lineage.table_after(era, lineage.path) for era in range(len(lineage.eras))]
        return {each.class_of(name) for each in (*tables, *self._tables()) for name in names}

    def _tables(self) -> list[Renames]:
        return [self._renames, *map(self._lineage.table, range(len(self._lineage.eras)))]

    def _unused(self, texts: set[str], others: Iterable[Hashable] = ()) -> set[str]:
        """Those that are neither among `others`, nor classes of the shared model."""
        model = self._model
        used = {*others, *model.classes_, *(model._option("classes") or ())}
        default = self._policy.default_label
        used |= {self._labels[self._renames.current(default)]} if default else set()
        return {text for text in texts if self._labels[text] not in used}

    def _rows_holding(self, data: bytes) -> Iterator[tuple[Recent, Key, Record]]:
        for rows in self._row_queues():
            for key in rows.keys_holding(data):
                if (record := rows.get(key)) is not None:
                    yield rows, key, record

    def _learned_holding(self, data: bytes) -> list[Record]:
        keys = self._learned.keys_holding(data)[:_MOST_LOOKALIKES]
        return list(filter(None, map(self._learned.get, keys)))

    def _take(self, rows: Recent, key: Key) -> Record | None:
        if self._clock.doubted == key:
            self._clock.doubted = None
        record = rows.get(key)
        if record is None or not rows.discard(key) or rows not in self._row_queues():
            return None
        if rows in (self._waiting, self._presumed):
            self._told -= bool(record[2])
            self._unscored += bool(record[2])
            if type(record[3]) is int:  # It has had no lesson.
                return *record[:3], (), record[4]
        return record

    def _erase(self, erasure: Erasure, earlier: list[Erasure]) -> Report:
        """Leave the files to the store."""
        self._erasures += 1
        erasure.earlier = earlier
        for each in earlier:
            erasure.report |= outcome(each.report) if each.report["erasure"] == "failed" else {}
        for each in (erasure, *earlier) if erasure.report["erasure"] != "unknown" else ():
            checksum = self._provenance.note_erasure(each.origins, each.ticks, self._events)
            each.mark = each.ticks[-1] if each.ticks else -checksum
        self._stamp_model()
        self._admission.forget_unknown(self._model)
        self._watch.forget_unknown(self._model)
        if self._due_erasures is None:
            return erasure.report
        self._due_erasures[self._erasures] = erasure
        is_done = erasure.report["erasure"] == "complete"
        return erasure.report | {"erasure": "pending"} if is_done else dict(erasure.report)

    def _row_queues(self) -> tuple[Recent, ...]:
        return self._waiting, self._presumed, self._learned, self._superseded

    def _queues(self) -> dict[str, Recent]:
        names = ("waiting", "presumed", "learned", "early", "superseded", "copies")
        return {name: getattr(self, f"_{name}") for name in names}


@contextmanager
def _unlearning(erasure: Erasure) -> Iterator[None]:
    """A refusal goes into the report, and the rest of the erasure goes on."""
    try:
        yield
    except (ValueError, TypeError) as error:
        log.warning("a row could not be unlearned: %s", error)
        reason = "the model could not unlearn it, so its counts stay. Its copies are gone"
        erasure.report |= {"erasure": "failed", "reason": reason}
