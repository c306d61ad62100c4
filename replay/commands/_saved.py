"""Stored models: snapshots and consumers' states, and how their columns are read."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from typing import Any

import click

from streamnb import load
from streamnb._core.tenants.layer import tenant_name
from streamnb._schema.schema import Schema
from streamnb._storage.snapshot import is_snapshot

from .._messages import note, warn
from ..reading import Options, open_table

_QUICK_BYTES = 2**24  # of files that are worth reading twice

encoder_option = click.option(
    "--encoder",
    metavar="NAME_OR_FOLDER",
    help="The saved model's encoder, if it must be downloaded or its folder has moved.",
)


def open_model(path: str, encoder: str | None) -> Any:
    with glancing_at(path, encoder) as model:
        hold_tenants(model, path, lambda: None)
    return model


def glancing_at(path: str, encoder: str | None) -> AbstractContextManager[Any]:
    """A state's tenants stay on disk, and are out of reach after the block unless it holds them."""
    if not checkpoints_among(path):
        return nullcontext(load(path, encoder=encoder))
    from streamnb.consume._inner import reading_model

    check_state(path)
    return reading_model(path, encoder)


def hold_tenants(model: Any, path: str, names: Callable[[], Iterable[str] | None]) -> None:
    """`names` gives those that are needed, or None for all."""
    if checkpoints_among(path):
        from streamnb.consume._inner import detach

        detach(model, names())


def tenants_in(files: Sequence[str], reading: Options, schema: Schema | None) -> list[str] | None:
    """None if there is no quick way to tell."""
    if reading.tenant_column is None or not all(map(os.path.isfile, files)):
        return None
    if sum(map(os.path.getsize, files)) > _QUICK_BYTES:
        return None
    with open_table(files, reading, schema, labelled=False) as table:
        cells = {
            cell for each in table.batches() if each.tenants is not None for cell in each.tenants
        }
    names = set()
    for cell in cells:
        with suppress(ValueError):  # Its rows will be refused.
            names.add(tenant_name(cell))
    return sorted(filter(None, names))


def check_state(path: str | os.PathLike[str]) -> None:
    from streamnb.consume._inner import checkpoint

    os.stat(path)
    if not checkpoint.locate(path).exists():
        raise ValueError(f"{path} is a folder, and holds no consumer's checkpoint")


def checkpoints_among(*paths: str) -> list[str]:
    """The files of those paths that are consumers' states, which no command may overwrite."""
    if all(os.path.isfile(path) and is_snapshot(path) for path in paths):
        return []
    from streamnb.consume._inner import checkpoint  # The consumer is slow to import.

    return [os.fspath(checkpoint.locate(path)) for path in paths if checkpoint.is_checkpoint(path)]


def with_tenant(reading: Options, tenant: object) -> Options:
    """The reading options for a model with this `tenant` option."""
    return reading if tenant is None else replace(reading, tenant_column=str(tenant))


def note_unshared(model: Any) -> None:
    if model._option("tenant") is not None and not model.classes_:
        note(
            "Every row had a tenant, so a new tenant gets no answer. --pool teaches a shared model"
        )


def saved_schema(model: Any, reading: Options) -> Schema | None:
    """How the model's columns were read or, if it never saw a file, what its features imply."""
    schema = model._layout()
    for feature in [] if model.tags.reads_bags else model._describe():
        if feature["kind"] in ("counts", "bernoulli") and feature["name"] not in schema.kinds:
            warn(
                f"the model's feature {feature['name']!r} holds {feature['kind']}, which a table "
                "cannot give it"
            )
    if reading.label_separator is not None and not model.tags.multilabel:
        raise click.UsageError("the model takes one label a row, so --label-separator cannot apply")
    if reading.fold_spelling and not schema.fold_spelling:
        raise click.UsageError(
            "the model was trained without --fold-spelling, so folded labels and levels would "
            "not match its own: train it with that flag"
        )
    return schema if schema.features else None
