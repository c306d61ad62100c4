"""What a model refuses: single rows of a batch, and a target that is no set of classes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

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


def check_classes(model: Any, classes: int) -> None:
    """Stop at the limit, since skipping the later classes would make a misleading model."""
    if classes > model.max_classes:
        raise ValueError(
            f"the target has more than {model.max_classes:,} classes: is it an id or a "
            "measurement? If not, raise --max-classes"
        )
