"""Whether a state folder may hold anything under an id that its handler lacks.

A row that is no longer kept may still be in the snapshot, the journal or the database.
Its id is always beside it, and reading costs less than rewriting.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ..._schema.spellings import integer_or_text
from ..handler.database import Database
from ..handler.events import Key
from . import checkpoint, journal

_MOST_SOUGHT = 32  # Past this, a rewrite is the quicker.
_CHUNK_BYTES, _PATTERN_BYTES = 2**20, 32
_UNESCAPED = re.compile(rb"[A-Za-z0-9_.@-]+")  # in JSON


def may_hold(folder: Path, database: Database, sought: list[Key]) -> bool:
    """Each is in the journal once, as the event that asks for its erasure."""
    patterns = [_patterns(integer_or_text(str(each))) for each in sought]
    if len(patterns) > _MOST_SOUGHT or not all(map(all, patterns)):
        return True
    counts = [0] * len(patterns)
    for file in _files(folder, database):
        tail = b""
        while chunk := file.read(_CHUNK_BYTES):
            data = tail + chunk
            for place, own in enumerate(patterns):
                counts[place] += sum(data.count(each) - tail.count(each) for each in own)
            if max(counts) > 1:
                return True
            tail = data[-_PATTERN_BYTES:]
    return set(counts) != {1}


def _patterns(key: Key) -> list[bytes]:
    """Any stored form of it has one of these. An empty one matches everything."""
    text = max(_UNESCAPED.findall(str(key).encode()), key=len, default=b"")[:_PATTERN_BYTES]
    if isinstance(key, str) or key >= 2**64:
        return [text]
    return [text, key.to_bytes((key.bit_length() + 7) // 8) if key > 0 else b""]


def _files(folder: Path, database: Database) -> Iterator[IO[bytes]]:
    log = [folder / f"{database.name}-wal"] if database.exists else []
    for path in (*journal.segments(folder), checkpoint.locate(folder), *log):
        if path.is_file():
            with open(path, "rb", 0) as file:
                yield file
    if database.exists:
        yield database.raw()
