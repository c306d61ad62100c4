"""Writes files from a forked copy of this process, which meanwhile carries on."""

from __future__ import annotations

import ctypes
import errno
import gc
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import IO, NoReturn

from ..._storage.atomic import replacing

Write = Callable[[IO[bytes]], None]
Job = tuple[Path, int, Write]  # a file, the permissions of a new one, and what fills it

_LONGEST_SECONDS = 3600  # A child that hangs must not hold up every later one.
_NO_ERRNO = 255
_UNREADABLE = "what was written could not be read back, so it replaces nothing"
_SYNC_BYTES = 2**22
# glibc keeps freed memory unless it is asked for it.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if os.name == "posix" else None


class BackgroundWrite:
    """Has a child run each file's function on memory as it is now, and then replaces the files.

    The child only fills temporary files. A thread of the parent renames them, in their order, so a
    child that outlives a killed parent can do no harm.

    Attributes:
        cpu_seconds: What the child used, once it has ended.
        failure: Why they were not all replaced, once that is known.
    """

    def __init__(self, jobs: list[Job], then: Callable[[], None]) -> None:
        self.cpu_seconds = 0.0
        self.failure: OSError | None = None
        with ExitStack() as stack, warnings.catch_warnings():
            files = [
                (stack.enter_context(replacing(path, permissions=permissions)), write)
                for path, permissions, write in reversed(jobs)
            ]
            # Python warns of forks among threads. This child takes none of their locks.
            warnings.simplefilter("ignore", DeprecationWarning)
            self._child = os.fork()
            if self._child == 0:
                _be_child(files[::-1])
            self._thread = threading.Thread(target=self._finish, args=(stack.pop_all(), then))
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def wait(self) -> None:
        self._thread.join()

    def _finish(self, replacement: ExitStack, then: Callable[[], None]) -> None:
        try:
            with replacement:
                _, status, usage = os.wait4(self._child, 0)
                self.cpu_seconds = usage.ru_utime + usage.ru_stime
                code = os.waitstatus_to_exitcode(status)
                if code < 0:
                    raise OSError(f"its process was ended by signal {-code}")
                if code == _NO_ERRNO:
                    raise OSError("its process failed, perhaps for want of memory")
                if code == errno.EBADMSG:
                    raise OSError(code, _UNREADABLE)
                if code:
                    raise OSError(code, os.strerror(code))
            then()
        except OSError as error:
            self.failure = error


def write_gently(file: IO[bytes], pieces: Iterable[bytes]) -> None:
    """A sync of the journal may have to wait for all unsynced data, so there is never much."""
    unsynced = 0
    for piece in pieces:
        for start in range(0, len(piece), _SYNC_BYTES):
            unsynced += file.write(memoryview(piece)[start : start + _SYNC_BYTES])
            if unsynced >= _SYNC_BYTES:
                os.fsync(file.fileno())
                unsynced = 0


@contextmanager
def reading_back(file: IO[bytes]) -> Iterator[Path]:
    """The path of a file just written. If the block refuses it, the writing has failed."""
    file.flush()
    release_freed_memory()
    try:
        yield Path(file.name)
    except ValueError as error:
        raise OSError(errno.EBADMSG, f"{_UNREADABLE} ({error.__cause__ or error})") from error


def release_freed_memory() -> None:
    if _malloc_trim is not None:
        _malloc_trim(0)


def _be_child(files: list[tuple[IO[bytes], Write]]) -> NoReturn:
    code = _NO_ERRNO
    try:
        gc.disable()  # A collection would touch, and so copy, every page of objects.
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(_LONGEST_SECONDS)
        # The folder's lock, pipes and sockets must all end with the parent.
        own = [-1, *sorted(file.fileno() for file, _ in files), os.sysconf("SC_OPEN_MAX")]
        for before, after in pairwise(own):
            if before + 1 < after:
                os.closerange(before + 1, after)
        for file, write in files:
            write(file)
            file.flush()
        code = 0
    except OSError as error:
        code = error.errno or _NO_ERRNO
    finally:
        os._exit(code)
