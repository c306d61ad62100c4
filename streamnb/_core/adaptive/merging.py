"""Two learners as one, as if the second one's rows had come later; and two classes as one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import arrays, layout

if TYPE_CHECKING:
    from .learner import Learner


def merge(ours: Learner, theirs: Learner) -> None:
    """The two have the same classes and places. `theirs` is used up."""
    statistics, other = ours.statistics, theirs.statistics
    ours.correction.forget_lag()
    if statistics.sample.time == 0:
        statistics.sample.remainders = other.sample.remainders
        layout.share_state(ours, theirs)
        return
    if other.sample.time == 0:
        return
    n_places = len(ours.places.dense)
    for place in range(n_places):
        if statistics.book.seen[place]:
            other.adopt_codes(place, statistics.book)
            statistics.book.seen[place] += other.book.seen[place]
        else:
            for name in statistics.book.STATE:
                np.asarray(getattr(statistics.book, name))[place] = getattr(other.book, name)[place]
    half_lives = other.sample.time / statistics.half_life if statistics.half_life else 0
    statistics.lasting.merge(other.lasting, 0.5**half_lives)
    statistics.shares = np.multiply(statistics.shares, 0.5**half_lives) + other.shares
    statistics.rested = np.ones(len(statistics.rested))
    statistics.sample.clocks = np.add(statistics.sample.clocks, half_lives)
    statistics.history.hashes, statistics.history.labels = (
        other.history.hashes,
        other.history.labels,
    )
    statistics.history.filled = other.history.filled
    _append_sample(statistics, other)
    for weights, their_weights in zip(ours.weights(), theirs.weights(), strict=True):
        weights.merge(their_weights)
    ours.base.overdue = np.zeros(len(ours.base.overdue))
    ours.selector.paired = ours.finalized = False
    ours.derive()
    statistics.trim()
    for place in range(n_places):
        statistics.review(place)
    ours.refit(3 * min(other.sample.count, statistics.sample.count))


def merge_classes(learner: Learner, gone: int, kept: int) -> None:
    """Give one class all that another has. The caller drops that one, and refits."""
    statistics, sample = learner.statistics, learner.statistics.sample
    shares, offered = np.asarray(statistics.shares), np.asarray(sample.offered)
    for weights in learner.weights():
        by_class = np.asarray(weights.by_class)
        part = shares[gone] / (shares[gone] + shares[kept] + 1e-300)
        by_class[:, kept] += part * (by_class[:, gone] - by_class[:, kept])
    for counts in (statistics.lasting, *statistics.fading):
        counts.merge_classes(gone, kept)
    classes, total = np.asarray(sample.classes), offered[gone] + offered[kept]
    np.asarray(sample.stamps)[classes == gone] += sample.clocks[kept] - sample.clocks[gone]
    for c in gone, kept:  # A row keeps its age, as a share of its class's rows.
        numbers = np.asarray(sample.numbers)
        numbers[classes == c] = numbers[classes == c] * (total / max(offered[c], 1))
    for labels in sample.classes, statistics.history.labels, learner.correction.labels:
        np.asarray(labels)[np.equal(labels, gone)] = kept
    shares[kept], offered[kept] = shares[kept] + shares[gone], total
    base = learner.base
    base.expected[kept] += base.expected[gone]
    base.overdue[kept] = base.missed[kept] = 0


def _append_sample(statistics: Any, other: Any) -> None:
    ours, theirs = statistics.sample, other.sample
    classes = np.asarray(theirs.classes)
    theirs.stamps = np.add(theirs.stamps, np.subtract(ours.clocks, theirs.clocks)[classes])
    theirs.numbers = np.add(theirs.numbers, np.asarray(ours.offered)[classes])
    theirs.times = np.add(theirs.times, ours.time)
    start, stop = ours.size, ours.size + theirs.size
    room = statistics.sizes["slot"] = max(statistics.sizes["slot"], stop + 3)
    for part in statistics.parts().values():
        arrays.grow(part, "slot", room)
    for name, field in ours.STATE.items():
        if "slot" in field.axes:
            added = np.asarray(getattr(theirs, name))[..., : theirs.size]
            np.asarray(getattr(ours, name))[..., start:stop] = added
    ours.remainders[start:] = theirs.remainders[: theirs.size]
    ours.offered = np.add(ours.offered, theirs.offered)
    ours.size, ours.time = stop, ours.time + theirs.time
