from collections.abc import Iterable
from typing import Any

from ..engine.engine import Engine

ORDERS: tuple[str, ...]

class AdaptiveEngine(Engine):
    _embeddings: Any
    def _samples(self) -> list[tuple[str, Any]]: ...
    @property
    def _answers_by(self) -> str: ...
    def _adapt(self, order: str, label_delay: float, max_bytes: float) -> None: ...
    def _mute(self, terms: Iterable[str]) -> None: ...
