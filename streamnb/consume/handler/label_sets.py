"""A set of labels as the one text that a row keeps, and the scores of such sets."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from .scores import WINDOW, Probabilities, Scores

MARK = "\x1e"  # begins a set's text, and stands between its labels
NO_LABELS = "[]"  # as the default label


def set_text(names: Iterable[str]) -> str:
    return MARK + MARK.join(sorted(set(names)))


def names_in(text: str) -> list[str]:
    return text[1:].split(MARK) if text != MARK else []


class SetScores(Scores):
    """A guess is two sets: of the likeliest label, if there is one, and of those predicted."""

    def __init__(self) -> None:
        super().__init__()
        self.turns: list[Any] = [None] * WINDOW  # Of turn t, at t % WINDOW: its two sets.
        self.hits = 0
        self.totals: dict[Hashable, list[int]] = {}  # by label, as `by_class` has them
        self.recent = [0, 0, 0]  # of all labels, in the window

    def add(self, probabilities: Probabilities, guess: Any, label: Any) -> int:
        self.count += 1
        self._count(guess, label, 1)
        self._remember(self.count - 1, guess[1], label)
        return self.count - 1

    def revise(
        self, turn: int, probabilities: Probabilities, guess: Any, old: Any, new: Any
    ) -> None:
        self._count(guess, old, -1)
        self._count(guess, new, 1)
        if self.count - turn <= WINDOW:
            self._remember(turn, guess[1], new)

    def summary(self) -> dict[str, Any]:
        scored = [own for own in self.totals.values() if own[1] + own[2] > 0]
        f1s = [2 * right / (given + actual) for right, given, actual in scored]
        return {
            "precision_at_1": self.hits / self.count if self.count else None,
            "micro_f1": _f1(*map(sum, zip([0, 0, 0], *scored, strict=True))),
            "macro_f1": math.fsum(f1s) / len(f1s) if f1s else None,
            "recent_micro_f1": _f1(*self.recent),
        }

    def by_class(self) -> dict[Hashable, tuple[int, int, int]]:
        right, given, actual = Counter[Hashable](), Counter[Hashable](), Counter[Hashable]()
        for guess, labels in filter(None, self.turns):
            right.update(set(guess).intersection(labels))
            given.update(guess)
            actual.update(labels)
        return {y: (right[y], given[y], actual[y]) for y, _ in (actual + given).most_common()}

    def latest(self, positive: Hashable) -> dict[str, float | None]:
        right, given, actual = self.recent
        return {
            "recent_micro_f1": _f1(right, given, actual),
            "recent_precision": right / given if given else None,
            "recent_recall": right / actual if actual else None,
        }

    def shares(self) -> list[tuple[Hashable, float]]:
        answers: Any = self.predicted
        counts = Counter(label for labels in answers for label in labels)
        return [(label, count / len(answers)) for label, count in counts.most_common()]

    def relabel(self, rename: Callable[[Hashable], Hashable]) -> None:
        def renamed(labels: Any) -> tuple[Hashable, ...]:
            return tuple(label for label in dict.fromkeys(map(rename, labels)) if label is not None)

        for turn, sets in enumerate(self.turns):
            if sets:
                self._remember(turn, *map(renamed, sets))
        for place, labels in enumerate(list(self.predicted)):
            self.predicted[place] = renamed(labels)
        totals, self.totals = self.totals, {}
        for label, own in totals.items():
            if (label := rename(label)) is not None:
                sums = zip(self.totals.get(label, [0, 0, 0]), own, strict=True)
                self.totals[label] = [first + second for first, second in sums]

    def state(self) -> list[Any]:
        totals = [[label, *own] for label, own in self.totals.items()]
        recent = list(self.turns), list(self.recent), list(self.predicted)
        return [self.count, self.hits, totals, *recent]

    def restore(self, state: list[Any]) -> None:
        self.count, self.hits, totals, self.turns[:], self.recent[:], predicted = state
        self.totals = {label: own for label, *own in totals}
        self.predicted.extend(predicted)

    def _count(self, guess: Any, labels: frozenset[Hashable], sign: int) -> None:
        likeliest, chosen = guess
        self.hits += sign * (not labels.isdisjoint(likeliest))
        for place, own in enumerate((chosen & labels, chosen, labels)):
            for label in sorted(own, key=repr):
                counts = self.totals.setdefault(label, [0, 0, 0])
                counts[place] = max(counts[place] + sign, 0)

    def _remember(self, turn: int, *sets: Iterable[Hashable]) -> None:
        new = tuple(tuple(sorted(own, key=repr)) for own in sets)
        for sign, (chosen, labels) in (-1, self.turns[turn % WINDOW] or ((), ())), (1, new):
            for place, own in enumerate((set(chosen).intersection(labels), chosen, labels)):
                self.recent[place] += sign * len(own)
        self.turns[turn % WINDOW] = new


def _f1(right: int, given: int, actual: int) -> float | None:
    return 2 * right / (given + actual) if given + actual else None
