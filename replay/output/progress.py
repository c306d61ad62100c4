"""A progress bar on standard error, when that is a terminal, or in a notebook's cell."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

# It takes the share done, if that is known, and a short status.
Report = Callable[[float | None, str], None]

_PAUSE = 0.25  # Seconds before a notebook's bar appears, and between its updates.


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


@contextlib.contextmanager
def notebook_progress() -> Iterator[Report]:
    """Plain HTML that updates in place, so it needs no widgets. Elsewhere, nothing is shown."""
    ipython = sys.modules.get("IPython")  # Nobody is in a notebook without having imported it.
    if not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield lambda share, status: None
        return
    bar, due, shown = ipython.display.DisplayHandle(), time.monotonic() + _PAUSE, False

    def report(share: float | None, status: str) -> None:
        nonlocal due, shown
        if time.monotonic() >= due:
            value = "" if share is None else f' value="{share:.3f}"'
            html = f"<progress{value}></progress> {status}"
            (bar.update if shown else bar.display)(
                {"text/html": html, "text/plain": status}, raw=True
            )
            due, shown = time.monotonic() + _PAUSE, True

    try:
        yield report
    finally:
        if shown:
            bar.update({"text/plain": ""}, raw=True)
