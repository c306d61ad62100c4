"""One HTML file that needs no network and runs no script."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from importlib import resources
from typing import Any

import jinja2

from .._escaping import printable
from ..evaluation.curves import Curves
from ..evaluation.verdict import best_model
from . import charts, wording

_MOST_CLASSES = 100
_MOST_CLASSES_WITH_COUNTS = 15


def render_report(
    summary: Mapping[str, Any],
    files: Sequence[str],
    setting: str,
    curves: Curves,
    evidence: tuple[str, Mapping[Any, Sequence[Any]]],
) -> str:
    """`evidence` is a model's name and its strongest evidence."""
    environment = jinja2.Environment(
        autoescape=True,
        finalize=printable,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    models = summary["models"]
    best = best_model(models)
    classes = best["per_class"]
    labels = sorted(classes, key=lambda label: -classes[label]["rows"])[:_MOST_CLASSES]
    names = [model["name"] for model in models]
    baselines = wording.baseline_titles(summary).values()
    return environment.from_string(template).render(
        summary=summary,
        files=["standard input" if path == "-" else os.path.basename(path) for path in files],
        setting=setting,
        best=best,
        labels=labels,
        shows_counts=len(labels) <= _MOST_CLASSES_WITH_COUNTS,
        mistakes=_commonest_mistakes(best["confusion"]),
        evidence_model=evidence[0],
        evidence={label: evidence[1][label] for label in labels if evidence[1].get(label)},
        curves=charts.learning_curves(curves, names, list(baselines), best["drift"]),
        reliability=charts.reliability_diagram(models),
        wording=wording,
    )


def _commonest_mistakes(confusion: Mapping[str, Mapping[str, int]]) -> list[tuple[str, str, int]]:
    mistakes = [
        (actual, predicted, rows)
        for actual, counts in confusion.items()
        for predicted, rows in counts.items()
        if predicted != actual
    ]
    return sorted(mistakes, key=lambda mistake: -mistake[2])[:10]
