from collections.abc import Iterable

from ..engine.engine import Engine

class AdaptiveEngine(Engine):
    def _set_delay(self, rows: float) -> None: ...
    def _mute(self, terms: Iterable[tuple[str, int]]) -> None: ...
