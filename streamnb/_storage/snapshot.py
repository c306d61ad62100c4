"""A model as a snapshot: plain data in a checksummed envelope. See docs/snapshots.md."""

from collections.abc import Callable
from dataclasses import asdict
from typing import IO, Any, NotRequired, TypedDict

from .._encoding import option as encoding
from .._tokenizer import Tokenizer, TokenizerFunction
from .envelope import Envelope

FORMAT = 3  # of the state, in snapshots and pickles alike

_ENVELOPE = Envelope("snapshot", b"STREAMNB", FORMAT)
_FUNCTION = "function"  # stands for a tokeniser that is code, which is never stored

is_snapshot = _ENVELOPE.marks


class Snapshot(TypedDict):
    model: str
    options: dict[str, Any]
    state: Any  # The engine checks it.
    metadata: dict[Any, Any]


class Pickle(TypedDict):
    format: int
    frozen: NotRequired[bool]
    options: dict[str, Any]
    state: Any
    attributes: dict[str, Any]


def checked(content: Any, structure: type, fault: str) -> dict[str, Any]:
    import msgspec  # It would slow the start of a program that loads nothing.

    try:
        whole: dict[str, Any] = msgspec.convert(content, structure)
    except msgspec.ValidationError as error:
        raise ValueError(f"{fault}: {error}") from None
    return whole


def pieces(name: str, stored: dict[str, Any], metadata: dict[str, Any]) -> list[bytes]:
    """The snapshot of a model's options and state, in pieces."""
    options = stored["options"]
    tokenizer = options.get("tokenizer")
    if tokenizer is not None:
        options["tokenizer"] = asdict(tokenizer) if type(tokenizer) is Tokenizer else _FUNCTION
    if options.get("encoder") is not None:
        options["encoder"] = encoding.stored(options["encoder"])
    return _ENVELOPE.pieces({"model": name, **stored, "metadata": metadata})


def decode(
    read: Callable[[], bytes | IO[bytes]],
    tokenizer: TokenizerFunction | None,
    encoder: encoding.Encoder | None,
) -> dict[str, Any]:
    """A snapshot's model, options, state and metadata, with the options as a model takes them."""
    _, data = _ENVELOPE.open(read())  # The bytes are freed before the model is built.
    content = checked(data, Snapshot, "the snapshot is corrupt: it does not describe a model")
    options = content["options"]
    if options.get("tokenizer") is not None or tokenizer is not None:
        options["tokenizer"] = _tokenizer(options.get("tokenizer"), tokenizer)
    if options.get("encoder") is not None or encoder is not None:
        options["encoder"] = encoding.restored(options.get("encoder"), encoder)
    return content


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
