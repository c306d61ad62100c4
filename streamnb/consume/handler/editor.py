"""The events that correct a handler, in place of teaching it."""

from __future__ import annotations

import logging
import reprlib
from typing import Any

from ..._core.tenants.layer import tenant_name
from ..._schema.wording import option
from .admission import Admission
from .archive import Record
from .erasure import Erasure, Report, RowErasure, TenantErasure
from .events import Key, key_of
from .kept import lessons_of, opened
from .learner import Learner
from .recent import Recent
from .tenancy import TENANT, scope, scoped, tenant_of

EDITS = ("erase", "erase_tenant")  # the keys of such events

log = logging.getLogger(__package__)


class Editor(Learner):
    """A method's caller holds the lock."""

    def _on_edit(self, fields: dict[str, Any]) -> Report | None:
        kinds = [kind for kind in EDITS if kind in fields]
        if not kinds:
            raise ValueError('an event needs "x", or else both "id" and "y"')
        if len(kinds) > 1:
            raise ValueError(f'"{kinds[0]}" and "{kinds[1]}" need an event each')
        if kinds == ["erase_tenant"]:
            return self._erase_tenant(fields["erase_tenant"])
        if (key := key_of(fields["erase"], "erase")) is None:
            raise ValueError(f'"erase" needs the id of a row, not {reprlib.repr(fields["erase"])}')
        feature = self._model._option(TENANT)
        tenant = None if feature is None else tenant_of(fields, feature)
        if self._entries is not None and self._entry is None:
            self._entry = self._pack({"erase": key, TENANT: tenant})
        record = self._take_row(key if feature is None else scoped(key, tenant))
        if record is None:
            return self._erase(RowErasure(key, None, Admission(), tenant, feature))
        row, _, notes = opened(record, self._model)
        if tenant is not None and lessons_of(record):
            self._unteach_tenant(self._prepare(row), notes, lessons_of(record))
        return self._erase(RowErasure(key, record, self._admission.of(row), tenant, feature))

    def _erase_tenant(self, given: Any) -> Report:
        model: Any = self._model
        if (name := tenant_name(given)) is None:
            raise ValueError(f'"erase_tenant" needs a name, not {reprlib.repr(given)}')
        if model._option(TENANT) is None:
            raise ValueError(f"there are no tenants to erase without {option(TENANT)}")
        if self._entries is not None and self._entry is None:
            self._entry = self._pack({"erase_tenant": name})
        for key in [key for rows in self._queues().values() for key in rows.keys_with(scope(name))]:
            self._take_row(key)
        if str(self._clock.doubted).startswith(scope(name)):
            self._clock.doubted = None
        model._tenants.drop(name)
        shared = set(model.classes_)  # The recent scores do not tell whose a label was.
        self._scores.relabel(lambda label: label if label in shared else None)
        return self._erase(TenantErasure(name, model.tenant))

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
            try:
                erasure.take_from(self._model, spans)
            except (ValueError, TypeError) as error:
                log.warning("a row could not be unlearned: %s", error)
                reason = "the model could not unlearn it, so its counts stay. Its copies are gone"
                erasure.report |= {"erasure": "failed", "reason": reason}
            self._model_changed()
        self._admission.forget_unknown(self._model)
        self._watch.forget_unknown(self._model)
        if self._erasing is None:
            return erasure.report
        self._erasing[self._erasures] = erasure
        is_done = erasure.report["erasure"] == "complete"
        return erasure.report | {"erasure": "pending"} if is_done else dict(erasure.report)

    def _queues(self) -> dict[str, Recent]:
        names = ("waiting", "presumed", "learned", "early")
        return {name: getattr(self, f"_{name}") for name in names}
