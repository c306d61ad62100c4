"""Checks that a command's outputs replace no input, and nothing else of worth."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping

import click

from streamnb._storage.snapshot import is_snapshot

from ..output.files import PathLike, is_stream

_TABLES = (".csv", ".tsv", ".txt", ".data", ".json", ".jsonl", ".ndjson", ".parquet", ".gz")


def check_outputs(outputs: Mapping[str, PathLike | None], inputs: Iterable[PathLike]) -> None:
    """Refuse, before any work is done, outputs (by flag) that cannot or should not be written."""
    taken = {_identity(path): "an input" for path in inputs}
    for flag, path in outputs.items():
        if path is None:
            continue
        if os.fspath(path) in ("", "-") or os.path.isdir(path):
            raise click.UsageError(f"{flag} needs the name of a file, not {os.fspath(path)!r}")
        if is_stream(path):
            if flag == "--save":
                raise click.UsageError(f"--save needs a regular file, which {path} is not")
            continue
        if (identity := _identity(path)) in taken:
            raise click.UsageError(f"{flag} {path} would overwrite {taken[identity]}")
        taken[identity] = f"the output of {flag}"
        if other := _other_content(flag, path):
            raise click.UsageError(
                f"{flag} {path} would overwrite {other}: choose another name, or remove that file"
            )
        folder = os.path.dirname(os.path.realpath(path))
        if not os.path.isdir(folder):
            raise click.UsageError(f"{flag} {path}: the folder {folder} does not exist")
        if not os.access(folder, os.W_OK):
            raise click.UsageError(f"{flag} {path}: the folder {folder} is not writable")


def _other_content(flag: str, path: PathLike) -> str | None:
    """What a file holds, if this flag cannot have written it. A slip is `--save *.csv`."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return None
    from streamnb.consume._inner import checkpoint  # The consumer is slow to import.

    if checkpoint.is_checkpoint(path):
        return "a consumer's checkpoint"
    if is_snapshot(path):
        return None if flag == "--save" else "a saved model"
    is_table = os.fspath(path).lower().endswith(_TABLES)
    return "a data file" if is_table and flag == "--save" else None


def _identity(path: PathLike) -> object:
    try:
        status = os.fstat(sys.stdin.fileno()) if path == "-" else os.stat(path)
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino
