"""Replay files as streams: reading, prequential evaluation, reports and the command line."""

from .evaluation.rows import prequential

__all__ = ["prequential"]
