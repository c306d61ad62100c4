"""Names and number formats that the terminal and the report share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..evaluation.verdict import fair_baselines

SCORE_TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro F1",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "roc_auc": "ROC AUC",
    "kappa": "Kappa",
    "kappa_temporal": "Kappa temporal",
    "kappa_majority": "Kappa majority",
    "calibration_error": "Calibration error",
}
_SHARES = {"accuracy", "balanced_accuracy", "macro_f1"}


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2%}"


def score_text(name: str, value: float | None) -> str:
    return percent(value) if name in _SHARES or value is None else f"{value:.4f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_line(summary: Mapping[str, Any]) -> str:
    """What became of the rows, in a sentence."""
    parts = [f"{counted(summary['rows'], 'row')} scored"]
    if "training" in summary:
        parts[0] = f"{counted(summary['rows'], 'held-out row')} scored"
        parts.append(f"{summary['training']['rows']:,} learned")
    if summary["warm_up"]:
        parts.append(f"{summary['warm_up']:,} learned as warm-up")
    parts.append(f"{summary['skipped']:,} skipped")
    if summary["unlabelled"]:
        parts[-1] += f" ({summary['unlabelled']:,} without a label)"
    return ", ".join(parts) + (" (interrupted)" if summary["interrupted"] else "")


def baseline_titles(summary: Mapping[str, Any]) -> dict[str, str]:
    return {name: f"{name.replace('_', '-')} baseline" for name in fair_baselines(summary)}


def headline_table(summary: Mapping[str, Any]) -> list[list[str]]:
    """A header, then the accuracy and log loss of each model and each baseline."""
    held_out = "training" in summary
    other = "training" if held_out else "window"
    if held_out:
        header = ["", "Test accuracy", "Training accuracy", "Log loss"]
    else:
        header = ["", "Accuracy", f"Last {summary['window']['rows']:,}", "Log loss"]
    lines = [header]
    for model in summary["models"]:
        accuracies = percent(model["accuracy"]), percent(model[other]["accuracy"])
        lines.append([model["name"], *accuracies, score_text("log_loss", model["log_loss"])])
    for name, title in baseline_titles(summary).items():
        overall, beside = summary["baselines"][name], summary[other]["baselines"][name]
        lines.append([title, percent(overall), percent(beside), ""])
    return lines if held_out or has_window(summary) else [line[:2] + line[3:] for line in lines]


def has_window(summary: Mapping[str, Any]) -> bool:
    """Whether the latest rows are worth showing beside all the rows."""
    return "training" not in summary and summary["window"]["rows"] < summary["rows"]


def columns_by_kind(kinds: Mapping[str, str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {"numeric": [], "categorical": [], "text": [], "ignored": []}
    for name, kind in kinds.items():
        grouped[kind].append(name)
    return {kind: names for kind, names in grouped.items() if names}


def evidence_text(feature: object, value: object) -> str:
    """One item of a model's strongest evidence."""
    if feature is None:
        return str(value)
    return f"{feature} near {value:.4g}" if isinstance(value, float) else f"{feature}: {value}"


def strength_text(strength: float) -> str:
    """A log ratio. Past 100 its size shows only how narrow some class's variance is."""
    return f"{strength:.2f}" if strength < 100 else "100+"
