from typing import Any

from ..engine.engine import Engine
from .learner import Learner

ORDERS: tuple[str, ...]

class AdaptiveEngine(Engine):
    _columns: dict[Any, bool]
    @property
    def _learner(self) -> Learner: ...
    def _privately(self, ask: Any, *arguments: Any) -> Any: ...
    def _adapt(self, order: str, label_delay: float, max_bytes: float) -> None: ...
    def _redact(self, state: dict[str, Any]) -> None: ...
