"""Whose an event is, the keys that keep tenants' ids apart, and their models. Compiled."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from ..._base.classifier import Classifier
from ..._base.tenants import TENANT_OPTIONS, Tenanted
from ..._base.whole import Whole
from ..._core.tenants.layer import Roster, tenant_name
from ..._core.tenants.relabelling import relabel
from ..._core.tenants.tenant import Tenant
from ..._schema.quoted import OTHER
from ..._schema.spellings import Spellings, label_text, name_key, shown
from .events import Key
from .renames import Renames
from .shelf import Shelf

TENANT = "tenant"  # the key of events and answers

_OTHER_KEYS = (TENANT, "id", "x", "y", "time")
_MARK = "\x1f"  # begins a key that has a tenant


def tenant_of(event: dict[str, Any], feature: Hashable) -> str | None:
    """It may be at the top, as "tenant" or under its own name, or in "x"."""
    x, own_key = event.get("x"), str(feature)
    top, named, inner, found = event.get(TENANT), None, None, None
    if own_key in event and own_key not in _OTHER_KEYS:
        named = event[own_key]
    if type(x) is dict or (x is not None and isinstance(x, Mapping)):
        inner = x.get(feature)
        if inner is None and top is None and named is None:
            inner = _respelled(x, own_key)
    for value in (top, named, inner):
        if value is not None and (name := tenant_name(value)) is not None:
            if found not in (None, name):
                raise ValueError(f"the event has two tenants, {shown(found)} and {shown(name)}")
            found = name
    return found


def _respelled(x: Mapping[Any, Any], feature: str) -> Any:
    """As any feature may be: in another case, or within an object."""
    wanted = name_key(feature)
    for key, value in x.items():
        if (own := name_key(str(key))) == wanted:
            return value
        if isinstance(value, Mapping) and wanted.startswith(own + "."):
            return _respelled(value, wanted[len(own) + 1 :])
    return None


def held_name(row: dict[Any, Any], feature: Hashable) -> Any:
    """What was read of the tenant, in a row that was kept when that was a feature."""
    found = [row.get(feature), *(_respelled(row, f"{feature}{end}") for end in ("", OTHER))]
    return next((value for value in found if value is not None), None)


def is_of(event: dict[str, Any], feature: Hashable, name: str | None) -> bool:
    """For an event that may have been refused, even for its tenant."""
    if feature is None:
        return name is None
    with contextlib.suppress(ValueError, TypeError):
        return tenant_of(event, feature) == name
    parts = ({key: event[key]} for key in event if len(event) > 1)
    return name is not None and any(is_of(part, feature, name) for part in parts)


def scope(name: str) -> str:
    """How the keys of a tenant's rows begin, and no others."""
    return f"{_MARK}{len(name)}:{name}:"


def scoped(key: Key, name: str | None) -> Key:
    if name is None and not (type(key) is str and key.startswith(_MARK)):
        return key
    return f"{scope(name or '')}{key}"


def shared(model: Classifier) -> Any:
    """To teach it a row that may name a tenant, as one kept before there were any does."""
    return model if getattr(model, TENANT, None) is None else super(Tenanted, model)


def carry_options(old: Classifier, new: Classifier) -> None:
    """A shared model that was trained elsewhere need know nothing of the tenants."""
    if old._option(TENANT) is None:
        return
    if not new.tags.takes(TENANT):
        raise ValueError(f"the handler has tenants, which the {new.tags.name} model cannot serve")
    new.mutate({name: getattr(old, name) for name in TENANT_OPTIONS})


def attach(shelf: Shelf, model: Classifier, labels: Spellings) -> None:
    """Have a model use the shelf, which takes those of the model's tenants that it lacks."""
    if not isinstance(model, Tenanted) or (roster := model._tenants.roster) is shelf:
        return
    for name, tenant in roster.items():
        if shelf.find(name) is None:
            for label in tenant.class_counts:
                if type(label) is not str:  # No event could name it.
                    relabel(tenant, label, labels[label_text(label)], False)
            shelf.keep(name, tenant)
    model._tenants.roster = shelf


def detach(model: Classifier, names: Iterable[str] | None = None) -> None:
    """Bring these tenants into memory, or else all, so that it needs no database."""
    if isinstance(model, Tenanted):
        shelf = model._tenants.roster
        pairs = shelf.items() if names is None else ((name, shelf.find(name)) for name in names)
        model._tenants.roster = Roster(pair for pair in pairs if pair[1] is not None)


def release(model: Classifier) -> None:
    """The tenants stay with the handler, out of reach of a model that it has replaced."""
    if isinstance(model, Tenanted):
        model._tenants.roster = Roster()


def respellings(old: Classifier, new: Classifier, labels: Spellings) -> Iterator[tuple[Any, Any]]:
    """A class may be 1 in one shared model and "1" in the next, or renamed in one of them."""
    known = set(new.classes_)
    renames = [*Renames.of(new).classes.items()]
    renames += [(label, name) for name, label in Renames.of(old).classes.items()]
    texts = [label_text(label) for label in new.classes_ if type(label) is not str]
    for label in dict.fromkeys([*old.classes_, *texts]):
        text = label_text(label)
        heirs = [labels[name] for name in (text, *(to for since, to in renames if since == text))]
        if (own := next((each for each in heirs if each in known), heirs[0])) != label:
            yield label, own


def without_tenants(model: Classifier) -> Any:
    if not isinstance(model, Tenanted):
        return copy.deepcopy(model)
    return Whole.restored(type(model), model.__getstate__(whole=True, tenants={}))


def frozen(model: Classifier) -> Classifier:
    """A frozen copy that reads the same shelf."""
    if not isinstance(model, Tenanted):
        return model.frozen()
    twin: Tenanted = without_tenants(model)
    twin._freeze()
    twin._tenants.roster = model._tenants.roster
    return twin


def pieces(model: Classifier, tenants: Mapping[str, Tenant] | None, *, whole: bool) -> list[bytes]:
    """The model's snapshot with these tenants, or with None all."""
    if isinstance(model, Tenanted):
        return model._snapshot_pieces(whole=whole, tenants=tenants)
    return model._snapshot_pieces(whole=whole)
