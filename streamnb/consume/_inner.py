"""All that `streamnb.replay` may use of the consumer beyond `Handler`. None of this is public."""

from ._loop import Loop, Schedule
from ._status import serving_metrics
from .handler.handler import Handler
from .handler.policy import Policy
from .store import checkpoint, folder
from .store.history import History
from .store.store import Store
from .transports import addresses

__all__ = [
    "History",
    "Loop",
    "Policy",
    "Schedule",
    "Store",
    "addresses",
    "checkpoint",
    "folder",
    "operate",
    "policy_of",
    "serving_metrics",
]


def policy_of(handler: Handler) -> Policy:
    return handler._policy


def operate(handler: Handler, policy: Policy) -> None:
    """Call it once the model's options are final."""
    handler._set_policy(policy)
