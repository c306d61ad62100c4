"""Keeps a model's `label_delay` near the delay that its labels really have."""

from __future__ import annotations

from typing import Any

LABELS_PER_ESTIMATE = 64

# In the model's metadata: the value last observed, or None if the user has fixed the delay.
# It travels with the model, so that a saved model's observed delay is not taken for a choice.
_OBSERVED = "observed_label_delay"
_TOLERANCE = 0.1


def observe(model: Any, delay: float) -> None:
    """Report the mean number of rows learned between recent predictions and their labels."""
    current = getattr(model, "label_delay", None)
    if current is None or current != model._metadata.get(_OBSERVED, 0):
        return
    if abs(round(delay) - current) > _TOLERANCE * current:
        model.label_delay = model._metadata[_OBSERVED] = round(delay)


def fix(model: Any, delay: int) -> None:
    """Set the delay as the user's own choice, even if it is 0."""
    model.label_delay = delay
    model._metadata[_OBSERVED] = None
