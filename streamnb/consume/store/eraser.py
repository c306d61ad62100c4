"""Completes erasures: takes what a handler has erased out of every file of its folder.

1. `clean` rewrites the versions and the dead letters, and notes the reports that will be due.
2. The store writes a snapshot, which replaces the old one and the journal.
3. `finish` rewrites the database, and gives the reports.

Each step can be repeated. After a kill, the journal leads to the first, or the note to the third.
For an unknown id or tenant that only dead letters can hold, `dismiss` takes the place of all.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..._storage.atomic import replacing, sync_directory
from ..._storage.envelope import Envelope
from ..handler.erasure import Report
from ..handler.state import State
from . import letters, traces
from .folder import ERASURES
from .keeper import Keeper
from .permissions import for_file_in

_ENVELOPE = Envelope("list of erasures", b"SNBERASE", 1)
_REST = 4.0  # times as long as the last erasures took, for which the next ones may wait


class Eraser:
    """The caller holds the handler's lock.

    Attributes:
        tell: Takes the reports of erasures that are complete. After a kill, they may come again.
        may_wait: Whether erasures can gather for a while, since no caller waits for them.
    """

    def __init__(self, folder: Path, handler: State, keeper: Keeper) -> None:
        self.tell: Callable[[list[Report]], None] = lambda reports: None
        self.may_wait = False
        self._folder, self._handler, self._keeper = folder, handler, keeper
        self._began = self._due = 0.0
        self._reports: dict[int, Report] = {}  # by the erasure's number
        handler._due_erasures = handler._due_erasures or {}
        with suppress(FileNotFoundError):
            noted = _ENVELOPE.open((folder / ERASURES).read_bytes())[1]
            # The handler lacks those that were never committed.
            self._reports = {n: noted[n] for n in noted if n <= handler._erasures}
            if not self._reports:
                (folder / ERASURES).unlink()
            elif len(self._reports) < len(noted):
                self._note()

    @property
    def pending(self) -> int:
        return len(self._reports.keys() | (self._handler._due_erasures or {}))

    @property
    def is_due(self) -> bool:
        return bool(self.pending) and not (self.may_wait and time.monotonic() < self._due)

    def dismiss(self) -> bool:
        """Give the reports, if all are of what no file holds. No child may be writing one."""
        self._began, handler = time.monotonic(), self._handler
        erasures = list((handler._due_erasures or {}).values())
        reports = [erasure.report for erasure in erasures]
        if self._reports or any(each["erasure"] != "unknown" for each in reports):
            return False
        sought = [each["tenant"] if each["id"] is None else each["id"] for each in reports]
        if traces.may_hold(self._folder, handler._database, sought):
            return False
        letters.clean(self._folder, erasures)
        self.tell(reports)
        self._rest()
        return True

    def clean(self) -> None:
        """Call it before any snapshot or version is written, while no child is writing one."""
        self._began = time.monotonic()
        if not (due := self._handler._due_erasures):
            return
        erasures = [part for erasure in due.values() for part in (erasure, *erasure.earlier)]
        self._keeper.erase(self._handler, erasures)
        letters.clean(self._folder, erasures)
        self._reports |= {number: erasure.report for number, erasure in due.items()}
        self._note()
        due.clear()

    def finish(self) -> None:
        if not self._reports:
            return
        while self._handler._tidy():
            pass
        self._handler._database.wipe()
        sync_directory(self._folder)  # The journal has been deleted.
        self.tell(list(self._reports.values()))
        (self._folder / ERASURES).unlink(missing_ok=True)
        sync_directory(self._folder)
        self._reports = {}
        self._rest()

    def _rest(self) -> None:
        self._due = (now := time.monotonic()) + _REST * (now - self._began)

    def _note(self) -> None:
        with replacing(self._folder / ERASURES, permissions=for_file_in(self._folder)) as file:
            file.write(_ENVELOPE.seal(self._reports))
