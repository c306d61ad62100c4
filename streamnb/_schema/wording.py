"""How a message names the option that would mend a fault. The library words it for Python."""

from __future__ import annotations

from typing import Any


class Wording:
    """A command line replaces these with its own."""

    shuffle = "shuffle them"
    threshold = "positive= and threshold= set"
    char_ngrams = "tokenizer=Tokenizer(char_ngrams=(1, 2))"
    encoder = "load(path, encoder=...)"
    as_events = "make each row an event"

    def option(self, name: str, value: Any) -> str:
        return f"{name}={'' if value is None else repr(value)}"

    def several_labels(self, separator: str | None) -> str:
        return "give MultiLabelNB a list of them"

    def kind(self, kind: str, feature: Any) -> str:
        return f"kinds={{{feature!r:.100}: {kind!r}}}"


_current = Wording()


def wording() -> Wording:
    return _current


def use_wording(new: Wording) -> None:
    """It holds for the whole process, whose threads all speak to one user."""
    global _current
    _current = new


def option(name: str, value: Any = None) -> str:
    """An option, with the value to give it if there is one."""
    return _current.option(name, value)


def as_kind(kind: str, feature: Any) -> str:
    """What gives a feature this kind."""
    return _current.kind(kind, feature)
