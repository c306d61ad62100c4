"""Train on a Dask DataFrame."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from streamnb._schema.inference import LOOK_ROWS, infer_kinds

from .._learning import Learned
from ..parallel.cluster import reduced, result


def frame_kinds(
    frame: Any, client: Any, warn: Callable[[str], None], dates: bool = False
) -> dict[Hashable, str]:
    """The kinds that a value's type does not show, from the first rows and for all partitions."""
    for part in frame.to_delayed():
        head = _computed(part.head(LOOK_ROWS), client)
        if len(head):
            break
    return infer_kinds(head, warn, dates=dates)


def learn_frame(frame: Any, target: Hashable, model: Any, client: Any) -> Any:
    """A new model: `model` after the rows that have a label, in the frame's order."""
    import dask

    delayed = dask.delayed  # type: ignore[attr-defined]
    empty = delayed(model.clone(), traverse=False)
    parts = [delayed(_learn)(part, target, empty) for part in frame.to_delayed()]
    first = delayed(Learned([model]), traverse=False)
    merged = reduced([first, *parts], delayed(Learned.followed_by))
    return _computed(merged, client).models[0]


def _computed(delayed: Any, client: Any) -> Any:
    return delayed.compute() if client is None else result(client.compute(delayed))


def _learn(part: Any, target: Hashable, empty: Any) -> Learned:
    model = empty.clone()
    part = part[part[target].notna()]
    rows = part.drop(columns=[target])
    if model.tags.reads_bags and rows.shape[1] == 1 and rows.dtypes.iloc[0].kind not in "biuf":
        rows = rows.iloc[:, 0].fillna("")  # One column of text is the bag itself.
    if len(part):
        model.learn_many(rows, part[target])
    return Learned([model])
