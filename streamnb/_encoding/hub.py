"""Encoders of the Hugging Face Hub, and its cache. A model's folder is named after its revision."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from .files import NETWORKS, TOKENIZER, USUAL_WEIGHTS, weights_of

# In the order of fetching: whatever marks a download as whole comes after all that it needs.
_SETTINGS = [
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
    "*Pooling/config.json",
]


def cached(name: str, revision: str | None = None) -> Path | None:
    """A model's folder, if some of it has been downloaded."""
    from huggingface_hub import try_to_load_from_cache

    for file in (TOKENIZER, "modules.json"):
        if isinstance(path := try_to_load_from_cache(name, file, revision=revision), str):
            return Path(path).parent
    return None


def download(name: str, revision: str | None = None, *, network: bool = True) -> Path:
    """Fetch a model's data, or only its settings. Every request has a time limit.

    Raises ValueError if the Hub has no such model, and ConnectionError if it may yet give it.
    """
    from huggingface_hub import constants, hf_hub_download, model_info

    def fetch(file: str) -> Path:
        nonlocal revision
        with _asking(name):
            folder = Path(hf_hub_download(name, file, revision=revision)).parents[file.count("/")]
        revision = folder.name  # A branch may move between two files.
        return folder

    # snapshot_download would list the files without any time limit.
    with _asking(name):
        facts = model_info(name, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    listed = [each.rfilename for each in facts.siblings or ()]
    graph = next((file for file in NETWORKS if network and file in listed), None)
    patterns = _SETTINGS
    if graph is not None:
        patterns = [*patterns, TOKENIZER, Path(graph).with_name(USUAL_WEIGHTS).as_posix(), graph]
    if not (folders := [fetch(file) for p in patterns for file in listed if fnmatch(file, p)]):
        raise ValueError("the Hugging Face Hub has no sentence encoder of that name")
    for path in weights_of(folders[0] / graph) if graph else ():
        fetch(path.relative_to(folders[0]).as_posix())
    return folders[0]


@contextmanager
def _asking(name: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except (
        errors.HFValidationError,
        errors.RemoteEntryNotFoundError,
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
    ) as error:
        raise ValueError(
            f"it is not a folder, and the Hugging Face Hub did not give it: {_cause(error)}"
        ) from error
    except Exception as error:  # The client lets its HTTP library's own errors through.
        raise ConnectionError(
            f"the encoder {name!r} could not be downloaded from the Hugging Face Hub: "
            f"{_cause(error)}"
        ) from error


def _cause(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__
