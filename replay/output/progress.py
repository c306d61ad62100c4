"""A progress bar on standard error, when that is a terminal."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator

# It takes the share done, if that is known, and a short status.
Report = Callable[[float | None, str], None]


@contextlib.contextmanager
def progress_bar() -> Iterator[Report]:
    if not sys.stderr.isatty():
        yield lambda share, status: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.BarColumn(24),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.TimeRemainingColumn(compact=True),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None)

        def report(share: float | None, status: str) -> None:
            total = None if share is None else 1
            bar.update(task, total=total, completed=share, description=status)

        yield report
