"""What the models that see a text in several ways share: the encoder, and saving no text."""

from __future__ import annotations

from typing import Any, Self

from .._core.batch.rows import Rows
from .._core.engine import insight
from .._core.likelihoods.encoded_text import EncodedText
from .._core.likelihoods.text_views import TextViews
from .._core.tokens.redaction import redact_features
from .._encoding.option import Encoder, embeddings_of
from .._schema.roles import named_kinds
from .._tokenizer import TokenizerFunction
from .classifier import Classifier


class ReadsTexts(Classifier):
    """The engine has `_redact`, which takes its own copies of rows out of a dumped state."""

    tokenizer: TokenizerFunction | None
    encoder: Encoder | None

    def merge(self, other: Self) -> None:
        """Take in `other`'s rows as if they came after this model's, and average the weights."""
        if isinstance(other, ReadsTexts) and other.tags.name == self.tags.name:
            if (self.tokenizer is None) != (other.tokenizer is None):
                raise ValueError("cannot merge: tokenizer differs (only one model has the default)")
            if callable(other.encoder):
                self._check_encoder(other, "cannot merge: encoder differs")
        super().merge(other)

    def _check_encoder(self, trained: Classifier, fault: str) -> None:
        """A function is known only by the vectors that it gives."""
        if callable(self.encoder):
            self._embeddings.check(insight.samples(trained), fault)

    def _stored_state(self, whole: bool) -> dict[str, Any]:
        stored = super()._stored_state(whole)
        if not whole:
            has_function = callable(self.encoder) and insight.samples(self)
            probe = self._embeddings.probe if has_function else None
            self._redact(stored["state"])  # type: ignore[attr-defined]
            redact_features(stored["state"]["features"], probe)
        return stored

    def __getstate__(self, *, whole: bool = False) -> dict[str, Any]:
        stored = super().__getstate__(whole=whole)
        stored["attributes"].pop("_embeddings", None)
        return stored

    def _text_maker(self, encoder: Encoder | None) -> Any:
        self._embeddings: Any = None if encoder is None else embeddings_of(encoder)
        if (embeddings := self._embeddings) is None:
            return TextViews
        return lambda context: EncodedText(context, embeddings)

    def _expect(self, rows: Rows) -> object:
        if self._embeddings is None:
            return None
        names = [name for name, kind in named_kinds(self).items() if kind == "text"]
        names += [name for name in self._sources().values() if not self._levels(name, 1 << 30)]
        values = (value for name in names for value in rows.objects(name))
        return self._embeddings.of_all(str(value) for value in values if isinstance(value, str))
