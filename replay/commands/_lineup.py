"""Which models take part in a replay, and which of them is saved."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import click

from streamnb._base.fit import prepare

from ..evaluation.contender import Contender
from ..evaluation.own_models import OwnModel, alpha_name
from ..evaluation.verdict import best_model
from ..reading import Table
from ._models import ModelChoice


def own_models(
    choice: ModelChoice, table: Table, loaded: Any, decide: Callable[[Any], None]
) -> list[OwnModel]:
    """The models chosen or else the `loaded` one, under every alpha given and set by `decide`."""
    choice.check_columns(table.schema.kinds)
    alphas = choice.alphas if len(choice.alphas) > 1 else ()
    sets_delay = "label_delay" not in choice.options

    def fresh(name: str, **changes: Any) -> Any:
        if loaded is not None:
            model = loaded.clone(changes, include_attributes=True) if changes else loaded
        else:
            model = replace(choice, options=choice.options | changes).build(name=name)
        prepare(model, table.schema, table.warn)
        decide(model)
        if not sets_delay and model.tags.takes("label_delay"):
            model._choose_delay(choice.options["label_delay"])
        model._diagnostics.report = str  # Dropped, as the file reader tells of the same.
        return model

    entries = []
    for name in choice.names if loaded is None else [loaded.tags.name]:
        model = fresh(name)
        if model.tags.takes("label_delay"):
            # Its weights are learned from its own predictions, so no two alphas can share them.
            copies = {alpha_name(name, alpha): fresh(name, alpha=alpha) for alpha in alphas}
            entries += [
                OwnModel(title, each, sets_label_delay=sets_delay)
                for title, each in (copies or {name: model}).items()
            ]
        else:
            entries.append(OwnModel(name, model, alphas=alphas * model.tags.takes("alpha")))
    return entries


def rival_models(paths: Sequence[str]) -> dict[str, Any]:
    """Each rival by a short name, such as ARFClassifier(seed=42)."""
    if not paths:
        return {}
    from ..evaluation.rivals import import_classifier

    short = {path: path[path.partition("(")[0].rfind(".") + 1 :] for path in paths}
    distinct = len(set(short.values())) == len(short)
    try:
        return {short[path] if distinct else path: import_classifier(path) for path in short}
    except ValueError as error:
        raise click.UsageError(f"--rival: {error}") from error


def rival_contenders(rivals: Mapping[str, Any], beside: Contender) -> list[Contender]:
    if not rivals:
        return []
    from ..evaluation.rivals import Rival

    return [Rival(name, model, beside) for name, model in rivals.items()]


def winner(entries: Sequence[Contender], summary: Mapping[str, Any]) -> tuple[str, Any]:
    """The name and model of the most accurate entry, set to the alpha that it won with."""
    owners = {
        name: entry for entry in entries if isinstance(entry, OwnModel) for name in entry.names
    }
    name = best_model([model for model in summary["models"] if model["name"] in owners])["name"]
    entry = owners[name]
    if entry.alphas:
        entry.model.alpha = entry.alphas[entry.names.index(name)]
    return name, entry.model
