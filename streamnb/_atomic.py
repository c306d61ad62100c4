"""The one way in which a file is replaced."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any


@contextmanager
def replacing(path: str | os.PathLike[str], mode: str = "b", **text: Any) -> Iterator[IO[Any]]:
    """A new file, binary ("b") or text ("t"), that replaces `path` if the block ends well.

    A crash or a full disk leaves either the old file or the new one. Until then the new one grows
    beside it, as NAME.RANDOM.partial.
    """
    target = Path(os.path.realpath(path))
    partial = target.with_name(f"{target.name}.{os.urandom(6).hex()}.partial")
    try:
        with open(partial, "x" + mode, **text) as file:
            if target.is_file():
                os.chmod(partial, target.stat().st_mode & 0o777)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        if error.errno and error.filename in (None, os.fspath(partial)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        if partial.exists():
            partial.unlink()
    sync_directory(target.parent)


def sync_directory(path: Path) -> None:
    """A new name lasts only once its directory is on disk too."""
    if os.name == "posix":
        directory = os.open(path, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)
