"""What each option means. The models' docstrings and the table in docs/api.md both come from it."""

from __future__ import annotations

from typing import TypeVar

from .classifier import Classifier

_Class = TypeVar("_Class", bound=type)

# Already broken into lines, since wrapping them would cost every import.
MEANINGS = {
    "kinds": """`{feature: kind}`, where a first value would not show it: "text", "numeric",
        "categorical", "counts", "bernoulli", "datetime", "vector", "kernel" or "ignore".""",
    "order": """How far the order of the rows is relied on: "auto" as far as the labels so far
        justify it, "time" always, and "none" never.""",
    "label_delay": "About how many rows pass before a label arrives.",
    "encoder": """A Hugging Face model's name, a folder, or a function from a list of texts to a
        matrix. Each text feature is then also a vector.""",
    "alpha": "Additive smoothing of the counts, from 0.",
    "true_threshold": "A token is present if its number is above this.",
    "unknown": """What a token or level that no class has seen does: "ignore" skips it, "smooth"
        counts it as 0, "reserve" gives all such one slot, and "grow" gives each its own.""",
    "priors": """`"uniform"` or `{label: weight}`, in place of the learned frequencies.""",
    "var_smoothing": "The share of a feature's overall variance that is added to each class's.",
    "vocabulary": "The only tokens to use.",
    "tokenizer": "A `Tokenizer`, or a function from a text to its tokens.",
    "classes": "The only labels that may be learned; any other raises `ValueError`.",
    "positive": "The class that `threshold` decides for.",
    "threshold": """Predict `positive` when its probability reaches this, and otherwise the
        likeliest other class. In `MultiLabelNB` it is for every label, or is `{label: p}`; by
        default it follows the best recent F1.""",
    "tenant": """The feature that says whose row it is. Each tenant's labels then teach a small
        part of its own, on top of the shared model.""",
    "pool": "Whether tenants' rows also teach the shared model, as rows without one do.",
    "half_life": "A row's weight halves every this many rows.",
    "max_vocabulary": "The most tokens or levels kept per feature; the rarest are evicted.",
    "max_bytes": "Refuse a row that would take the state, features times classes, past this.",
    "max_classes": "Refuse more classes, as when an id or a measurement is used as the label.",
    "max_features": "Refuse more features, as when ids or tokens are used as their names.",
    "max_tenant_bytes": "The most that one tenant keeps; its rarest words are evicted.",
    "max_token_length": "Refuse a token or level of more bytes of UTF-8, such as a blob.",
}


def documented(model: _Class) -> _Class:
    """Put each option of the constructor where the docstring says OPTIONS."""
    code = vars(model)["__init__"].__code__
    tunable = model.tags.tunable if issubclass(model, Classifier) else ()
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    options = "\n    ".join(
        f"{name}{' (assignable)' * (name in tunable)}\n        {MEANINGS[name]}"
        for name in names
        if name in MEANINGS
    )
    if text := model.__doc__:
        if "\n    OPTIONS" not in text:  # Python 3.13 and later strip a docstring's indentation.
            options = options.replace("\n    ", "\n")
        model.__doc__ = text.replace("OPTIONS", options)
    return model
