"""The checkpoints of formats 1 and 2, as today's."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from typing import Any
from zlib import crc32

from ..._base.asking import Asking
from ..handler.clock import Clock
from ..handler.lineage import Holding, Lineage
from ..handler.provenance import Provenance
from ..handler.watch import Watch


def from_format_1(state: dict[str, Any]) -> tuple[dict[str, Any], bytes, list[dict[str, Any]]]:
    """The state, the model and the rows of format 2. One envelope held them, with no journal."""
    stores = state.pop("stores")
    state |= {
        "evicted": {name: store["evicted"] for name, store in stores.items()},
        "journal": None,
        "policy": {},
        "clock": astuple(Clock()),
        "lineage": astuple(Lineage()),
        "watch": Watch().state(),
    }
    return state, state.pop("model"), [{"store": name, **store} for name, store in stores.items()]


def from_format_2(
    state: dict[str, Any], rows: Iterable[dict[str, Any]]
) -> tuple[dict[str, Any], Iterator[dict[str, Any]]]:
    """Every kept row was in the file, and a row was learned when it was scored."""
    counters = defaultdict(int, state["counters"])
    counters["taught"] = state["scores"][0] - counters["only_scored"]
    counters["expired"] += state["evicted"]["waiting"]
    policy = state["options"] | state["policy"]
    new: dict[str, Any] = {"delays": (), "admission": (), "partitions": [None, []], "is_old": True}
    new["asking"] = Asking().state()
    new |= _ancestry(state)
    state = state | {"policy": policy, "counters": counters, **new}
    return state, (_with_ages(part, counters["events"]) for part in rows)


def _ancestry(state: dict[str, Any]) -> dict[str, Any]:
    """A model that lacks the first lessons has most likely come from elsewhere."""
    version, kept_at, inherited, since, versions, *_ = state["lineage"]
    held = {n: Holding(spans, int(bool(spans and spans[0][0]))) for n, spans in versions.items()}
    origin = int([*inherited, [since]][0][0] > 0)
    origins = max([origin, *(each.origin for each in held.values())])
    checksum = crc32(repr([state["stats"], state["scores"]]).encode())
    return {
        "lineage": astuple(Lineage(version, kept_at, inherited, since, held, origin=origin)),
        "provenance": astuple(Provenance(bytearray([checksum % 256]), origins=origins)),
    }


def _with_ages(part: dict[str, Any], events: int) -> dict[str, Any]:
    """A label without a row waited for ever. Its wait begins now."""
    count = len(part["ids"])
    ages = {"ticks": [events] * count, "turns": [math.inf] * count}
    return part | ages if part["store"] == "early" else part
