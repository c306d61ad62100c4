from collections.abc import Hashable
from typing import Any

def threshold_of(given: Any, best: float, label: Hashable) -> float: ...
