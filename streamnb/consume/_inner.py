"""All that `streamnb.replay` may use of the consumer beyond `Handler`. None of this is public."""

from .._answers import Answering
from ._loop import Loop, Schedule
from ._status import serving_metrics
from .handler import delay
from .handler.events import label_text
from .handler.matching import COLUMNS, Spellings, declared_columns, role_of
from .store import checkpoint, folder
from .store.store import Store
from .transports import addresses

__all__ = [
    "COLUMNS",
    "Answering",
    "Loop",
    "Schedule",
    "Spellings",
    "Store",
    "addresses",
    "checkpoint",
    "declared_columns",
    "delay",
    "folder",
    "label_text",
    "role_of",
    "serving_metrics",
]
