"""Likely mistakes in what a model is fed, each told once."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

from .._core.engine import insight
from .._schema.column import AS_ASKED
from .._schema.dates import SECONDS, look_like_dates
from .._schema.inference import row_numbers_note
from .._schema.kinds import SENTENCE
from .._schema.label_lists import joined_warning
from .._schema.numerals import is_number
from .._schema.roles import as_used, kinds_used, named_kinds, takes_dates
from .._schema.sample import lack_spaces, words_per_cell
from .._schema.schema import Schema
from .._schema.spellings import Missing, listed, name_key
from .._schema.warnings import warn
from .._schema.wording import as_kind, option, wording
from .._tokenizer import Tokenizer

_ENOUGH_ROWS = 128
_FEW_ROWS = 16
_REVIEWS = 1, 4, _FEW_ROWS, _ENOUGH_ROWS, 1_000, 10_000  # after so many rows; then at each doubling
_FEW_LEVELS, _MANY_LEVELS = 12, 10_000
_LONG_SENTENCE, _PHRASE = 6, 2.5  # words
_QUERIES_CHECKED = 20  # in a row; then at each doubling, as sparse rows often have nothing known
_ROWS_WITHOUT_POSITIVE = 1_000  # A rare class may take this long to come.
_MOST_WARNINGS = 20
_WITHOUT = {
    "tenant": "every row teaches the model that all tenants share",
    "weight": "every row weighs 1",
}


class Diagnostics:
    """What one model has warned of. None of it is saved, and none of it changes a result."""

    def __init__(self) -> None:
        self.report: Callable[[str], object] = warn
        self._told: set[Hashable] = set()
        self._rows = self._gap = self._queries = 0
        self._sizes: dict[Hashable, int] = {}  # of each feature, when its values were last read

    def tell(self, message: str | None, cause: Hashable = None) -> None:
        cause = cause or message
        if message and cause not in self._told and len(self._told) < _MOST_WARNINGS:
            self._told.add(cause)
            self.report(message)

    @contextmanager
    def muted(self) -> Iterator[None]:
        """While reading what is not data. A cause that is met meanwhile can still be told later."""
        kept = self.report, self._told
        self.report, self._told = str, set()
        try:
            yield
        finally:
            self.report, self._told = kept

    def after_rows(self, model: Any) -> int:
        """Review a model that learns row by row, and return the rows until the next review."""
        self._rows = rows = self._rows + max(self._gap, 1)
        self._gap = next((then - rows for then in _REVIEWS if then > rows), min(rows, 2**20))
        self._review(model)
        return self._gap

    def after_batch(self, model: Any, size: int, names: Sequence[Hashable] | None) -> None:
        """`names` are the batch's columns, if it has any."""
        before, self._rows = self._rows, self._rows + size
        if before.bit_length() < self._rows.bit_length():
            self._review(model, names)

    def check_query(self, model: Any, names: Iterable[Hashable], *, batch: bool = False) -> None:
        """Warn if a model knows none of these features, unless that is usual, as in sparse rows."""
        if "unknown" in self._told or not (names := list(names)):
            return
        bags = model.tags.reads_bags
        if any(_is_expected(model, name) for name in names):
            return
        self._queries += 1
        if self._queries > _QUERIES_CHECKED and self._queries.bit_count() > 1:
            return
        features = model._describe()
        known = model._levels(None) if bags else [one["name"] for one in features]
        why = ""
        if _are_positions(names) != _are_positions(known):
            why = ". An array's columns are named 0, 1, 2 and so on: pass what it learned from"
        elif bags or not (batch or _are_respelled(names, known) or _is_dense(model)):
            return
        if known:
            self.tell(
                f"no column is known to the model, so these rows get only the prior: it was given "
                f"{listed(names, 8)}, and has learned the features {listed(known, 8)}{why}",
                "unknown",
            )

    def check_positive(self, model: Any) -> None:
        """Warn if the positive class is none of those learned, nor one of `classes`."""
        if model.positive not in (None, *(model.classes or model.classes_)):
            self.tell(
                f"the positive class {model.positive!r:.40} is none of the labels learned, so it "
                f"is never predicted: is it misspelt? The labels: {listed(model.classes_, 8)}",
                "positive",
            )

    def check_name(
        self, role: str, name: Hashable, others: Iterable[Hashable], rows: int = 0
    ) -> bool:
        """Warn of a tenant or weight that no row has had, if a name is near or `rows` are many.

        Returns whether there was cause.
        """
        close = nearest(name, others)
        if is_doubtful := close is not None or rows >= _ENOUGH_ROWS:
            self.tell(
                f"no row has had the {role} {name!r:.100}, so {_WITHOUT[role]}. {_remedy(close)}",
                (role, name),
            )
        return is_doubtful

    def _review(self, model: Any, columns: Sequence[Hashable] | None = None) -> None:
        if self._rows >= _ROWS_WITHOUT_POSITIVE:
            self.check_positive(model)
        self.tell(joined_warning(model.classes_), "joined labels")
        features = {feature["name"]: feature for feature in model._describe()}
        used = as_used(model, model._schema.columns if model._schema else ())
        named = {name: one.kind for name, one in used.items() if one.reason == AS_ASKED}
        named |= named_kinds(model)
        for name, kind in {} if model.tags.reads_bags else named.items():
            seen = _is_expected(model, name, ignored=False) or name in (columns or ())
            if not seen and kind not in ("ignore", "ignored"):
                self._check_absent(name, features.keys() - named.keys(), columns is not None)
        # Rows without a tenant are how a shared model is trained, so only a near name is a sign.
        # A pooled row is reviewed before its tenant is kept.
        tenant = model._option("tenant")
        if tenant is not None and self._rows > model.pool and not len(model._tenants.roster):
            self.check_name("tenant", tenant, [*features, *(columns or ())])
        kinds = {*named_kinds(model).values(), *(one["kind"] for one in features.values())}
        if model._option("encoder") is not None and "text" not in kinds and self._rows >= _FEW_ROWS:
            self.tell(_no_text())
        for name in model._row_numbers():
            self.tell(row_numbers_note(name), ("row numbers", name))
        sources = model._sources()
        for name, feature in features.items():
            size = feature["size"]
            if feature["kind"] == "categorical" and not (
                name in named or name in used or name in sources
            ):
                self.check_levels(model, name, self._new_texts(model, name, size), size)
            elif feature["kind"] == "text" or model.tags.reads_bags:
                # The first few hundred tokens show the script.
                is_early = self._sizes.get(name, 0) < 200 and _splits_at_spaces(model)
                if is_early and lack_spaces(self._new_texts(model, name, size)):
                    self.tell(_unspaced(name))

    def _new_texts(self, model: Any, name: Hashable, size: int) -> list[str]:
        """A sample of a feature's levels or tokens; none unless it has grown by half."""
        if size <= 1.5 * self._sizes.get(name, 0):
            return []
        self._sizes[name] = size
        levels = model._levels(name, size // 100 + 1)
        return [level for level in levels if type(level) is str and level]

    def _check_absent(self, name: Hashable, others: set[Hashable], certain: bool) -> None:
        if ("absent", name) in self._told:
            return
        close = nearest(name, others)
        if certain or close or self._rows >= _ENOUGH_ROWS:
            self.tell(
                f"feature {name!r:.100} was named in kinds or by a flag, but no learned row has "
                f"had a value for it. {_remedy(close)}",
                ("absent", name),
            )

    def check_levels(
        self, model: Any, name: Hashable, texts: list[str], size: int, *, at_once: bool = False
    ) -> None:
        """Warn if a feature that nobody has named, with `size` levels, is probably no category.

        An event's first value is judged `at_once`, as a consumer cannot simply start again.
        """
        rows = max(self._rows, model._total_weight())
        words = words_per_cell(texts) if texts else 0
        varied = size > max(2, rows / 2)  # A level may be a few words long, but it recurs.
        if model.tags.infers and words > 1 and not _are_decimals(texts):
            return
        if words >= (_LONG_SENTENCE if not varied else SENTENCE if size < 100 else _PHRASE):
            doubt, kind = "reads like text", "text"
        elif len(texts) > 20 and look_like_dates(texts):
            doubt, kind = "holds dates", "datetime"
        elif (at_once or len(texts) > _FEW_LEVELS) and _are_decimals(texts):
            doubt, kind = "holds numbers in quotes or after a word", "numeric"
        elif size >= max(_ENOUGH_ROWS, 0.99 * rows) or (varied and size > _MANY_LEVELS):
            doubt = f"has {size:,} levels already, as an id or a text would,"
            kind = "ignore"
        else:
            return
        remedy = as_kind(kind, name) + f", or else {as_kind('text', name)}" * (kind == "ignore")
        if not model.tags.takes("kinds"):
            remedy = f"the mixed model and {remedy}"
        self.tell(
            f"feature {name!r:.100} {doubt} but is taken as a category. Start anew with {remedy}",
            ("levels", name),
        )


def usage_notes(model: Any, schema: Schema) -> list[str]:
    """What a model leaves out of a table, or takes otherwise. Raises ValueError if that is all.

    A partial schema lists only some columns, so it can show only what is left out.
    """
    name, notes, kinds = model.tags.name, [], {one.name: one.kind for one in schema.features}
    dates = [key for key, kind in kinds.items() if kind == "datetime"]
    for column in (key for key in dates if not takes_dates(model, key)):
        del kinds[column]
        can = model.tags.takes("kinds")
        notes.append(
            f"{name} leaves out {column!r}, which holds dates or times: "
            f"{as_kind('datetime', column) if can else option('model', 'adaptive')} uses their "
            "hour, weekday, day and month"
        )
        if not (kinds or schema.partial):
            raise ValueError(f"there is no column to learn from, since {notes[-1]}")
    present = set(kinds.values())
    if usable := kinds_used(model, schema.columns):
        wanted = " and ".join(usable)
        if present.isdisjoint(usable) and "counts" in present:
            raise ValueError(
                f"the {name} model would pay for every zero of these wide, sparse rows: choose "
                f"{option('model', 'adaptive')}, multinomial, complement or bernoulli"
            )
        if present.isdisjoint(usable) and not schema.partial:
            raise ValueError(
                f"the {name} model uses only {wanted} columns, and there are none: name one with "
                f"{option(usable[-1])}, or choose {option('model', 'mixed')}"
            )
        if left_out := listed((key for key, kind in kinds.items() if kind not in usable), 8):
            notes.append(f"{name} uses only {wanted} columns, so it leaves out {left_out}")
    if model.tags.default_kind == "categorical" and "numeric" in present:
        numbers = [key for key, kind in kinds.items() if kind == "numeric"]
        notes.append(f"{name} takes each number as a level in {listed(numbers, 8)}")
    if model.tags.reads_bags and present.isdisjoint({"counts", "text"}) and not schema.partial:
        notes.append(
            f"{name} found no text column ({option('text')} names one), so it takes each number "
            "as a count and each level as a token"
        )
    if model._option("encoder") is not None and "text" not in present and not schema.partial:
        notes.append(_no_text())
    if _splits_at_spaces(model):
        notes += [_unspaced(one.name) for one in schema.columns if one.unspaced]
    return notes


def nearest(name: Hashable, others: Iterable[Hashable]) -> str | None:
    """The name of which this may be a misspelling."""
    from difflib import get_close_matches

    stem = re.sub(r"\d", "", str(name))  # text2 is no misspelling of text1.
    texts = (one for one in others if isinstance(one, str) and re.sub(r"\d", "", one) != stem)
    keys = {one.casefold(): one for one in islice(texts, 1000)}
    close = get_close_matches(str(name).casefold(), keys, 1, 0.75)
    return keys[close[0]] if close else None


def _remedy(close: str | None) -> str:
    return f"Is it {close!r}?" if close else "Unless it is rare, correct the name"


def _is_expected(model: Any, name: Hashable, *, ignored: bool = True) -> bool:
    if model.tags.reads_bags:
        return insight.knows(model, None, name)
    is_known = any(insight.knows(model, one) for one in (name, f"{name}@hour", f"{name}{SECONDS}"))
    return is_known or (ignored and model._kind(name) == "ignore")


def _are_positions(names: Iterable[Hashable]) -> bool:
    return all(type(name) is int for name in names)


def _are_respelled(names: Iterable[Hashable], known: Iterable[Hashable]) -> bool:
    keys = {name_key(str(name)) for name in known}
    return all(name_key(str(name)) in keys for name in names)


def _is_dense(model: Any) -> bool:
    """Whether most features were in most rows. The fewer the rows, the fuller they must be."""
    rows = model._total_weight()
    return bool(model._mean_mass() > (rows + 1) / 2)


def _are_decimals(texts: Sequence[str]) -> bool:
    return any("." in text for text in texts) and all(
        is_number(text) or Missing().as_number(text) for text in texts
    )


def _splits_at_spaces(model: Any) -> bool:
    """Whether the model takes only whole words from a text."""
    if (tokenizer := model._option("tokenizer")) is None:
        return bool(model.tags.takes("tokenizer") and not model.tags.splits_unspaced)
    return isinstance(tokenizer, Tokenizer) and tokenizer.char_ngrams is None


def _unspaced(name: Hashable) -> str:
    return (
        f"the text{'' if name is None else f' in {name!r:.100}'} has no spaces between its words, "
        f"so each whole clause is one token. Use {wording().char_ngrams}"
    )


def _no_text() -> str:
    return f"the encoder has nothing to encode: name a feature, as in {as_kind('text', 'body')}"
