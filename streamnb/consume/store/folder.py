"""A consumer's state folder, which one process at a time may use."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .checkpoint import FILE_NAME

LOCK = "lock"
DEAD_LETTERS = "dead-letters.jsonl"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create and hold the folder. The system frees the lock however the process ends."""
    import filelock  # slow to import, and only consumers need it

    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(
            f"{folder} is in use by another consumer; each needs a state folder of its own"
        ) from None
    try:
        for unfinished in [
            *folder.glob(f"{FILE_NAME}.*.partial"),
            *folder.glob(f".{FILE_NAME}.*.tmp"),
        ]:
            unfinished.unlink()
        yield
    finally:
        lock.release()
