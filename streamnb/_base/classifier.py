"""The base of every model: an engine with options, a schema, batches and a stored state."""

from __future__ import annotations

import copy
import copyreg
import os
import sys
from collections.abc import Callable, Collection, Hashable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from numbers import Integral
from typing import IO, TYPE_CHECKING, Any, ClassVar, Self

from river import base

from .._core.batch import loops
from .._core.engine import editing, insight, room, state
from .._core.engine.context import Context
from .._core.engine.engine import Engine
from .._schema.reader import RowReader
from .._schema.roles import layout_of, named_kinds
from .._schema.schema import Schema, take_schema
from .._schema.spellings import Spellings, fold, label_text, tidy
from .._storage import snapshot
from .._storage.atomic import replacing
from .._tokenizer import Tokenizer
from . import options as _options
from .diagnostics import Diagnostics
from .explanations import Contribution, Evidence, as_table
from .likelihoods import LIKELIHOODS, likelihood_of
from .stamp import EARLIER_STAMPS, EDITED_SINCE, STAMP, TAUGHT_SINCE, keep_stamps, stamps_in
from .tags import Tags
from .whole import Whole

if TYPE_CHECKING:
    from .batch import Batch, Refused

_FREE_IN_MERGE = _options.LIMITS | {"label_delay", "order", "pool", "positive", "threshold"}
_OBSERVED = "observed_label_delay"  # The delay last measured, or None if the user has chosen it.


class Classifier(Engine, base.Classifier):  # type: ignore[misc]
    """Each option is an attribute, as river expects.

    A model made in Python has no schema, and takes values as they come.
    """

    tags: ClassVar[Tags]
    _likelihoods: ClassVar[dict[str, type]] = LIKELIHOODS

    positive: Hashable = None
    _option_names: tuple[str, ...] = ()  # empty until the constructor has set them
    _metadata: dict[str, Any]  # the application's notes, which travel with the model
    _schema: Schema | None
    _diagnostics: Diagnostics
    _quoted: set[Hashable]  # the features that began with a number in quotes

    def __init_subclass__(cls, **rest: Any) -> None:
        super().__init_subclass__(**rest)
        if "tags" in vars(cls):
            code = cls.__init__.__code__
            names = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
            cls.tags = replace(cls.tags, options=names)

    def learn_many(self, X: Any, y: Any, w: Any = None) -> None:
        """Learn the rows in order, with one weight or one per row. One bad row refuses them all.

        `X` is a pandas, polars or Arrow table, a numpy array, a scipy.sparse matrix, or a list of
        rows. The columns of an array or matrix are named 0, 1, 2 and so on.
        """
        from . import frames  # numpy and narwhals are slow to import

        if self._lacks_guard:
            return self._guarded(Classifier.learn_many, X, y, w)
        schema = self._schema
        if coded := frames.coded_columns(X, self):
            self._set_schema((schema or Schema(partial=True)).with_kinds(coded))
        try:
            self._learn(frames.to_batch(X, self, () if y is None else y, w))
        except BaseException:
            if coded:
                self._set_schema(schema)
            raise

    def predict_many(self, X: Any) -> Any:
        """Each row's `predict_one`: a series for a frame, otherwise an array."""
        from . import frames

        labels, _, best = self._predict(frames.to_batch(X, self), probabilities=False)
        return frames.label_column(X, labels, best)

    def predict_proba_many(self, X: Any) -> Any:
        """One column per class, in the order of `classes_`: a frame like `X`, or an array."""
        from . import frames

        labels, probabilities, _ = self._predict(frames.to_batch(X, self))
        return frames.probability_table(X, labels, probabilities)

    def merge(self, other: Self) -> None:
        """Take in `other`, as if its rows had been learned after this model's."""
        if self._lacks_guard:
            return self._guarded(Classifier.merge, other)
        if not isinstance(other, Classifier) or other.tags.name != self.tags.name:
            raise (ValueError if isinstance(other, Classifier) else TypeError)(
                f"cannot merge {type(other).__name__} into {type(self).__name__}"
            )
        for name in self._option_names:
            ours, theirs = getattr(self, name), getattr(other, name)
            if name not in _FREE_IN_MERGE and _meaning(name, ours) != _meaning(name, theirs):
                raise ValueError(f"cannot merge: {name} differs ({ours!r:.99} and {theirs!r:.99})")
        schema = self._schema or other._schema
        if self._schema and other._schema:
            schema = self._schema.merged(other._schema, self._diagnostics.report)
        quoted = {*self._quoted_features().values(), *other._quoted_features().values()}
        state.merge(self, copy.copy(other) if other is self else other)
        self._quoted = quoted
        earlier = self._metadata.get(EARLIER_STAMPS, [])
        keep_stamps(self._metadata, earlier + stamps_in(other._metadata))
        self._set_schema(schema)

    def rename_class(self, old: Hashable, new: Hashable) -> None:
        """Give a class another label. If the model has that one already, the two classes merge."""
        old, new = editing.own_label(self, old), editing.own_label(self, new)
        if not (self._owner and self._owner(self, "rename", old, new)):
            self._edit_class(old, new)

    def drop_class(self, label: Hashable) -> None:
        """Forget a class, and all that was learned of it."""
        label = editing.own_label(self, label)
        if not (self._owner and self._owner(self, "drop", label)):
            self._edit_class(label, None)

    def frozen(self) -> Self:
        """A read-only copy, for answering many rows without learning from them."""
        twin = copy.deepcopy(self)
        twin._freeze()
        return twin

    def explain_one(self, x: Any) -> list[Contribution]:
        """Tuples (feature, value, scores) that add up to `joint_log_likelihood`, prior first."""
        return [Contribution(*part) for part in insight.explain(self, x)]

    def debug_one(self, x: Any) -> str:
        """`explain_one` as a table of text."""
        return as_table(self.explain_one(x), self.predict_proba_one(x))

    def strongest_evidence(self, n: int = 10) -> dict[Any, list[Evidence]]:
        """For each label, the `n` tuples (feature, value, strength) that speak most for it."""
        if not isinstance(n, Integral) or n < 0:
            raise ValueError(f"n must be a whole number from 0, got {n!r}")
        return {
            label: sorted(
                (Evidence(*item) for item in found if item[2] > 0), key=lambda item: -item.strength
            )[:n]
            for label, found in self._evidence(min(int(n), sys.maxsize)).items()
        }

    def to_bytes(self) -> bytes:
        """A snapshot for `streamnb.from_bytes`. It holds data only, so no function of yours."""
        with self._between_events():
            return b"".join(self._snapshot_pieces())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a snapshot for `streamnb.load`. The file is replaced atomically."""
        with replacing(path) as file:
            file.write(self.to_bytes())

    def _repr_html_(self) -> str:
        from .summary import as_html

        return as_html(self)

    # For river.

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """A model with the same options: empty, unless `include_attributes` is set."""
        if not include_attributes:
            return super().clone(new_params)
        twin = copy.deepcopy(self)
        for name in new_params or {}:
            if not self.tags.takes(name):
                raise TypeError(f"{type(self).__name__} has no option {name!r}")
        twin._assign(new_params or {})
        return twin

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """Assign several options. They must suit each other only once all are set."""
        if stray := [name for name in new_attrs if name not in self._mutable_attributes]:
            super().mutate({stray[0]: new_attrs[stray[0]]})  # river words the refusal.
        self._assign(new_attrs)

    def _more_tags(self) -> set[str]:
        return {base.tags.POSITIVE_INPUT} if self.tags.positive_only else set()

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(self.tags.tunable.intersection(self.tags.options))

    # Options.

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
        kinds = {name: likelihood_of(kind) for name, kind in (options.get("kinds") or {}).items()}
        tags = self.tags
        self._start(context, self._makers(options), kinds, tags.default_kind, tags.reads_bags)
        self._apply(options)
        # One at a time: after `vars(self).update`, CPython finds every method more slowly.
        for name, value in {**options, "_option_names": tuple(options), "_metadata": {}}.items():
            super().__setattr__(name, value)
        self._diagnostics, self._quoted = Diagnostics(), set()
        self._set_schema(None)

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

    def _option(self, name: str) -> Any:
        """An option's value; None if this class has no such option."""
        return getattr(self, name) if self.tags.takes(name) else None

    def _option_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._option_names}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._option_names:
            self._assign({name: value})
        else:
            super().__setattr__(name, value)

    def _assign(self, changes: dict[str, Any]) -> None:
        for name in changes:
            if self._frozen:
                raise AttributeError(f"a frozen model is read-only, so {name} cannot be changed")
            if name not in self.tags.tunable:
                raise AttributeError(f"{name} shapes what is learned, so it cannot be changed")
        changes = {name: _options.check(name, value) for name, value in changes.items()}
        options = self._option_values() | changes
        _options.check_decision(options)
        if "max_features" in changes:
            room.limit(self, changes["max_features"])
        if "max_vocabulary" in changes:
            state.bound(self, _vocabulary_limit(options))
        self._apply(options)
        for name, value in changes.items():
            super().__setattr__(name, value)
        if "positive" in changes and len(self.classes_) > 1:
            self._diagnostics.check_positive(self)

    def _observe_delay(self, rows: float, tolerance: float = 0) -> None:
        """Follow a measured delay of the labels, unless the user has chosen `label_delay`."""
        current = self._option("label_delay")
        measured = current is not None and current == self._metadata.get(_OBSERVED, 0)
        if current is not None and measured and abs(round(rows) - current) > tolerance * current:
            self.label_delay = self._metadata[_OBSERVED] = round(rows)

    def _choose_delay(self, rows: int) -> None:
        """Set the delay as the user's own choice, even if it is 0."""
        self.label_delay = rows
        self._metadata[_OBSERVED] = None

    # The stored state.

    def _stored_state(self, whole: bool) -> dict[str, Any]:
        """All that a snapshot, a pickle or a copy holds. Nothing else dumps the engine.

        Only the `whole` state may have training rows in it, and is sure to continue to the bit.
        """
        statistics = state.dump(self)
        if quoted := self._quoted_features():
            statistics["quoted"] = list(quoted)
        return {"options": self._option_values(), "state": statistics}

    def _quoted_features(self) -> dict[int, Hashable]:
        """Those that have been learned, by their place among all."""
        names = [one["name"] for one in insight.describe(self)] if self._quoted else []
        return {place: name for place, name in enumerate(names) if name in self._quoted}

    def _snapshot_pieces(self, *, whole: bool = False) -> list[bytes]:
        return snapshot.pieces(self.tags.name, self._stored_state(whole), self._stored_metadata())

    def _stored_metadata(self) -> dict[str, Any]:
        is_taught = self._direct_lessons and STAMP in self._metadata
        return self._metadata | ({TAUGHT_SINCE: True} if is_taught else {})

    def _between_events(self) -> AbstractContextManager[None]:
        """While its handler waits, the metadata is true of the state."""
        return self._guard if self._guard and self._lacks_guard else nullcontext()

    @classmethod
    def _from_snapshot(cls, stored: dict[str, Any], *, skim: bool = False) -> Self:
        model = cls.__new__(cls)
        model._restore(stored["options"], stored["state"], skim=skim)
        model._take_metadata(stored["metadata"])
        return model

    def _reopened(self, read: Callable[[], bytes | IO[bytes]]) -> Self:
        """Open a snapshot of this model with its tokenizer and encoder, neither of which is run.

        The result is only for checking: to spare memory, it lacks most of a large vocabulary.
        """
        stored = snapshot.decode(read, self._option("tokenizer"), self._option("encoder"))
        return self._from_snapshot(stored, skim=True)

    def _restore(self, options: Any, statistics: Any, *, skim: bool = False) -> None:
        """Become the model that `state.dump` described. Raises ValueError if it makes no sense."""
        try:
            # The class's own constructor decides which options there are.
            maker = next(kind for kind in type(self).__mro__ if "tags" in vars(kind))
            maker.__init__(self, **options)  # type: ignore[misc]
            self._load_state(statistics, skim)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            self._clear()
            cause = error if isinstance(error, ValueError) else repr(error)
            raise ValueError(f"the stored model is invalid: {cause}") from error

    def _load_state(self, statistics: Any, skim: bool) -> None:
        state.load(self, statistics, skim=skim)
        if "quoted" in statistics:
            features = insight.describe(self)
            self._quoted = {features[place]["name"] for place in statistics["quoted"]}

    def _clear(self) -> None:
        """Let go of all that was learned, and take no more."""
        self._start(Context(), {}, {}, "ignore", False)
        self._gate = None  # It holds the features too.

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __copy__(self) -> Self:
        return Whole.restored(type(self), self.__getstate__(whole=True))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy shares the encoder, which may be a large model of the user's."""
        stored = self.__getstate__(whole=True)
        for shared in (self._option("encoder"), stored["state"]):
            memo[id(shared)] = shared
        twin = memo[id(self)] = type(self).__new__(type(self))
        twin.__setstate__(copy.deepcopy(stored, memo))
        return twin

    def __getstate__(self, *, whole: bool = False) -> dict[str, Any]:
        own = {"_option_names", "_owner", "_quoted", *self._option_names}
        with self._between_events():
            attributes = {name: value for name, value in vars(self).items() if name not in own}
            return {
                "format": snapshot.FORMAT,
                "frozen": self._frozen,
                **self._stored_state(whole),
                "attributes": attributes | {"_metadata": self._stored_metadata()},
            }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        stored = snapshot.checked(stored, snapshot.Pickle, "the stored model is invalid")
        if stored["format"] not in range(1, snapshot.FORMAT + 1):
            raise ValueError(f"the stored model has format {stored['format']!r}: upgrade streamnb")
        self._restore(stored["options"], stored["state"])
        vars(self).update(stored["attributes"])
        if stored.get("frozen"):
            self._freeze()
        self._take_metadata(self._metadata)

    def _take_metadata(self, metadata: dict[str, Any]) -> None:
        self._metadata = dict(metadata)
        self._set_schema(take_schema(self._metadata))

    # The schema.

    def _set_schema(self, schema: Schema | None) -> None:
        self._schema = schema
        if schema is None:
            self._metadata.pop("schema", None)
        else:
            self._metadata["schema"] = schema.to_data()
        if schema is None and (self.tags.infers or "datetime" in named_kinds(self).values()):
            schema = Schema(partial=True)
        self._gate = schema and self._reader(schema)

    def _layout(self) -> Schema:
        """How to read a file for this model: its schema, and what it has learned besides."""
        return layout_of(self, self._schema)

    def _label(self, text: str) -> Hashable:
        """The model's own label for one that the user has typed."""
        word = fold(text) if self._schema and self._schema.fold_spelling else tidy(text)
        return self._event_reader().labels()[word]

    def _event_reader(self) -> RowReader:
        """Events are read as files are, even for a model made in Python."""
        return self._reader(self._schema or Schema(), events=True)

    def _reader(self, schema: Schema, *, events: bool = False) -> RowReader:
        reader = RowReader(self, schema, self._diagnostics, events=events)
        self._attach(reader)
        return reader

    # Batches.

    def _features(self, batch: Batch) -> Batch:
        """A batch with the columns that the engine takes. A file's schema becomes the model's."""
        if batch.schema is not None:
            if batch.schema is not self._schema:
                self._set_schema(batch.schema)
            names, columns = self._gate.read_columns(batch.names, batch.columns)
        elif self._gate is not None and batch.matrix is None:
            names, columns = self._gate.columns(batch.names, batch.columns, batch.lines)
        else:
            return batch
        return replace(batch, names=names, columns=columns)

    def _own_labels(self, batch: Batch) -> Batch:
        """A batch with this model's own label for each of its labels."""
        if batch.schema is None:
            reads = self._gate is not None and not self._gate.partial
            return self._respelled(batch, self._gate.label) if reads else batch
        # A file has only text, and the model may know 1 or True.
        are_text = all(isinstance(label, str) for label in self.classes_)
        return batch if are_text else self._respelled(batch, Spellings(self.classes_).__getitem__)

    def _respelled(self, batch: Batch, own: Callable[[Any], Hashable]) -> Batch:
        if self.tags.multilabel:
            return batch.respelled(lambda labels: tuple(dict.fromkeys(map(own, labels))))
        return batch.respelled(own)

    def _learn(self, batch: Batch) -> None:
        """Learn every row, or none."""
        self._learn_features(self._own_labels(self._features(batch)))
        self._diagnostics.after_batch(self, len(batch), batch.names)

    def _learn_features(self, batch: Batch) -> None:
        loops.learn(self, batch.rows(), batch.labels, batch.codes, batch.weights)

    def _predict(self, batch: Batch, **how: bool) -> tuple[list[Any], Any, Any]:
        """The labels, each row's probabilities, and the place of its predicted label."""
        features = self._features(batch)
        self._diagnostics.check_query(self, features.names or (), batch=True)
        return self._predict_features(features, **how)

    def _predict_features(
        self, batch: Batch, probabilities: bool = True, normalised: bool = True
    ) -> tuple[list[Any], Any, Any]:
        labels, flat, best = loops.predict(self, batch.rows(), _zeros, probabilities, normalised)
        return labels, flat.reshape(len(batch), len(labels) * probabilities), best

    def _prequential(self, batch: Batch) -> tuple[Any, Any, Refused]:
        """Test, then train, row by row. The labels include `classes_`, and order the results."""
        rows = self._features(batch).rows()
        flat, best, refused = loops.prequential(
            self, rows, batch.labels, batch.codes, _zeros, batch.weights
        )
        if batch.schema is None:  # The reader of a file tells of the same.
            self._diagnostics.after_batch(self, len(batch), batch.names)
        return flat.reshape(len(batch), len(batch.labels)), best, refused

    # What the engine calls.

    def _review(self) -> int:
        return self._diagnostics.after_rows(self) if self._diagnostics else 0

    def _found_nothing(self, x: Any) -> None:
        if self._diagnostics and hasattr(x, "items") and not self.tags.reads_bags:
            self._diagnostics.check_query(self, [name for name, _ in x.items()])

    # What it has learned, for the consumer and the application.

    # Takes the model, the kind of an edit and what it names. True if a handler has made the edit.
    _owner: Callable[..., bool] | None = None

    def _edit_class(self, old: Hashable, new: Hashable) -> None:
        """Rename a class or, with None, drop it. The labels are the model's own."""
        known = [old] if self._has_class(old) else self._all_classes()
        changes = _options.relabelled(self._option_values(), known, old, new)
        kept = editing.drop(self, old) if new is None else {}
        if new is not None:
            editing.rename(self, old, new)
        self._relabel_tenants(old, new)
        self._assign(changes)
        if stamps_in(self._metadata):
            edit = [label_text(old), None if new is None else label_text(new)]
            self._metadata[EDITED_SINCE] = [*self._metadata.get(EDITED_SINCE, ()), edit]
        if kept and self.tags.merges_exactly:
            name, what = next(iter(kept.items()))
            place = "the model" if name is None else f"the feature {name!r:.99}"
            self._diagnostics.report(
                f"dropping {old!r:.99} is approximate, since {place} keeps {what}. "
                "For the exact model, train again without that class"
            )

    def _erasing(self, x: Any, labels: Collection[Hashable]) -> AbstractContextManager[None]:
        """A block that unlearns a row. After it, there is no copy under any of its past labels."""
        return nullcontext()

    def _relabel_tenants(self, old: Hashable, new: Hashable) -> None:
        """A class has been renamed, or dropped if `new` is None."""

    def _has_class(self, label: Hashable) -> bool:
        """Whether it is in `_all_classes`, which is slow with many tenants."""
        return label in self.classes_

    def _all_classes(self) -> list[Any]:
        """Every label that it may answer, to any tenant."""
        return self.classes_

    def _evidence(self, n: int) -> dict[Any, list[tuple[Any, Any, float]]]:
        return insight.evidence(self, n)

    def _total_weight(self) -> float:
        """Of the rows learned."""
        return sum(self.class_counts.values())

    def _describe(self) -> list[dict[str, Any]]:
        """Each feature's name, kind and vocabulary size."""
        return insight.describe(self)

    def _kind(self, name: Hashable) -> str | None:
        """The kind that a feature has or will get; None if its first value will decide."""
        return insight.kind_of(self, name)

    def _levels(self, name: Hashable, step: int = 1) -> list[Any]:
        """The levels or tokens of a feature, or one in every `step` of them."""
        return insight.levels(self, name, step)

    def _last_row(self) -> tuple[list[Hashable], tuple[int, int, int, int]]:
        """The features of the row just predicted; its tokens and levels, each all and unknown."""
        return insight.last_row(self)


def _vocabulary_limit(options: dict[str, Any]) -> int:
    limit: int = options.get("max_vocabulary") or 0
    if 0 < limit < len(options.get("vocabulary") or ()):
        raise ValueError(f"vocabulary has more tokens than max_vocabulary={limit}")
    return limit


def _meaning(name: str, value: Any) -> Any:
    """An option's value, with different spellings of one setting made equal."""
    if name in ("classes", "vocabulary"):
        return value and set(value)
    if name == "encoder":  # Functions are compared by what they give.
        return getattr(value, "identity", callable(value))
    if name == "kinds":
        return {key: kind.replace("numeric", "gaussian") for key, kind in (value or {}).items()}
    return Tokenizer() if name == "tokenizer" and value is None else value


def _zeros(count: int, dtype: str) -> Any:
    import numpy as np

    return np.zeros(count, dtype)
