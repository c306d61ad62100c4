"""Train on a Dask DataFrame."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from streamnb._inner import Inner

from .._learning import Learned
from ..parallel.cluster import reduced
from ..reading.grid import Grid
from ..reading.inference import infer_column
from ..reading.number_formats import NumberFormat
from ..reading.options import LOOK_ROWS
from ..reading.spellings import Missing


def frame_kinds(frame: Any, scheduler: Any, warn: Callable[[str], None]) -> dict[Hashable, str]:
    """The kinds that a value's type does not show, from the first rows and for all partitions."""
    for part in frame.to_delayed():
        head = part.head(LOOK_ROWS).compute(scheduler=scheduler)
        if len(head):
            break
    kinds = {}
    for name, column in head.items():
        values = column.dropna().tolist()
        if column.dtype.name == "category":
            kinds[name] = "categorical"
        elif column.dtype.kind in "mM":
            warn(f"{name!r} holds dates or times, and is left out")
            kinds[name] = "ignore"
        elif values and all(isinstance(value, str) for value in values):
            look = Grid.of([[value] for value in values], 1, range(len(values)))
            found = infer_column(str(name), look, 0, NumberFormat(0, 0), Missing(()), _unheard)
            if found.kind == "ignored":
                warn(f"{name!r} is left out ({found.reason}); the model's kinds can overrule that")
            kinds[name] = "ignore" if found.kind == "ignored" else found.kind
    return kinds


def learn_frame(frame: Any, target: Hashable, model: Any, scheduler: Any) -> Any:
    """A new model: `model` after the rows that have a label, in the frame's order."""
    import dask

    delayed = dask.delayed  # type: ignore[attr-defined]
    empty = delayed(model.clone(), traverse=False)
    parts = [delayed(_learn)(part, target, empty) for part in frame.to_delayed()]
    first = delayed(Learned([model]), traverse=False)
    merged = reduced([first, *parts], delayed(Learned.followed_by))
    return merged.compute(scheduler=scheduler).models[0]


def _learn(part: Any, target: Hashable, empty: Any) -> Learned:
    model = empty.clone()
    part = part[part[target].notna()]
    rows = part.drop(columns=[target])
    if Inner(model).reads_bags and rows.shape[1] == 1 and rows.dtypes.iloc[0].kind not in "biuf":
        rows = rows.iloc[:, 0].fillna("")  # One column of text is the bag itself.
    if len(part):
        model.learn_many(rows, part[target])
    return Learned([model])


def _unheard(message: str) -> None:
    """The reader's warnings name flags, which mean nothing for a frame."""
