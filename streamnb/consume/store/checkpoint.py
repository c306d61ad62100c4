"""The checkpoint file, which can be read at any time, even while its consumer runs.

Format 1 is one mapping: "model" (a snapshot), "options", "position", "saved_at", "stats" (as
they were reported then), and the handler's "counters", "scores" and "stores".
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..._atomic import replacing
from ..._envelope import Envelope

FILE_NAME = "checkpoint"

_ENVELOPE = Envelope("checkpoint", b"SNBCHKPT", 1)

StrPath = str | os.PathLike[str]


def locate(path: StrPath) -> Path:
    """The checkpoint that a path stands for: the file itself, or the one in a state folder."""
    return Path(path, FILE_NAME) if os.path.isdir(path) else Path(path)


def is_checkpoint(path: StrPath) -> bool:
    """Whether a path is a state folder or a checkpoint, as opposed to a saved model."""
    return _ENVELOPE.marks(path) if os.path.isfile(path) else os.path.isdir(path)


def write(path: StrPath, content: dict[str, Any]) -> None:
    saved_at = datetime.now(UTC).isoformat(timespec="seconds")
    with replacing(locate(path)) as file:
        file.write(_ENVELOPE.seal({**content, "saved_at": saved_at}))


@contextmanager
def reading(path: StrPath) -> Iterator[dict[str, Any]]:
    """Give a checkpoint's content, and name the file in any error that using it raises."""
    data = locate(path).read_bytes()
    with blaming(path):
        yield _ENVELOPE.open(data)[1]


@contextmanager
def blaming(path: StrPath) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{locate(path)}: {error}") from error
    except (LookupError, TypeError) as error:
        raise ValueError(f"{locate(path)}: the checkpoint is corrupt: {error!r}") from error


def model_in(content: dict[str, Any], tokenizer: Any = None) -> Any:
    from ... import from_bytes

    return from_bytes(content["model"], tokenizer=tokenizer)


def read_model(state_dir: StrPath) -> Any:
    """The model as of the last checkpoint."""
    with reading(state_dir) as content:
        return model_in(content)


def describe(state_dir: StrPath) -> dict[str, Any]:
    """The source, position, time, counts and scores of the last checkpoint, as flat JSON data."""
    with reading(state_dir) as content:
        position = content["position"]
        if is_bookmark(position):
            source, place = position["source"], position["place"]
        else:
            source, place = None, None if position is None else repr(position)
        return {
            "source": source,
            "position": place,
            "saved_at": content["saved_at"],
            **content["stats"],
        }


def bookmark(source: str, place: str, consumer: str, cursor: Any) -> dict[str, Any]:
    """The position that `streamnb consume` saves. `cursor` belongs to the source's adapter."""
    return {"streamnb": 1, "source": source, "place": place, "consumer": consumer, "cursor": cursor}


def is_bookmark(position: Any) -> bool:
    return isinstance(position, dict) and position.keys() == bookmark("", "", "", None).keys()
