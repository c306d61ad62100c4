"""Lets a restore undo an edit of classes in the tenants, whom no version holds.

Before a merge or a drop, each tenant that it would change is copied. To undo it, the copy is
merged with what the tenant has taught since. A lesson that is taken back leaves the copies too.
A drop keeps its copies when it is undone, so that it can be made again on those lessons alone.

A model from elsewhere may use a label that was renamed or merged away. That counts as renaming a
stand-in to it, so the new lessons are out of the way when the earlier edit is undone or made again.
In a version that has no such rename, the stand-in is merged into the label, which can be undone.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

from ..._base.classifier import Classifier
from ..._core.tenants.layer import Tenants
from ..._core.tenants.relabelling import relabel
from ..._core.tenants.tenant import Tenant
from ..._schema.spellings import Spellings, label_text
from ..._storage.codec import pack, unpack
from .archive import STEP
from .kept import OWNER, Notes
from .learner import Learner
from .lineage import Edit, Lesson, stand_in
from .tenancy import TENANT, respellings, scope


class Undoer(Learner):
    """A method's caller holds the lock."""

    def _end_era(self) -> None:
        """Before the tenants' classes change, or the model's names for them."""
        if self._model._option(TENANT) is not None or len(self._shelf):
            renames = self._renames
            self._lineage.eras.append((self._ticks, dict(renames.classes), list(renames.dropped)))

    def _edit_tenants(self, edit: Edit, make: Callable[[], Any] | None = None) -> None:
        """If `make` is given, it changes their classes, or raises an error and changes nothing."""
        lineage = self._lineage
        is_kept = lineage.version is not None and (self._policy.keep_models or lineage.versions)
        lost = edit.new if edit.is_rename else edit.old
        for name, tenant in self._shelf.holders(lost) if is_kept else ():
            self._keep_copy(name, edit.number, tenant)
        try:
            (make or partial(self._relabel_all, edit.old, edit.new))()
        except BaseException:
            self._discard_copies({edit.number})
            raise
        if make is not None:
            self._end_era()
        lineage.edits[edit.number] = edit._replace(era=len(lineage.eras), after=tuple(lineage.path))
        lineage.path.append(edit.number)
        lineage.last_edit = max(lineage.last_edit, edit.number)
        if not is_kept:
            lineage.settle()

    def _follow_version(self, version: int) -> None:
        """Give the tenants the edits that a version had, and no others."""
        lineage, wanted = self._lineage, self._lineage.path_of(version)
        revived = {each.old: each.revives for each in map(lineage.edits.__getitem__, lineage.path)}
        while lineage.path != wanted[: len(lineage.path)]:
            self._undo(lineage.edits[lineage.path.pop()])
        for number in wanted[len(lineage.path) :]:
            if (edit := lineage.edits[number]).new is None:
                self._exchange(edit, is_undone=False)
                lineage.path.append(number)
            else:
                self._edit_tenants(edit)
        placed = {lineage.edits[number].old for number in lineage.path}
        for old, text in revived.items():
            if text is not None and old not in placed:
                new = self._labels[self._renames.current(text)]
                self._edit_tenants(Edit(lineage.last_edit + 1, old, new, is_rename=False))

    def _follow_stranger(self, old: Classifier, edits: list[Any]) -> None:
        """Give the tenants the labels of a model that has replaced `old`, and is no version."""
        lineage, labels, taken = self._lineage, Spellings(old.classes_), set(old.classes_)
        pairs = [(labels[text], new and labels[new]) for text, new in edits]
        edited = {label for label, _ in pairs}
        pairs += [
            each for each in respellings(old, self._model, self._labels) if each[0] not in edited
        ]
        for label, own in pairs if len(self._shelf) else ():
            is_rename = own is not None and own not in taken
            self._edit_tenants(Edit(lineage.last_edit + 1, label, own, is_rename))
            taken = taken - {label} | {own}
        for label in sorted(lineage.retired(), key=label_text):
            if self._labels[self._renames.current(label_text(label))] == label:
                number = lineage.last_edit + 1
                self._edit_tenants(Edit(number, stand_in(label, number), label, is_rename=True))

    def _undo(self, edit: Edit) -> None:
        lineage = self._lineage
        if edit.is_rename:
            self._relabel_all(edit.new, edit.old)
            for era in range(edit.era, len(lineage.eras)):
                lineage.table(era).follow(label_text(edit.new), label_text(edit.old))
        self._exchange(edit, is_undone=True)
        if edit.new is not None:
            lineage.edits[edit.number] = edit._replace(era=len(lineage.eras))
            self._discard_copies({edit.number})

    def _exchange(self, edit: Edit, *, is_undone: bool) -> None:
        """In each tenant, put its copy in place of what the edit made of that, or the reverse."""
        old, new = (edit.new, edit.old) if edit.is_rename else (edit.old, edit.new)
        for name, _, before in self._copies_of(edit.number):
            relabel(after := Tenant.load(before.dump()), old, new, self._multilabel)
            gone, tenant = (after, before) if is_undone else (before, after)
            if own := self._shelf.find(name):
                if gone.rows:  # Or else it left the shelf, and has begun again.
                    own.subtract(gone)
                own.merge(tenant)
                tenant = own
            if not is_undone and old not in tenant.class_counts:
                relabel(tenant, old, None, self._multilabel)
            self._shelf.keep(name, tenant) if tenant.rows else self._shelf.drop(name)

    def _relabel_all(self, old: Hashable, new: Hashable) -> None:
        """The model that is coming has its own votes of the pool, which must stay as they are."""
        layer = self._spare_layer()
        layer.roster = self._shelf
        layer.relabel(old, new)

    def _unteach_tenant(self, row: Any, notes: Notes, lessons: tuple[Lesson, ...]) -> None:
        super()._unteach_tenant(row, notes, lessons)
        name, lineage = notes[OWNER], self._lineage
        for _, number, copy in self._own_copies(name) if lessons else ():
            if lineage.era_of(lessons[-1][1]) < (edit := lineage.edits[number]).era:
                label = self._own_label(lessons, Spellings(copy.classes), edit.after)
                (layer := self._spare_layer()).roster.keep(name, copy)
                self._unteach(layer, row, notes, label)
                self._keep_copy(name, number, copy)

    def _spare_layer(self) -> Any:
        model: Any = self._model
        layer = Tenants(model, self._multilabel)
        if model.tags.takes(TENANT):
            layer.configure(model.tenant, False, model.max_tenant_bytes, model.kinds or {})
        return layer

    # The copies, oldest first.

    def _keep_copy(self, name: str, number: int, tenant: Tenant) -> None:
        key, record = f"{scope(name)}{number}", (pack(tenant.dump()), (), name, number, 0)
        if not tenant.rows:
            self._copies.discard(key)
        elif self._copies.get(key) is None:
            self._copies.add(key, record)
        else:
            self._copies.replace(key, record)

    def _own_copies(self, name: str | None) -> Iterator[tuple[str, int, Tenant]]:
        """Any that no edit needs is deleted meanwhile."""
        for key in self._copies.keys_with(scope(name)) if name and self._copies.count else ():
            if record := self._copies.get(key):
                if record[3] in self._lineage.edits:
                    yield record[2], record[3], Tenant.load(unpack(record[0]))
                else:
                    self._copies.discard(key)

    def _copies_of(self, edit: int | None = None) -> Iterator[tuple[str, int, Tenant]]:
        for _, (packed, _, name, number, _) in self._copies.items():
            if edit in (None, number):
                yield name, number, Tenant.load(unpack(packed))

    def _strip_copies(self, labels: set[Hashable], owner: str | None) -> None:
        """Take these labels out of one tenant's copies, or all, where they have no rows."""
        for name, number, copy in self._own_copies(owner) if owner else self._copies_of():
            if empty := labels.intersection(copy.classes).difference(copy.class_counts):
                for label in empty:
                    relabel(copy, label, None, self._multilabel)
                self._keep_copy(name, number, copy)

    def _discard_copies(self, numbers: set[int]) -> None:
        for key, record in self._copies.items() if numbers else ():
            if record[3] in numbers:
                self._copies.discard(key)

    def _drop_old_copies(self) -> bool:
        """A few of those that no restore can need. False if there were none."""
        copies, before = self._copies, self._copies.count
        for _ in range(min(STEP, before)):
            if copies.oldest()[1][3] in self._lineage.edits:
                break
            copies.drop_oldest()
        return copies.count < before
