"""From flags to the state that `consume` or `serve` opens, and those that its model rules out."""

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from streamnb._schema.schema import Schema
from streamnb._schema.spellings import fold
from streamnb.consume._inner import OptionError, Renames, Store, checkpoint, opening, rules

from ._deciding import set_decision
from ._models import ModelChoice
from ._saved import open_model

_OPTIONS = (
    *("max_waiting", "max_correctable", "min_confidence", "min_rows", "top", "explain"),
    *("keep_models", "label_timeout", "default_label", "ask", "min_familiarity"),
)


@contextmanager
def open_state(
    state: Path, load: Path | None, models: ModelChoice, asked: Schema, flags: dict[str, Any]
) -> Iterator[Store]:
    """Restore the state, or start one. The command line that started it also restarts it."""
    if asked.fold_spelling and "classes" in models.options:
        folded = list(map(fold, models.options["classes"]))
        models = replace(models, options=models.options | {"classes": folded})
    options = {name: flags[name] for name in _OPTIONS if flags[name] is not None}
    options |= {name: models.options[name] for name in rules.CHANGEABLE if name in models.options}
    options["learns"] = not flags["no_learn"]
    if flags["label_timeout"] == math.inf:
        options["label_timeout"] = None
    if flags["weight"] is not None:
        options["weight"] = flags["weight"] or None
    made = []

    def new_model() -> Any:
        made.append(True)
        return _new_model(models, asked) if load is None else _loaded(load, models, asked)

    with ExitStack() as stack:
        try:
            encoder = models.options.get("encoder")
            store = stack.enter_context(opening(state, new_model, encoder, options))
        except OptionError as error:
            as_flags = re.sub(r"`(\w+)`", lambda name: "--" + name[1].replace("_", "-"), str(error))
            raise click.UsageError(as_flags) from None
        if not made:
            _check_restart(store.handler.model, state, load, models, asked)
        known = len(store.handler.model.classes_) > 1
        positive = flags["positive"] and Renames.of(store.handler.model).current(flags["positive"])
        set_decision(store.handler.model, positive, flags["threshold"], known=known)
        yield store


def deployable(path: Path, encoder: str | None) -> Any:
    """A model from elsewhere, marked so that --load may name its file."""
    model = open_model(str(path), encoder)
    model._metadata[rules.RESTORED] = _digest(path)
    return model


def _check_restart(
    model: Any, state: Path, load: Path | None, models: ModelChoice, asked: Schema
) -> None:
    _check_flags(model, models, asked, f"the state in {state}")
    origins = map(model._metadata.get, (rules.LOADED, rules.RESTORED))
    if load and load.exists() and _digest(load) not in origins:
        raise click.UsageError(
            f"{state} was not started from {load} as it is now: leave out --load to carry on, "
            "or name a new --state"
        )


def _new_model(models: ModelChoice, asked: Schema) -> Any:
    model = models.build(asked.kinds)
    model._set_schema(asked)
    _check_columns(model, asked, f"--model {models.names[0]}")
    return model


def _loaded(path: Path, models: ModelChoice, asked: Schema) -> Any:
    model = open_model(str(path), models.options.get("encoder"))
    # Flags may settle what the model leaves open. A text feature, though, is one of its `kinds`.
    settled = {
        name: kind
        for name, kind in asked.kinds.items()
        if kind == "ignored"
        or (model._event_reader().role(name) is None and (kind != "text" or model.tags.reads_bags))
    }
    schema = replace((model._schema or Schema()).with_kinds(settled), partial=False)
    orders = _date_orders(asked)
    columns = [
        replace(one, date_order=orders.get(one.name, one.date_order)) for one in schema.columns
    ]
    missing = schema.missing if asked.missing is None else asked.missing
    folding = schema.fold_spelling or asked.fold_spelling
    model._set_schema(
        replace(schema, columns=tuple(columns), missing=missing, fold_spelling=folding)
    )
    _check_flags(model, models, asked, str(path))
    model._metadata[rules.LOADED] = _digest(path)
    return model


def _check_flags(model: Any, models: ModelChoice, asked: Schema, owner: str) -> None:
    changeable = [name for name in rules.CHANGEABLE if model.tags.takes(name)]
    fixed = {name: value for name, value in models.options.items() if name not in changeable}
    try:
        replace(models, options=fixed).check_loaded(model)
    except click.UsageError as error:
        raise click.UsageError(f"{owner}: {error.message}") from error
    _check_columns(model, asked, owner)


def _check_columns(model: Any, asked: Schema, owner: str) -> None:
    saved = model._schema or Schema()
    for name, role in asked.kinds.items():
        if (
            settled := saved.kinds.get(name)
            if model.tags.reads_bags
            else model._event_reader().role(name)
        ) != role:
            raise click.UsageError(
                f"{owner} has {name!r} as {settled or 'undeclared'}, so it cannot become {role}"
            )
    if (
        asked.fold_spelling > saved.fold_spelling
        or asked.missing not in (None, saved.missing)
        or not _date_orders(asked).items() <= _date_orders(saved).items()
    ):
        raise click.UsageError(
            f"{owner} keeps the --missing, --fold-spelling and --date-order that it was started "
            "with: to change them, --load it into a new --state"
        )


def _date_orders(schema: Schema) -> dict[Hashable, str]:
    return {column.name: column.date_order for column in schema.columns if column.date_order}


def _digest(path: Path) -> bytes:
    return hashlib.sha256(checkpoint.locate(path).read_bytes()).digest()
