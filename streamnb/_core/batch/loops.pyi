from collections.abc import Callable, Sequence
from typing import Any

from ..engine.engine import Engine
from .rows import Rows

class Lessons:
    def __init__(self, rows: Rows, labels: Sequence[Any], codes: Any, weights: Any) -> None: ...

class Late:
    errors: list[Exception]
    def __init__(self, parts: list[Lessons], which: Any, rows: Any, ends: Any) -> None: ...

def encode(values: list[Any], codes: Any) -> list[Any]: ...
def learn(
    engine: Engine, rows: Rows, labels: Sequence[Any], codes: Any, weights: Any = None
) -> None: ...
def predict(
    engine: Engine,
    rows: Rows,
    allocate: Callable[[int, str], Any],
    probabilities: bool,
    normalised: bool,
) -> tuple[list[Any], Any, Any]: ...
def prequential(
    engine: Engine,
    rows: Rows,
    labels: Sequence[Any],
    codes: Any,
    allocate: Callable[[int, str], Any],
    weights: Any = None,
    late: Late | None = None,
) -> tuple[Any, Any, list[tuple[int, Exception]]]: ...
