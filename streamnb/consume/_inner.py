"""All that `streamnb.replay` may use of the consumer beyond `Handler`. None of this is public."""

from ._loop import Loop, Schedule
from ._status import serving_metrics
from .store import checkpoint, folder
from .store.store import Store
from .transports import addresses

__all__ = [
    "Loop",
    "Schedule",
    "Store",
    "addresses",
    "checkpoint",
    "folder",
    "serving_metrics",
]
