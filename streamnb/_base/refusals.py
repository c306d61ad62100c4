"""Going on past the rows of a batch that a model refuses."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from .._schema.wording import option
from .batch import Batch, Refused
from .classifier import Classifier

MOST_CELLS = 1 << 17  # Probabilities held at once per model, however many classes there are.

_Result = TypeVar("_Result")


def accepted_parts(
    call: Callable[[Batch], _Result], batch: Batch, rows: range, refused: Refused
) -> Iterator[tuple[range, _Result]]:
    """Each run of `rows` that `call` takes, with its result. The other rows join `refused`.

    A model takes a batch whole or not at all, so halving it finds the rows at fault.
    """
    try:
        result = call(batch if len(rows) == len(batch) else batch[rows.start : rows.stop])
    except (TypeError, ValueError) as error:
        cause = str(error).removeprefix("row 0: ")  # The user is told the row's line instead.
    else:
        yield rows, result
        return
    if len(rows) == 1:
        refused.append((rows[0], ValueError(cause)))
    elif rows:
        yield from accepted_parts(call, batch, rows[: len(rows) // 2], refused)
        yield from accepted_parts(call, batch, rows[len(rows) // 2 :], refused)


def predicted_parts(
    model: Classifier, features: Batch, refused: Refused
) -> Iterator[tuple[range, tuple[list[Any], Any, Any]]]:
    """Each run of rows that the model answers, with the labels, probabilities and predictions."""
    rows, most = range(len(features)), max(1, MOST_CELLS // max(1, len(model.classes_)))
    for start in rows[::most]:
        yield from accepted_parts(
            model._predict_features, features, rows[start : start + most], refused
        )


def check_classes(model: Any, classes: int) -> None:
    """Stop at the limit, since skipping the later classes would make a misleading model."""
    if classes > model.max_classes:
        raise ValueError(
            f"the target has more than {model.max_classes:,} classes: is it an id or a "
            f"measurement? If not, raise {option('max_classes')}"
        )
