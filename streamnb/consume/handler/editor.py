"""The events that correct a handler, in place of teaching it."""

from __future__ import annotations

import copy
import reprlib
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ..._base.class_edits import ClassEdit, check_apart
from ..._base.classifier import Classifier
from ..._base.stamp import EDITED_SINCE
from ..._core.tenants.layer import tenant_name
from ..._schema.spellings import label_text, shown
from ..._schema.wording import option
from .erasure import Report
from .events import checked_text, key_of
from .forgetter import Forgetter
from .kept import SAID_OWNER
from .lineage import Edit
from .tenancy import TENANT, tenant_of, without_tenants

EDITS = ("rename", "drop", "erase", "erase_tenant")  # the keys of such events


class Editor(Forgetter):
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
            if key_of(fields.get("id")) not in (None, key := key_of(text(value))):
                raise ValueError('"erase" takes the id of the row, so it needs no other "id"')
            if feature is None and (said := tenant_name(fields.get(TENANT))) is not None:
                self._check_owner(key, said)
            return kind, (key, tenant)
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

    def _check_owner(self, key: Any, said: str) -> None:
        """Without tenants, an erasure takes every row that has had the id."""
        if any(self._notes(*row).get(SAID_OWNER, said) != said for row in self._rows_with(key)[0]):
            raise ValueError(
                f"a row of another tenant has had this id, and without {option(TENANT)} all share "
                "their ids. Name no tenant, to erase every row that has had it"
            )

    def _default_class(self) -> Hashable:
        return None if self._default is None or self._multilabel else self._class(self._default)

    def _check_edits(self, edits: list[ClassEdit]) -> None:
        """Raise the error that one of these would, without a change. The model is copied."""
        check_apart(edits, self._model)
        model, default = self._model, self._default_class()
        are_shared = all(edit.labels(model)[0] in model.classes_ for edit in edits)
        model = without_tenants(model) if are_shared else copy.deepcopy(model)
        with model._diagnostics.muted():  # The edit itself will warn.
            for edit in edits:
                default = _edit(model, edit, default)

    def _edit_class(self, edit: ClassEdit) -> None:
        model, renames, policy = self._model, self._renames, self._policy
        old, new = edit.labels(model)
        spellings = [text for text, label in self._labels.items() if label == old]
        default = self._default_class()
        is_taken = model.classes_.__contains__ if old in model.classes_ else model._has_class
        is_rename = new is not None and (new == old or not is_taken(new))
        self._edit_tenants(
            Edit(self._lineage.last_edit + 1, old, new, is_rename, spellings),
            partial(_edit, model, edit, default),
        )
        default = new if old == default else default
        renames.edit(label_text(old), None if new is None else label_text(new), spellings)
        model._metadata.pop(EDITED_SINCE, None)  # The tables have it.
        if new is not None:
            self._relabel(lambda label: new if label == old else label)
        renames.save(model)
        # While the former label still means that class, it suits the older versions too.
        if default is not None and renames.current(str(policy.default_label)) != label_text(
            default
        ):
            policy = replace(policy, default_label=label_text(default))
        self._take_model(model, self._rows_learned)
        self._set_policy(policy)
        self._lineage.kept_at = min(self._lineage.kept_at, self._ticks - 1)  # A version is due.


def _edit(model: Classifier, edit: ClassEdit, default: Hashable) -> Hashable:
    """Returns the class that the default label then has."""
    old, new = edit.labels(model)
    if new is None and old == default:
        raise ValueError(f"cannot drop {shown(edit.old)}: it is the {option('default_label')}")
    edit.apply(model)
    return new if old == default else default
