from collections.abc import Callable, Sequence
from typing import Any

from ..engine.engine import Engine
from .rows import Rows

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
) -> tuple[Any, Any, list[tuple[int, Exception]]]: ...
