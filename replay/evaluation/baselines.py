"""The two classifiers that need no features: the most frequent label, and the last one."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .labels import NO_PREDICTION, Codes


class Baselines:
    """Both baselines, which start from the count of each label code and the last code."""

    def __init__(self, counts: Iterable[int] = (), last: int = NO_PREDICTION) -> None:
        self._counts = np.fromiter(counts, np.int64)
        self._last = last

    def without_learning(self, codes: Codes, classes: int) -> list[Codes]:
        """Predict each of `codes`: by the majority as it stands, and by the label before it."""
        majority, _ = self.learn(codes[:0], classes)
        no_change = np.append(np.int32(self._last), codes)
        self._last = int(no_change[-1])
        return [majority.repeat(len(codes)), no_change[:-1]]

    def learn(self, codes: Codes, classes: int) -> tuple[Codes, Codes]:
        """Return the majority and no-change predictions after 0, 1, ... and all of `codes`."""
        before = np.zeros(classes, np.int64)
        before[: len(self._counts)] = self._counts
        added = np.bincount(codes, minlength=classes)
        self._counts = before + added
        no_change = np.append(np.int32(self._last), codes)
        self._last = int(no_change[-1])
        leader = int(before.argmax())
        if np.count_nonzero(self._counts >= before[leader]) == 1 and before[leader]:
            return np.full(len(codes) + 1, leader, np.int32), no_change  # Nobody caught up.

        # Only the label just learned can take the lead, so the leader is a running maximum of
        # that label's count. The remainder of the key breaks ties for the class seen first.
        order = np.argsort(codes.astype(np.min_scalar_type(classes)), kind="stable")
        counts = np.empty(len(codes), np.int64)
        counts[order] = np.arange(1, len(codes) + 1) + np.repeat(
            self._counts - np.cumsum(added), added
        )
        keys = np.append(before[leader] * classes - leader, counts * classes - codes)
        majority = (-np.maximum.accumulate(keys) % classes).astype(np.int32)
        if not before[leader]:
            majority[0] = NO_PREDICTION
        return majority, no_change
