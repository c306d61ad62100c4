"""Which models take part in a replay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import click

from streamnb._base.fit import prepare

from ..evaluation.candidate import Candidate
from ..evaluation.own_models import OwnModel, alpha_name
from ..reading import Table
from ._deciding import set_decision
from ._models import ModelChoice
from ._replay_flags import Settings


def own_models(
    choice: ModelChoice, table: Table, loaded: Any, settings: Settings
) -> list[OwnModel]:
    """The models chosen or else the `loaded` one, under every alpha given."""
    choice.check_columns(table.schema.kinds)
    alphas = choice.alphas if len(choice.alphas) > 1 else ()

    def fresh(name: str, **changes: Any) -> Any:
        if loaded is not None:
            model = loaded.clone(changes, include_attributes=True) if changes else loaded
        else:
            model = replace(choice, options=choice.options | changes).build(name=name)
        prepare(model, table.schema, table.warn)
        set_decision(model, settings.positive, settings.threshold, table.schema.fold_spelling)
        if "label_delay" in choice.options and model.tags.takes("label_delay"):
            model._choose_delay(choice.options["label_delay"])
        return model

    entries = []
    for name in choice.names if loaded is None else [loaded.tags.name]:
        model = fresh(name)
        if model.tags.takes("label_delay"):
            # Its weights are learned from its own predictions, so no two alphas can share them.
            copies = {alpha_name(name, alpha): fresh(name, alpha=alpha) for alpha in alphas}
            entries += [OwnModel(*each) for each in (copies or {name: model}).items()]
        else:
            entries.append(OwnModel(name, model, alphas=alphas * model.tags.takes("alpha")))
    return entries


def rivals(paths: Sequence[str]) -> list[Candidate]:
    """Each rival by a short name, such as ARFClassifier(seed=42)."""
    if not paths:
        return []
    from ..evaluation.rivals import Rival, import_classifier

    short = {path: path[path.partition("(")[0].rfind(".") + 1 :] for path in paths}
    distinct = len(set(short.values())) == len(short)
    try:
        return [Rival(short[path] if distinct else path, import_classifier(path)) for path in short]
    except ValueError as error:
        raise click.UsageError(f"--rival: {error}") from error
