"""Output files that never replace an earlier output with half of a new one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from typing import Any, TextIO, cast

from streamnb._storage.atomic import replacing

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def text_output(path: PathLike) -> Iterator[TextIO]:
    """A UTF-8 file that takes the place of `path` only if the block ends well."""
    text: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}
    with open(path, "a", **text) if is_stream(path) else replacing(path, "t", **text) as file:
        yield cast(TextIO, file)


def is_stream(path: PathLike) -> bool:
    """A pipe or a device, which is written to and never replaced."""
    return os.fspath(path) in ("/dev/stdout", "/dev/stderr") or (
        os.path.exists(path) and not os.path.isfile(path)
    )
