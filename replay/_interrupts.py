"""Let Ctrl-C wait for a moment at which models and scores agree."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator

EXIT_CODE = 130  # What a shell reports for a process ended by Ctrl-C.


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back one Ctrl-C until the block ends. A second one is not held."""
    if (
        threading.current_thread() is not threading.main_thread()
        or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
    ):
        yield
        return
    held = False

    def hold(*_: object) -> None:
        nonlocal held
        if held:
            raise SystemExit(EXIT_CODE)
        held = True

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if held:
        raise KeyboardInterrupt
