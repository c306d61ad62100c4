"""All that `streamnb.replay` may use of the consumer beyond `Handler`. None of this is public."""

from typing import Any

from ._loop import Loop, Schedule
from ._status import serving_metrics
from .handler.handler import Handler
from .handler.policy import Policy
from .store import checkpoint, folder
from .store.history import History
from .store.store import Store
from .transports import addresses
from .transports.http import MAX_BODY_BYTES

__all__ = [
    "MAX_BODY_BYTES",
    "History",
    "Loop",
    "Policy",
    "Schedule",
    "Store",
    "addresses",
    "checkpoint",
    "folder",
    "http_server",
    "operate",
    "policy_of",
    "serving_metrics",
]


def http_server() -> Any:
    try:
        from .transports.http import server
    except ModuleNotFoundError as error:
        raise ImportError('serve needs the serve extra: pip install ".[serve]"') from error
    return server


def policy_of(handler: Handler) -> Policy:
    return handler._policy


def operate(handler: Handler, policy: Policy) -> None:
    """Call it once the model's options are final."""
    handler._set_policy(policy)
