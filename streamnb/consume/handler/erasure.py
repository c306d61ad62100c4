"""What is erased: a row by its id, from any model that has learned it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol

from ..._base.classifier import Classifier
from .admission import Admission
from .archive import Record
from .events import Key
from .kept import WEIGHT, lessons_of, opened
from .lineage import MOST_LESSONS, Span, held
from .renames import Renames

Report = dict[str, Any]  # names what is erased, and has the state of its "erasure"

_UNKNOWN = (
    "no kept row has this id: it never came, was erased before, or is older than the kept rows. "
    "If it was learned, it stays in the model"
)


class Erasure(Protocol):
    """The handler applies one to its model at once, and its store later to the files."""

    key: Key | None  # the id, if it is of one row
    report: Report  # as it is given once that is complete
    mark: Any  # plain data, which is the same only for an erasure of the same lessons

    def concerns(self, event: dict[str, Any]) -> bool:
        """Whether a dead letter must go. If there is a `key`, the event has that id."""

    def is_in(self, spans: list[Span]) -> bool:
        """Whether a model that holds the lessons of these ticks may have to change."""

    def take_from(self, model: Classifier, spans: list[Span]) -> None:
        """Change such a model, or raise ValueError."""


@dataclass
class RowErasure:
    key: Key | None
    record: Record | None
    admission: Admission  # of the row's features
    report: Report = field(init=False)

    def __post_init__(self) -> None:
        self.report = {"id": self.key, "erasure": "complete"}
        if self.record is None:
            self.report |= {"erasure": "unknown", "reason": _UNKNOWN}
        self._lessons = lessons_of(self.record) if self.record else ()
        self.mark = self._lessons[-1][1] if self._lessons else None

    def concerns(self, event: dict[str, Any]) -> bool:
        return True

    def is_in(self, spans: list[Span]) -> bool:
        if len(self._lessons) == MOST_LESSONS:  # It may hold one that is no longer known.
            return bool(spans)
        return held(self._lessons, spans) is not None

    def take_from(self, model: Classifier, spans: list[Span]) -> None:
        assert self.record is not None
        if (lesson := held(self._lessons, spans)) is None:
            raise ValueError("the row has been corrected too often to tell its label")
        name, tick, age = lesson
        reader, renames = model._event_reader(), Renames.of(model)
        row, _, notes = opened(self.record, model)
        row, names = reader.row(row), [each for each, _ in self._lessons]
        labels = {each: reader.labels()[renames.class_of(each)] for each in names}
        with model._erasing(row, [labels[each] for each in names]):
            if name not in renames.dropped:
                learned = self.admission.as_learned(model, row, tick)
                model.unlearn_one(learned, labels[name], notes.get(WEIGHT, 1.0), age=age)


def completed(report: Report) -> Report:
    """A handler's report, once its store has made a commit."""
    return report | {"erasure": "complete"} if report["erasure"] == "pending" else report


def outcome(report: Report) -> Report:
    return {key: report[key] for key in ("erasure", "reason") if key in report}
