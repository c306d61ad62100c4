"""What an erasure does beyond `unlearn_one`, which may refuse, or take a row to have faded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from .lookup import slots_of

if TYPE_CHECKING:
    from .learner import Learner


@contextmanager
def removing(learner: Learner, row: dict[Any, Any], classes: list[int]) -> Iterator[None]:
    """For each class that the row was learned as, vacate a slot of its, unless the block does.

    Its features' codes are then laid out without it, since its values may have set their edges.
    """
    statistics, sample = learner.statistics, learner.statistics.sample
    found = [
        ([slot for slot in slots_of(learner, row, c, row) if sample.copies[slot] <= count], count)
        for c, count in Counter(classes).items()
    ]
    try:
        yield
    finally:
        is_held = np.asarray(sample.classes) >= 0
        for slots, count in found:
            held = [slot for slot in reversed(slots) if is_held[slot]]
            is_held[held[: max(0, count - len(slots) + len(held))]] = False
        sample.keep(np.flatnonzero(is_held))
        for place in range(len(learner.places.dense)):
            if row.get(learner.places.name(place)) is not None:
                statistics.review(place, afresh=True)
        statistics.trim()
        learner.derive()
