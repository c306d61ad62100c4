"""Delays on the command line, and files turned into consumer events."""

import json

import pytest

import streamnb


def order(result):
    events = map(json.loads, result.stdout.splitlines())
    return " ".join(f"{'x' if 'x' in event else 'y'}{event['id']}" for event in events)


@pytest.mark.parametrize(
    ("times", "waits", "flags"),
    [
        ("0 1 3", "5 1 1", ""),
        ("2024-02-28 2024-02-29 2024-03-02", "5d 24h 86400", ""),
        ("2024-01-01T00:00Z 2024-01-01T03:00+02:00 2024-01-01T03:00Z", "5h 60m 1h", ""),
        ("01/02/24 02/02/24 04/02/24", "06/02/24 03/02/24 05/02/24", "--time-format %d/%m/%y"),
    ],
)
def test_case_25_from_columns(run, scores, write, times, waits, flags):
    cells = zip(times.split(), waits.split(), ["first", "second", "third"], strict=True)
    write("a.csv", [{"t": t, "d": d, "x": 1.5, "y": y} for t, d, y in cells])
    line = f"a.csv --target y --time t --delay-column d {flags}"
    assert order(run(f"replay {line} --events")) == "x1 x2 y2 x3 y3 y1"
    assert scores(f"{line} --save m")["columns"] == {"t": "ignored", "d": "ignored", "x": "numeric"}
    assert streamnb.load("m").classes_ == ["second", "third", "first"]


@pytest.fixture
def timed(tickets, write):
    rows = [
        {"t": f"2024-01-01 {i // 60:02}:{i % 60:02}", "d": 30, **row}
        for i, row in enumerate(tickets)
    ]
    write("timed.csv", rows)
    return rows


def test_three_ways_to_give_one_delay_agree(scores, timed):
    def result(flags):
        return scores(f"timed.csv --target label --model mixed --ignore t,d {flags}")["models"]

    assert result("--delay 30") == result("--delay 0.5h --time t") == result("--delay-column d")
    assert result("--delay 30") != result("--delay 1") == result("")


def test_rows_before_the_first_label_are_counted_apart(run, scores, timed):
    line = "timed.csv --target label --model mixed --ignore d --time t --delay 100m"
    apart, warm = scores(line), scores(f"{line} --warm-up 100")
    assert (apart["rows"], apart["before_first_label"]) == (300, 100)
    assert (warm["rows"], warm["before_first_label"]) == (300, 0)
    assert (apart["models"], apart["baselines"]) == (warm["models"], warm["baselines"])
    assert "100 before the first label" in run(f"replay {line} --save m").stdout
    assert scores("timed.csv --load m --time t --delay 100m")["rows"] == 400
    assert "all came before" in scores("timed.csv --target label --delay 999")["warnings"][-1]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [("--delay 30", 30), ("--delay-column d", 29), ("--delay 30 --label-delay 0", 0), ("", 0)],
)
def test_the_adaptive_model_is_told_the_delay(run, timed, flags, expected):
    run(f"replay timed.csv --target label --ignore t,d --model adaptive {flags} --save m")
    assert streamnb.load("m").label_delay == expected


def test_unreadable_and_backward_times_are_reported(run, scores, timed, write):
    timed[10]["t"], timed[20]["t"], timed[30]["t"] = "soon", "", "2023-01-01"
    write("timed.csv", timed)
    line = "timed.csv --target label --time t --delay 1h"
    result = scores(line)
    assert (result["rows"] + result["before_first_label"], result["skipped"]) == (398, 2)
    told = "\n".join(result["warnings"])
    assert "line 12 was skipped: 'soon' in column 't'" in told
    assert "line 32: the time goes backwards" in told
    assert "line 12" in run(f"replay {line} --strict", code=1).stderr


def test_a_delay_among_dates_needs_a_unit(run, timed):
    stderr = run("replay timed.csv --target label --time t --delay 5", code=1).stderr
    assert "delay needs a unit" in stderr


def test_events_carry_typed_features_and_leave_out_missing_ones(run, tmp_path):
    (tmp_path / "a.csv").write_text("n,c,y\n1.5,red,0\n,blue,1\n")
    assert list(map(json.loads, run("replay a.csv --target y --events").stdout.splitlines())) == [
        {"id": 1, "x": {"n": 1.5, "c": "red"}, "y": "0"},
        {"id": 2, "x": {"c": "blue"}, "y": "1"},
    ]


@pytest.mark.parametrize("delay", [0, 20])
def test_a_consumer_of_the_events_predicts_as_replay_does(run, tickets, read, tmp_path, delay):
    line = f"replay tickets.csv --target label --delay {delay}"
    (tmp_path / "events.jsonl").write_text(run(f"{line} --events").stdout)
    run("consume events.jsonl --state state --model mixed --text body --output out.jsonl")
    consumed = (tmp_path / "out.jsonl").read_text()
    run(f"{line} --model mixed --predictions p.csv")
    predictions = [json.loads(text)["prediction"] or "" for text in consumed.splitlines()]
    sure = next(place for place, prediction in enumerate(predictions) if prediction)
    assert sure < delay + 5  # A consumer is unsure until it knows two classes.
    assert predictions[sure:] == [row["prediction"] for row in read("p.csv")][sure - delay :]
