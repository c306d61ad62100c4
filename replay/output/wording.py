"""Names and number formats that the terminal and the report share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from streamnb._schema.spellings import shown

from ..evaluation.verdict import fair_baselines, main_scores

SCORE_TITLES = {
    "accuracy": "Accuracy",
    "precision_at_1": "Precision at 1",
    "micro_f1": "Micro F1",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro F1",
    "micro_precision": "Micro precision",
    "micro_recall": "Micro recall",
    "exact_match": "Exact match",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "kappa": "Kappa",
    "kappa_temporal": "Kappa temporal",
    "kappa_majority": "Kappa majority",
    "calibration_error": "Calibration error",
}
_SHARES = set(list(SCORE_TITLES)[: list(SCORE_TITLES).index("log_loss")])
_AIMS = {
    "min_precision": "the most recall at a precision of {:.4g}% or more",
    "min_recall": "the most precision at a recall of {:.4g}% or more",
    "miss_cost": "the least cost when a miss costs {:g} false alarms",
}
MOST_CLASSES = 12  # In a short table.


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.2%}"


def score_text(name: str, value: float | None) -> str:
    return percent(value) if name in _SHARES or value is None else f"{value:.4f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rows_line(summary: Mapping[str, Any]) -> str:
    """What became of the rows, in a sentence."""
    parts = [f"{counted(summary['rows'], 'row')} scored"]
    asked = [model["asked"] for model in summary["models"] if "asked" in model]
    if "training" in summary:
        parts[0] = f"{counted(summary['rows'], 'held-out row')} scored"
        parts.append(f"{summary['training']['rows']:,} {'for training' if asked else 'learned'}")
    if asked:
        parts.append(f"{counted(max(asked), 'label')} asked for and learned")
    if summary["frozen"]:
        parts.append("none learned")
    if summary["warm_up"]:
        parts.append(f"{summary['warm_up']:,} learned as warm-up")
    if summary["before_first_label"]:
        parts.append(f"{summary['before_first_label']:,} before the first label")
    parts.append(f"{summary['skipped']:,} skipped")
    if summary["unlabelled"]:
        parts[-1] += f" ({summary['unlabelled']:,} without a label)"
    return ", ".join(parts) + (" (interrupted)" if summary["interrupted"] else "")


def baseline_titles(summary: Mapping[str, Any]) -> dict[str, str]:
    return {name: f"{name.replace('_', '-')} baseline" for name in fair_baselines(summary)}


def lead_title(scores: Mapping[str, Any]) -> str:
    return SCORE_TITLES[main_scores(scores)[0]]


def headline_table(summary: Mapping[str, Any]) -> list[list[str]]:
    """A header, then the main scores of each model and each baseline."""
    held_out = "training" in summary
    other = "training" if held_out else "window"
    lead, *rest = main_scores(summary["models"][0])
    if held_out:
        header = ["", *(f"{part} {SCORE_TITLES[lead].lower()}" for part in ("Test", "Training"))]
    else:
        header = ["", SCORE_TITLES[lead], f"Last {summary['window']['rows']:,}"]
    lines = [header + [SCORE_TITLES[name] for name in rest]]
    for model in summary["models"]:
        more = (score_text(name, model[name]) for name in rest)
        lines.append([model["name"], percent(model[lead]), percent(model[other][lead]), *more])
    for name, title in baseline_titles(summary).items():
        overall, beside = summary["baselines"][name], summary[other]["baselines"][name]
        own = summary.get("baseline_scores", {}).get(name)
        more = (percent(own[each]) if own else "" for each in rest)
        lines.append([title, percent(overall), percent(beside), *more])
    return lines if held_out or has_window(summary) else [line[:2] + line[3:] for line in lines]


def has_window(summary: Mapping[str, Any]) -> bool:
    """Whether the latest rows are worth showing beside all the rows."""
    return "training" not in summary and summary["window"]["rows"] < summary["rows"]


def scores_table(titles: Sequence[str], columns: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    lines = [["", *titles]]
    for name, title in SCORE_TITLES.items():
        if any(scores.get(name) is not None for scores in columns):
            lines.append([title, *(score_text(name, scores[name]) for scores in columns)])
    return lines


def weakest_classes(model: Mapping[str, Any]) -> list[Any]:
    classes = model["per_class"]
    return sorted(classes, key=lambda label: classes[label]["f1"])[:MOST_CLASSES]


def class_table(model: Mapping[str, Any], labels: Sequence[Any]) -> list[list[str]]:
    title = "Class" if "confusion" in model else "Label"
    lines = [[f"{title} ({model['name']})", "Rows", "Precision", "Recall", "F1"]]
    for label in labels:
        scores = model["per_class"][label]
        shares = (percent(scores[key]) for key in ("precision", "recall", "f1"))
        lines.append([label, f"{scores['rows']:,}", *shares])
    return lines


def commonest_classes(model: Mapping[str, Any]) -> list[Any]:
    return sorted(model["per_class"], key=lambda label: -model["per_class"][label]["rows"])


def frequency_table(model: Mapping[str, Any]) -> list[list[str]]:
    """The labels by how many rows have them, since the rare ones decide the macro F1."""
    lines, classes = [["Rows of a label", "Labels", "Share of all", "Mean F1"]], model["per_class"]
    total = sum(each["rows"] for each in classes.values())
    ordered = (classes[label] for label in commonest_classes(model))
    for digits, band in groupby(ordered, lambda each: len(str(each["rows"]))):
        rows, f1 = zip(*((each["rows"], each["f1"]) for each in band), strict=True)
        span = f"{10 ** (digits - 1):,} to {10**digits - 1:,}" if digits > 1 else "Under 10"
        shares = sum(rows) / max(total, 1), sum(f1) / len(f1)
        lines.append([span, f"{len(rows):,}", *map(percent, shares)])
    return lines


def decision_line(summary: Mapping[str, Any]) -> str:
    if summary["threshold"] is None:
        return ""
    if summary["multilabel"]:
        least = summary["threshold"]
        least = "its threshold" if isinstance(least, dict) else f"a probability of {least}"
        return f"A label was predicted from {least} up."
    positive = shown(str(summary["positive"]))
    return f"{positive} was predicted from a probability of {summary['threshold']} up."


def threshold_table(outcomes: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    counts = ("true_positives", "false_negatives", "false_positives")
    return [
        ["Threshold", "Precision", "Recall", "Found", "Missed", "False alarms"],
        *(
            [
                str(each["threshold"]),
                *(percent(each[key]) for key in ("precision", "recall")),
                *(f"{each[key]:,}" for key in counts),
            ]
            for each in outcomes
        ),
    ]


def telling(points: Sequence[Mapping[str, Any]], rows: int) -> list[Mapping[str, Any]]:
    """A point with a handful of all the `rows` is noise, which a line would turn into a trend."""
    return [point for point in points if point["rows"] >= min(10, rows / 20)]


def coverage_points(model: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Of confidences that leave the same rows, only the lowest."""
    points = model["coverage"]
    return telling(
        [next(same) for _, same in groupby(points, itemgetter("rows"))], points[0]["rows"]
    )


def coverage_table(model: Mapping[str, Any]) -> list[list[str]]:
    lines = [["Min confidence", "Answered", lead_title(model)]]
    for each in coverage_points(model):
        shares = (percent(each[key]) for key in ("coverage", "accuracy"))
        lines.append([f"{each['min_confidence']:g}", *shares])
    return lines


def choice_lines(positive: str, model: Mapping[str, Any]) -> list[str]:
    """The threshold that was chosen for a model, if any was, and what it rests on."""
    chosen = model.get("chosen")
    if not (chosen and chosen["met"]):
        return [] if chosen is None else [f"No threshold was chosen for {model['name']}."]
    [(goal, value)] = chosen["goal"].items()
    aim = _AIMS[goal].format(value if goal == "miss_cost" else 100 * value)
    false_alarms = counted(chosen["false_positives"], "false alarm")
    shares = (
        "{} {:.2%} (95% interval {:.1%} to {:.1%})".format(
            key, chosen[key], *chosen[f"{key}_interval"]
        )
        for key in ("precision", "recall")
    )
    return [
        f"Threshold {chosen['threshold']} gives {model['name']} {aim}.",
        f"It rests on {counted(chosen['positives'], 'positive')} (rows of {shown(positive)}): it "
        f"finds {chosen['true_positives']:,}, with {false_alarms}.",
        f"That is {' and '.join(shares)}.",
    ]


def columns_by_kind(kinds: Mapping[str, str]) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {"numeric": [], "categorical": [], "text": []}
    for name, kind in sorted(kinds.items(), key=lambda item: item[1] == "ignored"):
        grouped.setdefault(kind, []).append(name)
    return {kind: names for kind, names in grouped.items() if names}


def evidence_text(feature: object, value: object) -> str:
    """One item of a model's strongest evidence."""
    if feature is None:
        return str(value)
    return f"{feature} near {value:.4g}" if isinstance(value, float) else f"{feature}: {value}"


def strength_text(strength: float) -> str:
    """A log ratio. Past 100 its size shows only how narrow some class's variance is."""
    return f"{strength:.2f}" if strength < 100 else "100+"
