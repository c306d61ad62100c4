"""The one way in which a file is created or replaced."""

from __future__ import annotations

import errno
import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any


@contextmanager
def replacing(
    path: str | os.PathLike[str], mode: str = "b", *, permissions: int | None = None, **text: Any
) -> Iterator[IO[Any]]:
    """A new file, binary ("b") or text ("t"), that replaces `path` if the block ends well.

    A crash or a full disk leaves either the old file or the new one. Until then the new one grows
    beside it, as NAME.RANDOM.partial. It has the permissions of the old one, or else those given,
    or else those of the umask.
    """
    target = Path(os.path.realpath(path))
    partial = target.with_name(f"{target.name}.{os.urandom(6).hex()}.partial")
    try:
        if target.is_file():
            permissions = target.stat().st_mode & 0o777
        opener = functools.partial(create, permissions=permissions)
        with open(partial, "x" + mode, opener=opener, **text) as file:
            yield file
            file.flush()
            sync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        if error.errno and error.filename in (None, os.fspath(partial)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        if partial.exists():
            partial.unlink()
    sync_directory(target.parent)


def create(path: str | os.PathLike[str], flags: int, permissions: int | None) -> int:
    """Open a file, which is made if need be, and is never open to more than `permissions` say."""
    if permissions is None or os.path.lexists(path):
        return os.open(path, flags | os.O_CREAT, 0o666 if permissions is None else permissions)
    descriptor = os.open(path, flags | os.O_CREAT, permissions)
    with suppress(OSError):  # This only undoes the umask, and some file systems have no modes.
        os.chmod(path, permissions)
    return descriptor


def sync(descriptor: int) -> None:
    """Return once what was written would outlast a power cut."""
    if sys.platform == "darwin":  # There, fsync leaves it in the drive's cache.
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # a network's disk
                raise
    os.fsync(descriptor)


def sync_directory(path: Path) -> None:
    """A new name lasts only once its directory is on disk too."""
    if os.name == "posix":
        directory = os.open(path, os.O_RDONLY)
        try:
            sync(directory)
        finally:
            os.close(directory)
