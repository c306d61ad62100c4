"""What may change when a state is opened again, and the bounds that a long run needs."""

from __future__ import annotations

import logging
import math
from dataclasses import fields
from datetime import timedelta
from typing import Any

from ..._base import options as model_options
from ..._base.classifier import Classifier
from ..._core.engine import room
from ..._schema.spellings import label_text, listed, shown, tidy
from ..handler.policy import IN_MEMORY, ON_DISK, OptionError, Policy
from ..handler.renames import Renames
from ..handler.state import State

MAX_VOCABULARY = 1_000_000  # for a model that has no limit
MAX_FEATURES = 10_000  # for one that has the default
# The model's options that a restart may change. The others shape what it has learned.
CHANGEABLE = (
    *("classes", "label_delay", "max_bytes", "max_features", "max_vocabulary", "order"),
    *("tenant", "pool", "max_tenant_bytes"),
)
LOADED = "loaded_from"  # in the model's metadata: the digest of the file that a state began with
RESTORED = "restored_from"  # and of the file that took its place
ERASED = "erased"  # and, in a version, the marks of the erasures that it has been given since

log = logging.getLogger(__package__)


def bound(model: Classifier) -> None:
    """Give a model the limits that it lacks, such that it keeps all that it has."""
    model._metadata.pop(ERASED, None)  # Those were another handler's.
    _bound_features(model)
    if _is_unbounded(model):
        sizes = [feature["size"] or 0 for feature in model._describe()]
        # A view of a text may hold most of its tokens, and gets a quarter of the limit.
        needed = 4 * max([len(model._option("vocabulary") or ()), *sizes])
        model.max_vocabulary = max(MAX_VOCABULARY, needed)


def upgrade(handler: State) -> None:
    """Give the state of an earlier release today's limits, where it has the defaults of then."""
    _bound_features(handler.model)
    if handler._policy.max_waiting == IN_MEMORY:
        handler._change_policy(max_waiting=ON_DISK)


def apply(handler: State, options: dict[str, Any]) -> None:
    """Put options, of the policy or the model, in place of the saved ones."""
    model, options = handler.model, dict(options)
    if model.tags.takes("max_features") and (limit := options.get("max_features")) is not None:
        excess = room.count(model) - model_options.check("max_features", limit)
        handler._admission.evict(model, excess, math.inf)
    for name in CHANGEABLE:
        if name in options and model.tags.takes(name):
            _change(model, name, options.pop(name))
    if unknown := options.keys() - {field.name for field in fields(Policy)}:
        if (name := min(unknown)) in CHANGEABLE:
            raise OptionError(f"`{name}` does not apply to the {model.tags.name} model")
        raise TypeError(f"{name!r} is not an option that can be set on a handler")
    if isinstance(timeout := options.get("label_timeout"), timedelta):
        options["label_timeout"] = timeout.total_seconds()
    if "label_timeout" in options and timeout is None:
        options.setdefault("default_label", None)
    if (label := options.get("default_label")) is not None:
        text = label_text(label)
        options["default_label"] = label_text(model._label(text)) if tidy(text) else None
    handler._change_policy(**{"learns": True, **options})


def check(handler: State) -> None:
    """Refuse, or warn of, what would spoil a long run."""
    model, policy = handler.model, handler._policy
    classes = model._option("classes") or model.classes_
    if handler._default_class() not in (None, *classes):
        doubt = f"{shown(policy.default_label)} is none of the classes: {listed(map(str, classes))}"
        if model._option("classes"):
            raise OptionError(f"`default_label` {doubt}")
        if len(classes) > 1:
            log.warning("the default label %s", doubt)
    if _is_unbounded(model):
        log.warning("the model grows with every new token; max_vocabulary would bound it")
    if not (policy.learns or model.classes_ or len(handler._shelf)):
        log.warning("the model has learned nothing, and in this run never will: load a trained one")


def _bound_features(model: Classifier) -> None:
    if model._option("max_features") == model_options.MAX_FEATURES:
        needed = 2 * max(room.count(model), len(model._schema.columns if model._schema else ()))
        model.max_features = min(max(MAX_FEATURES, needed), model_options.MAX_FEATURES)


def _is_unbounded(model: Classifier) -> bool:
    return model.tags.takes("max_vocabulary") and model._option("max_vocabulary") is None


def _change(model: Any, option: str, value: Any) -> None:
    if option == "label_delay":
        model._choose_delay(value)
    elif option == "classes" and value is not None:
        current = Renames.of(model).current  # The options that started a state still restart it.
        labels = (model._label(current(each)) if type(each) is str else each for each in value)
        model.classes = list(dict.fromkeys(labels))
    elif option == "tenant" and value is None and model.tenant is not None:
        raise OptionError("`tenant` cannot be unset, since the kept rows have tenants")
    else:
        setattr(model, option, value)
