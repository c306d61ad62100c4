"""Warnings about what the scores mean."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

_BASELINES = {
    "majority": "always predicting the most frequent label",
    "no_change": "repeating the last label known",
}


def fair_baselines(summary: Mapping[str, Any]) -> list[str]:
    """No label arrives while held-out rows are scored, so there is then no last one to repeat."""
    return ["majority"] if "training" in summary else list(_BASELINES)


def baseline_warnings(summary: dict[str, Any]) -> Iterator[str]:
    """One warning for each model whose accuracy is no better than the better baseline's."""
    if not summary["rows"]:
        return
    name = max(fair_baselines(summary), key=summary["baselines"].get)
    accuracy = summary["baselines"][name]
    for model in summary["models"]:
        if model["accuracy"] <= accuracy:
            yield (
                f"{model['name']} does not beat the {name.replace('_', '-')} baseline: it scores "
                f"{model['accuracy']:.2%}, and {_BASELINES[name]} scores {accuracy:.2%}"
            )


def best_model(models: list[dict[str, Any]]) -> dict[str, Any]:
    """The most accurate one; of equals, that with the lower log loss."""
    return min(models, key=lambda model: (-(model["accuracy"] or 0), model["log_loss"] or 0))
