"""Which of a consumer's lessons its model holds, now that models can be swapped."""

from __future__ import annotations

from dataclasses import dataclass, field

Span = tuple[int, int]  # the ticks after the first, up to and with the second
Lesson = tuple[str, int]  # a label, and the tick at which a row was learned as that
Era = tuple[int, dict[str, str], list[str]]  # its last tick, and `classes` and `dropped`

UNSHARED = -1  # less its era, the tick of a lesson that only its tenant has had
MOST_LESSONS = 8  # of one row. A model older than all of them keeps the label that it has.


@dataclass(slots=True)
class Lineage:
    """A handler ticks each time its model learns, and never goes back, whatever the model."""

    version: int | None = None  # that the model descends from: 0 if none, None with no history
    kept_at: int = 0  # the tick at which the model was that version
    inherited: list[Span] = field(default_factory=list)  # what it held when it took over
    since: int = 0  # the tick at which it did
    versions: dict[int, list[Span]] = field(default_factory=dict)  # what each kept one holds
    # Tenants outlast a model, and its `Renames`. An era ends when another model reads the kept
    # names otherwise. Its tables go on telling what the tenants hold of its lessons.
    eras: list[Era] = field(default_factory=list)

    def keep(self, version: int, tick: int, kept: list[int]) -> None:
        """Note a version that was taken at `tick`, and forget those that are no longer kept."""
        self.versions = {
            number: self.versions[number] for number in kept if number in self.versions
        }
        self.versions[version] = self.spans(tick)
        self.version, self.kept_at = version, tick

    def switch(self, version: int | None, now: int) -> None:
        """Go on from a version. One that is not known here holds none of the lessons."""
        self.version, self.inherited = version, self.versions.get(version or 0, [])
        self.kept_at = self.since = now

    def era_of(self, tick: int) -> int:
        """Of a tenant's lesson. The present one is not yet in `eras`."""
        return UNSHARED - tick if tick <= UNSHARED else sum(era[0] < tick for era in self.eras)

    def spans(self, now: int) -> list[Span]:
        return [*self.inherited, (self.since, now)] if now > self.since else self.inherited


def held(lessons: tuple[Lesson, ...], spans: list[Span]) -> tuple[str, int, int] | None:
    """The lesson that a model has of a row, if any, and how much the model has learned since."""
    for label, tick in reversed(lessons):
        if any(start < tick <= end for start, end in spans):
            return label, tick, sum(max(0, end - max(start, tick)) for start, end in spans)
    return None
