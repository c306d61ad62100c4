"""One HTML file that needs no network and runs no script."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ..evaluation.ranking import THRESHOLDS
from ..evaluation.verdict import best_model
from . import charts, wording
from .files import PathLike, text_output
from .pages import rendered

_MOST_CLASSES = 200
_MOST_CLASSES_WITH_NAMES = 80
_MOST_CLASSES_WITH_COUNTS = 15


def write_report(path: PathLike, summary: Any) -> None:
    """`summary` is an `Evaluation`."""
    report_data, evidence = summary._report_data, summary._evidence
    models = summary["models"]
    best = best_model(models)
    place, lead = models.index(best), wording.lead_title(best)
    labels = wording.commonest_classes(best)[:_MOST_CLASSES]
    strongest = {str(label): items for label, items in evidence[1].items()}
    curves = report_data.learning.curves(summary["window"]["rows"])
    names = [model["name"] for model in models]
    baselines = list(wording.baseline_titles(summary).values())
    page = rendered(
        "report.html",
        summary=summary,
        files=[
            "standard input" if name == "-" else os.path.basename(name) for name in summary._files
        ],
        setting=summary._setting,
        best=best,
        labels=labels,
        shows_counts=len(labels) <= _MOST_CLASSES_WITH_COUNTS,
        shows_names=len(labels) <= _MOST_CLASSES_WITH_NAMES,
        commonest=_commonest_mistakes(best.get("confusion", {})),
        mistakes=report_data.mistakes[place],
        basename=os.path.basename,
        evidence_model=evidence[0],
        evidence={label: strongest[str(label)] for label in labels if strongest.get(str(label))},
        curves=charts.learning_curves(curves, names, baselines, best.get("drift", ()), lead),
        lead=lead,
        reliability=charts.reliability_diagram(models),
        coverage=charts.coverage_curve(models),
        **({"roc": None} if summary["multilabel"] else _ranked(summary, place)),
    )
    with text_output(path) as file:
        file.write(page)


def _ranked(summary: Any, place: int) -> dict[str, Any]:
    """The curves and thresholds of a class against the rest."""
    models = summary["models"]
    positive, rankings = summary._report_data.rankings(summary._results)
    ranked = bool(rankings[place].positives and rankings[place].negatives)
    thresholds = [rankings[place].at(threshold) for threshold in THRESHOLDS]
    if (chosen := models[place].get("chosen")) and chosen["met"]:
        thresholds = [each for each in thresholds if each["threshold"] != chosen["threshold"]]
        thresholds = sorted([*thresholds, chosen], key=lambda each: each["threshold"])
    return {
        "positive": positive,
        "thresholds": thresholds,
        "precision_recall": ranked and charts.precision_recall(models, rankings),
        "roc": ranked and charts.roc_curve(models, rankings),
    }


def _commonest_mistakes(confusion: Mapping[str, Mapping[str, int]]) -> list[tuple[str, str, int]]:
    mistakes = [
        (actual, predicted, rows)
        for actual, counts in confusion.items()
        for predicted, rows in counts.items()
        if predicted != actual
    ]
    return sorted(mistakes, key=lambda mistake: -mistake[2])[:10]
