"""The handler that `consume` or `serve` starts with, and the flags that a saved model rules out."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from streamnb._schema.schema import Schema
from streamnb._schema.spellings import fold, label_text, listed, shown, tidy
from streamnb.consume import Handler
from streamnb.consume._inner import Policy, checkpoint, operate, policy_of

from .._messages import warn
from ._deciding import set_decision
from ._models import ModelChoice
from ._saved import open_model

_LOADED = "loaded_from"  # in the model's metadata: the digest of the --load file
_RESTORED = "restored_from"  # and of the file that `restore` deployed
_MAX_VOCABULARY = 1_000_000  # of a new state
_CHANGEABLE = ("classes", "label_delay", "max_bytes", "max_vocabulary", "order")  # at a restart
_OPTIONS = ("max_waiting", "max_correctable", "min_confidence", "min_rows", "top", "explain")


def open_handler(
    state: Path,
    load: Path | None,
    models: ModelChoice,
    asked: Schema,
    flags: dict[str, Any],
) -> Handler:
    """Restore the state, or start one. The command line that started it also restarts it."""
    options = {name: flags[name] for name in _OPTIONS if flags[name] is not None}
    if asked.fold_spelling and "classes" in models.options:
        folded = list(map(fold, models.options["classes"]))
        models = replace(models, options=models.options | {"classes": folded})
    if checkpoint.locate(state).exists():
        handler = Handler.restore(state, encoder=models.options.get("encoder"), **options)
        _check_flags(handler.model, models, asked, f"the state in {state}")
        origins = map(handler.model._metadata.get, (_LOADED, _RESTORED))
        if load and load.exists() and _digest(load) not in origins:
            raise click.UsageError(
                f"{state} was not started from {load} as it is now: leave out --load to carry on, "
                "or name a new --state"
            )
    else:
        model = _new_model(models, asked) if load is None else _loaded(load, models, asked)
        _bound(model)
        handler = Handler(model, **options)
    for name in _CHANGEABLE:
        if name in models.options:
            _change(handler.model, name, models.options[name])
    known = len(handler.model.classes_) > 1
    set_decision(handler.model, flags["positive"], flags["threshold"], known=known)
    if getattr(handler.model, "max_vocabulary", 0) is None:
        warn(f"the model in {state} grows with every new token; --max-vocabulary would bound it")
    operate(handler, _policy(handler, flags))
    return handler


def deployable(path: Path, handler: Handler, encoder: str | None) -> Any:
    """A model from elsewhere, fit to take the place of a handler's."""
    model = open_model(str(path), encoder)
    _bound(model)
    # The command line that started the state must still restart it.
    origins = {_LOADED: handler.model._metadata.get(_LOADED), _RESTORED: _digest(path)}
    model._metadata.update(origins)
    return model


def _change(model: Any, option: str, value: Any) -> None:
    if option == "label_delay":
        model._choose_delay(value)
    elif option == "classes":
        model.classes = list(map(model._label, value))
    else:
        setattr(model, option, value)


def _policy(handler: Handler, flags: dict[str, Any]) -> Policy:
    """The saved policy, as the flags change it."""
    policy = replace(policy_of(handler), learns=not flags["no_learn"])
    model: Any = handler.model
    if flags["keep_models"] is not None:
        policy = replace(policy, keep_models=flags["keep_models"])
    if flags["label_timeout"] == math.inf:
        policy = replace(policy, label_timeout=None, default_label=None)
    elif flags["label_timeout"] is not None:
        policy = replace(policy, label_timeout=flags["label_timeout"])
    if (text := flags["default_label"]) is not None:
        label = label_text(model._label(text)) if tidy(text) else None
        policy = replace(policy, default_label=label)
    if policy.default_label is not None:
        if policy.label_timeout is None:
            raise click.UsageError("--default-label needs --label-timeout, to say when it applies")
        classes = model.classes or model.classes_
        if model._label(policy.default_label) not in classes:
            doubt = (
                f"--default-label {shown(policy.default_label)} is none of the classes: "
                f"{listed(map(str, classes))}"
            )
            if model.classes:
                raise click.UsageError(doubt)
            if len(classes) > 1:
                warn(doubt)
    if not (policy.learns or model.classes_):
        warn("the model has learned nothing, and under --no-learn never will: --load a trained one")
    return policy


def _bound(model: Any) -> None:
    """Give a model with no limit on its vocabulary one that leaves it all that it has."""
    if getattr(model, "max_vocabulary", 0) is None:
        sizes = [feature["size"] or 0 for feature in model._describe()]
        # A view of a text may hold most of its tokens, and gets a quarter of the limit.
        needed = 4 * max([len(model._option("vocabulary") or ()), *sizes])
        model.max_vocabulary = max(_MAX_VOCABULARY, needed)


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
    model._metadata[_LOADED] = _digest(path)
    return model


def _check_flags(model: Any, models: ModelChoice, asked: Schema, owner: str) -> None:
    changeable = [name for name in _CHANGEABLE if model.tags.takes(name)]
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
