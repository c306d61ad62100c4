"""How a consumer is operated, beyond what `Handler` offers to programs."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """It is saved with the state, since the journal's events must be replayed under it."""

    learns: bool = True
    label_timeout: float | None = None  # in seconds
    default_label: str | None = None
    keep_models: int = 24
