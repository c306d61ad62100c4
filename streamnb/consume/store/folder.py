"""A consumer's state folder, which one process at a time may use."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..._storage.atomic import create
from . import history, permissions
from .checkpoint import FILE_NAME

LOCK = "lock"
DEAD_LETTERS = "dead-letters.jsonl"


@contextmanager
def locked(folder: Path, remedy: str = "each needs a state folder of its own") -> Iterator[None]:
    """Create and hold the folder. The system frees the locks however the process ends."""
    import fcntl  # Only consumers need a POSIX system.

    folder.mkdir(permissions.PRIVATE_FOLDER, parents=True, exist_ok=True)
    with ExitStack() as stack:
        # The folder's own lock survives the deletion of any file in it. The file's is the only one
        # that NFS grants.
        for path in (folder, folder / LOCK):
            if path == folder:
                descriptor = os.open(path, os.O_RDONLY)
            else:
                descriptor = create(path, os.O_RDWR, permissions.for_file_in(folder))
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ValueError(f"{folder} is in use by another consumer; {remedy}") from None
            except OSError as error:
                if path != folder:
                    raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        for unfinished in [
            *folder.glob(f"{FILE_NAME}.*.partial"),
            *folder.glob(f".{FILE_NAME}.*.tmp"),
            *folder.glob(f"{history.FOLDER}/*.partial"),
        ]:
            unfinished.unlink()
        yield
