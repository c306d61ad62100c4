"""JSON Lines: from a file or a pipe, and to one."""

from __future__ import annotations

import codecs
import hashlib
import logging
import os
import re
import select
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from ..._storage.atomic import create, sync, sync_directory
from ..handler.events import decode, encode_lines
from .base import Payload, Sink, Source, SourceChanged
from .misfits import misfit
from .rotation import UNREADABLE, Generation, generations, successors

_CHUNK = 2**16
_FINGERPRINT_BYTES = 4096
_HEADER_BYTES = 32
_POLL_SECONDS = 0.02
_LOOK_SECONDS = 1.0  # between listings of the folder, while a new file stays empty
# JSON allows a carriage return as white space, so one ends a line only where JSON could not go on.
_BARE_RETURN = re.compile(rb"\r(?:(?<![,:\[\s]\r)(?=\r*\{)|(?<=\}\r)(?=[^\s,\]}]))")

log = logging.getLogger(__package__)


def open_source(path: str, max_event_bytes: int, follow: bool) -> Source:
    if path == "-":
        return PipeSource(os.dup(0), "stdin", max_event_bytes)
    with open(path, "rb") as file:
        descriptor = os.dup(file.fileno())
    if _is_regular(descriptor):
        return FileSource(descriptor, os.path.abspath(path), max_event_bytes, follow)
    return PipeSource(descriptor, "stdin", max_event_bytes)


class _LineSource(Source):
    """Cuts bytes into lines, holding no more of a line than the limit on an event."""

    def __init__(self, descriptor: int, name: str, max_event_bytes: int) -> None:
        self.name = name
        self._descriptor = descriptor
        self._max_event_bytes = max_event_bytes
        self._restart(0, 0)

    def _restart(self, offset: int, line: int) -> None:
        self._offset, self._line = offset, line  # the bytes and the newlines handed over
        self._lines: list[bytes] = []  # complete and not yet handed over
        self._partial = b""
        self._dropped = 0  # bytes cut from the first of the lines, or else from the partial one
        self._numbers: Sequence[int] = ()

    def _feed(self, data: bytes) -> None:
        """Take more bytes. There are no complete lines left."""
        data = self._partial + data
        if b"\r" in data:
            data = _BARE_RETURN.sub(b"\n", data)
        if not (self._offset or self._partial) and (cause := misfit(data)):
            raise ValueError(f"{self.name} is not JSON Lines. It {cause}")
        *self._lines, self._partial = data.split(b"\n")
        excess = len(self._partial) - (self._max_event_bytes + 1)
        if excess > 0 and not self._lines:
            self._dropped += excess
            self._partial = self._partial[:-excess]

    def _take(self, limit: int) -> Sequence[Payload]:
        lines = self._lines[:limit]
        if not lines:
            return ()
        del self._lines[:limit]
        self._offset += sum(map(len, lines)) + len(lines) + self._dropped
        self._dropped = 0
        self._numbers = range(self._line + 1, self._line + 1 + len(lines))
        self._line += len(lines)
        if min(map(len, lines)) > len(codecs.BOM_UTF8) + 1 and not any(map(bytes.isspace, lines)):
            return lines
        kept = [i for i, line in enumerate(lines) if line.removeprefix(codecs.BOM_UTF8).strip()]
        self._numbers = [self._numbers[i] for i in kept]
        return [lines[i] for i in kept]

    def _take_unterminated(self) -> Sequence[Payload]:
        self._lines, self._partial = [self._partial], b""
        batch = self._take(1)
        self._offset -= 1
        self._line -= 1
        return batch

    def origin(self, index: int) -> str:
        return f"{self.name}, line {self._numbers[index]}"

    def close(self) -> None:
        os.close(self._descriptor)


class PipeSource(_LineSource):
    """Standard input or a named pipe, which cannot be rewound."""

    def seek(self, cursor: Any) -> None:
        pass

    def read(self, limit: int, timeout: float) -> Sequence[Payload]:
        if not self._lines and select.select([self._descriptor], [], [], timeout)[0]:
            data = os.read(self._descriptor, _CHUNK)
            if not data:
                self.finished = True
                return self._take_unterminated()
            self._feed(data)
        return self._take(limit)

    def drain(self) -> Sequence[Payload]:
        return self._take(len(self._lines))

    def cursor(self) -> None:
        return None

    def place(self) -> str:
        return f"line {self._line} of the last run"


class FileSource(_LineSource):
    """A file, known by its content and not by its path, so it may be moved or appended to."""

    checks_cursor = True

    def __init__(self, descriptor: int, name: str, max_event_bytes: int, follow: bool) -> None:
        super().__init__(descriptor, name, max_event_bytes)
        self._follow = follow
        self._passed: list[Generation] = []
        self._next_look = 0.0

    def continues(self, name: str) -> bool:
        return os.path.isabs(name)

    def seek(self, cursor: Any) -> None:
        self._passed = generations(self.name) if self._follow else []
        if self._go_to(cursor):
            return
        live = os.dup(self._descriptor)
        try:
            while self._passed:  # It may have been rotated since.
                with suppress(*UNREADABLE), self._passed.pop().open() as file:
                    self._hold(file)
                    if self._go_to(cursor):
                        return
            os.dup2(live, self._descriptor, inheritable=False)
        finally:
            os.close(live)
        raise SourceChanged(
            f"{self.name} is not the file of which this state has read {self._line} lines: "
            "it is another one, or was rewritten"
        )

    def read(self, limit: int, timeout: float) -> Sequence[Payload]:
        self.ready = True
        while self._lines or self._read_chunk():
            if batch := self._take(limit):
                return batch
        if not self._follow:
            self.finished = True
            return self._last_line()
        if not self._is_rotated():
            time.sleep(min(timeout, _POLL_SECONDS))
        elif self._partial:
            return self._take_unterminated()
        else:
            with suppress(FileNotFoundError):  # A rotation is under way.
                self._move_on()
            self.ready = False
        return ()

    def cursor(self) -> dict[str, Any]:
        fingerprint = self._fingerprint()
        if self._is_rewritten():
            fingerprint = b""  # The bytes that were read are gone, so no file continues them.
        place = {"offset": self._offset, "line": self._line}
        return place | {"fingerprint": fingerprint, "head": self._head}

    def place(self) -> str:
        return f"line {self._line}, byte {self._offset}"

    def lag(self) -> dict[str, int]:
        return {"lag_bytes": max(0, os.fstat(self._descriptor).st_size - self._offset)}

    def _go_to(self, cursor: Any) -> bool:
        """Take a cursor's place in the file that is held, and say whether it fits there."""
        self._restart(*((cursor["offset"], cursor["line"]) if cursor else (0, 0)))
        self._head: int = cursor.get("head", 0) if cursor else 0  # bytes that count even unread
        self._read_to = self._size = self._offset  # The size is the most that was seen.
        self._seen = self._before(self._offset)  # the last bytes read
        return not cursor or bool(cursor["fingerprint"] == self._fingerprint())

    def _before(self, offset: int) -> bytes:
        start = max(0, offset - _FINGERPRINT_BYTES)
        return os.pread(self._descriptor, offset - start, start)

    def _is_rewritten(self) -> bool:
        return self._before(self._read_to) != self._seen

    def _read_chunk(self) -> bool:
        data = os.pread(self._descriptor, _CHUNK, self._read_to)
        size = os.fstat(self._descriptor).st_size
        if self._is_rewritten():
            raise SourceChanged(f"{self.name} was truncated or rewritten while it was being read")
        if size < self._size:  # Only what was unread is gone, so the cursor still fits.
            raise ValueError(
                f"{self.name} shrank from {self._size:,} to {size:,} bytes while it was being read"
            )
        self._size = size
        self._read_to += len(data)
        self._seen = (self._seen + data)[-_FINGERPRINT_BYTES:]
        self._feed(data)
        return bool(data)

    def _fingerprint(self) -> bytes:
        head = os.pread(self._descriptor, min(max(self._offset, self._head), _FINGERPRINT_BYTES), 0)
        return hashlib.sha256(head + self._before(self._offset)).digest()

    def _last_line(self) -> Sequence[Payload]:
        begun = self._partial.removeprefix(codecs.BOM_UTF8).strip()
        # No ending would make an event of a line that is too long already.
        if begun and len(self._partial) <= self._max_event_bytes and not _is_json(self._partial):
            log.warning(
                "%s, line %d has no newline and is not complete JSON: it is left for the next run",
                self.name,
                self._line + 1,
            )
            return ()
        return self._take_unterminated()

    def _is_rotated(self) -> bool:
        try:
            named = os.stat(self.name)
        except FileNotFoundError:
            return False
        held = Generation.of(self._descriptor)
        if os.path.samestat(named, held.status) or held.status.st_size != self._read_to:
            return False
        # The writer is done with the old file only once it has written to a newer one.
        if named.st_size or time.monotonic() < self._next_look:
            return named.st_size > 0
        newer = successors(self.name, held, self._passed).unread
        self._next_look = 0.0 if newer else time.monotonic() + _LOOK_SECONDS
        return bool(newer)

    def _move_on(self) -> None:
        """Go to the oldest file that was written after the one just finished."""
        with open(self.name, "rb") as live:  # Opened first, so that no rotation can hide a file.
            finished = Generation.of(self._descriptor)
            self._passed, unread, doubt = successors(self.name, finished, self._passed)
            if not any(map(self._hold_rotated, unread)):
                self._hold(live)
                log.info("%s was rotated; following the new file", self.name)
        if doubt:
            self._host.lost(
                None,
                f"{self.name} was rotated after line {self._line}, and {doubt}. If it was rotated "
                "more than once, a whole file may be lost",
            )
        self._go_to(None)
        # Else a cursor at the start of this file would fit any other.
        self._head = min(os.fstat(self._descriptor).st_size, _FINGERPRINT_BYTES)
        self._host.checkpoint()

    def _hold_rotated(self, generation: Generation) -> bool:
        try:
            with generation.open() as file:
                self._hold(file)
        except FileNotFoundError:
            raise
        except UNREADABLE as error:
            size = generation.status.st_size
            self._host.lost(None, f"{generation.path} ({size:,} bytes) is skipped: {error}")
            self._passed.append(generation)
            return False
        log.info("%s was rotated more than once; reading %s", self.name, generation.path)
        return True

    def _hold(self, file: IO[bytes]) -> None:
        os.dup2(file.fileno(), self._descriptor, inheritable=False)


class LineSink(Sink):
    """Standard output, or a file that is appended to."""

    batch_size = 100  # A write is cheap, and so few records stay in the processor's cache.

    def __init__(self, path: str, permissions: int | None = None) -> None:
        self.name = "stdout" if path == "-" else path
        if path == "-":
            self._descriptor = os.dup(1)
        else:
            self._descriptor = create(path, os.O_WRONLY | os.O_APPEND, permissions)
        self._regular = _is_regular(self._descriptor)
        self._unsynced = False
        if self._regular and path != "-":
            self._mend_last_line(path)

    def send(self, records: list[dict[str, Any]]) -> None:
        data = encode_lines(records)
        self._unsynced = self._regular
        start = 0
        while start < len(data):
            end = len(data)
            if not self._regular:
                # A pipe takes a short write whole or not at all, so a kill tears no line.
                end = data.rfind(b"\n", start, start + select.PIPE_BUF) + 1 or end
            try:
                start += os.write(self._descriptor, data[start:end])
            except BlockingIOError:
                select.select([], [self._descriptor], [])
            except OSError as error:
                raise OSError(error.errno, error.strerror, self.name) from error

    def sync(self) -> None:
        if self._unsynced:
            sync(self._descriptor)
            self._unsynced = False

    def close(self) -> None:
        os.close(self._descriptor)

    def _mend_last_line(self, path: str) -> None:
        """Remove a record torn by a crash or a full disk. It came after the last checkpoint."""
        with open(path, "rb") as file:
            if b"\0" in file.read(_HEADER_BYTES).lstrip(b"\0"):  # such as a saved model
                self.close()
                raise ValueError(f"{path} is not text, and appending JSON Lines would ruin it")
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - 2**24))
            last = file.read().rpartition(b"\n")[2]
        ours = any(start.startswith(last[: len(start)]) for start in (b'{"id":', b'{"reason":'))
        if last and ours and not _is_json(last):
            os.ftruncate(self._descriptor, size - len(last))
        elif last:
            os.write(self._descriptor, b"\n")


class RotatingSink(LineSink):
    """A file that becomes NAME.1 when it is full, in place of the one before."""

    def __init__(self, path: str, permissions: int, most_bytes: int) -> None:
        super().__init__(path, permissions)
        self._permissions, self._most_bytes = permissions, most_bytes

    def send(self, records: list[dict[str, Any]]) -> None:
        if self._regular and not os.fstat(self._descriptor).st_nlink:  # An erasure replaced it.
            self._reopen()
        for record in records:
            if self._regular and os.fstat(self._descriptor).st_size >= self._most_bytes:
                self._rotate()
            super().send([record])

    def _rotate(self) -> None:
        self.sync()
        path = Path(self.name).resolve()
        with suppress(FileNotFoundError):  # Someone has taken the file away.
            path.replace(f"{path}.1")
        self._reopen()

    def _reopen(self) -> None:
        path = Path(self.name).resolve()
        fresh = create(path, os.O_WRONLY | os.O_APPEND, self._permissions)
        os.close(self._descriptor)
        self._descriptor = fresh
        sync_directory(path.parent)


def _is_regular(descriptor: int) -> bool:
    return stat.S_ISREG(os.fstat(descriptor).st_mode)


def _is_json(line: bytes) -> bool:
    try:
        decode(line)
    except ValueError:
        return False
    return True
