"""What a model refuses: single rows of a batch, and a target that is no set of classes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from streamnb._base.frames import core_rows

MOST_CELLS = 1 << 17  # Probabilities held at once per model, however many classes there are.

Refused = list[tuple[int, Exception]]
_Result = TypeVar("_Result")


def accepted_parts(
    call: Callable[[slice], _Result], rows: range, refused: Refused
) -> Iterator[tuple[range, _Result]]:
    """Each run of `rows` that `call` takes, with its result. The other rows join `refused`.

    A model takes a batch whole or not at all, so halving it finds the rows at fault.
    """
    try:
        result = call(slice(rows.start, rows.stop))
    except (TypeError, ValueError) as error:
        cause = str(error).removeprefix("row 0: ")  # The user is told the row's line instead.
    else:
        yield rows, result
        return
    if len(rows) == 1:
        refused.append((rows[0], ValueError(cause)))
    elif rows:
        yield from accepted_parts(call, rows[: len(rows) // 2], refused)
        yield from accepted_parts(call, rows[len(rows) // 2 :], refused)


def predicted_parts(
    model: Any, names: Any, columns: list[Any], size: int, refused: Refused
) -> Iterator[tuple[range, tuple[Any, Any]]]:
    """Each run of rows that the model answers, with the probabilities and predicted classes."""

    def predict(part: slice) -> tuple[Any, Any]:
        cells = [column[part] for column in columns]
        _, chances, best = model._predict_rows(core_rows(names, cells, part.stop - part.start))
        return chances, best

    rows, most = range(size), max(1, MOST_CELLS // max(1, len(model.classes_)))
    for start in rows[::most]:
        yield from accepted_parts(predict, rows[start : start + most], refused)


def check_classes(model: Any, classes: int) -> None:
    """Stop at the limit, since skipping the later classes would make a misleading model."""
    if classes > model.max_classes:
        raise ValueError(
            f"the target has more than {model.max_classes:,} classes: is it an id or a "
            "measurement? If not, raise --max-classes"
        )
