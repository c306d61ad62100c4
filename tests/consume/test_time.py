"""The consumer's clock, and labels that never come."""

import json
import math
import time

import pytest

from streamnb import MixedNB
from streamnb.consume import Handler

DAY = 86_400
START = 1_700_000_000  # 2023-11-14T22:13:20Z
WILD = 10**10


def timing_out(default="fine", model=None, **options):
    handler = Handler(model or MixedNB(), **options)
    handler._change_policy(label_timeout=30 * DAY, default_label=default)
    return handler


def rows_on(handler, *days):
    """A row on each of these days. Gives the days, as their ids tell, of those still waiting."""
    for day in days:
        identity = f"{day} {handler.stats()['events']}"
        handler.handle({"id": identity, "x": {"n": 1}, "time": START + day * DAY})
    return [int(key.split()[0]) for key in handler._waiting.records if isinstance(key, str)]


def counts(handler, *names):
    return tuple(handler.stats()[name] for name in names)


def test_silence_is_learned_and_a_real_label_corrects_it():
    handler = timing_out()
    assert rows_on(handler, 0, 1, 29) == [0, 1, 29]
    assert rows_on(handler, 30, 31) == [29, 30, 31]
    assert handler.model.class_counts == {"fine": 2}
    assert counts(handler, "scored", "learned", "defaulted", "expired") == (2, 2, 2, 0)
    handler.handle({"id": "0 0", "y": "fraud"})
    handler.handle({"id": "1 1", "y": "fine"})
    assert handler.model.class_counts == {"fine": 1, "fraud": 1}
    assert counts(handler, "corrections", "duplicates") == (1, 1)


@pytest.mark.parametrize("default", [None, "refused"])
def test_with_no_label_to_learn_a_row_expires(default):
    handler = timing_out(default, MixedNB(classes=["fine"]))
    assert rows_on(handler, 0, 20, 40) == [20, 40]
    handler.handle({"id": "0 0", "y": "fine"})
    assert counts(handler, "learned", "expired", "unmatched") == (0, 1, 1)


@pytest.mark.parametrize(
    "spelling",
    [
        START,
        START + 0.0,
        str(START),
        "2023-11-14T22:13:20Z",
        "2023-11-14 22:13:20",
        "2023-11-15T03:43:20.000+05:30",
    ],
)
def test_every_spelling_of_a_time_is_the_same(spelling):
    handler = timing_out()
    handler.handle({"id": 1, "x": {}, "time": spelling})
    for seconds, waiting in [(30 * DAY - 1, 1), (30 * DAY, 0)]:
        handler.handle({"x": {}, "time": START + seconds})
        assert handler.stats()["waiting"] == waiting


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("noon", "ISO 8601"),
        (True, "ISO 8601"),
        ([1], "ISO 8601"),
        (math.inf, "ISO 8601"),
        (START * 1000, "milliseconds"),
        (10**400, "too large"),
    ],
)
def test_a_bad_time_is_refused_only_where_time_matters(value, cause):
    event = {"x": {}, "y": "a", "time": value}
    with pytest.raises(ValueError, match=cause):
        timing_out().handle(event)
    assert Handler(MixedNB()).handle(event)


@pytest.mark.parametrize(("day", "learned"), [(29, 1), (31, 0)])
def test_a_label_waits_for_its_row_no_longer_than_the_timeout(day, learned):
    handler = timing_out(None)
    for event, on in [({"x": {}}, 0), ({"id": 1, "y": "a"}, 0), ({"x": {}}, 20), ({"x": {}}, day)]:
        handler.handle(event | {"time": START + on * DAY})
    handler.handle({"id": 1, "x": {}, "time": START + day * DAY})
    assert counts(handler, "learned", "unmatched") == (learned, 1 - learned)


def test_a_refused_event_does_not_move_the_clock():
    handler = timing_out()
    rows_on(handler, 0, 20)
    with pytest.raises(TypeError):
        handler.handle({"x": 3, "time": START + 40 * DAY})
    assert rows_on(handler) == [0, 20]


@pytest.mark.parametrize("wild", [40, 3650, -19_000])
@pytest.mark.parametrize("place", [1, 2, 5])
def test_one_wild_time_changes_no_other_row(wild, place):
    handler, days = timing_out(), [0, 1, 2, 3, 4, 5, 6]
    days.insert(place, wild)
    assert rows_on(handler, *days) == days
    assert rows_on(handler, 20, 35) == [6, 20, 35]


@pytest.mark.parametrize("wild", [3650, -19_000])
def test_a_wild_first_time_does_not_stop_the_clock(wild):
    handler = timing_out()
    assert rows_on(handler, wild, 0, 1, 2, 3)[-4:] == [0, 1, 2, 3]
    assert rows_on(handler, 20, 32) == [3, 20, 32]


def test_a_wild_event_cannot_vouch_for_itself(caplog):
    handler = timing_out()
    rows_on(handler, 0, 1)
    for event in [{"x": {}}, {"x": {}}, {"y": "fraud"}]:
        handler.handle({"id": 7, "time": WILD, **event})
    assert rows_on(handler, 2, 9999, 3) == [0, 1, 2, 9999, 3]
    assert (handler.stats()["wild_times"], caplog.text.count("is not believed")) == (2, 1)


def test_a_real_gap_is_believed_at_the_second_event():
    handler = timing_out()
    assert rows_on(handler, 0, 1, 100) == [0, 1, 100]
    assert rows_on(handler, 101) == [100, 101]
    assert rows_on(handler, 130) == [101, 130]


def test_the_clock_comes_back_from_a_burst_of_wild_times():
    handler = timing_out()
    rows_on(handler, 0, 1, 5000, 5000, 5000, *range(2, 10))
    assert rows_on(handler, 20, 38) == [9, 20, 38]


def test_old_events_among_new_ones_wait_from_their_arrival():
    handler = timing_out()
    rows_on(handler, *range(100, 110), 0, 1, 2)
    assert rows_on(handler, 138) == [109, 0, 1, 2, 138]


def test_the_wall_clock_runs_only_for_events_without_times():
    handler = timing_out()
    handler._apply(["now", START])
    handler.handle({"id": 1, "x": {}})
    handler._apply(["now", START + 30 * DAY])
    assert counts(handler, "defaulted") == (1,)
    rows_on(handler, -500)  # a stray
    handler._apply(["now", START + 90 * DAY])
    assert counts(handler, "waiting") == (1,)
    for _ in range(1001):
        handler.handle({"x": {}})
    for day, waiting in [(91, 1), (120, 1), (121, 0)]:
        handler._apply(["now", START + day * DAY])
        assert counts(handler, "waiting") == (waiting,)


def test_rows_crowded_out_before_their_timeout_get_the_default_and_one_warning(caplog):
    handler = timing_out(max_waiting=2)
    rows_on(handler, *range(6))
    assert counts(handler, "expired", "defaulted") == (0, 4)
    assert caplog.text.count("max_waiting") == 1


def test_the_flags_are_saved_and_the_wait_goes_on_between_runs(consumer, tmp_path, monkeypatch):
    events, now = tmp_path / "events", time.time()

    def run(day, identity, *flags):
        monkeypatch.setattr(time, "time", lambda: now + day * DAY)
        with open(events, "a") as file:
            file.write(json.dumps({"id": identity, "x": {}}) + "\n")
        consumer.run(events, *flags)
        return counts(consumer.handler, "waiting", "defaulted", "expired")

    assert run(0, 1, "--label-timeout", "30d", "--default-label", "fine") == (1, 0, 0)
    assert run(29, 2) == (2, 0, 0)
    assert run(31, 3) == (2, 1, 0)
    assert run(60, 4, "--default-label", "") == (2, 1, 1)
    assert run(99, 5, "--label-timeout", "never") == (3, 1, 1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--default-label", "a"], "needs --label-timeout"),
        (["--label-timeout", "soon"], "such as 90s"),
        (["--label-timeout", "0"], "such as 90s"),
        (
            ["--label-timeout", "1h", "--default-label", "c", "--classes", "a,b"],
            "none of the classes",
        ),
    ],
)
def test_bad_flags(consumer, tmp_path, flags, cause):
    (tmp_path / "events").touch()
    assert cause in consumer.run(tmp_path / "events", *flags, code=2)
    assert consumer.saved() is None
