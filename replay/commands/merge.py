"""`streamnb merge`: combine saved models and consumers' states into one model."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

import click

from streamnb._schema.spellings import label_text

from .._messages import note, warn
from ..output.wording import counted
from ..parallel.replaying import inexact_part
from ._outputs import check_outputs
from ._saved import checkpoints_among, encoder_option, open_model


@click.command("merge")
@click.argument("paths", nargs=-1, required=True, metavar="MODEL...")
@click.option("--save", required=True, metavar="OUT", help="Where to write the merged model.")
@encoder_option
def command(paths: tuple[str, ...], save: str, encoder: str | None) -> None:
    """Merge models, as if one had learned their rows in this order.

    Each MODEL is a snapshot or a consumer's state folder. They must have the same options.
    """
    # Saving over one of the snapshots loses nothing, as the result contains it.
    check_outputs({"--save": save}, checkpoints_among(*paths))
    if len(set(map(os.path.realpath, paths))) < len(paths):
        warn("a model is named more than once, so its rows count more than once")
    merged = open_model(paths[0], encoder)
    for path in paths[1:]:
        other = open_model(path, encoder)
        merged._diagnostics.report = partial(_warn_of, paths[0], path)
        try:
            _share_a_limit(merged, other)
            merged.merge(other)
            _check_labels(merged)
        except ValueError as error:
            raise ValueError(f"{paths[0]} and {path}: {error}") from error
    merged.save(save)
    note(f"Merged {counted(len(paths), 'model')} into {save}")
    if len(paths) > 1 and (cause := inexact_part(merged)):
        note(f"The merge is approximate, because of {cause}")


def _warn_of(first: str, later: str, doubt: str) -> None:
    warn(f"{first} and {later}: {doubt}")


def _share_a_limit(*models: Any) -> None:
    """Give both the more generous `max_vocabulary`: a consumer has one even if nobody asked."""
    if all(model.tags.takes("max_vocabulary") for model in models):
        limits = [model.max_vocabulary for model in models]
        for model in models:
            model.max_vocabulary = None if None in limits else max(limits)


def _check_labels(model: Any) -> None:
    by_text: dict[str, Any] = {}
    for label in model.classes_:
        if (first := by_text.setdefault(label_text(label), label)) is not label:
            raise ValueError(
                f"one has the label {first!r} and the other {label!r}, which would be two classes"
            )
