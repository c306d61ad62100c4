"""Replay files as streams: reading, prequential evaluation, reports and the command line."""
