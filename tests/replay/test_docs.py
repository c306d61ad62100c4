"""The command reference has every flag."""

import re
from pathlib import Path

import click
import pytest

from streamnb.replay.cli import main

REFERENCE = Path(__file__).parents[2] / "docs/command-line.md"


@pytest.mark.parametrize("name", main.list_commands(None))
def test_every_flag_is_documented(name):
    documented = set(re.findall(r"--[a-z-]+", REFERENCE.read_text(encoding="utf-8")))
    for parameter in main.get_command(None, name).params:
        if isinstance(parameter, click.Option):
            assert documented.intersection(parameter.opts + parameter.secondary_opts), parameter
