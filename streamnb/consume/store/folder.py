"""A consumer's state folder, which one process at a time may use."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..._storage.atomic import create
from . import history, permissions, requests
from .checkpoint import FILE_NAME

LOCK = "lock"
DEAD_LETTERS = "dead-letters.jsonl"
ERASURES = "erasures"
DEAD_LETTER_BYTES = 2**26  # at which that file is rotated
REMEDY = (
    "each needs a state of its own. In a web application with several workers, run one "
    "`streamnb serve` and have every worker post its events to that"
)


class InUse(ValueError):
    """A state has another writer."""


def lock(descriptor: int, *, shared: bool = False) -> bool:
    """Whether the lock was free. The system frees it again, however the process ends."""
    import fcntl  # Only consumers need a POSIX system.

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def has_owner(folder: Path) -> bool:
    with open(folder / LOCK, "rb") as file:
        return not lock(file.fileno(), shared=True)


def check_system() -> None:
    if os.name != "posix":
        raise OSError(
            "a state folder needs a POSIX system, such as Linux or macOS. On Windows, use WSL or a "
            "container"
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create and hold the folder."""
    check_system()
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
                if not lock(descriptor):
                    raise InUse(f"{folder} is in use by another consumer; {REMEDY}")
            except OSError as error:
                if path != folder:
                    raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        for unfinished in [
            *folder.glob(f"{FILE_NAME}.*.partial"),
            *folder.glob(f"{DEAD_LETTERS}.*.partial"),
            *folder.glob(f"{ERASURES}.*.partial"),
            *folder.glob(f".{FILE_NAME}.*.tmp"),
            *folder.glob(f"{history.FOLDER}/*.partial"),
        ]:
            unfinished.unlink()
        requests.clear(folder)
        yield
