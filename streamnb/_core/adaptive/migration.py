"""AdaptiveNB's own state in snapshot format 1, as today's. The result is checked on loading."""

from __future__ import annotations

from array import array
from typing import Any

_MEMORIES = 3
_FAMILY_OF = {"gaussian": "number", "kernel": "number", "categorical": "level"}
# What each of a block's eight weights belonged to.
_TERMS = {
    "row": "class shares 0,class shares 1,class shares 2,previous label 0,prototypes 0,"
    "prototypes 1,,bias 0",
    "number": "histogram 0,histogram 1,histogram 2,lasting t 0,fast t 0,exact values 0,"
    "presence 0,slope 0",
    "level": "lasting levels 0,fading levels 0,fading levels 1,,,,presence 0,",
    "tokens": "tokens 0,tokens 1,tokens 2,tokens 3,tokens 4,tokens 5,,",
}


def from_format_1(state: dict[str, Any], kinds: list[str]) -> dict[str, Any]:
    families = [_FAMILY_OF.get(kinds[position], "tokens") for position, _ in state["sources"]]
    own: dict[str, list[bytes]] = {name: [] for name in _TERMS}
    own["row"].append(state["weights"])
    for family, (_, weights) in zip(families, state["sources"], strict=True):
        own[family].append(weights)
    live = _ensemble(state["timeline"], families, state["metric"])
    live["families"] = {
        name: {
            "terms": [term or None for term in terms.split(",")],
            "shared": state["families"][name],
            "own": own[name],
        }
        for name, terms in _TERMS.items()
    }
    lag = state["lag"] and {
        "ensemble": _ensemble(state["lag"]["timeline"], families, state["metric"]),
        "waiting": state["lag"]["waiting"],
    }
    positions = [position for position, _ in state["sources"]]
    return {"features": positions, "live": live, "lag": lag, "unsampled": True, "settled": False}


def _ensemble(timeline: dict[str, Any], families: list[str], relevances: bytes) -> dict[str, Any]:
    sequence, prototypes = timeline["sequence"], timeline["components"]
    on_row = {
        "previous label": _memories(sequence, 1, 2) | {"previous": timeline["previous"]},
        "prototypes": prototypes
        | {"classes": array("d", prototypes["classes"]).tobytes(), "relevances": relevances},
    }
    return {
        "rows": timeline["rows"],
        "epochs": timeline["epochs"],
        "totals": _totals(sequence["counts"], len(sequence["keys"]) // 8).tobytes(),
        "on_row": {"row": on_row},
        "on_features": [_experts(*pair) for pair in zip(families, timeline["tracks"], strict=True)],
    }


def _experts(family: str, old: dict[str, Any]) -> dict[str, Any]:
    if family == "tokens":
        return {}
    if family == "level":
        totals = _totals(old["counts"], len(old["keys"]) // 8)
        experts = {"fading levels": _memories(old, 1, 3)}
    else:
        totals = _totals(old["bins"]["counts"], len(old["bins"]["edges"]) // 8 + 1)
        experts = {
            "histogram": old["bins"],
            "fast t": old["moments"],
            "exact values": old["repeats"],
        }
    return experts | {"presence": totals[::_MEMORIES].tobytes()}


def _totals(counts: bytes, cells: int) -> array[float]:
    return array("d", counts[: len(counts) // (1 + cells)])


def _memories(tally: dict[str, Any], start: int, stop: int) -> dict[str, Any]:
    counts = array("d", tally["counts"])
    kept = (count for i, count in enumerate(counts) if start <= i % _MEMORIES < stop)
    return {"keys": tally["keys"], "counts": array("d", kept).tobytes()}
