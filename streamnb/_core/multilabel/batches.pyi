from typing import Any

from ..batch.rows import Rows
from .model import MultiLabelEngine

def learn(engine: MultiLabelEngine, rows: Rows, sets: list[Any], weights: Any) -> None: ...
