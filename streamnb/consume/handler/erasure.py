"""What is erased: a row by its id, from any model that has learned it, or a tenant."""

from __future__ import annotations

import math
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol

from ..._base.classifier import Classifier
from ..._base.tenants import Tenanted
from ..._schema.spellings import label_text
from .admission import Admission
from .archive import Record
from .events import Key, key_of
from .evidence import Suspect
from .kept import OWNER, WEIGHT, lessons_of, opened
from .lineage import MOST_LESSONS, UNSHARED, Holding, Span, held
from .renames import Renames
from .tenancy import TENANT, is_of, shared

Report = dict[str, Any]  # names what is erased, and has the state of its "erasure"

_UNKNOWN = (
    "no kept row has this id: it never came, was erased before, or is older than the kept rows. "
    "If it was learned, it stays in the model"
)
_WHOSE = ". Each tenant has its own ids, and this erasure names no tenant"
_IN_DOUBT = {
    "erasure": "failed",
    "reason": "a model that was trained elsewhere has been restored since the row came, and its "
    "tokens do not show whether it has the row. If it does, train it again without. The row's "
    "copies are gone",
}
_NO_TENANT = "no tenant has this name: it never came, is spelled otherwise, or was erased before"


class Erasure(Protocol):
    """The handler applies one to its model at once, and its store later to the files."""

    key: Key | None  # the id, if it is of one row
    report: Report  # as it is given once that is complete
    ticks: list[int]  # of the shared model's lessons that it takes back
    mark: int  # which is the same only for an erasure of the same row
    labels: set[str]  # that nothing else has, as texts, for `forget_labels`
    earlier: list[Erasure]  # of other rows, which go with it and have no report of their own

    @property
    def origins(self) -> float:
        """A model of a later origin may have had the row."""

    def concerns(self, event: dict[str, Any]) -> bool:
        """Whether a dead letter must go. If there is a `key`, the event has that id."""

    def spares(self, head: dict[str, Any]) -> bool:
        """Whether these first fields of an unreadable event show that it is another's."""

    def is_in(self, holding: Holding) -> bool:
        """Whether a model that holds this may have to change."""

    def take_from(self, model: Classifier, holding: Holding) -> None:
        """Change such a model, or raise ValueError."""


@dataclass
class RowErasure:
    key: Key | None
    record: Record | None
    admission: Admission  # of the row's features
    tenant: str | None = None
    feature: Hashable = None  # that names an event's tenant
    suspect: Suspect | None = None
    mark: int = 0
    report: Report = field(init=False)
    labels: set[str] = field(default_factory=set)
    earlier: list[Erasure] = field(default_factory=list)

    def __post_init__(self) -> None:
        owner = {} if self.tenant is None else {TENANT: self.tenant}
        self.report = {"id": self.key, **owner, "erasure": "complete"}
        if self.record is None:
            whose = _WHOSE if self.feature is not None and self.tenant is None else ""
            self.report |= {"erasure": "unknown", "reason": _UNKNOWN + whose}
        lessons = lessons_of(self.record) if self.record else ()
        self._lessons = tuple(lesson for lesson in lessons if lesson[1] > UNSHARED)
        self.ticks = [tick for _, tick in self._lessons]

    def concerns(self, event: dict[str, Any]) -> bool:
        return len(event) == 1 or is_of(event, self.feature, self.tenant)

    def spares(self, head: dict[str, Any]) -> bool:
        with suppress(ValueError, TypeError):
            if key_of(head.get("id")) not in (None, self.key):
                return True
        return _is_anothers(head, self.feature, self.tenant)

    def is_in(self, holding: Holding) -> bool:
        is_suspect = self.suspect is not None and self.suspect.may_be_in(holding)
        return is_suspect or self._was_taught(holding.spans)

    def take_from(self, model: Classifier, holding: Holding, search: Any = None) -> None:
        """`search` is that of `Suspect.take_from`, for the handler's own model."""
        if self._was_taught(holding.spans):
            self._take_lesson(model, holding.spans)
        suspect = self.suspect
        if suspect and suspect.may_be_in(holding) and not suspect.take_from(model, holding, search):
            self.report |= _IN_DOUBT if search else {}

    @property
    def origins(self) -> float:
        if len(self._lessons) == MOST_LESSONS:  # Any model may hold one that is no longer known.
            return -1
        return math.inf if self.suspect is None else self.suspect.origins

    def _was_taught(self, spans: list[Span]) -> bool:
        if len(self._lessons) == MOST_LESSONS:  # It may hold one that is no longer known.
            return bool(spans)
        return held(self._lessons, spans) is not None

    def _take_lesson(self, model: Classifier, spans: list[Span]) -> None:
        assert self.record is not None
        if (lesson := held(self._lessons, spans)) is None:
            raise ValueError("the row has been corrected too often to tell its label")
        name, tick, age = lesson
        reader, renames = model._event_reader(), Renames.of(model)
        row, _, notes = opened(self.record, model)
        row, names = reader.row(row), [each for each, _ in self._lessons]
        labels = {each: renames.label(each, reader.labels()) for each in names}
        if OWNER in notes and isinstance(model, Tenanted):
            model._tenants.clear_votes(model, row)
        with model._erasing(row, [labels[each] for each in names]):
            if name not in renames.dropped:
                learned = self.admission.as_learned(model, row, tick)
                shared(model).unlearn_one(learned, labels[name], notes.get(WEIGHT, 1.0), age=age)


class TenantErasure:
    """No version holds a tenant's lessons."""

    key: Key | None = None
    origins, mark = math.inf, 0

    def __init__(self, name: str, feature: Hashable, *, is_known: bool) -> None:
        self.report = {"id": None, TENANT: name, "erasure": "complete"}
        if not is_known:
            self.report |= {"erasure": "unknown", "reason": _NO_TENANT}
        self.labels: set[str] = set()
        self.earlier: list[Erasure] = []
        self.ticks: list[int] = []
        self._name, self._feature = name, feature

    def concerns(self, event: dict[str, Any]) -> bool:
        edit = {TENANT: event.get("erase_tenant")}
        return any(is_of(each, self._feature, self._name) for each in (event, edit))

    def spares(self, head: dict[str, Any]) -> bool:
        return _is_anothers(head, self._feature, self._name)

    def is_in(self, holding: Holding) -> bool:
        return False

    def take_from(self, model: Classifier, holding: Holding) -> None:
        pass


def _is_anothers(event: dict[str, Any], feature: Hashable, name: str | None) -> bool:
    return feature is not None and not any(is_of(event, feature, each) for each in (None, name))


def forget_labels(version: Classifier, labels: set[str]) -> None:
    """Take them out of a version's tables, unless they are classes there."""
    labels = labels - set(map(label_text, version.classes_))
    (renames := Renames.of(version)).forget(labels)
    renames.save(version)
    for text in labels:
        version._relabel_tenants(version._label(text), None)


def completed(report: Report) -> Report:
    """A handler's report, once its store has made a commit."""
    return report | {"erasure": "complete"} if report["erasure"] == "pending" else report


def outcome(report: Report) -> Report:
    return {key: report[key] for key in ("erasure", "reason") if key in report}
