"""The learner to and from plain data: whole, or without what would give a row away."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any

import numpy as np

from . import arrays, boosting, layout
from .constants import LANES, MAX_COLUMNS, MISSING

if TYPE_CHECKING:
    from .learner import Learner

_MOST_ENTRIES = 1 << 16  # The neighbours number their tiles in 16 bits, with room to spare.


def dump(learner: Learner, features: list[Any]) -> dict[str, Any]:
    """`features` are the engine's, in its order."""
    positions = {feature: i for i, feature in enumerate(features)}
    places = learner.places
    return {
        "features": [positions[feature] for feature in places.dense + places.bags],
        "parts": {name: arrays.dump(part) for name, part in learner.parts().items()},
        "remainders": list(learner.statistics.sample.remainders),
        "waiting": list(learner.correction.waiting),
    }


def redact(learner: Learner, state: dict[str, Any]) -> None:
    """Leave only coarse codes of the sample's rows in what `dump` gave."""
    for name, part in learner.parts().items():
        for field in [field for field, form in part.STATE.items() if form.private]:
            state["parts"].get(name, {}).pop(field, None)
    for name in learner.correction.lagging_parts:
        state["parts"].pop(name, None)
    state["parts"]["history"] = arrays.dump(learner.statistics.history.recurring())
    sample = state["parts"]["sample"]
    had_more = [remainder is not None for remainder in state.pop("remainders")]
    if learner.places.bags or len(learner.places.dense) > MAX_COLUMNS:
        shape, data = sample["complete"]
        sample["complete"] = [shape, (np.frombuffer(data, "u1") * ~np.array(had_more)).tobytes()]
    del state["waiting"]


def load(learner: Learner, state: dict[str, Any], features: list[Any], n_classes: int) -> None:
    """Fill a new learner."""
    if sorted(state["features"]) != list(range(len(features))):
        raise ValueError("the weights do not match the features")
    places, statistics, stored = learner.places, learner.statistics, state["parts"]
    places.add([features[position] for position in state["features"]])
    room = stored["codebook"]["sizes"][0][0]
    if room % LANES or not len(places.dense) <= room <= len(stored["codebook"]["edges"][1]):
        raise ValueError("the codes do not match the features")
    layout.add_classes(learner, n_classes)
    layout.make_room(learner, room)
    if "waiting" in state and set(learner.correction.lagging_parts) <= stored.keys():
        learner.correction.begin_lag()
        learner.correction.waiting = deque(map(bytes, state["waiting"]))
    sizes = {axis: size for axis, size in statistics.sizes.items() if axis != "slot"}
    for name, part in learner.parts().items():
        arrays.load(part, stored[name], sizes)
    sample = statistics.sample
    check_sample(sample, n_classes)
    if sizes.get("entry", 0) > _MOST_ENTRIES:
        raise ValueError("an array is too long")
    statistics.sizes["slot"] = sizes["slot"]
    sample.remainders = [_remainder(each) for each in state.get("remainders", ())]
    book, codes = statistics.book, np.asarray(sample.codes)
    for place in range(len(places.dense)):
        book.is_level[place] = places.is_level(place)
    if "values" not in stored["sample"]:
        values = np.take_along_axis(np.asarray(book.centres)[: len(codes)], codes, axis=1)
        sample.values = np.where(codes == MISSING, np.nan, values)
    learner.derive()
    if statistics.forest is not None and "odds" not in stored["forest"]:
        boosting.rescore(statistics.forest)


def check_sample(sample: Any, n_classes: int) -> None:
    classes = np.asarray(sample.classes)
    if classes.max() >= n_classes or classes[sample.size :].max() >= 0:
        raise ValueError("a kept row has a wrong class")


def _remainder(stored: Any) -> list[Any] | None:
    if stored is not None and type(stored) is not list:
        raise ValueError("a kept row is malformed")
    return stored
