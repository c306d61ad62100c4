"""Treat every request to stop as Ctrl-C, and let it wait until models and scores agree."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from types import FrameType

Action = Callable[[int, FrameType | None], None]

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_received: list[int] = []  # of those signals, during the current command


def exit_code() -> int:
    """What a shell reports for a process ended by the signal that came."""
    return 128 + (_received[0] if _received else signal.SIGINT)


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt at SIGTERM or SIGHUP, unless it is ignored, as under nohup."""
    _received.clear()
    with _handling(_having(_SIGNALS, signal.SIG_DFL), _interrupt):
        yield


@contextlib.contextmanager
def stopping_by(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` in place of any interruption. A Ctrl-C after that ends the process at once."""

    def action(number: int, frame: FrameType | None) -> None:
        stop()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with _handling([signal.SIGINT, *_having(_SIGNALS, _interrupt)], action):
        yield


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold back an interruption until the block ends. A Ctrl-C after it is not held."""
    held = False

    def hold(number: int, frame: FrameType | None) -> None:
        nonlocal held
        if number == signal.SIGINT and held:
            raise SystemExit(exit_code())
        held |= number == signal.SIGINT or _is_first(number)

    ctrl_c = _having([signal.SIGINT], signal.default_int_handler)
    with _handling(ctrl_c + _having(_SIGNALS, _interrupt), hold):
        yield
    if held:
        raise KeyboardInterrupt


def _interrupt(number: int, frame: FrameType | None) -> None:
    if _is_first(number):
        raise KeyboardInterrupt


def _is_first(number: int) -> bool:
    # A closing terminal and `timeout` each signal twice, which must not cut the saving short.
    _received.append(number)
    return len(_received) == 1


def _having(numbers: Iterable[int], action: object) -> list[int]:
    return [number for number in numbers if signal.getsignal(number) is action]


@contextlib.contextmanager
def _handling(numbers: list[int], action: Action) -> Iterator[None]:
    may_handle = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, action) for number in numbers if may_handle}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
