"""An encoder's files in a folder: which they are, and their hash."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

TOKENIZER = "tokenizer.json"
NETWORKS = ("onnx/model.onnx", "model.onnx")
USUAL_WEIGHTS = "model.onnx?data"


def network_in(folder: Path) -> Path:
    for name in NETWORKS:
        if (folder / name).is_file() and (folder / TOKENIZER).is_file():
            return folder / name
    raise ValueError(
        f"it needs {TOKENIZER} and an ONNX network ({' or '.join(NETWORKS)}), as "
        "Xenova/all-MiniLM-L6-v2 has"
    )


def weights_of(network: Path) -> list[Path]:
    """The files in which a network says that its tensors are stored."""
    from google.protobuf.message import DecodeError
    from onnx import load

    try:
        graph = load(network, load_external_data=False)
    except DecodeError as error:
        raise ValueError(f"it cannot be run: {network.name} is no ONNX network") from error
    locations = set(map(PurePosixPath, _locations(graph)))
    for location in locations:
        if location.is_absolute() or ".." in location.parts:
            raise ValueError(f"its weights {str(location)!r} are outside its folder")
    return sorted(network.parent / location for location in locations)


def is_whole(folder: Path) -> bool:
    try:
        return all(path.is_file() for path in weights_of(network_in(folder)))
    except ValueError:
        return False


def digest_of(folder: Path) -> str:
    """One SHA-256 for the tokenizer, the network, and the weights that it keeps in other files."""
    network = network_in(folder)
    return _digest([folder / TOKENIZER, network, *weights_of(network)])


def former_digest_of(folder: Path) -> str:
    """What snapshots up to format 2 hold, which knew weights by their usual name."""
    network = network_in(folder)
    return _digest([folder / TOKENIZER, network, *sorted(network.parent.glob(USUAL_WEIGHTS))])


def _digest(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        if not path.is_file():
            raise ValueError(f"its weights {path} are missing")
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _locations(message: Any) -> Iterator[str]:
    """Tensors can be anywhere: in attributes, subgraphs and functions too."""
    if message.DESCRIPTOR.name == "TensorProto":
        if message.data_location == message.EXTERNAL:
            yield from (entry.value for entry in message.external_data if entry.key == "location")
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(part)
