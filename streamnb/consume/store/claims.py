"""Keeps two handlers from overwriting each other's checkpoints."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ..._storage.atomic import create
from . import checkpoint, folder
from .permissions import for_file_in

_MOST_HELD = 4  # files, the last that were written


class Claims:
    """A handler may replace a checkpoint that it was the last to write, or has restored since.

    One that it has never seen may be replaced too, if that is older than the handler and its writer
    is gone. A writer shows that it lives by a lock on the file.
    """

    def __init__(self) -> None:
        self.seen: dict[str, bytes] = {}  # each path's identity
        self._began = time.time()
        self._held: dict[str, int] = {}

    def note(self, path: Path, identity: bytes) -> None:
        self.seen.pop(name := os.path.realpath(path), None)
        self.seen[name] = identity
        if len(self.seen) > 1000:
            del self.seen[next(iter(self.seen))]

    @contextmanager
    def replacing(self, path: Path) -> Iterator[None]:
        name = os.path.realpath(path)
        with ExitStack() as stack:
            if os.name == "posix" and path.parent.is_dir():
                stack.enter_context(_alone(Path(name)))
            if checkpoint.identity(path) not in (None, self.seen.get(name)) and (
                name in self.seen or path.stat().st_mtime > self._began or _is_held(name)
            ):
                raise folder.InUse(f"another handler has written {path}; {folder.REMEDY}")
            yield
            self.note(path, checkpoint.identity(path) or b"")
            if os.name == "posix":
                self._hold(name)

    def _hold(self, name: str) -> None:
        with suppress(KeyError):
            os.close(self._held.pop(name))
        self._held[name] = os.open(name, os.O_RDONLY)
        with suppress(OSError):  # The identity still guards a file system without locks.
            folder.lock(self._held[name], shared=True)
        if len(self._held) > _MOST_HELD:
            os.close(self._held.pop(next(iter(self._held))))

    def __del__(self, close: object = os.close) -> None:
        for descriptor in self._held.values():
            close(descriptor)  # type: ignore[operator]


def _is_held(name: str) -> bool:
    if os.name != "posix":
        return False
    with open(name, "rb") as file, suppress(OSError):
        return not folder.lock(file.fileno())
    return False


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """Keep out other writers of a file, and the consumer of a folder whose state it is."""
    with ExitStack() as stack:
        if path.name == checkpoint.FILE_NAME and (path.parent / folder.LOCK).exists():
            stack.enter_context(folder.locked(path.parent))
        marker = path.with_name(f"{path.name}.lock")
        descriptor = create(marker, os.O_RDWR, for_file_in(path.parent))
        stack.callback(os.close, descriptor)
        is_alone = True
        with suppress(OSError):
            is_alone = folder.lock(descriptor)
        # The writer before may have removed the marker since it was opened.
        if not (is_alone and os.fstat(descriptor).st_nlink):
            raise folder.InUse(f"another handler is writing {path}; {folder.REMEDY}")
        stack.callback(marker.unlink, missing_ok=True)
        yield
