"""The `encoder` option: what a name or a folder stands for, and how a snapshot records it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakValueDictionary

from .._schema.warnings import warn
from .._schema.wording import wording
from . import files, hub
from .recipe import Recipe, exported_from, own_recipe, usual_recipe

if TYPE_CHECKING:
    from .embeddings import Embeddings

Encoder = str | os.PathLike[str] | Callable[[list[str]], Any]

_FUNCTION = "function"  # stands for an encoder that is code, which is never stored
_running: WeakValueDictionary[tuple[str, Recipe], Embeddings] = WeakValueDictionary()


class NamedEncoder(str):
    """A model's name or a folder's path that has been found, and stays with those files.

    So a clone, a copy or a pickle of a model uses the same encoder, and downloads nothing.
    """

    revision: str | None  # on the Hub; None for a folder
    identity: tuple[str, Recipe]  # the files' digest, and all else that decides a vector
    embeddings: Embeddings

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return restored, (stored(self), None)


def checked(option: str, value: Any) -> Any:
    """The value to keep. A model of the Hub is downloaded."""
    if isinstance(value, NamedEncoder) or callable(value):
        return value
    if not isinstance(value, str | os.PathLike):
        raise TypeError(
            f"{option} must be a model's name, a folder, or a function from a list of texts to a "
            f"matrix; got {value!r:.60}"
        )
    with _about(value):
        name, revision, folder = _find(value)
        recipe = own_recipe(folder) or _inherited_recipe(folder, download=revision is not None)
        encoder = _open(name, revision, folder, files.digest_of(folder), recipe)
    if recipe is None:
        warn(
            f"the encoder {name!r} does not say how it pools its tokens (1_Pooling/config.json), "
            "so their mean is taken, and normalised"
        )
    return encoder


def embeddings_of(encoder: Any) -> Embeddings:
    from .embeddings import Embeddings

    return encoder.embeddings if isinstance(encoder, NamedEncoder) else Embeddings(encoder)


def stored(encoder: Any) -> Any:
    if not isinstance(encoder, NamedEncoder):
        return _FUNCTION
    digest, recipe = encoder.identity
    place = {"name": str(encoder), "revision": encoder.revision}
    return place | {"sha256": digest, "recipe": asdict(recipe)}


def restored(record: Any, given: Encoder | None) -> Any:
    """The encoder that `stored` described. Only a name that is `given` is ever downloaded."""
    if record is None:
        raise ValueError("this model was trained without an encoder, so it takes none")
    if record == _FUNCTION:
        if not callable(given):
            raise ValueError(
                "this model was trained with an encoder function, which a snapshot cannot store: "
                "pass it again, as in load(path, encoder=function)"
            )
        return given
    name, revision, digest, recipe = _parts(record)
    if callable(given):
        raise ValueError(f"this model was trained with the encoder {name!r}, not with a function")
    if isinstance(given, NamedEncoder) and given.identity == (digest, recipe):
        return given
    with _about(name if given is None else given):
        if given in (None, name):
            found = name, revision, _original(name, revision, download=given is not None)
        else:
            found = _find(given)
        actual = files.digest_of(found[2])
        if digest != actual and digest != files.former_digest_of(found[2]):
            raise ValueError(
                f"it is not the {name!r} that this model was trained with: its files have the "
                f"hash {actual[:16]}, not {digest[:16]}. If that one is elsewhere, {_how()}"
            )
        if (own := own_recipe(found[2])) not in (None, recipe):
            raise ValueError(f"it has {own}, but this model was trained with {recipe}")
        return _open(*found, actual, recipe)


def _how() -> str:
    return f"pass it as {wording().encoder}"


def _parts(record: Any) -> tuple[str, str | None, str, Recipe]:
    match record:
        case {"name": str(name), "revision": str() | None as revision, "sha256": str(digest)}:
            with suppress(KeyError, TypeError, ValueError):
                if revision is None or re.fullmatch("[0-9a-f]{40}", revision):
                    hash(recipe := Recipe(**record["recipe"]))
                    return name, revision, digest, recipe
    raise ValueError("the snapshot is corrupt: it does not describe its encoder")


@contextmanager
def _about(name: Any) -> Iterator[None]:
    if not all(map(find_spec, ("onnx", "onnxruntime", "tokenizers", "huggingface_hub"))):
        raise ImportError(
            f'the encoder {os.fspath(name)!r} needs the encoder extra: pip install ".[encoder]"'
        )
    try:
        yield
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"the encoder {os.fspath(name)!r} has malformed settings") from error
    except ValueError as error:
        raise ValueError(f"the encoder {os.fspath(name)!r} cannot be used: {error}") from error


def _find(value: Any) -> tuple[str, str | None, Path]:
    """Its name, its revision and its folder."""
    path = os.path.abspath(os.path.expanduser(value))
    if value and os.path.isdir(path):
        return path, None, Path(path)
    if not (isinstance(value, str) and re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", value)):
        raise ValueError("there is no such folder")
    folder = _cached_whole(value)
    # Another program may have fetched the network, and left the recipe.
    if folder is None or not (own_recipe(folder) or _inherited_recipe(folder, download=False)):
        try:
            folder = hub.download(value)
        except (ConnectionError, ValueError):
            if folder is None:
                raise
    return value, folder.name, folder


def _original(name: str, revision: str | None, *, download: bool) -> Path:
    if revision is None:
        if not os.path.isdir(name):
            raise ValueError(f"there is no such folder. If it has moved, {_how()}")
        return Path(name)
    if folder := _cached_whole(name, revision) or (not download and _cached_whole(name)):
        return folder
    if download:
        return hub.download(name, revision)
    raise ValueError(f"it has not been downloaded. To download it, {_how()}")


def _inherited_recipe(folder: Path, *, download: bool) -> Recipe | None:
    """A conversion to ONNX often leaves the recipe behind, in the model that it was made from."""
    if (origin := exported_from(folder)) is None:
        return None
    recipe = own_recipe(source) if (source := hub.cached(origin)) else None
    if recipe is None and download:
        try:
            source = hub.download(origin, network=False)
        except (ConnectionError, ValueError):
            return None
        return own_recipe(source)
    return recipe


def _cached_whole(name: str, revision: str | None = None) -> Path | None:
    folder = hub.cached(name, revision)
    return folder if folder and files.is_whole(folder) else None


def _open(
    name: str, revision: str | None, folder: Path, digest: str, recipe: Recipe | None
) -> NamedEncoder:
    from .embeddings import Embeddings
    from .transformer import Transformer

    recipe = recipe or usual_recipe(folder)
    encoder = NamedEncoder(name)
    encoder.revision, encoder.identity = revision, (digest, recipe)
    encoder.embeddings = _running.get(encoder.identity) or Embeddings(Transformer(folder, recipe))
    _running[encoder.identity] = encoder.embeddings
    return encoder
