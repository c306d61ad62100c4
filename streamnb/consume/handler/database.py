"""The SQLite file of what a handler keeps and memory does not hold.

The journal is this file's redo log, so nothing here is synced with an event. A snapshot names the
file, and says which of its rows count. Until a later snapshot is on disk those rows stay as they
are, so a restart or a reader replays the journal against exactly what its events first met.
"""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from zlib import crc32

from ..._storage.atomic import create, sync_directory
from ..._storage.codec import packer, unpack

PATTERN = "rows.*.db*"  # with SQLite's own files

COMMIT_BYTES = 2**23  # of changes in one transaction, whose end is a pause
_ROW_BYTES = 700  # about what a changed row adds to those, by its index
_BUSY_SECONDS = 120.0  # A reader can hold up only the writer's first statement.
_CACHE_KIB = 16_384
_LOG_PAGES = 500  # that are moved from the log into the file at a time, which is a pause
_LOG_BYTES = 2**26  # what the write-ahead log shrinks to, once a slow reader has let go
_INHERITED: list[Any] = []  # SQLite forbids a forked process even to close its parent's connection.


class Database:
    """Made when first needed: in `folder` or, without one, as a private temporary file.

    Attributes:
        generation: The number of the last snapshot that was begun.
        is_writable: False for a reader of another process's file.
    """

    def __init__(self, folder: Path | None = None, permissions: int = 0o600) -> None:
        self.folder, self._permissions = folder, permissions
        self.name: str | None = None
        self.generation = 0
        self.is_writable = True
        self._connection: Any = None
        self._process = os.getpid()
        self._failure: OSError | None = None
        self._pack, self._unwritten = packer(), 0
        self._raw: IO[bytes] | None = None

    @property
    def exists(self) -> bool:
        return self._connection is not None

    def open(self, name: str, generation: int, *, writable: bool) -> None:
        """Take the file that a snapshot names. A reader goes on seeing it as it is now."""
        assert self.folder is not None
        self.name, self.generation, self.is_writable = Path(name).name, generation, writable
        if not (path := self.folder / self.name).exists():
            raise ValueError(f"{path} is missing, and with it the older of the kept rows")
        self._connect(f"{path.absolute().as_uri()}?mode={'rw' if writable else 'ro'}")
        if not writable:
            self.run("BEGIN")
        ((oldest, newest),) = self.run("SELECT oldest, newest FROM generations")
        if not oldest <= generation <= newest:
            age = "newer" if oldest > generation else "older"
            raise ValueError(f"{path} is {age} than this checkpoint: were they copied apart?")

    def detach(self) -> None:
        """Go on with a private copy, so that the folder's owner is free to change the file."""
        original, self.folder, self.name, self.is_writable = self._connection, None, None, True
        if original is not None:
            self._connect("")
            with self._guarded():
                original.backup(self._connection)
                original.close()

    def run(self, statement: str, values: Sequence[Any] = ()) -> list[Any]:
        if self._failure is not None or self._process != os.getpid():
            self.check()
        try:
            rows: list[Any] = self._connection.execute(statement, values).fetchall()
        except self._connection.Error as error:
            raise self.fail(error) from error
        return rows

    def write(self, *steps: tuple[str, Sequence[Sequence[Any]]], size: int = 0) -> None:
        """Statements that each run on many rows of values. Only this connection sees them at once.

        Many calls share a transaction, so that a page of an index is not written for each row.
        `size` is the bytes of the new rows.
        """
        self.check()
        if not self._connection.in_transaction:
            self.run("BEGIN")
        with self._guarded():
            for statement, rows in steps:
                self._connection.executemany(statement, rows)
        self._unwritten += size + _ROW_BYTES * sum(len(rows) for _, rows in steps)
        if self._unwritten >= COMMIT_BYTES:
            self._commit()

    def sealed(self, value: Any) -> bytes:
        """With a checksum, since SQLite checks its pages' structure, and not what they hold."""
        data = self._pack(value)
        return crc32(data).to_bytes(4) + data

    def unsealed(self, data: Any, what: str) -> Any:
        if type(data) is not bytes or crc32(data[4:]).to_bytes(4) != data[:4]:
            raise self.fail(f"{what} is corrupt")
        return unpack(data[4:])

    def sync(self) -> None:
        """Before a snapshot: make all that was written durable, as its generation."""
        self.check()
        if self.exists:
            self._commit()
            self.generation += 1
            self.run("PRAGMA synchronous = FULL")
            self.run("UPDATE generations SET newest = ?", [self.generation])
            self.run("PRAGMA synchronous = NORMAL")
            with self._guarded():  # A deleted file takes writes without complaint.
                os.stat(Path(self.folder or "", self.name or ""))

    def release(self, generation: int) -> None:
        """That snapshot is on disk, and no earlier one will be read again."""
        if self.exists:
            self.run("UPDATE generations SET oldest = ?", [generation])

    def wipe(self) -> None:
        """Leave no byte of a deleted row. `secure_delete` misses the copies of rows that moved."""
        if self.exists:
            self._commit()
            self.run("VACUUM")
            if self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
                raise self.fail("a reader keeps it from being rewritten, which an erasure needs")

    def raw(self) -> IO[bytes]:
        """The file as bytes. It stays open, since closing it would release SQLite's locks."""
        if self._raw is None:
            self._raw = open(Path(self.folder or "", self.name or ""), "rb", 0)  # noqa: SIM115
        self._raw.seek(0)
        return self._raw

    def check(self) -> None:
        if self._failure is not None:
            raise OSError(self._failure.errno, self._failure.strerror, self._failure.filename)
        if self.exists and self._process != os.getpid():
            raise RuntimeError("this handler keeps rows on disk, so a forked process cannot use it")

    def fail(self, cause: object) -> OSError:
        """An event may now be half applied, so every later call fails too."""
        path = Path(self.folder, self.name) if self.folder and self.name else "the temporary file"
        full = getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        self._failure = OSError(errno.ENOSPC if full else errno.EIO, str(cause), os.fspath(path))
        return self._failure

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is None:
            return
        has_failed = self._failure is not None
        self.fail("the handler is closed")
        if self._process != os.getpid():
            _INHERITED.append(connection)
            return
        if self.name and self.is_writable:
            # Without its log, the file can be read by those who may not write to the folder.
            with suppress(connection.Error):
                connection.rollback() if has_failed else connection.commit()
                connection.execute("PRAGMA busy_timeout = 0")
                connection.execute("PRAGMA journal_mode = DELETE")
        connection.close()
        if self._raw is not None:
            self._raw.close()

    __del__ = close

    def ensure(self) -> None:
        """Make the file, if there is none yet."""
        self.check()
        if self.exists:
            return
        address = ""
        if self.folder is not None:
            self.name = f"rows.{os.urandom(6).hex()}.db"
            with self._guarded():
                os.close(create(self.folder / self.name, os.O_RDWR | os.O_EXCL, self._permissions))
                sync_directory(self.folder)
            address = (self.folder / self.name).absolute().as_uri()
        self._connect(address)
        self.run("CREATE TABLE generations (oldest INTEGER, newest INTEGER)")
        self.run("INSERT INTO generations VALUES (0, 0)")

    def _commit(self) -> None:
        if self._connection.in_transaction:
            self.run("COMMIT")
        self._unwritten = 0

    def _connect(self, address: str) -> None:
        import sqlite3  # Most consumers never get here.

        self._process = os.getpid()
        with self._guarded():
            self._connection = sqlite3.connect(
                address,
                timeout=_BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
        self.run(f"PRAGMA cache_size = -{_CACHE_KIB}")
        if address and self.is_writable:
            self.run("PRAGMA fullfsync = ON")
            self.run("PRAGMA secure_delete = ON")
            self.run("PRAGMA journal_mode = WAL")
            self.run("PRAGMA synchronous = NORMAL")
            self.run(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
            self.run(f"PRAGMA journal_size_limit = {_LOG_BYTES}")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        import sqlite3

        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self.fail(error) from error
