"""Learning from events: a handler to embed in any consumer."""

from .handler.handler import Handler

__all__ = ["Handler"]
