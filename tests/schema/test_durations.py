"""A length of time is a number of seconds, and no door loses it."""

import random
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import streamnb
from streamnb import AdaptiveNB
from streamnb._schema.durations import read_duration
from streamnb.consume import Handler
from streamnb.replay import prequential


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("00:12:41", 761),
        ("12:41.5", 761.5),
        ("125:00:00", 450_000),
        ("-0:00:03", -3),
        ("2h 50m", 10_200),
        ("1w2d", 777_600),
        ("1 hour, 5 mins", 3900),
        ("250ms", 0.25),
        ("PT2H50M", 10_200),
        ("P1DT0.5S", 86_400.5),
        (str(timedelta(days=1, seconds=5)), 86_405),
        (str(timedelta(hours=-1)), -3600),
        (str(pd.Timedelta(hours=-1)), -3600),
        *((text, None) for text in ["", "-", "P", "5", "5M", "5 miles", "1:75", "50m 2h"]),
    ],
)
def test_a_duration_is_read_as_written(text, seconds):
    assert read_duration(text) == seconds


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("00:12:41|00:00:07|01:00:00", [761, 7, 3600]),
        ("2h 50m|45m|0", [10_200, 2700, 0]),
        ("10:00:00|30:00:00", [36_000, 108_000]),
        ("5 m|7 m", [5, 7]),
        ("+ £100.00|- £3.00|£ -2", [100, -3, -2]),
        ("09:12:41|17:00:00", ["09:12:41", "17:00:00"]),
    ],
)
def test_a_column_shows_whether_it_holds_durations(run, cells, values):
    text = "t,y\n" + "".join(f"{cell},a\n" for cell in cells.split("|"))
    result = run("replay t --target y --events", t=text)
    assert [event["x"]["t"] for event in result.records] == values


def calls(written):
    """Synthetic: the label depends on the minutes alone."""
    r = random.Random(0)
    lengths = [r.randrange(3600) for _ in range(600)]
    return [({"t": written(length)}, "ab"[length > 1500]) for length in lengths]


WRITTEN = {
    "clock": lambda s: f"00:{s // 60:02}:{s % 60:02}",
    "a time of day too": lambda s: f"09:{s // 60:02}:{s % 60:02}",
    "units": lambda s: f"{s // 60}m {s % 60}s" if s > 60 else f"{s}s",
    "timedelta": lambda s: timedelta(seconds=s),
    "a date": lambda s: f"{1 + s % 28}. {['März', 'Mai'][s > 1500]} 2024" if s % 9 else "never",
}


@pytest.mark.filterwarnings("error", "ignore:.*'never' is taken as missing")
@pytest.mark.parametrize("form", WRITTEN)
def test_every_door_learns_from_it(run, form):
    rows = calls(WRITTEN[form])
    frame = pd.DataFrame([x | {"y": y} for x, y in rows])
    one, many, handler = AdaptiveNB(), AdaptiveNB(), Handler(AdaptiveNB())
    for x, y in rows:
        one.learn_one(x, y)
        handler.handle({"x": {"t": str(x["t"])}, "y": y})
    many.learn_many(frame[["t"]], frame["y"])
    run("train t --target y --save m", t=frame.to_csv(index=False))
    prequential(frame, framed := AdaptiveNB(), target="y")
    for model in (one, many, handler.model, streamnb.load("m"), framed):
        model = streamnb.from_bytes(model.to_bytes()).frozen()
        assert np.mean([model.predict_one(x) == y for x, y in rows]) > 0.9
        assert list(model.predict_many(frame[["t"]])) == [model.predict_one(x) for x, _ in rows]


def test_a_kind_that_is_named_is_obeyed(run):
    model = AdaptiveNB(kinds={"a": "categorical", "b": "datetime"})
    model.learn_one({"a": "00:12:41", "b": "00:12:41"}, "x")
    assert [feature["name"] for feature in model._describe()] == ["a", "b@hour"]
    result = run("replay t --target y --events --numeric t", t="t,y\n09:00:01,a\n")
    assert result.records[0]["x"] == {"t": 32_401}


def test_a_duration_among_plain_numbers_is_refused():
    handler = Handler(AdaptiveNB())
    handler.handle({"x": {"t": 5}, "y": "a"})
    with pytest.raises(ValueError, match="not a finite number"):
        handler.model._event_reader().row({"t": "12:41"})
