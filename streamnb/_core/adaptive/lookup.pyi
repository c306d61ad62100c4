from collections.abc import Container
from typing import Any

from .learner import Learner

def slots_of(
    learner: Learner, row: dict[Any, Any], c: int, optional: Container[Any]
) -> list[int]: ...
