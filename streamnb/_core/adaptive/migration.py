"""AdaptiveNB's own state in snapshot formats 1 and 2, as today's.

Both have each number's histogram, the weights of the terms, and prototypes. Format 2 also has a
sample of rows, from which the forest and the weights are trained. In format 1 the prototypes
stand in for it, and the weights are the stored ones.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..likelihoods.encoded_text import EncodedText
from ..likelihoods.gaussian import Gaussian
from ..likelihoods.phrase import Phrase
from ..likelihoods.vector import Vector
from . import arrays, layout, storage
from .constants import MAX_COLUMNS, MISSING
from .row import level_fingerprint
from .textbook import class_moments, level_counts

if TYPE_CHECKING:
    from .learner import Learner

_FAMILIES = {
    Gaussian: "number",
    Phrase: "level",
    Vector: "vector",
    EncodedText: "encoded text",
}
# What each of a block's eight weights belonged to in format 1.
_TERMS = {
    "row": "class shares 0,class shares 1,class shares 2,,prototypes 0,prototypes 1,,bias 0",
    "number": "histogram 0,histogram 1,,lasting t 0,,exact values 0,,slope 0",
    "level": "lasting levels 0,fading levels 0,,,,,,",
    "tokens": "tokens 0,tokens 1,tokens 2,tokens 3,tokens 4,tokens 5,,",
}
# The stored terms whose weights each of today's takes over.
_DENSE = [
    ("histogram 0", "histogram 1", "exact values 0", "lasting levels 0", "fading levels 0"),
    ("lasting t 0",),
    ("slope 0",),
]
_FEWEST_REHEARSED = 512  # rows; fewer teach the weights less than they know
_PRIOR = [("class shares 0", "class shares 1", "class shares 2"), ("bias 0",)]


def migrate(learner: Learner, state: dict[str, Any], features: list[Any], weights: Any) -> None:
    """Fill a new learner. `weights` are the classes'."""
    if "timeline" in state:
        state = _from_format_1(state, features)
    if sorted(state["features"]) != list(range(len(features))):
        raise ValueError("the weights do not match the features")
    n, statistics = len(weights), learner.statistics
    layout.add_classes(learner, n)
    layout.add_features(learner, [features[position] for position in state["features"]])
    places = [learner.places.place_of(features[position]) for position in state["features"]]
    np.asarray(statistics.shares)[:n] = np.asarray(statistics.lasting.totals)[:n] = weights
    live = state["live"]
    for place, position, experts in zip(
        places, state["features"], live["on_features"], strict=True
    ):
        if place >= 0 and learner.places.is_level(place):
            _take_levels(statistics, place, level_counts(features[position]))
        elif place >= 0:
            _take_number(statistics, place, experts["histogram"], class_moments(features[position]))
    sampled = "rehearsal" in state and not state["unsampled"]
    if sampled:
        rows = _reservoir(state["rehearsal"]["reservoir"], places, learner)
    else:
        rows = _prototypes(live["on_row"]["row"]["prototypes"], places)
    _take_weights(learner, live["families"], places, n)
    _take_rows(learner, rows, sampled, weights)
    for part in learner.parts().values():  # Nothing has checked the stored numbers yet.
        arrays.load(part, arrays.dump(part), dict(statistics.sizes))
    storage.check_sample(statistics.sample, n)
    for each in learner.weights():
        each.save()
    learner.derive()
    statistics.trim()
    for place in range(len(learner.places.dense) if sampled else 0):
        statistics.review(place)
    if sampled and len(rows) >= _FEWEST_REHEARSED:
        learner.refit(3 * len(rows))
    if state["settled"]:
        learner.finalize()


def _from_format_1(state: dict[str, Any], features: list[Any]) -> dict[str, Any]:
    positions = [position for position, _ in state["sources"]]
    own: dict[str, list[bytes]] = {name: [] for name in _TERMS} | {"row": [state["weights"]]}
    for position, weights in state["sources"]:
        own[_family(features[position])].append(weights)
    prototypes = state["timeline"]["components"]
    prototypes = prototypes | {"classes": np.array(prototypes["classes"], float).tobytes()}
    live = {
        "on_features": [
            {"histogram": (old or {}).get("bins")} for old in state["timeline"]["tracks"]
        ],
        "on_row": {"row": {"prototypes": prototypes}},
        "families": {
            name: {"terms": terms.split(","), "shared": state["families"][name], "own": own[name]}
            for name, terms in _TERMS.items()
        },
    }
    return {"features": positions, "live": live, "settled": False}


def _take_levels(statistics: Any, place: int, counts: dict[Any, list[float]]) -> None:
    book, cells = statistics.book, np.asarray(statistics.lasting.cells)[place]
    commonest = sorted(counts, key=lambda level: -sum(counts[level]))[: MISSING - 1]
    common = {level_fingerprint(level): level for level in commonest if sum(counts[level]) >= 4}
    for code, fingerprint in enumerate(sorted(common), 1):
        book.edges[place, code - 1] = book.centres[place, code] = fingerprint
        own = counts.pop(common[fingerprint])
        cells[code, : len(own)] = own
    for own in counts.values():
        cells[0, : len(own)] += own
    book.sizes[place] = 1 + len(common)
    book.seen[place] = book.reviewed[place] = int(min(cells.sum(), 2**60))


def _take_number(statistics: Any, place: int, histogram: dict[str, Any], moments: Any) -> None:
    book, lasting, n = statistics.book, statistics.lasting, len(moments)
    edges, values = np.frombuffer(histogram["edges"]), np.frombuffer(histogram["sample"])
    counts = np.frombuffer(histogram["counts"]).reshape(len(edges) + 2, n, 3)[:, :, 0]
    masses, means, variances = np.array(moments, float).reshape(n, 3).T
    np.asarray(lasting.cells)[place, : len(edges) + 1, :n] = (
        counts[1:] * masses / np.maximum(counts[0], 1e-300)
    )
    for array, column in (
        (lasting.masses, masses),
        (lasting.means, means),
        (lasting.variances, variances),
    ):
        np.asarray(array)[:n, place] = column
    np.asarray(book.edges)[place, : len(edges)] = edges
    codes = np.searchsorted(edges, values)
    for code, edge in enumerate([*edges, np.nextafter(edges[-1], np.inf) if len(edges) else 0]):
        own = values[codes == code]
        book.centres[place, code] = own[0] + (own - own[0]).mean() if len(own) else edge
    book.sizes[place], book.origins[place] = len(edges) + 1, histogram["centre"]
    book.scales[place] = histogram["spread"] and 1 / histogram["spread"]
    book.seen[place] = book.reviewed[place] = histogram["seen"]


# A row is its class, its weight, its values by place, and its remainder.
Rows = list[tuple[int, float, dict[int, float], Any]]


def _reservoir(reservoir: dict[str, Any], places: list[int], learner: Learner) -> Rows:
    facts = np.frombuffer(reservoir["facts"]).reshape(
        -1, 6
    )  # slot, class, lines, weight, born, key
    lines = np.frombuffer(reservoir["rows"]).reshape(-1, 2)
    stops = facts[:, 2].cumsum().astype(int)
    rows: Rows = []
    for i in facts[:, 4].argsort(kind="stable").tolist():
        own = lines[stops[i] - int(facts[i, 2]) : stops[i]].tolist()
        values: dict[int, float] = {}
        remainder: list[Any] = []
        for (old, value), kept in zip(own, reservoir["kept"][i] or [None] * len(own), strict=True):
            place = places[int(old)]
            if 0 <= place < MAX_COLUMNS:
                values[place] = value if kept is None else level_fingerprint(kept)
            if kept is not None or place >= MAX_COLUMNS:
                remainder += learner.places.name(place), value if kept is None else kept
        rows.append((int(facts[i, 1]), facts[i, 3], values, remainder or None))
    return rows


def _prototypes(prototypes: dict[str, Any], places: list[int]) -> Rows:
    masses, classes = np.frombuffer(prototypes["masses"]), np.frombuffer(prototypes["classes"])
    centres = np.frombuffer(prototypes["centres"]).reshape(-1, len(masses)).T.tolist()
    return [
        (
            int(c),
            1.0,
            {at: x for at, x in zip(places, centre, strict=False) if at >= 0 and x == x},
            None,
        )
        for mass, c, centre in zip(masses, classes, centres, strict=True)
        if mass
    ]


def _take_rows(learner: Learner, rows: Rows, complete: bool, weights: Any) -> None:
    statistics, sample = learner.statistics, learner.statistics.sample
    room = statistics.sizes["slot"] = max(len(rows) + 3, statistics.sizes["slot"])
    for part in statistics.parts().values():
        arrays.grow(part, "slot", room)
    values, offered = np.asarray(sample.values), np.asarray(sample.offered)
    for slot, (c, weight, by_place, _) in enumerate(rows):
        values[list(by_place), slot] = list(by_place.values())
        offered[c] += 1
        sample.classes[slot], sample.weights[slot], sample.copies[slot] = c, weight, 1
        sample.numbers[slot], sample.times[slot], sample.complete[slot] = offered[c], slot, complete
    sample.remainders = [row[3] for row in rows]
    sample.size, sample.time = len(rows), max(len(rows), int(weights.any()))
    for place in range(len(values)):
        statistics.encode_column(place)


def _take_weights(learner: Learner, families: dict[str, Any], places: list[int], n: int) -> None:
    base = learner.base
    for weights in (base.dense_weights, base.bag_weights, base.prior_weights, base.last_weights):
        np.asarray(weights.shared)[:] = 0
    members = {name: iter(family["own"]) for name, family in families.items()}

    def next_weights(name: str) -> dict[str, Any]:
        """By term: the weight for all classes, each class's part, and their sums of squares."""
        family = families[name]
        own = np.frombuffer(next(members[name])).reshape(1 + n, 2, -1).copy()
        own[0] += np.frombuffer(family["shared"]).reshape(2, -1) * [[1], [0]]
        return {term: own[:, :, i].T for i, term in enumerate(family["terms"])}

    def put(weights: Any, at: tuple[int, int], stored: list[Any]) -> None:
        for own in stored:
            np.asarray(weights.own)[:2, *at] += own[:, 0]
            np.asarray(weights.by_class)[:2, :n, *at] += own[:, 1:]

    row = next_weights("row")
    for lane, terms in enumerate(_PRIOR):
        put(base.prior_weights, (0, lane), [row[term] for term in terms])
    votes = 2 * row["prototypes 1"][0, 0], 2 * row["prototypes 0"][0, 0]
    np.asarray(base.last_weights.shared)[0, :, :4] = 1, 0, *votes
    for place in places:
        stored = next_weights(_family((learner.places.dense + learner.places.bags[::-1])[place]))
        for i, terms in enumerate(_DENSE if place >= 0 else [(term,) for term in stored if term]):
            at = (i, place) if place >= 0 else (-1 - place, i)
            weights = base.dense_weights if place >= 0 else base.bag_weights
            put(weights, at, [stored[term] for term in terms if term in stored])


def _family(feature: Any) -> str:
    return next((name for kind, name in _FAMILIES.items() if isinstance(feature, kind)), "tokens")
