"""Puts another model in place of a handler's: a kept version, a saved copy, or a stranger."""

from __future__ import annotations

from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from ..._base.classifier import Classifier
from ..._base.stamp import EDITED_SINCE
from ..._schema.spellings import label_text
from . import tenancy
from .admission import Admission
from .editor import Editor
from .evidence import is_retrained
from .kept import lessons_of
from .lineage import Holding, held
from .renames import Renames
from .watch import Watch

_CHECKED_ROWS = 1000  # the latest waiting ones, which another model is asked to read
_TRIED_ROWS = 100  # at each end, which a model from elsewhere may have learned
_WOULD_REVIVE = (
    "this model was saved from the consumer before an erasure, and would bring back what was "
    "erased. Make it anew from the consumer as it is now, or go back to a kept version"
)


class Adoption(NamedTuple):
    model: Classifier
    holding: Holding
    edits: list[Any]  # of its classes, by their texts, that no handler has seen


class Successor(Editor):
    """A method's caller holds the lock."""

    def _check_successor(self, model: Classifier) -> None:
        self._answering.check(model)
        if model.tags.multilabel != self._multilabel:
            raise ValueError(
                f"the {model.tags.name} model cannot replace the {self._model.tags.name} one: only "
                "one of them takes sets of labels"
            )

    def _adopt(self, model: Classifier, holding: Holding | None = None) -> Adoption:
        """Make a model ready to take over, or refuse it. `holding` is that of a kept version."""
        self._check_successor(model)
        provenance, renames, now = self._provenance, Renames.of(model), self._ticks
        if holding is None and provenance.would_revive(model, self._shelf, now):
            raise ValueError(_WOULD_REVIVE)
        tenancy.carry_options(self._model, model)
        edits = model._metadata.get(EDITED_SINCE, [])
        for old, new in edits:
            renames.edit(old, new)
        renames.admit(model.classes_ if holding is None else ())
        renames.inherit(self._renames, () if holding else model.classes_)
        renames.save(model)
        if holding is None:
            holding = provenance.trace(model, now)
            provenance.take_over(model, now)
            provenance.stamp(model, holding, now)
        return Adoption(model, holding, edits)

    def _looks_retrained(self, holding: Holding) -> bool:
        """Whether the model was trained elsewhere on the oldest or the latest of the kept rows."""
        ends = [
            islice(records, _TRIED_ROWS)
            for rows in (self._learned, self._waiting)
            for records in (map(itemgetter(1), rows.items()), reversed(rows.records.values()))
        ]
        return any(
            is_retrained(
                self._model, (each for each in end if not held(lessons_of(each), holding.spans))
            )
            for end in ends
        )

    def _switch_model(self, adoption: Adoption, version: int | None, rows: int | None) -> int:
        """Go on with another model. Returns how many of the latest waiting rows it cannot read."""
        old, lineage, (model, holding, edits) = self._model, self._lineage, adoption
        self._end_era()
        self._take_model(model, rows)
        if old is not model:
            tenancy.release(old)
            old._guard = None
        if version is not None and version in lineage.versions:
            self._follow_version(version)
        else:
            self._follow_stranger(old, edits)
        self._set_policy(self._policy)
        lineage.switch(version, holding, self._ticks)
        if holding.origin > (provenance := self._provenance).origins:
            provenance.origins = holding.origin
            provenance.retrained += [holding.origin] * self._looks_retrained(holding)
        self._stamp_due = 0
        self._watch, self._admission = Watch(), Admission()
        # The same label may be 1 there and "1" here.
        self._relabel(lambda label: None if label is None else self._labels[label_text(label)])
        misfits = 0
        for record in islice(reversed(self._waiting.records.values()), _CHECKED_ROWS):
            try:
                model.joint_log_likelihood(self._open(record)[0])
            except (ValueError, TypeError):
                misfits += 1
        return misfits
