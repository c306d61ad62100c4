"""Replay files as streams: reading, prequential evaluation, reports and the command line."""

from ._prequential import prequential

__all__ = ["prequential"]
