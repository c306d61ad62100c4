import json

import pytest
from click.testing import CliRunner

from streamnb.replay.cli import main
from streamnb.replay.parallel import replaying


def run(*arguments):
    command = ["replay", "--target=y", "--json", *map(str, arguments)]
    return CliRunner().invoke(main, command, catch_exceptions=False)


def scores(done):
    """The summary, with its floats comparable up to rounding."""
    assert done.exit_code == 0, done.stderr
    summary = json.loads(done.stdout, parse_float=lambda text: pytest.approx(float(text), 1e-8))
    return {key: summary[key] for key in ("rows", "skipped", "models", "baselines", "window")}


def plain(done):
    return {key: value for key, value in json.loads(done.stdout).items() if key in scores(done)}


@pytest.mark.parametrize(
    "flags",
    [
        "--model=mixed --model=gaussian --model=categorical",
        "--model=multinomial --model=bernoulli --model=complement",
        "--model=mixed --half-life=200 --warm-up=500",
        "--model=mixed --positive=c --threshold=0.2",
        "--model=multinomial --ignore=body",  # It refuses each row with a negative size.
    ],
)
def test_workers_score_as_one_pass_does(tickets, client, flags):
    shared = run(tickets, *flags.split(), "--scheduler", client.scheduler.address)
    assert plain(shared) == scores(run(tickets, *flags.split()))


def test_a_worker_killed_in_the_middle_changes_nothing(tickets, client, die_once, monkeypatch):
    die, marker = die_once

    def deadly_start(alphas, protocol, before):
        if before.label_counts.total() > 700:
            die()
        return replaying._loop(alphas, protocol, before)

    monkeypatch.setattr(replaying, "_loop", deadly_start)
    shared = run(tickets, "--model=mixed", "--scheduler", client.scheduler.address)
    assert marker.exists()
    assert plain(shared) == scores(run(tickets, "--model=mixed"))


@pytest.mark.parametrize("flag", ["--max-vocabulary=10", "--kinds=size=kernel"])
def test_what_cannot_be_exact_is_refused(tickets, flag):
    done = run(tickets, "--workers=2", flag)
    assert done.exit_code == 2
    assert "mixed, gaussian" in done.stderr


def test_a_refusal_says_where_the_model_came_from(tickets):
    done = run(tickets, "--workers=2", "--order=none")
    assert "--model mixed (the default on workers)" in done.stderr
