"""Running prequential scores, in constant memory."""

from __future__ import annotations

from collections.abc import Hashable
from math import log
from typing import Any

WINDOW = 1000
_LEAST_PROBABILITY = 1e-15

Probabilities = dict[Hashable, float]


class Scores:
    def __init__(self) -> None:
        self.count = 0
        self._hits = 0
        self._loss = 0.0
        self._window = bytearray(WINDOW)  # whether turn t was a hit, at t % WINDOW

    def add(self, probabilities: Probabilities, guess: Hashable, label: Hashable) -> int:
        """Score one prediction, and return its turn."""
        turn = self.count
        self.count = turn + 1
        self._window[turn % WINDOW] = hit = 1 if guess == label else 0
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
            self._window[turn % WINDOW] = hit

    def summary(self) -> dict[str, Any]:
        count = self.count
        return {
            "accuracy": self._hits / count if count else None,
            "recent_accuracy": sum(self._window) / min(count, WINDOW) if count else None,
            "log_loss": max(self._loss, 0.0) / count if count else None,
        }

    def state(self) -> list[Any]:
        return [self.count, self._hits, self._loss, bytes(self._window)]

    def restore(self, state: list[Any]) -> None:
        self.count, self._hits, self._loss, self._window[:] = state


def _loss(probability: float) -> float:
    return -log(probability if probability > _LEAST_PROBABILITY else _LEAST_PROBABILITY)
