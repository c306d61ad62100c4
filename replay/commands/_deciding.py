"""--positive and --threshold, which are set on the model, and the flags that shape an answer."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import click

from streamnb._schema.schema import Schema
from streamnb._schema.spellings import fold, listed, shown, tidy

from .._messages import note
from ..evaluation.goals import Goal
from ..reading import Options
from ._models import Number
from ._saved import glancing_at, hold_tenants, saved_schema, tenants_in, with_tenant


def _label(ctx: click.Context, param: click.Parameter, text: str | None) -> str | None:
    if text is not None and not tidy(text):
        raise click.BadParameter("the label is blank")
    return text and tidy(text)


DECISION_FLAGS: dict[str, dict[str, Any]] = {
    "positive": {"metavar": "LABEL", "callback": _label, "help": "The class of interest."},
    "threshold": {
        "metavar": "P",
        "type": Number(0, 1),
        "help": "Predict the positive class, or any of several labels, from this probability up.",
    },
}
_ANSWER_FLAGS: dict[str, dict[str, Any]] = {
    "min-confidence": {
        "metavar": "P",
        "type": Number(0, 1),
        "help": "Be unsure of a prediction that is less probable than this.",
    },
    "min-familiarity": {
        "metavar": "P",
        "type": Number(0, 1),
        "help": "Be unsure of rows unlike the training data, and of this share of the others.",
    },
    "top": {
        "metavar": "K",
        "type": click.IntRange(0, 1_000_000),
        "help": "Give only the K likeliest classes, in order; 0 gives all.",
    },
    "explain": {
        "metavar": "N",
        "type": click.IntRange(0, 1000),
        "help": "Give the N strongest reasons for each prediction.",
    },
}


def answer_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags of a command that answers rows. Each is None unless it is given."""
    for name, settings in reversed((DECISION_FLAGS | _ANSWER_FLAGS).items()):
        function = click.option(f"--{name}", **settings)(function)
    return function


def check_positive(
    model: Any,
    positive: str | None,
    threshold: float | None,
    goal: Goal | None = None,
    *,
    multilabel: bool = False,
) -> None:
    """Refuse a threshold, given or to be chosen, if neither a flag nor `model` names its class."""
    if multilabel or (model is not None and model.tags.multilabel):
        if name := "positive" if positive is not None else goal and goal.name.replace("_", "-"):
            raise click.UsageError(
                f"--{name} is for one label a row. With several, --threshold applies to each"
            )
    elif positive is None and getattr(model, "positive", None) is None:
        name = "threshold" if threshold is not None else goal and goal.name.replace("_", "-")
        if name:
            raise click.UsageError(f"--{name} needs --positive, the class that it applies to")


def set_decision(
    model: Any,
    positive: str | None,
    threshold: float | None,
    folded: bool = False,
    *,
    known: bool = False,
) -> None:
    """Apply the flags that were given. If `known`, a new positive must be a class already."""
    check_positive(model, positive, threshold)
    if positive is not None:
        label = model._label(fold(positive) if folded else positive)
        if label != model.positive:
            shared = model.classes_  # which spares a look at every tenant
            classes = model.classes or (shared if label in shared else model._all_classes())
            if (known or model.classes) and label not in classes:
                raise click.UsageError(unknown_positive(label, classes))
            if model.threshold is not None and threshold is None:
                note(f"The saved threshold is for {shown(str(model.positive))}, and is not used")
            model.threshold, model.positive = None, label
    if threshold is not None:
        model.threshold = threshold


def open_to_answer(
    path: str,
    encoder: str | None,
    reading: Options,
    positive: str | None,
    threshold: float | None,
    files: Sequence[str] | None = None,
) -> tuple[Any, Schema | None]:
    """A trained model that decides as the flags say, and how its columns are read.

    Of a state's tenants, it may have only those that `files` name.
    """
    with glancing_at(path, encoder) as model:
        if not (model.classes_ or (model.tags.takes("tenant") and model._tenant_count())):
            raise ValueError(f"{path} has learned nothing, so it cannot predict")
        schema, reading = (
            saved_schema(model, reading),
            with_tenant(reading, model._option("tenant")),
        )
        set_decision(model, positive, threshold, bool(schema and schema.fold_spelling), known=True)
        hold_tenants(model, path, lambda: tenants_in(files, reading, schema) if files else None)
    return model, schema


def unknown_positive(label: Hashable, classes: Sequence[Hashable]) -> str:
    from difflib import get_close_matches

    texts = {fold(str(each)): str(each) for each in classes}
    close = get_close_matches(fold(str(label)), texts, 1)
    guess = "".join(f" Did you mean {shown(texts[each])}?" for each in close)
    return (
        f"--positive {shown(str(label))} is not a class.{guess} "
        f"The classes: {listed(map(str, classes))}"
    )
