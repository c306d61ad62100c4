"""HTML from the templates in this folder. Every value is escaped."""

from __future__ import annotations

from typing import Any

import jinja2

from .._escaping import printable
from . import wording


def rendered(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        # A macro's output is markup that has been through this already.
        finalize=lambda value: value if hasattr(value, "__html__") else printable(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(wording=wording, **values)
