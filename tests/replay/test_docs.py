"""Every snippet of the command-line and evaluation pages runs, and no flag is undocumented."""

import re
import shlex
from pathlib import Path

import click
import pytest

from streamnb.replay.cli import main

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["command-line.md", "evaluation.md"])
def test_snippets_run(run, tmp_path, page):
    text = (DOCS / page).read_text(encoding="utf-8")
    snippets = re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL)
    assert snippets
    for language, snippet in snippets:
        if language == "python":
            exec(snippet, {})
            continue
        for line in snippet.splitlines():
            command, _, output = line.partition(" > ")
            program, *arguments = shlex.split(command)
            if program == "python":
                exec(arguments[1], {})
            else:
                (tmp_path / (output or "stdout")).write_text(run("", *arguments).stdout)


@pytest.mark.parametrize("name", ["replay", "predict", "inspect", "merge"])
def test_every_flag_is_documented(name):
    pages = (DOCS / page for page in ("command-line.md", "reading.md"))
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    documented = set(re.findall(r"--[a-z-]+", text))
    for parameter in main.get_command(None, name).params:
        if isinstance(parameter, click.Option):
            assert documented.intersection(parameter.opts + parameter.secondary_opts), parameter
