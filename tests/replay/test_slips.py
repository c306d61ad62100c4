"""Slips that would lose a file, or give a wrong answer with no sign of it."""

import json
from pathlib import Path

import pytest


@pytest.fixture
def model(run, tickets):
    run("train tickets.csv --target label --model mixed --save m")


@pytest.mark.parametrize(
    ("line", "victim"),
    [
        ("train --target label --save other.csv tickets.csv", "other.csv"),
        ("replay --target label --save other.csv tickets.csv", "other.csv"),
        ("merge m --save other.csv", "other.csv"),
        ("replay tickets.csv --target label --predictions m", "m"),
        ("replay tickets.csv --target label --report m", "m"),
    ],
)
def test_an_output_does_not_replace_a_file_of_another_sort(
    run, write, tickets, model, line, victim
):
    write("other.csv", tickets)
    before = Path(victim).read_bytes()
    assert "would overwrite" in run(line, code=2).stderr
    assert Path(victim).read_bytes() == before


def test_a_model_replaces_a_model_whatever_its_name(run, model):
    run("merge m --save m.gz")
    run("merge m m --save m.gz")
    assert sum(json.loads(run("inspect m.gz --json").stdout)["classes"].values()) == 800


@pytest.mark.parametrize("line", ["predict m new.csv", "replay new.csv --load m"])
@pytest.mark.parametrize(
    ("respell", "expected"),
    [(str.upper, "though it knows"), (lambda plan: plan[0], "all new"), (str, None)],
)
def test_levels_by_other_names_are_told(run, write, tickets, model, line, respell, expected):
    write("new.csv", [row | {"plan": respell(row["plan"])} for row in tickets])
    told = [text for text in run(line).stderr.splitlines() if "'plan'" in text]
    assert [expected in text for text in told] == [True] * bool(expected)


def test_kept_columns_have_their_own_distinct_names(run, write, read, tickets, model):
    write("new.csv", [tickets[0] | {"prediction": "old"}])
    run("predict m new.csv --keep 2 --keep prediction --output out.csv")
    [row] = read("out.csv")
    assert list(row)[:4] == ["line", "plan", "kept prediction", "prediction"]
    assert row["kept prediction"] == "old"


def test_a_refused_row_is_named_only_by_its_line(run, write, tickets, model):
    write("new.csv", [tickets[0], tickets[1] | {"age": 1e200}, tickets[2]])
    result = run("predict m new.csv")
    assert "line 3 was skipped: feature 'age'" in result.stderr
    assert [line.split(",")[0] for line in result.stdout.splitlines()] == ["line", "2", "4"]


@pytest.mark.parametrize(
    ("first", "step", "delay", "code", "expected"),
    [
        (1_700_000_000_000, 100, "10m", 1, "too large to be seconds"),
        (1_700_000_000_000, 100, "600", 0, None),
        (45_000, 1, "2d", 0, "no label arrived"),
        (0, 60_000, "10m", 0, "as with no delay"),
        (1_700_000_000, 60, "10m", 0, None),
    ],
)
def test_a_delay_in_the_wrong_unit_is_told(run, write, tickets, first, step, delay, code, expected):
    write("timed.csv", [row | {"at": first + step * i} for i, row in enumerate(tickets)])
    told = run(f"replay timed.csv --target label --time at --delay {delay}", code=code).stderr
    assert expected in told if expected else "unit" not in told


def test_a_file_named_twice_is_told(scores, tickets):
    assert "more than once" in scores("tickets.csv ./tickets.csv --target label")["warnings"][0]


def test_inspect_caps_the_strength_that_it_shows(run, write):
    write("a.csv", [{"x": i % 2 * 1.5, "y": "ab"[i % 2]} for i in range(40)])
    run("train a.csv --target y --model gaussian --save m")
    assert "100+" in run("inspect m").stdout
    assert json.loads(run("inspect m --json").stdout)["evidence"]["a"][0]["strength"] > 100


def test_train_stops_at_too_many_classes(run, tickets):
    told = run("train tickets.csv --target age --max-classes 20 --save m", code=1).stderr
    assert "more than 20 classes" in told
    assert not Path("m").exists()


@pytest.mark.parametrize("command", ["train --save new.snb", "replay", "evaluate m.snb"])
def test_a_second_target_is_refused(tickets, run, command):
    run("train tickets.csv --target label --save m.snb")
    said = run(f"{command} tickets.csv --target plan --target label", code=2).stderr
    assert "give it once" in said and "--label-separator" in said


def test_events_come_with_only_the_advice_that_is_needed(tickets, write, run):
    assert run("replay tickets.csv --target label --events").stderr == ""
    assert "--text 'plan'" in run("replay tickets.csv --target label --text plan --events").stderr
    write("w.csv", [row | {"weight": 70, "w": 2} for row in tickets])
    result = run("replay w.csv --target label --weight w --events")
    assert "--weight row_weight" in result.stderr and '"row_weight": 2' in result.stdout
