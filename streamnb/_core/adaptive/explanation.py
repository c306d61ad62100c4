"""The scores of the row last scored, as parts that a person can read."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..likelihoods.encoded_text import EncodedText
from ..likelihoods.vector import SHOWN, Vector
from .constants import LANES, MISSING

if TYPE_CHECKING:
    from .learner import Learner

Part = tuple[Any, Any, Any]  # a feature, a value, and scores by class

_RULES = 8  # that are named
_RULE_FEATURES = 3  # at most, in a rule
_TOKEN_LANES = 6


def explain(learner: Learner, x: Any, scores: list[float]) -> list[Part]:
    """Whatever no other part accounts for is the prior's."""
    base, n = learner.base, len(scores)
    dense, bags, (voted, last) = base.contributions()
    by_place = np.zeros((len(learner.statistics.book.sizes) // LANES, n, LANES))
    gain, votes = 1.0, np.zeros(n)
    if learner.correcting:
        corrected, fading, (_, whole) = learner.correction.contributions()
        gain, votes = _weights(learner.correction.row_weights, n, 0), whole[0, :, 1:3].sum(1)
        for positions, chunks in (corrected, fading):
            np.add.at(by_place, positions % max(len(by_place), 1), chunks)
    counted = gain * (_weights(base.last_weights, n, 0, *voted) if len(last) else np.ones(n))
    np.add.at(by_place, dense[0] % max(len(by_place), 1), dense[1] * counted[:, None])
    parts: list[Part] = []
    held = learner.places.held()
    for name, place in held:
        if place >= 0:
            parts.append((name, x[name], by_place[place // LANES, :, place % LANES]))
        else:
            chunk = bags[1][bags[0].tolist().index(-1 - place)]
            found = _bag(learner, -1 - place, chunk)
            parts += [(name, value, part * counted) for value, part in found]
    if len(last) and len(dense[0]):
        weight = gain * _weights(base.last_weights, n, 1, *voted)
        rules = _rules(learner, {place: (name, x[name]) for name, place in held}, n)
        parts += [(rule, None, weight * part) for rule, part in rules if (weight * part).any()]
        if (votes := votes + gain * last[0, :, 2:4].sum(1)).any():
            parts.append(("similar rows", None, votes))
    prior = ("prior", None, np.array(scores) - sum(part[2] for part in parts))
    return [(name, value, part.tolist()) for name, value, part in (prior, *parts)]


def _weights(weights: Any, n: int, lane: int, family: int = 0) -> Any:
    common = weights.shared[0, family, lane] + weights.own[0, family, lane]
    return np.add(weights.by_class[0, :n, family, lane], common)


def _bag(learner: Learner, place: int, chunk: Any) -> Iterator[tuple[Any, Any]]:
    """The part with the value None has a text's pieces, and any clipping."""
    feature = learner.places.bags[place]
    if isinstance(feature, Vector):
        yield SHOWN, chunk.sum(1)
        return
    tokens, parts = learner.base.token_contributions(place)
    yield from zip(tokens, parts, strict=True)
    if isinstance(feature, EncodedText):
        yield SHOWN, chunk[:, _TOKEN_LANES:].sum(1)
    rest = chunk[:, :_TOKEN_LANES].sum(1) - parts.sum(0)
    if np.abs(rest).max() > 1e-5:
        yield None, rest


def _rules(learner: Learner, row: dict[int, Any], n: int) -> list[tuple[str, Any]]:
    """A tree's say goes to the strongest split on the row's way through it, and those just above.

    Trees with the same features share a rule, worded as most of them have it.
    """
    forest = learner.statistics.forest
    scores: dict[frozenset[int], Any] = defaultdict(float)
    masks: dict[frozenset[int], dict[int, Counter[int]]] = defaultdict(dict)
    for tree in range(forest.n_trees):
        values, steps = forest.path(tree)
        rule: dict[int, int] = {}
        strongest = max(range(len(steps)), key=lambda i: steps[i][2], default=-1)
        for place, mask, _ in reversed(steps[: strongest + 1]):
            if len(rule) < _RULE_FEATURES:
                rule.setdefault(place, mask)
        key = frozenset(rule)
        scores[key] += values[:n] - values[:n].mean(dtype=float)
        for place, mask in rule.items():
            masks[key].setdefault(place, Counter())[mask] += np.ptp(values[:n])
    ranked = sorted((key for key in scores if key), key=lambda key: -np.ptp(scores[key]))
    rules = [
        (" & ".join(_condition(learner, *each, row) for each in masks[key].items()), scores[key])
        for key in ranked[:_RULES]
    ]
    others = [("other rules", sum(scores[key] for key in ranked[_RULES:]))]
    return rules + others[: len(ranked) > _RULES]


def _condition(learner: Learner, place: int, masks: Counter[int], row: dict[int, Any]) -> str:
    book = learner.statistics.book
    if place not in row:
        return f"{learner.places.name(place)} is missing"
    name, value = row[place]
    ((mask, _),) = masks.most_common(1)
    codes = [code for code in range(min(book.sizes[place], MISSING)) if mask >> code & 1]
    if book.is_level[place] or not codes:
        return f"{name} is {value}"
    if codes[0]:
        return f"{name} > {_bound(book, place, codes[0] - 1, value)}"
    if codes[-1] < book.sizes[place] - 1:
        return f"{name} ≤ {_bound(book, place, codes[-1], value)}"
    return f"{name} is present"


def _bound(book: Any, place: int, code: int, value: float) -> str:
    """The top of a bin, in as few digits as keep its neighbours and the row's value apart."""
    edge, (below, above) = book.edges[place, code], book.centres[place, code : code + 2]
    whole = [float(math.floor(edge))] if math.isfinite(edge) and value == int(value) else []
    for near in (*whole, *(float(f"{edge:.{digits}g}") for digits in range(2, 17))):
        if below <= near < above and (value <= near) == (value <= edge):
            return f"{near:.15g}"
    return repr(edge)
