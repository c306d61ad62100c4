"""Running prequential scores, in constant memory. Compiled."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Hashable
from math import log
from typing import Any

WINDOW = 1000
_LEAST_PROBABILITY = 1e-15

Probabilities = dict[Hashable, float]


class Scores:
    def __init__(self) -> None:
        self.count = 0
        self.predicted: deque[Hashable] = deque(maxlen=WINDOW)  # the latest, labelled or not
        self._hits = 0
        self._loss = 0.0
        # Of turn t, at t % WINDOW: whether it was a hit, its prediction and its label.
        self._window = bytearray(WINDOW)
        self._guesses: list[Hashable] = [None] * WINDOW
        self._labels: list[Hashable] = [None] * WINDOW

    def add(self, probabilities: Probabilities, guess: Hashable, label: Hashable) -> int:
        """Score one prediction, and return its turn."""
        turn = self.count
        self.count, place = turn + 1, turn % WINDOW
        self._window[place] = hit = 1 if guess == label else 0
        self._guesses[place] = guess
        self._labels[place] = label
        self._hits += hit
        self._loss += _loss(probabilities.get(label, 0.0))
        return turn

    def revise(
        self, turn: int, probabilities: Probabilities, guess: Hashable, old: Hashable, new: Hashable
    ) -> None:
        """Score a prediction against its corrected label instead."""
        hit = int(guess == new)  # numpy's labels compare to numpy's booleans
        self._hits += hit - int(guess == old)
        self._loss += _loss(probabilities.get(new, 0.0)) - _loss(probabilities.get(old, 0.0))
        if self.count - turn <= WINDOW:
            place = turn % WINDOW
            self._window[place], self._guesses[place], self._labels[place] = hit, guess, new

    def summary(self) -> dict[str, Any]:
        count = self.count
        return {
            "accuracy": self._hits / count if count else None,
            "recent_accuracy": self._window.count(1) / min(count, WINDOW) if count else None,
            "log_loss": max(self._loss, 0.0) / count if count else None,
        }

    def by_class(self) -> dict[Hashable, tuple[int, int, int]]:
        """Each class's recent hits, predictions and labels. The commonest come first."""
        guesses, labels = Counter(self._guesses), Counter(self._labels)
        pairs = zip(self._guesses, self._labels, strict=True)
        hits = Counter([label for guess, label in pairs if guess == label])
        return {
            label: (hits[label], guesses[label], labels[label])
            for label, _ in (labels + guesses).most_common()
            if label is not None
        }

    def latest(self, positive: Hashable) -> dict[str, float | None]:
        """With the precision and recall of a class; None where there is nothing to divide by."""
        hits, guesses, labels = self.by_class().get(positive, (0, 0, 0))
        return {
            "recent_accuracy": self.summary()["recent_accuracy"],
            "recent_precision": hits / guesses if guesses else None,
            "recent_recall": hits / labels if labels else None,
        }

    def shares(self) -> list[tuple[Hashable, float]]:
        """Each class's share of the latest predictions, largest first."""
        counts = Counter(label for label in self.predicted if label is not None)
        total = counts.total()
        return [(label, count / total) for label, count in counts.most_common()]

    def relabel(self, rename: Callable[[Hashable], Hashable]) -> None:
        for labels in (self._guesses, self._labels, self.predicted):
            for place, label in enumerate(list(labels)):
                labels[place] = None if label is None else rename(label)

    def state(self) -> list[Any]:
        recent = list(self._guesses), list(self._labels), list(self.predicted)
        return [self.count, self._hits, self._loss, bytes(self._window), *recent]

    def restore(self, state: list[Any]) -> None:
        self.count, self._hits, self._loss, self._window[:], *recent = state
        if recent:  # Format 1 has none.
            self._guesses, self._labels, predicted = recent
            self.predicted.extend(predicted)


def _loss(probability: float) -> float:
    return -log(probability if probability > _LEAST_PROBABILITY else _LEAST_PROBABILITY)
