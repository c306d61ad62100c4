"""A model as a snapshot: plain data in a checksummed envelope. See docs/snapshots.md."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any, TypeVar, cast

from ._configured import FORMAT, Configured
from ._core.engine import state
from ._encoding import option as encoding
from ._envelope import Envelope
from ._reading import Reading
from ._tokenizer import Tokenizer, TokenizerFunction

Model = TypeVar("Model", bound=Reading)

_ENVELOPE = Envelope("snapshot", b"STREAMNB", FORMAT)
_FUNCTION = "function"  # stands for a tokeniser that is code, which is never stored

is_snapshot = _ENVELOPE.marks


def encode(model: Configured, name: str) -> bytes:
    return b"".join(pieces(model, name))


def pieces(model: Configured, name: str) -> list[bytes]:
    options = model._option_values()
    tokenizer = options.get("tokenizer")
    if tokenizer is not None:
        options["tokenizer"] = asdict(tokenizer) if type(tokenizer) is Tokenizer else _FUNCTION
    if options.get("encoder") is not None:
        options["encoder"] = encoding.stored(options["encoder"])
    return _ENVELOPE.pieces(
        {"model": name, "options": options, "state": state.dump(model), "metadata": model._metadata}
    )


def decode(
    data: bytes,
    models: Mapping[str, type[Model]],
    tokenizer: TokenizerFunction | None,
    encoder: encoding.Encoder | None,
) -> Model:
    model: Any = _built(_ENVELOPE.open(data)[1], models, tokenizer, encoder)
    if callable(encoder):
        model._embeddings.check(model._samples(), "this model was trained with another encoder")
    return cast(Model, model)


def read_back(read: Callable[[], bytes], original: Model) -> Model:
    """Open a snapshot of `original` with its tokenizer and encoder, neither of which is run."""
    options = original._option_values()
    content, models = _ENVELOPE.open(read())[1], {cast(Any, original)._name: type(original)}
    return _built(content, models, options.get("tokenizer"), options.get("encoder"))


def _built(
    content: Any,
    models: Mapping[str, type[Model]],
    tokenizer: TokenizerFunction | None,
    encoder: encoding.Encoder | None,
) -> Model:
    match content:
        case {"model": str(name), "options": dict(options), "state": _, "metadata": dict(notes)}:
            if name not in models:
                raise ValueError(f"the snapshot holds an unknown model, {name!r}")
        case _:
            raise ValueError("the snapshot is corrupt: it does not describe a model")
    if options.get("tokenizer") is not None or tokenizer is not None:
        options["tokenizer"] = _tokenizer(options.get("tokenizer"), tokenizer)
    if options.get("encoder") is not None or encoder is not None:
        options["encoder"] = encoding.restored(options.get("encoder"), encoder)
    model: Any = models[name].__new__(models[name])
    model._restore(options, content["state"])
    model._take_metadata(notes)
    return cast(Model, model)


def _tokenizer(stored: Any, given: TokenizerFunction | None) -> TokenizerFunction | None:
    if stored == _FUNCTION:
        if given is None:
            raise ValueError(
                "this model was trained with a tokenizer function, which a snapshot cannot "
                "store: pass it again, as in load(path, tokenizer=function)"
            )
        return given
    try:
        own = None if stored is None else Tokenizer(**stored)
    except TypeError as error:
        raise ValueError(f"the snapshot is corrupt: {error}") from error
    if given is not None and given != (own or Tokenizer()):
        raise ValueError("this model has its own tokenizer, so it takes no other at loading")
    return own
