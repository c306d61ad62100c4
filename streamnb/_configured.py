"""An engine with options: setting it up from them, changing them, and copying the whole."""

from __future__ import annotations

import copy
import copyreg
from typing import Any, ClassVar

from . import _options
from ._core.engine import state
from ._core.engine.context import Context
from ._core.engine.engine import Engine
from ._kinds import LIKELIHOODS
from ._tokenizer import Tokenizer

FORMAT = 2  # of the state, in snapshots and pickles alike; what format 1 lacks has a default


class Configured(Engine):
    """Each option is an attribute, as river expects."""

    _likelihoods: ClassVar[dict[str, type]] = LIKELIHOODS
    _default_kind: ClassVar[str | None] = None  # None infers each feature's kind
    _reads_bags: ClassVar[bool] = False  # whether a whole row is one bag of tokens
    # These can change at any time.
    _tunable: ClassVar[frozenset[str]] = frozenset(
        {
            "alpha",
            "classes",
            "max_vocabulary",
            "positive",
            "priors",
            "threshold",
            "unknown",
            "var_smoothing",
        }
    )

    _option_names: tuple[str, ...] = ()
    _metadata: dict[str, Any]  # the application's notes, which travel with the model

    def _configure_from(self, arguments: dict[str, Any]) -> None:
        """Take a constructor's `locals()` as options, so that only its signature lists them."""
        self._configure(**{name: value for name, value in arguments.items() if name != "self"})

    def _configure(self, **options: Any) -> None:
        """Become an empty model with these options."""
        options = {name: _options.check(name, value) for name, value in options.items()}
        context = Context(options.get("half_life"), options.get("vocabulary"))
        context.threshold = options.get("true_threshold", 0.0)
        context.max_vocabulary = _vocabulary_limit(options)
        context.max_classes = options["max_classes"]
        context.max_features = options.get("max_features", 1)
        context.max_token_length = options.get("max_token_length", _options.MAX_TOKEN_LENGTH)
        context.tokenizer = self._compile_tokenizer(options.get("tokenizer"))
        kinds = dict(options.get("kinds") or {})
        self._start(context, self._makers(options), kinds, self._default_kind, self._reads_bags)
        self._apply(options)
        # One at a time: after `vars(self).update`, CPython finds every method more slowly.
        for name, value in {**options, "_option_names": tuple(options), "_metadata": {}}.items():
            super().__setattr__(name, value)

    def _makers(self, options: dict[str, Any]) -> dict[str, Any]:
        """For each kind, a function from the context to a new likelihood."""
        return self._likelihoods

    def _compile_tokenizer(self, tokenizer: Any) -> object:
        tokenizer = Tokenizer() if tokenizer is None else tokenizer
        return tokenizer._scanner() if type(tokenizer) is Tokenizer else tokenizer

    def _apply(self, options: dict[str, Any]) -> None:
        """Pass the tunable options to the engine."""
        _options.check_decision(options)
        self._allow(options.get("classes"))
        self._tune(
            options.get("alpha", 1.0),
            options.get("var_smoothing", 1e-9),
            options.get("unknown", "ignore"),
            copy.copy(options.get("priors", False)),
        )
        self._set_threshold(options["positive"], options["threshold"])

    def _option_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._option_names}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._option_names:
            if self._frozen:
                raise AttributeError(f"a frozen model is read-only, so {name} cannot be changed")
            if name not in self._tunable:
                raise AttributeError(f"{name} shapes what is learned, so it cannot be changed")
            value = _options.check(name, value)
            options = {**self._option_values(), name: value}
            if name == "max_vocabulary":
                state.bound(self, _vocabulary_limit(options))
            self._apply(options)
        super().__setattr__(name, value)

    def _restore(self, options: Any, statistics: Any) -> None:
        """Become the model that `state.dump` described. Raises ValueError if it makes no sense."""
        try:
            # The class's own constructor decides which options there are.
            maker = next(kind for kind in type(self).__mro__ if "_name" in vars(kind))
            maker.__init__(self, **options)  # type: ignore[misc]
            state.load(self, statistics)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            self._clear()
            cause = error if isinstance(error, ValueError) else repr(error)
            raise ValueError(f"the stored model is invalid: {cause}") from error

    def _clear(self) -> None:
        """Let go of all that was learned, and take no more."""
        self._start(Context(), {}, {}, "ignore", False)

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __getstate__(self) -> dict[str, Any]:
        own = {"_option_names", *self._option_names}
        return {
            "format": FORMAT,
            "frozen": self._frozen,
            "options": self._option_values(),
            "state": state.dump(self),
            "attributes": {name: value for name, value in vars(self).items() if name not in own},
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if not (
            isinstance(stored, dict)
            and stored.keys() - {"frozen"} == {"format", "options", "state", "attributes"}
            and isinstance(stored["attributes"], dict)
            and isinstance(stored.get("frozen", False), bool)
        ):
            raise ValueError("the stored model is invalid: it is not a streamnb model's state")
        if stored["format"] not in range(1, FORMAT + 1):
            raise ValueError(f"the stored model has format {stored['format']!r}: upgrade streamnb")
        self._restore(stored["options"], stored["state"])
        vars(self).update(stored["attributes"])
        if stored.get("frozen"):
            self._freeze()


def _vocabulary_limit(options: dict[str, Any]) -> int:
    limit: int = options.get("max_vocabulary") or 0
    if 0 < limit < len(options.get("vocabulary") or ()):
        raise ValueError(f"vocabulary has more tokens than max_vocabulary={limit}")
    return limit
