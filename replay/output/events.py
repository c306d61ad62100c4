"""A table's rows as the events that `streamnb consume` reads."""

from __future__ import annotations

import json
import sys
from collections.abc import Container, Iterable
from typing import Any

from streamnb._base.batch import Batch
from streamnb._schema.records import rows_of

from ..evaluation.arrivals import Arrivals


def weight_key(features: Container[Any]) -> str:
    """No feature's name, since a consumer would take that feature for the weight."""
    key = "weight"
    while key in features:
        key = f"row_{key}"
    return key


def write_events(batches: Iterable[Batch], arrivals: Arrivals | None, weight: str) -> None:
    """Print one event a line. With `arrivals`, each label is a later event of its own."""
    waiting: dict[int, dict[str, Any]] = {}
    ticket = 0

    def write(ticket: int, **fields: Any) -> None:
        sys.stdout.write(json.dumps({"id": ticket + 1, **fields}, default=list) + "\n")

    for batch in batches:
        plan = arrivals.plan(batch).due() if arrivals else None
        rows = zip(rows_of(batch.names, batch.columns), batch.codes.tolist(), strict=True)
        for position, (row, code) in enumerate(rows):
            x = {name: value for name, value in row.items() if value is not None}
            own = {} if batch.weights is None else {weight: batch.weights[position]}
            owner = {} if batch.tenants is None else {"tenant": batch.tenants[position]}
            if plan:
                for due in plan[position]:
                    write(due, **waiting.pop(due))
                waiting[ticket] = {**owner, "y": batch.labels[code]}
                write(ticket, **owner, x=x, **own)
            else:
                write(ticket, **owner, x=x, y=batch.labels[code], **own)
            ticket += 1
        sys.stdout.flush()
    for due in arrivals.drain().tolist() if arrivals else ():
        write(due, **waiting.pop(due))
