"""The events that correct a handler, in place of teaching it."""

from __future__ import annotations

import copy
import logging
import reprlib
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any

from ..._base.class_edits import ClassEdit, check_apart
from ..._base.classifier import Classifier
from ..._core.tenants.layer import tenant_name
from ..._schema.spellings import label_text, shown
from ..._schema.wording import option
from .admission import Admission
from .archive import Record
from .erasure import Erasure, Report, RowErasure, TenantErasure
from .events import Key, checked_text, key_of
from .kept import lessons_of, opened
from .learner import Learner
from .recent import Recent
from .tenancy import TENANT, scope, scoped, tenant_of

EDITS = ("rename", "drop", "erase", "erase_tenant")  # the keys of such events

log = logging.getLogger(__package__)


class Editor(Learner):
    """A method's caller holds the lock."""

    def _on_edit(self, fields: dict[str, Any]) -> Report | None:
        kind, value = self._read_edit(fields)
        if self._entries is not None and self._entry is None:
            plain = dict(value) if kind == "rename" else value[0].old if kind == "drop" else value
            read = {kind: value[0], TENANT: value[1]} if kind == "erase" else {kind: plain}
            self._entry = self._pack(read)
        if kind == "erase":
            return self._erase_row(*value)
        if kind == "erase_tenant":
            return self._erase_tenant(value)
        if len(value) > 1:
            self._check_edits(value)
        for edit in value:
            self._edit_class(edit)
        return None

    def _read_edit(self, fields: dict[str, Any]) -> tuple[str, Any]:
        """The kind of an edit, and what it names: an id and its tenant, a tenant, or classes."""
        kinds = [kind for kind in EDITS if kind in fields]
        if not kinds:
            raise ValueError('an event needs "x", or else both "id" and "y"')
        if len(kinds) > 1:
            raise ValueError(f'"{kinds[0]}" and "{kinds[1]}" need an event each')
        value, feature = fields[kind := kinds[0]], self._model._option(TENANT)

        def text(given: Any) -> str:
            if given is None or (found := checked_text(given, kind)) is None:
                raise ValueError(f'"{kind}" has a blank')
            return found

        if kind == "erase":
            tenant = None if feature is None else tenant_of(fields, feature)
            return kind, (key_of(text(value)), tenant)
        if kind == "erase_tenant":
            if (name := tenant_name(value)) is None:
                raise ValueError(f'"erase_tenant" needs a name, not {reprlib.repr(value)}')
            if feature is None:
                raise ValueError(f"there are no tenants to erase without {option(TENANT)}")
            return kind, name
        if fields.get(TENANT) is not None and feature is not None:
            raise ValueError(f'"{kind}" changes the class for every tenant, so it cannot have one')
        if kind == "drop":
            return kind, [ClassEdit(text(value))]
        if not (isinstance(value, Mapping) and value):
            raise ValueError(f'"rename" needs {{"old": "new"}}, not {reprlib.repr(value)}')
        return kind, [ClassEdit(text(old), text(new)) for old, new in value.items()]

    def _default_class(self) -> Hashable:
        return None if self._default is None or self._multilabel else self._class(self._default)

    def _check_edits(self, edits: list[ClassEdit]) -> None:
        """Raise the error that one of these would, without a change. The model is copied."""
        check_apart(edits, self._model)
        model, default = copy.deepcopy(self._model), self._default_class()
        for edit in edits:
            default = _edit(model, edit, default)

    def _edit_class(self, edit: ClassEdit) -> None:
        model, renames, policy = self._model, self._renames, self._policy
        old, new = edit.labels(model)
        spellings = [text for text, label in self._labels.items() if label == old]
        default = _edit(model, edit, self._default_class())
        if new is None:
            renames.drop(label_text(old), spellings)
        else:
            renames.rename(label_text(old), label_text(new), spellings)
            self._relabel(lambda label: new if label == old else label)
        renames.save(model)
        for each in self._former_renames():
            each.follow(label_text(old), None if new is None else label_text(new), spellings)
        # While the former label still means that class, it suits the older versions too.
        if default is not None and renames.current(str(policy.default_label)) != label_text(
            default
        ):
            policy = replace(policy, default_label=label_text(default))
        self._take_model(model, self._rows_learned)
        self._set_policy(policy)
        self._lineage.kept_at = min(self._lineage.kept_at, self._ticks - 1)  # A version is due.

    def _relabel(self, rename: Callable[[Hashable], Hashable]) -> None:
        """In the predictions that have been made."""
        renamed = cache(lambda classes: tuple(map(rename, classes)))
        for queue in self._queues().values():
            queue.relabel(renamed)
        self._scores.relabel(rename)

    def _erase_row(self, key: Key, tenant: str | None) -> Report:
        feature = self._model._option(TENANT)
        record = self._take_row(key if feature is None else scoped(key, tenant))
        if record is None:
            return self._erase(RowErasure(key, None, Admission(), tenant, feature))
        row, _, notes = opened(record, self._model)
        erasure = RowErasure(key, record, self._admission.of(row), tenant, feature)
        if tenant is not None and lessons_of(record):
            with _unlearning(erasure):
                self._unteach_tenant(self._prepare(row), notes, lessons_of(record))
        return self._erase(erasure)

    def _erase_tenant(self, name: str) -> Report:
        model: Any = self._model
        keys = [key for rows in self._queues().values() for key in rows.keys_with(scope(name))]
        is_known = bool(keys) or model._tenants.roster.find(name) is not None
        for key in keys:
            self._take_row(key)
        if str(self._clock.doubted).startswith(scope(name)):
            self._clock.doubted = None
        model._tenants.drop(name)
        shared = set(model.classes_)  # The recent scores do not tell whose a label was.
        self._scores.relabel(lambda label: label if label in shared else None)
        return self._erase(TenantErasure(name, model.tenant, is_known=is_known))

    def _take_row(self, key: Key) -> Record | None:
        """Forget all that is kept under an id."""
        self._early.discard(key)
        if self._clock.doubted == key:
            self._clock.doubted = None
        for rows in (self._waiting, self._presumed, self._learned):
            if (record := rows.get(key)) is None:
                continue
            rows.discard(key)
            if rows is not self._learned:
                self._told -= bool(record[2])
                self._unscored += bool(record[2])
                if type(record[3]) is int:  # It has had no lesson.
                    record = (*record[:3], (), record[4])
            return record
        return None

    def _erase(self, erasure: Erasure) -> Report:
        """Apply an erasure to the model, and leave the files to the store."""
        self._erasures += 1
        if erasure.is_in(spans := self._lineage.spans(self._ticks)):
            with _unlearning(erasure):
                erasure.take_from(self._model, spans)
            self._model_changed()
        self._admission.forget_unknown(self._model)
        self._watch.forget_unknown(self._model)
        if self._due_erasures is None:
            return erasure.report
        self._due_erasures[self._erasures] = erasure
        is_done = erasure.report["erasure"] == "complete"
        return erasure.report | {"erasure": "pending"} if is_done else dict(erasure.report)

    def _queues(self) -> dict[str, Recent]:
        names = ("waiting", "presumed", "learned", "early")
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


def _edit(model: Classifier, edit: ClassEdit, default: Hashable) -> Hashable:
    """Returns the class that the default label then has."""
    old, new = edit.labels(model)
    if new is None and old == default:
        raise ValueError(f"cannot drop {shown(edit.old)}: it is the {option('default_label')}")
    edit.apply(model)
    return new if old == default else default
