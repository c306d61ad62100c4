"""Learning from events: a handler to embed in any consumer."""

from ._handler import Handler

__all__ = ["Handler"]
