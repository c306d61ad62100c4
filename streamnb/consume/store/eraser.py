"""Completes erasures: takes what a handler has erased out of every file of its folder.

1. `clean` rewrites the versions and the dead letters, and notes the reports that will be due.
2. The store writes a snapshot, which replaces the old one and the journal.
3. `finish` rewrites the database, and gives the reports.

So that the handler can go on, `delegate` leaves the versions to the child that writes the snapshot.
Each step can be repeated. After a kill, the journal leads to the first, or the note to the third.
For an unknown id that only dead letters can hold, `dismiss` takes the place of all.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..._storage.atomic import replacing, sync_directory
from ..._storage.envelope import Envelope
from ..handler.erasure import Erasure, Report
from ..handler.state import State
from . import letters, traces
from .background import Job
from .folder import ERASURES
from .keeper import Keeper, user_function
from .permissions import for_file_in

_ENVELOPE = Envelope("list of erasures", b"SNBERASE", 1)
_REST = 4.0  # times as long as the last erasures took, for which the next ones may wait


class Eraser:
    """The caller holds the handler's lock.

    Attributes:
        tell: Takes the reports of erasures that are complete. After a kill, they may come again.
        may_wait: Whether erasures can gather for a while, and outlast the commit that saves them.
        is_saved: Whether a child has made the first two steps.
    """

    def __init__(self, folder: Path, handler: State, keeper: Keeper) -> None:
        self.tell: Callable[[list[Report]], None] = lambda reports: None
        self.may_wait = self.is_saved = False
        self._waiters: list[tuple[int, Callable[[], None]]] = []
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
    def pending(self) -> set[int]:
        """The erasures' numbers."""
        return self._reports.keys() | (self._handler._due_erasures or {})

    @property
    def is_due(self) -> bool:
        is_resting = self.may_wait and not self._reports and time.monotonic() < self._due
        return bool(self.pending) and not is_resting

    def has_done(self, number: int) -> bool:
        """With this erasure and all before it."""
        return min(self.pending, default=number + 1) > number

    def after(self, call: Callable[[], None]) -> None:
        """Make a call once the erasures so far are complete."""
        self._waiters.append((self._handler._erasures, call))
        self.wake()

    def wake(self) -> None:
        while self._waiters and self.has_done(self._waiters[0][0]):
            self._waiters.pop(0)[1]()

    def dismiss(self) -> bool:
        """Give the reports, if all are of what no file holds. No child may be writing one."""
        self._began, handler = time.monotonic(), self._handler
        erasures = list((handler._due_erasures or {}).values())
        reports = [erasure.report for erasure in erasures]
        sought = [each["id"] for each in reports]
        # The journal has the name of a tenant that is to be erased, if only in that very event.
        if self._reports or None in sought or any(each["erasure"] != "unknown" for each in reports):
            return False
        if traces.may_hold(self._folder, handler._database, sought):
            return False
        letters.clean(self._folder, erasures)
        self.tell(reports)
        self._rest()
        return True

    def clean(self) -> None:
        """Call it before any snapshot or version is written, while no child is writing one."""
        self._began, self.is_saved = time.monotonic(), False
        if due := self._handler._due_erasures:
            self._keeper.erase(self._handler, self._prepare())
            due.clear()

    def delegate(self) -> list[Job] | None:
        """As `clean`, if a child can rewrite the versions. Then call `saved` once it has ended."""
        model = self._handler.model
        if self._reports or model._option("encoder") or user_function(model._option("tokenizer")):
            return None  # One has failed, or would run code that may not survive a fork.
        return self._keeper.erasing(self._handler, self._prepare())

    def saved(self) -> None:
        for number in self._reports:
            (self._handler._due_erasures or {}).pop(number, None)
        self.is_saved = bool(self._reports)

    def _prepare(self) -> list[Erasure]:
        due = self._handler._due_erasures or {}
        erasures = [part for erasure in due.values() for part in (erasure, *erasure.earlier)]
        letters.clean(self._folder, erasures)
        self._reports |= {number: erasure.report for number, erasure in due.items()}
        self._note()
        return erasures

    def finish(self) -> None:
        if not self._reports:
            return
        if self.is_saved:  # Only the pause calls for a rest.
            self._began = time.monotonic()
        while self._handler._tidy():
            pass
        self._handler._database.wipe()
        sync_directory(self._folder)  # The journal has been deleted.
        self.tell(list(self._reports.values()))
        (self._folder / ERASURES).unlink(missing_ok=True)
        sync_directory(self._folder)
        self._reports, self.is_saved = {}, False
        self._rest()
        self.wake()

    def _rest(self) -> None:
        self._due = (now := time.monotonic()) + _REST * (now - self._began)

    def _note(self) -> None:
        with replacing(self._folder / ERASURES, permissions=for_file_in(self._folder)) as file:
            file.write(_ENVELOPE.seal(self._reports))
