"""The remedies in the library's messages, as flags."""

from __future__ import annotations

from typing import Any

from streamnb._schema.wording import Wording


class FlagWording(Wording):
    shuffle = "use --shuffle SEED"
    threshold = "--positive and --min-recall choose"
    char_ngrams = "--char-ngrams 1,2"

    def option(self, name: str, value: Any) -> str:
        if name == "kinds":
            return "--numeric, --categorical or --text"
        flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        if value is None or isinstance(value, bool):
            return flag
        word = {".": "point", ",": "comma"}[value] if name == "decimal" else value
        return f"{flag} {word if word[:1].isalnum() else repr(word)}"

    def kind(self, kind: str, feature: Any) -> str:
        return f"--{kind} {feature!r:.100}"
