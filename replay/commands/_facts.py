"""What `inspect` and the server's /model say of a model."""

from __future__ import annotations

from typing import Any

from streamnb._schema.spellings import label_text

EVIDENCE = 10  # items per class


def model_facts(model: Any, top: int = EVIDENCE) -> dict[str, Any]:
    evidence = model.strongest_evidence(top) if top else {}
    tenants = {} if model._option("tenant") is None else {"tenants": model._tenant_count()}
    return tenants | {
        "model": model.tags.name,
        "options": model._option_values(),
        "classes": {label_text(label): weight for label, weight in model.class_counts.items()},
        "weight": model._total_weight(),
        "features": model._describe(),
        "evidence": {
            label_text(label): [item._asdict() for item in items]
            for label, items in evidence.items()
        },
    }


def tenant_facts(model: Any, name: str) -> dict[str, Any]:
    facts: dict[str, Any] | None = model.tags.takes("tenant") and model._describe_tenant(name)
    if not facts:
        raise ValueError(f"the model has no tenant {name!r:.60} that has taught it anything")
    return facts | {"classes": {label_text(y): rows for y, rows in facts["classes"].items()}}


def plain(value: Any) -> Any:
    """Any model's names and options as JSON can hold them."""
    if isinstance(value, dict):
        return {label_text(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    return value if value is None or isinstance(value, str | int | float) else repr(value)
