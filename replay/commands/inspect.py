"""`streamnb inspect`: what a saved model or a consumer has learned."""

from __future__ import annotations

import json
from typing import Any

import click

from streamnb.consume._inner import checkpoint

from .._escaping import printable
from ..output.terminal import show_table
from ..output.wording import evidence_text, percent, strength_text
from ._facts import EVIDENCE, model_facts, plain, tenant_facts
from ._saved import encoder_option, glancing_at


@click.command("inspect")
@click.argument("path", metavar="MODEL_OR_STATE_DIR")
@click.option(
    "--top",
    type=click.IntRange(0, 1_000_000),
    default=EVIDENCE,
    metavar="N",
    help="Items of evidence per class; 10 by default.",
)
@click.option("--tenant", metavar="NAME", help="Show what this tenant has taught.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@encoder_option
def command(path: str, top: int, tenant: str | None, as_json: bool, encoder: str | None) -> None:
    """Show a model's classes, features and strongest evidence."""
    with glancing_at(path, encoder) as model:
        facts = model_facts(model, top) if tenant is None else tenant_facts(model, tenant)
    if tenant is not None:
        return click.echo(json.dumps(plain(facts))) if as_json else _show_tenant(facts)
    if len(facts["classes"]) < len(model.classes_):
        raise ValueError(f"{path}: two classes have the same text, such as 1 and '1'")
    if checkpoint.is_checkpoint(path):
        facts["consumer"] = checkpoint.describe(path)
    if as_json:
        click.echo(json.dumps(plain(facts)))
    else:
        _show(facts)


def _show(facts: dict[str, Any]) -> None:
    click.echo(f"Model: {facts['model']}")
    if "tenants" in facts:
        click.echo(f"Tenants: {facts['tenants']:,}")
    options = [[name, str(value)] for name, value in facts["options"].items() if value is not None]
    show_table([["Option", "Value"], *options], text_columns=2)
    _show_classes(facts)
    features = [
        [
            "(whole row)" if each["name"] is None else str(each["name"]),
            each["kind"].replace("gaussian", "numeric"),
            _figure(each["size"]),
        ]
        for each in facts["features"]
    ]
    show_table([["Feature", "Kind", "Vocabulary"], *features], text_columns=2)
    for label, items in facts["evidence"].items():
        lines = [
            [evidence_text(item["feature"], item["value"]), strength_text(item["strength"])]
            for item in items
        ]
        if lines:
            show_table([[f"Evidence for {label}", "Log ratio"], *lines])
    if "consumer" in facts:
        click.echo("\nConsumer")
        for name, value in facts["consumer"].items():
            click.echo(printable(f"  {name.replace('_', ' ')}: {_figure(value)}"))


def _show_tenant(facts: dict[str, Any]) -> None:
    own = ", ".join(map(str, facts["own_classes"])) or "none"
    for line in (
        f"Tenant: {facts['tenant']}",
        f"Rows: {_figure(facts['rows'])}, of which {_figure(facts['pooled'])} also taught the "
        "shared model",
        f"Words, levels and numbers: {facts['terms']:,}, in {facts['bytes']:,} bytes",
        f"Classes of its own: {own}",
    ):
        click.echo(printable(line))
    _show_classes(facts | {"weight": facts["rows"]})


def _show_classes(facts: dict[str, Any]) -> None:
    total = facts["weight"]
    classes = [
        [label, _figure(weight), percent(weight / total if total else None)]
        for label, weight in facts["classes"].items()
    ]
    show_table([["Class", "Weight", "Share"], *classes])


def _figure(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,.4f}".rstrip("0").rstrip(".")
    return "-" if value is None else str(value)
