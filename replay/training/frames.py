"""Train on a Dask DataFrame."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from streamnb._base.fit import prepare_for_frame
from streamnb._schema.inference import LOOK_ROWS

from ..parallel.cluster import reduced, result
from ..parallel.learned import Learned


def learn_frame(frame: Any, target: Hashable, model: Any, client: Any) -> Any:
    """Prepare `model`, and return a copy that has learned the rows with a label, in order."""
    import dask

    for part in frame.to_delayed():
        if len(head := _computed(part.head(LOOK_ROWS), client)):
            break
    prepare_for_frame(model, head.drop(columns=[target]))
    delayed = dask.delayed  # type: ignore[attr-defined]
    empty = model.clone()
    empty._set_schema(model._schema)
    empty = delayed(empty, traverse=False)
    parts = [delayed(_learn)(part, target, empty) for part in frame.to_delayed()]
    first = delayed(Learned([model]), traverse=False)
    merged = reduced([first, *parts], delayed(Learned.followed_by))
    return _computed(merged, client).models[0]


def _computed(delayed: Any, client: Any) -> Any:
    return delayed.compute() if client is None else result(client.compute(delayed))


def _learn(part: Any, target: Hashable, empty: Any) -> Learned:
    model = empty.clone(include_attributes=True)
    if len(part := part[part[target].notna()]):
        model.learn_many(part.drop(columns=[target]), part[target])
    return Learned([model])
