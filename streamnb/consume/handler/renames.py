"""Which class a label means, once classes have been renamed, merged or dropped."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from itertools import count

from ..._base.classifier import Classifier
from ..._schema.spellings import Spellings, label_text
from .label_sets import MARK, names_in, set_text

_KEY = "renames"  # in a model's metadata
_AGAIN = "\0"  # joins the label of a dropped class and a number


@dataclass
class Renames:
    """Kept rows are never rewritten: each has the name that its label was kept under.

    These tables are in the model, so every version reads those names as its own classes.
    """

    names: dict[str, str] = field(default_factory=dict)  # to keep an event's label under
    classes: dict[str, str] = field(default_factory=dict)  # that each name now stands for
    dropped: list[str] = field(default_factory=list)  # names whose lessons are gone

    @classmethod
    def of(cls, model: Classifier) -> Renames:
        names, classes, dropped = model._metadata.get(_KEY, ({}, {}, []))
        return cls(dict(names), dict(classes), list(dropped))

    def save(self, model: Classifier) -> None:
        model._metadata.pop(_KEY, None)
        if self.classes:
            model._metadata[_KEY] = [dict(self.names), dict(self.classes), list(self.dropped)]

    def name(self, label: str) -> str:
        if label.startswith(MARK):
            return set_text(map(self.name, names_in(label)))
        return self.names.get(label, label)

    def label(self, name: str, labels: Spellings) -> Hashable:
        """The model's label for a kept name; or for a set's text, those that are not dropped."""
        if name.startswith(MARK):
            kept = (each for each in names_in(name) if each not in self.dropped)
            return frozenset([labels[self.class_of(each)] for each in kept])
        return labels[self.class_of(name)]

    def class_of(self, name: str) -> str:
        return self.classes.get(name, name)

    def current(self, label: str) -> str:
        """What an event or an option means by a label."""
        return self.class_of(self.name(label))

    def edit(self, old: str, new: str | None, spellings: Iterable[str] = ()) -> None:
        """The model's class has been renamed, or with None dropped."""
        if new is None:
            return self._drop(old, spellings)
        self.classes |= dict.fromkeys(self._names_of(old, spellings), new)
        if self.current(new) != new:  # That label was another class's before.
            self.names[new] = self.name(old)

    def follow(self, old: str, new: str | None, spellings: Iterable[str] = ()) -> None:
        """The tenants' class has changed. For tables under which no more lessons are kept."""
        names = self._names_of(old, spellings)
        self.classes |= dict.fromkeys(names, old if new is None else new)
        self.dropped += names if new is None else []

    def _drop(self, label: str, spellings: Iterable[str]) -> None:
        """If the label comes again, it begins a new class, under a new name."""
        gone, again = self._names_of(label, spellings), self._new_name(label)
        self.dropped += gone
        self.classes |= dict.fromkeys([*gone, again], label)
        self.names |= {each: again for each in [*gone, *self.names] if self.name(each) in gone}

    def admit(self, classes: Iterable[Hashable]) -> None:
        """A label that was renamed may have been taught again, where no handler saw it."""
        for label in map(label_text, classes):
            if self.current(label) != label:
                self.classes[name := self._new_name(label)] = label
                self.names[label] = name

    def names_for(self, labels: set[str]) -> set[str]:
        return {name for name, label in self.classes.items() if label in labels}

    def forget(self, labels: set[str]) -> None:
        """These are no longer classes, and no kept row has a name of theirs."""
        for name in (gone := self.names_for(labels)):
            del self.classes[name]
        self.dropped[:] = [name for name in self.dropped if name not in gone]
        self.names = {label: name for label, name in self.names.items() if name not in gone}

    def inherit(self, earlier: Renames, classes: Iterable[Hashable]) -> None:
        """Take what still holds of the tables of the model that this one replaces."""
        known = set(map(label_text, classes))
        for name, label in earlier.classes.items():
            if label in known and name not in known:
                self.classes.setdefault(name, label)
            elif _AGAIN in name:
                self.classes.setdefault(name, name.rpartition(_AGAIN)[0])

    def _new_name(self, label: str) -> str:
        names = (f"{label}{_AGAIN}{number}" for number in count(len(self.classes)))
        return next(name for name in names if name not in self.classes)

    def _names_of(self, label: str, spellings: Iterable[str]) -> list[str]:
        classes = dict.fromkeys([label, *spellings], label) | self.classes
        return [name for name in classes if classes[name] == label and name not in self.dropped]
