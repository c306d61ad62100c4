"""A model on its way to another process, with the rows that its own pickle leaves out."""

import copy
from dataclasses import dataclass
from typing import Any, TypeVar

Model = TypeVar("Model")


@dataclass
class Whole:
    """Unpickling or copying this gives the model itself."""

    model: Any

    @staticmethod
    def restored(kind: type[Model], stored: dict[str, Any]) -> Model:
        model = kind.__new__(kind)
        model.__setstate__(stored)  # type: ignore[attr-defined]
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return Whole.restored, (type(self.model), self.model.__getstate__(whole=True))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return copy.deepcopy(self.model, memo)
