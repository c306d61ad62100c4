"""Bytes from a file or a pipe, unpacked, and those bytes as text."""

from __future__ import annotations

import codecs
import io
import os
import queue
import re
import stat
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

import webencodings

from streamnb._schema.wording import option

from .compression import ZIP, codec_of, decompressed, unzipped
from .options import LOOK_SECONDS, MAX_LINE
from .problems import ReadError

BLOCK = 1 << 18
PARQUET = b"PAR1\x15"
_MARK = 8  # bytes, which tell any binary format
_CLUTTER = (
    r"\.|dovecot|(__MACOSX|Thumbs\.db|desktop\.ini)$"
    r"|_(SUCCESS|temporary|(common_)?metadata)$|_(started|committed)_"
)
_NOT_TEXT = {
    ZIP[0]: "a zip archive or a workbook, which can be read only from a plain file",
    PARQUET: "Parquet, which can be read only from a plain file",
    b"\xd0\xcf\x11\xe0": "an old or a locked workbook: save it as xlsx or CSV, with no password",
    b"7z\xbc\xaf": "a 7z archive: unpack it",
    b"Rar!\x1a": "a RAR archive: unpack it",
    b"%PDF-": "a PDF document, not a table",
}


def source_name(path: str) -> str:
    return "standard input" if path == "-" else path


def size_of(path: str) -> int | None:
    """The size of a regular file or of those in a folder, or None for a pipe."""
    if path == "-":
        return None
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode):
        return sum(os.path.getsize(os.path.join(path, name)) for name in files_in(path))
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def files_in(folder: str, above: tuple[str, ...] = ()) -> list[str]:
    """The paths of the regular files at any depth, in order, without what programs leave there."""
    if (real := os.path.realpath(folder)) in above:
        raise ReadError(f"{folder} is a link to a folder that holds it")
    names = []
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if re.match(_CLUTTER, entry.name):
            continue
        if entry.is_dir():
            inner = files_in(entry.path, (*above, real))
            names += [os.path.join(entry.name, name) for name in inner]
        elif entry.is_file():
            names.append(entry.name)
    return names


def find_encoding(label: str | None) -> Any:
    """The encoding of a web label or a Python codec name; UTF-8 for None."""
    if encoding := webencodings.lookup(label or "utf-8"):
        return encoding
    try:
        "a".encode(str(label))
    except (LookupError, ValueError):
        raise ReadError(f"there is no encoding called {label!r}") from None
    return webencodings.Encoding(label, codecs.lookup(str(label)))


class Source:
    """One input, or the bytes from `start` to `end` of a file."""

    def __init__(self, path: str, start: int = 0, end: int | None = None) -> None:
        self.path = path
        self.name = source_name(path)
        self.size = size_of(path)
        self.is_pipe = self.size is None
        self.is_folder = not self.is_pipe and os.path.isdir(path)
        self.files = files_in(path) if self.is_folder else []
        self.bytes_read = 0
        self.encoding = ""  # Known once there is text.
        self.packing = ""  # Such as "gzip"; likewise.
        self._line = 1  # at which the latest text began
        self._start, self._end = start, end
        self._first_bytes_at: float | None = None
        self._idle = False
        self._closed = threading.Event()

    @property
    def overdue(self) -> bool:
        """Whether this is a pipe that has kept the first look waiting long enough."""
        began = self._first_bytes_at
        return self._idle and began is not None and time.monotonic() - began > LOOK_SECONDS

    @property
    def mark(self) -> bytes:
        """A file's first bytes. A pipe's cannot be looked at without taking them."""
        if self.is_pipe or self.is_folder:
            return b""
        with open(self.path, "rb") as file:
            return file.read(_MARK)

    def close(self) -> None:
        self._closed.set()

    def file(self, what: str) -> IO[bytes]:
        """The file, for a reader that moves about in it."""
        if self.is_pipe:
            raise ReadError(f"{self.name} is a pipe, and {what} can be read only from a plain file")
        return _CountedFile(self)

    def characters(self, encoding: str | None, errors: str, line: int = 1) -> Iterator[str]:
        """Pieces of text in which lines end with "\\n". An idle pipe gives empty pieces."""
        decoder = webencodings.IncrementalDecoder(find_encoding(encoding), errors=errors)
        line_ends = io.IncrementalNewlineDecoder(None, translate=True)
        accents = 0  # that were decoded well
        try:
            for block in self.blocks():
                text = line_ends.decode(decoder.decode(block))
                accents += _beyond_ascii(text) if accents < 1000 else 0
                self.encoding = decoder.encoding.codec_info.name if decoder.encoding else ""
                self._line, line = line, line + text.count("\n")
                yield text
            yield line_ends.decode(decoder.decode(b"", final=True), final=True)
        except UnicodeDecodeError as error:
            codec = decoder.encoding.codec_info.name
            before = error.object[: error.start].decode(codec, "replace")
            line += line_ends.decode(before, final=True).count("\n")
            raise ReadError(
                f"{self.name}, line {line}: the byte 0x{error.object[error.start]:02x} is not "
                f"valid {decoder.encoding.name}. {_remedy(error.object, codec, accents)}"
            ) from error

    def whole_lines(self, pieces: Iterable[str]) -> Iterator[str]:
        """This input's `characters` as blocks of lines, each ended by "\\n"."""
        rest = ""
        for piece in pieces:
            text = rest + piece
            if len(text) > MAX_LINE and not 0 <= text.find("\n") <= MAX_LINE:
                raise ReadError(
                    f"{self.name}, line {self._line} is over the limit of {MAX_LINE:,} characters"
                )
            cut = text.rfind("\n") + 1
            rest = text[cut:]
            yield text[:cut]
        if rest:
            yield rest + "\n"

    def blocks(self) -> Iterator[bytes]:
        """The bytes, unpacked."""
        if self.is_folder:
            raise ReadError(f"{self.name} is a folder: name the files in it")
        blocks = self._from_pipe() if self.is_pipe else self._from_file()
        if self._start:
            yield from blocks
            return
        if self.mark.startswith(ZIP):
            self.packing, blocks = "zip", self._from_archive()
        head, blocks = _with_head(blocks)
        self._first_bytes_at = time.monotonic()
        if codec := codec_of(head):
            self.packing = codec
            head, blocks = _with_head(decompressed(self.name, codec, blocks, BLOCK))
        if head[257:262] == b"ustar" and b"\0" in head[:257]:
            raise ReadError(f"{self.name} is a tar archive: unpack it")
        for mark, what in _NOT_TEXT.items():
            if head.startswith(mark):
                raise ReadError(f"{self.name} {'holds' if self.packing else 'is'} {what}")
        yield from blocks

    def _from_archive(self) -> Iterator[bytes]:
        with self.file("a zip archive") as file:
            yield from unzipped(self.name, file, BLOCK)

    def _from_file(self) -> Iterator[bytes]:
        size = sys.maxsize if self._end is None else self._end - self._start
        with open(self.path, "rb") as file:
            file.seek(self._start)
            while block := file.read(min(BLOCK, size - self.bytes_read)):
                self.bytes_read += len(block)
                yield block
        if self._start + self.bytes_read < (self._end or self.size or 0):
            raise ReadError(f"{self.name} shrank while it was read")

    def _from_pipe(self) -> Iterator[bytes]:
        # A thread does the waiting, because not every platform can poll a pipe.
        arrived: queue.Queue[bytes | OSError] = queue.Queue(8)
        threading.Thread(target=self._pump, args=(arrived,), daemon=True).start()
        while True:
            try:
                block = arrived.get(timeout=0.1)
            except queue.Empty:
                self._idle = True
                yield b""
                continue
            if isinstance(block, OSError):
                raise block
            if not block:
                return
            self.bytes_read += len(block)
            self._idle = arrived.empty() and len(block) < io.DEFAULT_BUFFER_SIZE // 2
            yield block

    def _pump(self, arrived: queue.Queue[bytes | OSError]) -> None:
        def hand_over(item: bytes | OSError) -> bool:
            while not self._closed.is_set():
                try:
                    arrived.put(item, timeout=0.1)
                    return True
                except queue.Full:
                    continue
            return False

        try:
            with self._open_pipe() as pipe:
                while hand_over(block := pipe.read(BLOCK)) and block:
                    pass
        except OSError as error:
            hand_over(error)

    def _open_pipe(self) -> Any:
        # Unbuffered: Python aborts at exit if a thread still holds the lock of sys.stdin.
        if self.path != "-":
            return open(self.path, "rb", buffering=0)
        if sys.stdin is None:
            return io.BytesIO()
        try:
            return open(sys.stdin.fileno(), "rb", buffering=0, closefd=False)
        except io.UnsupportedOperation:  # An embedding program put its own stream there.
            return io.BytesIO(sys.stdin.buffer.read())


class _CountedFile(io.FileIO):
    def __init__(self, source: Source) -> None:
        super().__init__(source.path)
        self._source = source

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self._source.bytes_read = min(self._source.bytes_read + len(data), self._source.size or 0)
        return data


def _with_head(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Enough of the first bytes to tell what they are, and all the blocks."""
    head = b""
    for block in blocks:
        head += block
        if len(head) >= _MARK or b"\n" in head:
            break
    return head, chain([head], blocks)


def _beyond_ascii(text: str) -> int:
    return 0 if text.isascii() else len(text) - len(text.encode("ascii", "ignore"))


def _remedy(data: bytes, codec: str, accents: int) -> str:
    """What to do about bytes that do not decode. The wrong remedy would garble them unnoticed."""
    text = data.decode(codec, "replace")
    bad = text.count("\ufffd")
    if accents + _beyond_ascii(text) - bad > bad and codec == "utf-8":
        return (
            f"The text around it is, so another {option('encoding')} would garble that: "
            f"{option('encoding_errors', 'replace')} reads such a byte as \ufffd"
        )
    if "\0" in text and bad > len(text) / 20:
        return "This seems to be neither text nor a format that can be read"
    if codec != "utf-8":
        replace = option("encoding_errors", "replace")
        return f"Check {option('encoding')}. If only the file is damaged, add {replace}"
    return (
        f"Name the file's encoding with {option('encoding')}, such as windows-1252 (Western), "
        "cp949 (Korean), shift_jis or gbk"
    )
