"""A handler for each shop, as the state of a Bytewax dataflow, which saves and restores it.

pip install bytewax
mkdir recovery && python -m bytewax.recovery recovery 1
python -m bytewax.run examples/stream_processor.py:flow -r recovery -s 10 -b 0
"""

import random
from collections.abc import Iterator
from typing import Any

import bytewax.operators as op
from bytewax.connectors.stdio import StdOutSink
from bytewax.dataflow import Dataflow
from bytewax.testing import TestingSource

from streamnb import MixedNB
from streamnb.consume import Handler

Event = dict[str, Any]


def orders(count: int) -> Iterator[Event]:
    """Synthetic: one shop's dear orders come back, and the other's cheap ones."""
    rng = random.Random(0)
    for number in range(count):
        shop, price = rng.choice(["north", "south"]), rng.uniform(10, 100)
        outcome = "returned" if (price > 55) == (shop == "north") else "kept"
        yield {"shop": shop, "id": number, "x": {"price": price}}
        yield {"shop": shop, "id": number, "y": outcome}


def step(handler: Handler | None, event: Event) -> tuple[Handler, Event | None]:
    handler = handler or Handler(MixedNB(), max_waiting=10_000, max_correctable=1000)
    try:
        return handler, handler.handle(event)
    except (ValueError, TypeError) as error:  # One bad event must not stop the dataflow.
        return handler, {"id": event.get("id"), "error": str(error)}


def build(source: Any, sink: Any) -> Dataflow:
    flow = Dataflow("returns")
    events = op.key_on("shop", op.input("events", flow, source), lambda event: event["shop"])
    answers = op.stateful_map("learn", events, step)
    op.output("answers", op.filter_value("rows", answers, bool), sink)
    return flow


flow = build(TestingSource(orders(200)), StdOutSink())
