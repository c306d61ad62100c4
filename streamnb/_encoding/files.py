"""An encoder's files, in a folder or in the cache of the Hugging Face Hub."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

TOKENIZER = "tokenizer.json"
_NETWORKS = ("onnx/model.onnx", "model.onnx")
_SETTINGS = [
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "*Pooling/config.json",
]


def network_in(folder: Path) -> Path:
    for name in _NETWORKS:
        if (folder / name).is_file() and (folder / TOKENIZER).is_file():
            return folder / name
    raise ValueError(
        f"it needs {TOKENIZER} and an ONNX network ({' or '.join(_NETWORKS)}), as "
        "Xenova/all-MiniLM-L6-v2 has"
    )


def digest_of(folder: Path) -> str:
    """One SHA-256 for the tokenizer, the network, and weights that are stored beside it."""
    network, digest = network_in(folder), hashlib.sha256()
    for path in [folder / TOKENIZER, network, *sorted(network.parent.glob("model.onnx?data"))]:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def cached(name: str, revision: str | None = None) -> Path | None:
    """A model's folder, if it has been downloaded. Its name is the revision."""
    from huggingface_hub import try_to_load_from_cache

    for file in (TOKENIZER, "modules.json"):
        if isinstance(path := try_to_load_from_cache(name, file, revision=revision), str):
            return Path(path).parent
    return None


def download(name: str, revision: str | None = None, *, network: bool = True) -> Path:
    """Only data is fetched. Without a connection, an earlier download is used."""
    from huggingface_hub import snapshot_download
    from tqdm.auto import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        """Shown only on a terminal, and only if there is something to wait for."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": None, "delay": 2, "leave": False})

    weights = [pattern for path in _NETWORKS for pattern in (path, path + "?data")]
    wanted = [*_SETTINGS, TOKENIZER, *weights] if network else _SETTINGS
    try:
        return Path(
            snapshot_download(name, revision=revision, allow_patterns=wanted, tqdm_class=Bar)
        )
    except Exception as error:  # The client lets its HTTP library's own errors through.
        cause = " ".join(str(error).split())
        raise ValueError(
            f"it is not a folder, and the Hugging Face Hub did not give it: {cause}"
        ) from error
