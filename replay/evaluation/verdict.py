"""Warnings about scores that would mislead."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from math import sqrt
from typing import Any

from streamnb._schema.spellings import listed, shown
from streamnb._schema.wording import option, wording

from ..reading.pitfalls import is_sorted, sorted_warning

_BASELINES = {
    "majority": "always predicting the most frequent label",
    "no_change": "repeating the last label known",
}
_ENOUGH_ROWS = 5  # Of a class, before it means something that they were all missed.
_FEW_ROWS = 30  # Of the positives found, below which a threshold promises little.
_RARE, _HARDLY_ANY = 0.2, 0.1  # A class's share of the rows, and its recall.
_RUNS = 0.2  # The no-change baseline's kappa, from which labels are said to come in runs.

Summary = Mapping[str, Any]


def fair_baselines(summary: Summary) -> list[str]:
    """No label arrives while held-out rows are scored, so there is then no last one to repeat."""
    return ["majority"] if "training" in summary else list(_BASELINES)


def main_scores(scores: Summary) -> tuple[str, ...]:
    """The names of those that head a table. The first is the share of rows that are right."""
    if "micro_f1" in scores:
        return "precision_at_1", "micro_f1", "macro_f1"
    return "accuracy", "log_loss"


def best_model(models: list[dict[str, Any]]) -> dict[str, Any]:
    """The most accurate one; of equals, that with the lower log loss."""
    if "micro_f1" in models[0]:
        return max(models, key=lambda model: model["micro_f1"] or 0)
    return min(models, key=lambda model: (-(model["accuracy"] or 0), model["log_loss"] or 0))


def score_warnings(
    summary: Summary, prompt: Collection[str], tells_of_order: bool
) -> Iterator[str]:
    """`prompt` names the models that follow the latest labels, and were given each one at once."""
    if not summary["rows"]:
        return
    if summary["multilabel"]:
        for model in summary["models"]:
            yield from _no_better_than_a_baseline(summary, model, ["majority"])
        return
    classes = sum(each["rows"] > 0 for each in summary["models"][0]["per_class"].values())
    runs = max(classes, round((1 - summary["baselines"]["no_change"]) * summary["rows"]))
    by_class = is_sorted(summary["rows"], runs, classes)  # Then no-change is no fair rival.
    if by_class and tells_of_order:  # Or else the reader of a file has.
        yield sorted_warning(runs, classes)
    baselines = ["majority"] if by_class else fair_baselines(summary)
    for model in (each for each in summary["models"] if not each.get("shared_only")):
        yield from _no_better_than_a_baseline(summary, model, baselines)
        yield from _classes_missed(summary, model)
    if prompt and not by_class and _labels_come_in_runs(summary):
        yield (
            f"the score of {', '.join(prompt)} rests on each label arriving before the next row: "
            f"labels come in runs, so that repeating the last one scores "
            f"{summary['baselines']['no_change']:.2%}. If yours arrive later, say how much with "
            + option("delay")
        )


def choice_warning(positive: str, model: Mapping[str, Any]) -> str | None:
    """What to say of a goal that cannot be met, or that is met on the strength of few rows."""
    chosen, name = model["chosen"], model["name"]
    [(goal, value)] = chosen["goal"].items()
    failure = f"{option(goal)} {value:g} cannot be met by {name}"
    if not chosen["positives"]:
        return f"{failure}: no scored row is {shown(positive)}"
    positives = chosen["positives"]
    found = f"finds {chosen['true_positives']:,} of the {positives:,} positive"
    found += "s" * (positives > 1)
    if chosen["met"]:
        few = chosen["true_positives"] < _FEW_ROWS
        return (
            f"the threshold for {name} {found}, too few to promise the same again" if few else None
        )
    if goal == "miss_cost":
        return f"{failure}: no threshold costs less than never predicting {shown(positive)}"
    return (
        f"{failure}: its best precision is {chosen['precision']:.2%}, at the threshold "
        f"{chosen['threshold']}, which {found}"
    )


def _no_better_than_a_baseline(summary: Summary, model: Summary, names: list[str]) -> Iterator[str]:
    baselines = summary["baselines"]
    name = max(names, key=baselines.get)
    if (right := model[main_scores(model)[0]]) <= baselines[name]:
        yield (
            f"{model['name']} does not beat the {name.replace('_', '-')} baseline: it scores "
            f"{right:.2%}, and {_BASELINES[name]} scores {baselines[name]:.2%}"
        )


def _classes_missed(summary: Summary, model: Summary) -> Iterator[str]:
    classes = {
        str(label): scores
        for label, scores in model["per_class"].items()
        if scores["rows"] >= _ENOUGH_ROWS and label not in summary.get("unseen_labels", ())
    }
    never = [label for label, scores in classes.items() if scores["precision"] is None]
    if len(never) > 1:
        rows = sum(classes[label]["rows"] for label in never)
        yield (
            f"{model['name']} never predicts {len(never):,} classes, which hold {rows:,} rows "
            f"({listed(never, 5)}). Balanced accuracy shows that better than accuracy"
        )
        return
    label = never[0] if never else min(classes, key=lambda each: classes[each]["rows"], default="")
    if not label:
        return
    rows, recall = classes[label]["rows"], classes[label]["recall"]
    if never or (rows < _RARE * summary["rows"] and recall < _HARDLY_ANY):
        fault = (
            f"never predicts {shown(label)}, the class of {rows:,} rows"
            if never
            else f"finds only {round(recall * rows):,} of the {rows:,} rows of {shown(label)}"
        )
        yield (
            f"{model['name']} {fault}, which its accuracy of {model['accuracy']:.2%} hides. "
            f"{wording().threshold} a threshold for that class"
        )


def _labels_come_in_runs(summary: Summary) -> bool:
    rows = summary["rows"]
    chance = sum((each["rows"] / rows) ** 2 for each in summary["models"][0]["per_class"].values())
    excess = summary["baselines"]["no_change"] - chance
    return bool(excess > max(_RUNS * (1 - chance), 4 * sqrt(chance * (1 - chance) / rows)))
