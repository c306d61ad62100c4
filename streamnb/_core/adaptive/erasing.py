"""Finds a row in the sample by its contents, where `unlearn_one` may leave it.

That goes by a fingerprint, which changes as features come and go, and by a weight, which ages
otherwise while the rows come in runs of one class.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from .row import level_fingerprint

if TYPE_CHECKING:
    from .learner import Learner


@contextmanager
def removing(learner: Learner, row: dict[Any, Any], classes: list[int]) -> Iterator[None]:
    """For each class that the row was learned as, vacate a slot of its, unless the block does."""
    statistics = learner.statistics
    found = [(_slots_of(learner, row, c, count), count) for c, count in Counter(classes).items()]
    try:
        yield
    finally:
        is_held = np.asarray(statistics.sample.classes) >= 0
        left = []
        for slots, count in found:
            held = [slot for slot in reversed(slots) if is_held[slot]]
            left += held[: max(0, count - len(slots) + len(held))]
        if left:
            is_held[left] = False
            statistics.sample.keep(np.flatnonzero(is_held))
            statistics.trim()
            learner.derive()


def _slots_of(learner: Learner, row: dict[Any, Any], c: int, copies: int) -> list[int]:
    """Those of at most so many copies whose every value is the row's, with the fullest last."""
    sample, places = learner.statistics.sample, learner.places
    slots = np.flatnonzero(
        (np.asarray(sample.classes) == c) & (np.asarray(sample.copies) <= copies)
    )
    values = np.asarray(sample.values)
    shared = np.zeros(len(sample.classes), int)
    for place in range(min(len(places.dense), len(values))):
        value = row.get(places.name(place))
        if value is not None and places.is_level(place):
            value = level_fingerprint(value)
        own = values[place, slots]
        shared[slots] += (same := own == (np.nan if value is None else value))
        slots = slots[same | np.isnan(own)]
    remainders, found = sample.remainders, []
    if remainders.count(None) == len(remainders):  # as in a model from a file
        slots = slots[shared[slots] > 0]
    for slot in slots.tolist():
        kept = remainders[slot] or ()
        if kept and type(kept[1]) is str and kept[1] != row.get(kept[0]):  # as most are
            continue
        pairs = zip(kept[::2], kept[1::2], strict=True)
        # An encoded text is kept with its vector.
        texts = [(name, one[0] if type(one) is tuple else one) for name, one in pairs]
        matches = [row.get(name) == one for name, one in texts if type(one) is str]
        if all(matches) and (matches or shared[slot]):
            found.append((shared[slot] + len(matches), slot))
    return [slot for _, slot in sorted(found)]
