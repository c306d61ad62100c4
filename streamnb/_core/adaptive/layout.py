"""Changes of the model's shape: room for classes and features, and their leaving."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import arrays
from .constants import LANES, MAX_COLUMNS, RARE
from .row import level_fingerprint

if TYPE_CHECKING:
    from .learner import Learner


def class_room(n_classes: int) -> int:
    return 2 if n_classes <= 2 else 4 if n_classes <= 4 else -(-n_classes // LANES) * LANES


def _grow(learner: Learner, wanted: dict[str, int]) -> None:
    sizes = learner.statistics.sizes
    larger = {axis: size for axis, size in wanted.items() if size > sizes[axis]}
    for axis, size in larger.items():
        for part in learner.parts().values():
            arrays.grow(part, axis, size)
        sizes[axis] = size
    if larger:
        learner.derive()


def _rearrange(learner: Learner, axis: str, sources: Sequence[int], room: int) -> None:
    sizes = learner.statistics.sizes
    padded = [*sources, *[-1] * room][:room]
    for part in learner.parts().values():
        arrays.rearrange(part, axis, padded, sizes[axis])
    sizes[axis] = room


def add_classes(learner: Learner, n_classes: int) -> None:
    _grow(learner, {"class": class_room(n_classes)})
    learner.statistics.set_classes(n_classes)


def make_room(learner: Learner, room: int) -> None:
    """For this many numbers and categories, and for the bags that have a place."""
    n_bags = len(learner.places.bags)
    _grow(learner, {"feature": room, "column": min(room, MAX_COLUMNS), "bag": n_bags})


def add_features(learner: Learner, features: list[Any]) -> None:
    places, statistics = learner.places, learner.statistics
    first = len(places.dense)
    places.add(features)
    room = statistics.sizes["feature"]
    if len(places.dense) > room:
        room = -(-max(len(places.dense), room + room // 4) // LANES) * LANES
    if min(room, MAX_COLUMNS) > statistics.sizes["column"] and statistics.sample.count:
        statistics.trim(min(room, MAX_COLUMNS))
    make_room(learner, room)
    for place in range(first, len(places.dense)):
        statistics.book.is_level[place] = places.is_level(place)


def add_levels_of(learner: Learner, number: Any, levels: Any) -> None:
    """Add a number as a category, for the earlier rows too: lacking it would tell their age."""
    add_features(learner, [levels])
    statistics, places = learner.statistics, learner.places
    source, place = places.place_of(number), places.place_of(levels)
    np.asarray(statistics.lasting.cells)[place, RARE] = statistics.lasting.masses[:, source]
    if place < statistics.sizes["column"]:
        values = np.asarray(statistics.sample.values)
        slots = np.flatnonzero(~np.isnan(values[source]))
        distinct, which = np.unique(values[source, slots], return_inverse=True)
        values[place, slots] = np.take([level_fingerprint(int(x)) for x in distinct], which)
        np.asarray(statistics.sample.codes)[place, slots] = RARE
        statistics.book.seen[place] = statistics.book.seen[source]
        statistics.review(place)


def share_state(learner: Learner, source: Learner) -> None:
    """Take the very arrays of a learner that has the same classes and places."""
    theirs = source.parts()
    for title, part in learner.parts().items():
        for name in part.STATE:
            setattr(part, name, getattr(theirs[title], name))
    learner.statistics.sizes["slot"] = source.statistics.sizes["slot"]
    learner.derive()


def move_classes(learner: Learner, sources: Sequence[int]) -> None:
    """Class i becomes what class `sources[i]` was. -1 is a new one."""
    sample = learner.statistics.sample
    sample.keep(np.flatnonzero(np.isin(sample.classes, sources)))
    if neighbours := learner.statistics.neighbours:
        slots = np.asarray(neighbours.slots)
        slots[np.take(sample.classes, slots) < 0] = -1
    learner.correction.forget_lag()
    _rearrange(learner, "class", sources, class_room(len(sources)))
    learner.statistics.set_classes(len(sources))
    learner.derive()


def move_features(learner: Learner, dense: Sequence[int], bags: Sequence[int], room: int) -> None:
    """Likewise. The caller arranges the places."""
    learner.correction.forget_lag()
    if any(place not in (i, -1) for i, place in enumerate(dense)):
        arrays.allocate(learner.statistics.history, {})  # It knows features by their places.
    _rearrange(learner, "feature", dense, room)
    columns = [place if place < MAX_COLUMNS else -1 for place in dense]
    _rearrange(learner, "column", columns, min(room, MAX_COLUMNS))
    _rearrange(learner, "bag", bags, len(bags))
    learner.derive()
