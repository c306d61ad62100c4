from collections.abc import Iterable, Sequence
from typing import Any

class Rows:
    def objects(self, name: Any) -> Sequence[Any]: ...
    @property
    def size(self) -> int: ...

class WholeRows(Rows):
    def __init__(self, rows: Iterable[Any]) -> None: ...

class Columns(Rows):
    def __init__(self, names: Sequence[Any], columns: Sequence[Any], size: int) -> None: ...

class Sparse(Rows):
    def __init__(
        self, names: Sequence[Any] | None, matrix: tuple[Any, Any, Any, int], size: int
    ) -> None: ...
