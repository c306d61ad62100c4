"""A model in a few lines of HTML, for a notebook."""

from __future__ import annotations

import reprlib
from collections import defaultdict
from html import escape
from inspect import signature
from typing import Any

from .explanations import as_cell

_MOST_NAMES = 8


def as_html(model: Any) -> str:
    """Its options that are not defaults, its classes with their shares, and its features."""
    defaults = {name: each.default for name, each in signature(type(model)).parameters.items()}
    options = model._option_values().items()
    counts = sorted(model.class_counts.items(), key=lambda item: -item[1])
    total = model._total_weight()
    lines = {
        "Options": [f"{k}={reprlib.repr(v)}" for k, v in options if v != defaults.get(k, v)],
        "Rows learned": [f"{total:,.0f}" + " (aged)" * bool(model.half_life)],
        "Classes": [f"{as_cell(label)} ({weight / total:.1%})" for label, weight in counts],
    }
    features = defaultdict(list)
    for feature in model._describe():
        size = f" ({feature['size']:,} values)" if feature["size"] else ""
        name = "each row" if model.tags.reads_bags else as_cell(feature["name"])
        features[feature["kind"].capitalize()].append(name + size)
    rows = "".join(
        f'<tr><th>{title}</th><td style="text-align: left">{escape(_shortened(items))}</td></tr>'
        for title, items in (lines | features).items()
        if items
    )
    name = escape(type(model).__name__) + " (frozen)" * model._frozen
    # Those classes keep a notebook from reading a label's dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{name}</b><table>{rows}</table></div>'


def _shortened(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_NAMES:,} more" if len(items) > _MOST_NAMES else ""
    return ", ".join(item[:80] for item in items[:_MOST_NAMES]) + more
