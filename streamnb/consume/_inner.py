"""All that `streamnb.replay` may use of the consumer beyond `Handler`. None of this is public."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .._base.classifier import Classifier
from ._handler import Handler
from ._loop import Loop, Schedule
from ._status import serving_metrics
from .handler.policy import ON_DISK, OptionError, Policy
from .handler.renames import Renames
from .handler.tenancy import detach
from .store import checkpoint, folder, rules
from .store.deployment import edit, replace_model
from .store.history import History
from .store.recovery import reading_model
from .store.store import Store
from .transports import addresses
from .transports.http import MAX_BODY_BYTES

__all__ = [
    "MAX_BODY_BYTES",
    "ON_DISK",
    "History",
    "Loop",
    "OptionError",
    "Policy",
    "Renames",
    "Schedule",
    "Store",
    "addresses",
    "checkpoint",
    "detach",
    "edit",
    "folder",
    "http_server",
    "opening",
    "reading_model",
    "replace_model",
    "rules",
    "serving_metrics",
]


def http_server() -> Any:
    try:
        from .transports.http import server
    except ModuleNotFoundError as error:
        raise ImportError('serve needs the serve extra: pip install ".[serve]"') from error
    return server


@contextmanager
def opening(
    state: Path, new_model: Callable[[], Classifier], encoder: Any, options: dict[str, Any]
) -> Iterator[Store]:
    """`Handler.open`, for a caller that makes the first commit and ends the run itself."""
    handler = Handler._open_unsaved(state, new_model, None, encoder, options)
    try:
        yield handler._open_store()
    finally:
        handler._abandon()
