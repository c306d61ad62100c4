"""The calls of a model that serves tenants. Rows without one go to the shared model as ever."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from .._core.tenants.bypass import only_with_tenants
from .._core.tenants.layer import Tenants, tenant_name
from .._schema.records import rows_of, values_of
from .._storage import snapshot
from .classifier import Classifier
from .explanations import Contribution

if TYPE_CHECKING:
    from .batch import Batch

TENANT_OPTIONS = frozenset({"tenant", "pool", "max_tenant_bytes"})


class Tenanted(Classifier):
    """For a model with the options `tenant`, `pool` and `max_tenant_bytes`."""

    tenant: Hashable = None
    pool: bool
    _tenants: Tenants

    @property
    def tenants_(self) -> list[str]:
        """The names of the tenants that have taught something, sorted."""
        with self._tenants.lock:
            return sorted(self._tenants.roster)

    def drop_tenant(self, name: str | int) -> None:
        """Forget all that is this tenant's own. What `pool` gave the shared model stays there."""
        if self._frozen:
            raise TypeError("a frozen model cannot change: use the one that it was copied from")
        if (own := tenant_name(name)) is None:
            raise ValueError(f"the tenant is missing ({name!r})")
        if not (self._owner and self._owner(self, "erase_tenant", own)):
            self._tenants.drop(own)

    @only_with_tenants
    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        """Learn one row with weight `w`. A refused row leaves the model as it was."""
        if self.tenant is None:
            return super().learn_one(x, y, w)
        if self._lacks_guard:
            return self._guarded(Tenanted.learn_one, x, y, w)
        name, row = self._tenants.split(x)
        if name is None:
            return super().learn_one(row, y, w)
        shared = partial(super().learn_one, row, y, w)
        self._tenants.learn(self, name, row, self._own_set(y), w, shared)

    def unlearn_one(self, x: Any, y: Any, w: float = 1.0, *, age: float = 0) -> None:
        """Undo `learn_one`. With `half_life`, `age` is the number of rows learned since.

        A row that cannot have been learned is refused, and nothing changes.
        """
        if self._lacks_guard:
            return self._guarded(Tenanted.unlearn_one, x, y, w, age=age)
        name, row = self._split(x)
        if name is None:
            super().unlearn_one(row, y, w, age=age)
        elif self._tenants.unlearn(self, name, row, self._own_set(y), w):
            with contextlib.suppress(ValueError):  # It may have faded, or come before `pool`.
                super().unlearn_one(row, y, w, age=age)

    @only_with_tenants
    def predict_one(self, x: Any) -> Any:  # type: ignore[override]
        """The likeliest label, unless `threshold` decides. None before anything is learned."""
        if self.tenant is None:
            return super().predict_one(x)
        return self._tenants.ask(self, x, super().predict_one, True, self._decide)

    @only_with_tenants
    def predict_proba_one(self, x: Any) -> Any:  # type: ignore[override]
        """The probability of each label; empty before anything is learned."""
        if self.tenant is None:
            return super().predict_proba_one(x)
        return self._tenants.ask(self, x, super().predict_proba_one, True)

    @only_with_tenants
    def joint_log_likelihood(self, x: Any) -> Any:
        """Each label's score before normalising: the log prior plus the log-likelihoods."""
        if self.tenant is None:
            return super().joint_log_likelihood(x)
        return self._tenants.ask(self, x, super().joint_log_likelihood, False)

    def explain_one(self, x: Any) -> list[Contribution]:
        """Tuples (feature, value, scores) that add up to `joint_log_likelihood`, prior first."""
        name, row = self._split(x)
        if name is None:
            return super().explain_one(row)
        shared, totals, own = self._tenants.explain(self, name, row, super().explain_one)
        if totals is None:
            return shared
        parts: dict[tuple[Any, str], Contribution] = {}
        for feature, value, scores in (*(shared or [("prior", None, {})]), *own):
            empty = Contribution(feature, value, dict.fromkeys(totals, 0.0))
            sums = parts.setdefault((feature, repr(value)), empty).scores
            for label in sums:
                sums[label] += score if math.isfinite(score := scores.get(label, 0.0)) else 0.0
        rest = {
            label: total - sum(part.scores[label] for part in parts.values())
            for label, total in totals.items()
        }
        return [*parts.values(), Contribution(self.tenant, name, rest)]

    def merge(self, other: Self) -> None:
        """Take in `other`, as if its rows had been learned after this model's."""
        if self._lacks_guard:
            return self._guarded(Tenanted.merge, other)
        super().merge(other)
        self._tenants.merge(other._tenants.dump(), other._tenants.dump_consensus())

    def _split(self, x: Any) -> tuple[str | None, Any]:
        return (None, x) if self.tenant is None else self._tenants.split(x)

    def _own_set(self, y: Any) -> tuple[Hashable, ...]:
        """A lesson's labels, in this model's spellings."""
        if self.tags.multilabel:
            return super()._own_set(y)  # type: ignore[misc, no-any-return]
        label = y if self._gate is None else self._gate.label(y)
        if label is None:
            raise ValueError(f"the label is missing ({y!r})")
        return (label,)

    def _as_shared(self, ask: Callable[[Any], Any], x: Any) -> Any:
        """Ask about a row without its tenant's own part."""
        with self._tenants.lock:
            return self._privately(ask, self._split(x)[1])

    def _tenant_count(self) -> int:
        with self._tenants.lock:
            return len(self._tenants.roster)

    def _describe_tenant(self, name: str) -> dict[str, Any] | None:
        with self._tenants.lock:
            if (tenant := self._tenants.roster.find(name)) is None:
                return None
            return {
                "tenant": name,
                "rows": tenant.rows,
                "pooled": tenant.pooled,
                "terms": tenant.terms,
                "bytes": sys.getsizeof(tenant),
                "classes": tenant.class_counts,
                "own_classes": [y for y in tenant.class_counts if y not in self.classes_],
            }

    def _relabel_tenants(self, old: Hashable, new: Hashable) -> None:
        self._tenants.relabel(old, new)

    def _has_class(self, label: Hashable) -> bool:
        if super()._has_class(label):
            return True
        with self._tenants.lock:
            holders = [] if self.tenant is None else self._tenants.roster.holders(label)
            return any(label in tenant.class_counts for _, tenant in holders)

    def _all_classes(self) -> list[Any]:
        with self._tenants.lock:
            tenants = [] if self.tenant is None else self._tenants.roster.values()
            own = [label for tenant in tenants for label in tenant.class_counts]
        return list(dict.fromkeys([*self.classes_, *own]))

    # Options and the stored state.

    def _start(self, *arguments: Any) -> None:
        super()._start(*arguments)
        self._tenants = Tenants(self, self.tags.multilabel)

    def _apply(self, options: dict[str, Any]) -> None:
        super()._apply(options)
        self._apply_to_tenants(options)

    def _apply_to_tenants(self, options: dict[str, Any]) -> None:
        self._tenants.configure(
            options["tenant"], options["pool"], options["max_tenant_bytes"], options["kinds"] or {}
        )

    def _stored_state(self, whole: bool) -> dict[str, Any]:
        stored = super()._stored_state(whole)
        stored["state"]["consensus"] = self._tenants.dump_consensus()
        return stored

    def _snapshot_pieces(self, *, whole: bool = False, tenants: Any = None) -> list[bytes]:
        """With these tenants by name, or else with all."""
        stored = self._stored_state(whole)
        stored["state"]["tenants"] = self._tenants.dump(tenants)
        return snapshot.pieces(self.tags.name, stored, self._stored_metadata())

    def _load_state(self, statistics: Any, skim: bool) -> None:
        super()._load_state(statistics, skim)
        if "tenants" in statistics:
            self._tenants.load(statistics["tenants"], statistics["consensus"])

    def __getstate__(self, *, whole: bool = False, tenants: Any = None) -> dict[str, Any]:
        stored = super().__getstate__(whole=whole)
        stored["state"]["tenants"] = self._tenants.dump(tenants)
        del stored["attributes"]["_tenants"]
        return stored

    # Batches. One that has tenants is taken row by row.

    def _features(self, batch: Batch) -> Batch:
        """No schema reads a tenant's name, so "NA", "007" and "7" are three."""
        if self.tenant is None:
            return super()._features(batch)
        if batch.schema is not None:
            names = batch.tenants
        elif batch.names is None:
            pairs = _by_row(self._tenants.split, batch.columns[0] if batch.columns else [])
            names = [name for name, _ in pairs] if batch.columns else None
            batch = replace(batch, columns=[[row for _, row in pairs]]) if batch.columns else batch
        elif self.tenant not in batch.names:
            names = None
        elif batch.matrix is None:
            names = values_of(batch.columns[batch.names.index(self.tenant)])
        else:
            raise TypeError(f"a sparse matrix cannot hold the tenant, {self.tenant!r}")
        if batch.names is not None and self.tenant in batch.names:
            columns = dict(zip(batch.names, batch.columns, strict=True))
            del columns[self.tenant]
            batch = replace(batch, names=list(columns), columns=list(columns.values()))
        batch = super()._features(batch)
        if names is None or all(name is None for name in names):
            return batch
        rows = rows_of(batch.names, batch.columns) or [{} for _ in names]
        named = zip(rows, names, strict=True)
        rows = [{**row, self.tenant: name} if hasattr(row, "items") else row for row, name in named]
        return replace(batch, names=None, columns=[rows])

    def _tenants_rows(self, batch: Batch) -> list[Any] | None:
        """The rows of a batch of features, if they have tenants."""
        rows = batch.columns[0] if batch.names is None and batch.columns else None
        has_tenants = rows and any(type(row) is dict and self.tenant in row for row in rows)
        return rows if self.tenant is not None and has_tenants else None

    def _learn_features(self, batch: Batch) -> None:
        if (rows := self._tenants_rows(batch)) is None:
            return super()._learn_features(batch)
        weights = [1.0] * len(rows) if batch.weights is None else batch.weights.tolist()
        for count, what in ((len(batch.codes), "labels"), (len(weights), "weights")):
            if count != len(rows):
                raise ValueError(f"there are {len(rows)} rows but {count} {what}")
        _expected = self._expect(batch.rows())
        labels = [batch.labels[code] for code in batch.codes.tolist()]
        self._tenants.check(self, rows, _by_row(self._own_set, labels), weights)
        for row, label, weight in zip(rows, labels, weights, strict=True):
            self.learn_one(row, label, weight)

    def _predict_features(
        self, batch: Batch, probabilities: bool = True, normalised: bool = True
    ) -> tuple[list[Any], Any, Any]:
        if (rows := self._tenants_rows(batch)) is None:
            return super()._predict_features(batch, probabilities, normalised)
        return self._predict_tenants(batch, rows, probabilities, normalised)

    def _predict_tenants(
        self, batch: Batch, rows: list[Any], probabilities: bool, normalised: bool, cuts: Any = None
    ) -> tuple[list[Any], Any, Any]:
        """The labels are the shared ones, and then the own ones of this batch's tenants."""
        import numpy as np

        _expected = self._expect(batch.rows())
        plain = super().predict_proba_one if normalised else super().joint_log_likelihood
        answers = _by_row(lambda x: self._tenants.ask(self, x, plain, normalised, None, cuts), rows)
        labels = list(dict.fromkeys([*self.classes_, *(y for each in answers for y in each)]))
        places = {label: place for place, label in enumerate(labels)}
        table = np.full((len(rows), len(labels) * probabilities), 0.0 if normalised else -math.inf)
        if probabilities:
            owners = np.repeat(np.arange(len(rows)), list(map(len, answers)))
            columns = [places[label] for answer in answers for label in answer]
            table[owners, columns] = [value for answer in answers for value in answer.values()]
        choose = self._decide if normalised else lambda answer: max(answer, key=answer.get)
        best = [places[choose(answer)] if answer else -1 for answer in answers]
        return labels, table, np.array(best, np.int32)


def _by_row(call: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    results: list[Any] = []
    try:
        results.extend(map(call, values))
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"row {len(results)}: {error}") from error.__cause__
    return results
