"""No flag is undocumented."""

import re
from pathlib import Path

import click
import pytest

from streamnb.replay.cli import main

DOCS = Path(__file__).parents[2] / "docs"
FILES = ["command-line.md", "reading.md", "scaling.md", "tenants.md", "correcting.md"]
EVENTS = ["consumers.md", "serving.md", "operating.md", "brokers.md"]
CONSUMERS = {"consume", "serve", "history", "restore"}


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_flag_is_documented(name):
    pages = (DOCS / page for page in FILES + EVENTS * (name in CONSUMERS))
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    documented = set(re.findall(r"--[a-z-]+", text))
    for parameter in main.get_command(None, name).params:
        if isinstance(parameter, click.Option):
            assert documented.intersection(parameter.opts + parameter.secondary_opts), parameter
