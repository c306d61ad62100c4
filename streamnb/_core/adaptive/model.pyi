from typing import Any

from ..engine.engine import Engine
from .learner import Learner

ORDERS: tuple[str, ...]

class AdaptiveEngine(Engine):
    _columns: dict[Any, bool]
    @property
    def _learner(self) -> Learner: ...
    def _familiarity(self, x: Any) -> float: ...
    def _adapt(self, order: str, label_delay: float, max_bytes: float) -> None: ...
    def _redact(self, state: dict[str, Any]) -> None: ...
