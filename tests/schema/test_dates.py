"""A date is evidence by its hour, weekday, day and month."""

import pickle
import random
import subprocess
import sys
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pytest

import streamnb
from streamnb import AdaptiveNB, MixedNB
from streamnb._schema.dates import date_parts, read_date
from streamnb.consume import Handler

FRIDAY = ("21", "Fri", "05", "Jan")
MAKERS = [AdaptiveNB, lambda: MixedNB(kinds={"sent": "datetime"})]


def stream(size, seed=0):
    """Synthetic: "off" at night and at weekends, else "work"."""
    r = random.Random(seed)
    for _ in range(size):
        sent = datetime(2024, 1, 1) + timedelta(minutes=r.randrange(365 * 24 * 60))
        yield sent, "work" if sent.weekday() < 5 and 7 <= sent.hour < 21 else "off"


def as_csv(rows, form="%Y-%m-%d %H:%M"):
    return "sent,n,y\n" + "".join(f"{sent:{form}},1,{y}\n" for sent, y in rows)


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-05T21:30:00-08:00",
        "2024-01-05 21:30:00.000000000Z",
        "2024/1/5 21:30",
        "5.1.2024 21:30",
        "5-Jan-24 9:30 pm",
        "January 5th, 2024 9:30 PM",
        "Fri, 05 Jan 2024 21:30:00 +0900",
        "Fri Jan  5 21:30:00 UTC 2024",
        "2024년 1월 5일 21:30",
        "05/Jan/24 9:30 PM",
        "05/Jan/2024:21:30:00 +0000",
        "05JAN2024:21:30:00",
        "2024-Jan-05 21:30",
        "Jan 5, 2024 at 9:30\u202fPM",
        "05/ene/24 21:30",
        "Freitag, 5. Januar 2024 um 21:30 Uhr",
        "sexta-feira, 5 de janeiro de 2024 às 21:30",
        "5 janv. 2024 à 21:30",
        "5 января 2024 г., 21:30",
        "2024. január 5. 21:30",
        "1704490200",
        "1704490200000",
    ],
)
def test_a_date_is_read_as_written(text):
    assert date_parts(read_date(text)) == FRIDAY


@pytest.mark.parametrize(
    "text", ["2024-02-30", "5 Jan", "2024-01", "25:00", "soon", "17", "", "5 Elm 24"]
)
def test_what_names_no_moment_is_no_date(text):
    assert read_date(text) is None


@pytest.mark.parametrize("make", MAKERS)
def test_hours_and_weekdays_are_learned(make):
    model = make()
    for sent, y in stream(2000):
        model.learn_one({"sent": sent}, y)
    model = model.frozen()
    assert np.mean([model.predict_one({"sent": s}) == y for s, y in stream(500, 1)]) > 0.97
    reasons = {item.feature for item in model.strongest_evidence(5)["off"]}
    assert reasons <= {"sent@hour", "sent@weekday"}


@pytest.mark.parametrize("make", MAKERS)
def test_every_form_of_a_date_is_the_same_after_any_copy(make):
    model = make()
    model.learn_many(pd.DataFrame({"sent": [s for s, _ in stream(50)]}), [y for _, y in stream(50)])
    moment = datetime(2024, 1, 5, 21, 30)
    forms = [pd.Timestamp(moment, tz="Asia/Tokyo"), np.datetime64(moment, "ns"), str(moment)]
    expected = model.predict_proba_one({"sent": moment})
    merged = make()
    merged.merge(model)
    copies = [streamnb.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model))]
    for form in forms:
        for each in (model, *copies):
            assert each.predict_proba_one({"sent": form}) == expected
        parts = merged.explain_one({"sent": form})
        values = {part.feature: part.value for part in parts}
        assert tuple(values[f"sent@{p}"] for p in ("hour", "weekday", "day", "month")) == FRIDAY
    for absent in (None, pd.NaT, np.datetime64("NaT"), "", "n/a"):
        assert model.predict_proba_one({"sent": absent}) == model.predict_proba_one({})


@pytest.mark.parametrize("make", MAKERS)
def test_a_date_is_unlearned_and_a_bad_one_changes_nothing(make):
    model = make()
    model.learn_one({"sent": date(2024, 1, 5)}, "a")
    features, before = model._describe(), model.to_bytes()
    for bad in ("soon", 3.5, [1]):
        with pytest.raises((ValueError, TypeError), match="'sent'"):
            model.learn_one({"n": 1, "sent": bad}, "b")
    assert model.to_bytes() == before
    for method in (model.learn_one, model.unlearn_one):
        method({"sent": time(9, 30)}, "b")
    assert (model._describe(), model.classes_) == (features, ["a"])


def test_mixed_takes_only_the_dates_that_are_named(run):
    with pytest.raises(TypeError, match="kinds"):
        MixedNB().learn_one({"sent": date(2024, 1, 5)}, "a")
    command = "replay t --target y --json --model adaptive --model mixed"
    result = run(command, t=as_csv(stream(1500)))
    accuracy = {model["name"]: model["accuracy"] for model in result.records[0]["models"]}
    assert accuracy["adaptive"] > 0.9 > 0.7 > accuracy["mixed"]
    assert "--datetime 'sent'" in result.stderr
    named = run("replay t --target y --json --model mixed --datetime sent").records[0]
    assert named["models"][0]["accuracy"] > 0.85


def test_time_keeps_its_column_out_of_the_features(run):
    text = as_csv(sorted(stream(50)))
    summary = run("replay t --target y --json --time sent --delay 1h", t=text).records[0]
    assert summary["columns"]["sent"] == "ignored"


def test_day_and_month_are_never_guessed(run):
    rows = [(sent, y) for sent, y in stream(300) if sent.day <= 12]
    said = run("train t --target y --save m", t=as_csv(rows, "%d/%m/%Y %H:%M")).stderr
    assert "could be swapped" in said
    assert "--date-order" in said
    assert "swapped" not in run("train t --target y --save m --date-order dmy").stderr
    model = streamnb.load("m")
    assert model.predict_proba_one({"sent": "05/01/2024 21:30"}) == model.predict_proba_one(
        {"sent": datetime(2024, 1, 5, 21, 30)}
    )


def test_each_file_shows_its_own_order(run):
    rows = list(stream(100))
    run("train a a --target y --save iso", a=as_csv(rows))
    files = {"d": as_csv(rows, "%d/%m/%Y %H:%M"), "m": as_csv(rows, "%m/%d/%y %I:%M %p")}
    assert "swapped" not in run("train d m --target y --save both", **files).stderr
    iso, both = (streamnb.load(name).strongest_evidence(99) for name in ("iso", "both"))
    assert iso == both


def test_a_cell_that_is_no_date_costs_its_row_only_if_dates_were_named(run):
    text = as_csv(stream(30)) + "soon,1,off\n"
    inferred = run("replay t --target y --json", t=text)
    assert (inferred.records[0]["skipped"], "'soon' is taken as missing" in inferred.stderr) == (
        0,
        1,
    )
    assert run("replay t --target y --json --datetime sent").records[0]["skipped"] == 1


def test_events_have_their_dates_inferred_and_keep_them_after_a_restart(tmp_path):
    handler = Handler(AdaptiveNB())
    handler.handle({"id": 1, "x": {"sent": datetime(2024, 1, 6, 3)}})
    handler.handle('{"x": {"sent": "2024-01-05T21:30:00Z"}, "y": "a"}')
    handler.checkpoint(tmp_path)
    for each in (handler, Handler.restore(tmp_path)):
        each.handle({"id": 1, "y": "b"})
        each.handle({"x": {"sent": "7 Jan 2024"}, "y": "b"})
        assert each.model._levels("sent@weekday") == ["Fri", "Sat", "Sun"]


@pytest.mark.parametrize(("other", "month"), [("paź", "Nov"), ("ožu", "Oct")])
def test_a_column_shows_the_language_of_its_months(run, other, month):
    run("train t --target y --save m", t=f"sent,y\n3 {other} 2024,a\n3 lis 2024,b\n")
    parts = streamnb.load("m").explain_one({"sent": "4 lis 2025"})
    assert ("sent@month", month) in [part[:2] for part in parts]


def test_a_month_that_depends_on_the_language_is_not_guessed(run):
    said = run("train t --target y --save m", t="sent,y\n3 lis 2024,a\n4 lis 2024,b\n").stderr
    assert "depends on its language" in said
    assert streamnb.load("m")._levels("sent@month") == []


def test_english_dates_need_no_locale_data():
    code = """if True:
        import sys, streamnb
        for value in ("22/Sep/25 9:26 AM", "2024-Jan-05", "5 kg", "2h 50m"):
            streamnb.AdaptiveNB().learn_one({"t": value}, "a")
        sys.exit("babel" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
