"""The documentation's snippets run, and its links lead somewhere."""

import gzip
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from river.datasets import Phishing

from streamnb.replay.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
# Installing and benchmarking act on the checkout, and take minutes.
NOT_RUN = re.compile(r"^(pip install|python benchmarks/).*$", re.MULTILINE)


def snippets(page, language):
    text = PAGES[page].read_text("utf-8")
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


@pytest.mark.parametrize(
    ("page", "language"),
    [(page, kind) for page in PAGES for kind in ("sh", "python") if snippets(page, kind)],
)
def test_snippets_run(page, language, tmp_path, request):
    if "MiniLM" in snippets(page, language):
        request.getfixturevalue("minilm")
    if page != "guide.md":  # It makes the file that other pages use.
        (tmp_path / "phishing.csv").write_bytes(gzip.decompress(Phishing().path.read_bytes()))
    (tmp_path / "snippet").write_text(NOT_RUN.sub("", snippets(page, language)), "utf-8")
    program = ["sh", "-e"] if language == "sh" else [sys.executable]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [*program, "snippet"], cwd=tmp_path, env={**os.environ, "PATH": path}, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files_and_headings(page):
    text = PAGES[page].read_text("utf-8")
    for name, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", text):
        target = PAGES[page].parent / (name or page)
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_shows_what_the_demo_prints():
    def scores(text):
        lines = re.findall(r"(?m)^ *(?:adaptive|\S+ baseline) +([\d.]+)% +([\d.]+)%", text)
        return [float(score) for line in lines for score in line]

    printed = CliRunner().invoke(main, ["replay", str(Phishing().path), "--target", "is_phishing"])
    shown = scores(PAGES["README.md"].read_text("utf-8"))
    assert len(shown) == 6
    assert shown == pytest.approx(scores(printed.stdout), abs=0.5)
