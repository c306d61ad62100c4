"""Which of a consumer's lessons its model holds, now that models can be swapped."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._schema.spellings import label_text
from .renames import Renames

Span = tuple[int, int]  # the ticks after the first, up to and with the second
Lesson = tuple[str, int]  # a label, and the tick at which a row was learned as that
Era = tuple[int, dict[str, str], list[str]]  # its last tick, and `classes` and `dropped`

UNSHARED = -1  # less its era, the tick of a lesson that only its tenant has had
_STAND_IN = "\0revived "
MOST_LESSONS = 8  # of one row. A model older than all of them keeps the label that it has.


def stand_in(label: Hashable, number: int) -> str:
    """For a retired label that is in use again, while the edit that retired it is undone."""
    return f"{label_text(label)}{_STAND_IN}{number}"


class Holding(NamedTuple):
    """What a model has learned."""

    spans: list[Span]  # of this handler's lessons
    origin: int = 0  # the last model from elsewhere that it descends from, counted from 1


class Edit(NamedTuple):
    """Of the tenants' classes."""

    number: int
    old: Hashable
    new: Hashable  # None for a drop
    is_rename: bool  # To undo one, even the lessons since then go back to the old label.
    spellings: Sequence[str] = ()  # of the old label
    era: int = 0  # the first whose lessons it does not change
    after: Sequence[int] = ()  # the edits that came before it

    @property
    def revives(self) -> str | None:
        """The label whose lessons it takes back from their `stand_in`, if it does."""
        return label_text(self.old).rpartition(_STAND_IN)[0] or None

    def apply(self, table: Renames) -> None:
        new = None if self.new is None else label_text(self.new)
        table.follow(label_text(self.old), new, self.spellings)

    def texts(self) -> set[str]:
        return {label_text(label) for label in (self.old, self.new) if label is not None}


@dataclass(slots=True)
class Lineage:
    """A handler ticks each time its model learns, and never goes back, whatever the model."""

    version: int | None = None  # that the model descends from: 0 if none, None with no history
    kept_at: int = 0  # the tick at which the model was that version
    inherited: list[Span] = field(default_factory=list)  # what it held when it took over
    since: int = 0  # the tick at which it did
    versions: dict[int, Holding] = field(default_factory=dict)  # of those that are kept
    # Tenants outlast a model, and its `Renames`. An era ends at an edit or with another model. Its
    # tables, and then the later edits in `path`, tell what the tenants hold of its lessons.
    eras: list[Era] = field(default_factory=list)
    edits: dict[int, Edit] = field(default_factory=dict)  # that a restore may undo, or make again
    path: list[int] = field(default_factory=list)  # those that the tenants have, in order
    paths: dict[int, list[int]] = field(default_factory=dict)  # those that each version had
    last_edit: int = 0
    origin: int = 0  # as in `Holding`

    def __post_init__(self) -> None:
        self.versions = {number: Holding(*each) for number, each in self.versions.items()}
        self.edits = {number: Edit(*edit) for number, edit in self.edits.items()}

    def keep(self, version: int, tick: int, kept: list[int], path: Sequence[int] = ()) -> None:
        """Note a version that was taken at `tick`, and forget those that are no longer kept."""
        self.versions = {
            number: self.versions[number] for number in kept if number in self.versions
        }
        self.versions[version] = self.holding(tick)
        self.version, self.kept_at = version, tick
        self.paths[version] = list(path)
        self.settle()

    def path_of(self, version: int) -> list[int]:
        return [number for number in self.paths.get(version, ()) if number in self.edits]

    def settle(self) -> None:
        """Forget the edits that every kept version had, and those that none has."""
        paths = list(map(self.path_of, self.versions))
        for number in self.path:
            if all(number in path for path in paths):
                for era in range((edit := self.edits.pop(number)).era):
                    edit.apply(self.table(era))
        self.forget(self.edits.keys() - set(self.path).union(*paths))

    def forget(self, numbers: set[int]) -> None:
        self.edits = {number: edit for number, edit in self.edits.items() if number not in numbers}
        self.path = [number for number in self.path if number in self.edits]
        self.paths = {version: self.path_of(version) for version in self.versions}

    def table(self, era: int) -> Renames:
        """A change to it is made here."""
        return Renames({}, *self.eras[era][1:])

    def table_after(self, era: int, path: Sequence[int]) -> Renames:
        table = Renames({}, dict(self.eras[era][1]), list(self.eras[era][2]))
        for edit in map(self.edits.get, path):
            if edit is not None and edit.era > era:
                edit.apply(table)
        return table

    def retired(self) -> set[Hashable]:
        """The labels that the edits in `path` have renamed or merged away, and not given back."""
        labels = set()
        for edit in map(self.edits.__getitem__, self.path):
            labels |= {edit.old} if edit.new is not None and not edit.revives else set()
            labels.discard(edit.new)
        return labels

    def related(self, texts: set[str]) -> set[str]:
        """These labels, and all that edits lead to from them, or from which they lead here."""
        pairs = [edit.texts() for edit in self.edits.values()]
        while more := [pair for pair in pairs if pair & texts and not pair <= texts]:
            texts = texts.union(*more)
        return texts

    def switch(self, version: int | None, holding: Holding, now: int) -> None:
        self.version, (self.inherited, self.origin) = version, holding
        self.kept_at = self.since = now

    def era_of(self, tick: int) -> int:
        """Of a tenant's lesson. The present one is not yet in `eras`."""
        return UNSHARED - tick if tick <= UNSHARED else sum(era[0] < tick for era in self.eras)

    def spans(self, now: int) -> list[Span]:
        return [*self.inherited, (self.since, now)] if now > self.since else self.inherited

    def holding(self, now: int) -> Holding:
        return Holding(self.spans(now), self.origin)


def covers(spans: list[Span], tick: int) -> bool:
    return any(start < tick <= end for start, end in spans)


def held(lessons: tuple[Lesson, ...], spans: list[Span]) -> tuple[str, int, int] | None:
    """The lesson that a model has of a row, if any, and how much the model has learned since."""
    for label, tick in reversed(lessons):
        if covers(spans, tick):
            return label, tick, sum(max(0, end - max(start, tick)) for start, end in spans)
    return None
