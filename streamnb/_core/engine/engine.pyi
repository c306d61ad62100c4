from collections.abc import Mapping
from typing import Any

from .context import Context

class Engine:
    def _start(
        self,
        context: Context,
        makers: dict[str, type],
        kinds: dict[Any, str],
        default_kind: str | None,
        whole: bool,
    ) -> None: ...
    def _tune(
        self,
        alpha: float,
        var_smoothing: float,
        unknown: str,
        priors: Mapping[Any, float] | str | bool | None,
    ) -> None: ...
    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None: ...
    def predict_one(self, x: Any) -> Any: ...
    def predict_proba_one(self, x: Any) -> dict[Any, float]: ...
    def joint_log_likelihood(self, x: Any) -> dict[Any, float]: ...
    def unlearn_one(self, x: Any, y: Any, w: float = 1.0, *, age: float = 0) -> None: ...
    @property
    def classes_(self) -> list[Any]: ...
    @property
    def class_counts(self) -> dict[Any, float]: ...
