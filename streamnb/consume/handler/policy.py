"""What a handler keeps, when it answers, and how it is operated."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..._base.answers import Answering

IN_MEMORY, ON_DISK = 100_000, 10_000_000  # waiting rows, without a state folder and with one
_KEYS = ("", "id", "x", "y", "time")


class OptionError(ValueError):
    """Options that cannot be, or not together. Each name in the message is within backticks."""


@dataclass(frozen=True)
class Policy:
    """It is saved with the state, since the journal's events must be replayed under it."""

    max_waiting: int = IN_MEMORY
    max_correctable: int = IN_MEMORY
    min_confidence: float = 0.0
    min_rows: int = 0
    top: int = 0
    explain: int = 0
    learns: bool = True
    label_timeout: float | None = None  # in seconds
    default_label: str | None = None
    keep_models: int = 24
    ask: float = 0.0  # the share of the answers that ask for a label
    min_familiarity: float | None = None
    weight: str | None = None  # the key of events that holds it

    def __post_init__(self) -> None:
        for name in ("max_waiting", "max_correctable", "min_rows", "keep_models"):
            if type(value := getattr(self, name)) is not int or value < 0:
                raise OptionError(f"`{name}` must be an integer of at least 0, not {value!r}")
        if not ((timeout := self.label_timeout) is None or 0 < timeout < math.inf):
            raise OptionError(f"`label_timeout` must be a time above 0, not {timeout!r}")
        if self.default_label is not None and timeout is None:
            raise OptionError("`default_label` needs `label_timeout`, to say when it applies")
        if not 0 <= self.ask <= 1:
            raise OptionError(f"`ask` must be a share from 0 to 1, not {self.ask!r}")
        if self.weight is not None and (type(self.weight) is not str or self.weight in _KEYS):
            raise OptionError(f"`weight` must name a further key of events, not {self.weight!r}")
        self.answering()

    def answering(self) -> Answering:
        return Answering(self.min_confidence, self.top, self.explain, self.min_familiarity)
