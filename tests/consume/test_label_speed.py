"""Complaints come in days, and silence takes a month."""

import heapq
import random
from collections import defaultdict
from statistics import mean

import pytest

from streamnb import AdaptiveNB, MixedNB
from streamnb.consume import Handler
from streamnb.consume.handler import teacher

DAY = 86_400
DELAYS = {"fixed": lambda rng: 5, "spread": lambda rng: min(rng.expovariate(1 / 5), 29)}


def payment(rng, fraud):
    abroad = rng.random() < (0.6 if fraud else 0.1)
    return {"amount": rng.gauss(5 if fraud else 3.5, 1), "place": "abroad" if abroad else "home"}


def payments(days, a_day, delay=DELAYS["fixed"], new_kind_from=None):
    """Events in the order of their times, each with whether it is a fraud's."""
    rng, complaints = random.Random(0), []
    for number in range(days * a_day):
        day, fraud = number / a_day, rng.random() < 0.02
        while complaints and complaints[0][0] <= day:
            told, identity = heapq.heappop(complaints)
            yield {"id": identity, "y": "fraud", "time": told * DAY}, True
        x = payment(rng, fraud)
        if new_kind_from is not None and day >= new_kind_from and rng.random() < 0.03:
            fraud = rng.random() < 0.5
            x = payment(rng, False) | {"place": "new scam" if fraud else "new shop"}
        if fraud:
            heapq.heappush(complaints, (day + delay(rng), number))
        yield {"id": number, "x": x, "time": day * DAY}, fraud


def timing_out(model, **options):
    handler = Handler(model)
    handler._change_policy(**{"label_timeout": 30 * DAY, "default_label": "fine"} | options)
    return handler


def daily_risk(handler, events, place=None):
    """Each day's mean probability of fraud, over the answers that are not unsure."""
    risks = defaultdict(list)
    for event, _ in events:
        answer = handler.handle(event)
        if answer and "unsure" not in answer and place in (None, event["x"]["place"]):
            risks[int(event["time"] // DAY)].append(answer["probabilities"]["fraud"])
    return {day: mean(each) for day, each in risks.items()}


def trained(model):
    rng = random.Random(1)
    for _ in range(5000):
        fraud = rng.random() < 0.02
        model.learn_one(payment(rng, fraud), "fraud" if fraud else "fine")
    return model


def test_one_class_is_unsure_unless_it_is_the_only_one():
    for classes, sure in [(None, False), (["a", "b"], False), (["a"], True)]:
        handler = Handler(MixedNB(classes=classes))
        answers = [handler.handle({"x": {"n": n}, "y": "a"}) for n in range(200)]
        assert (answers[-1]["prediction"], "unsure" in answers[-1]) == (
            ("a", False) if sure else (None, True)
        )
        if not sure:
            handler.handle({"x": {"n": -50}, "y": "b"})
            assert handler.handle({"x": {"n": 100}})["prediction"] == "a"


@pytest.mark.parametrize("delay", DELAYS)
@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize(("model", "days", "a_day"), [(MixedNB, 40, 1000), (AdaptiveNB, 19, 5000)])
def test_the_share_of_fraud_is_right_on_every_day(model, days, a_day, loaded, delay):
    handler = timing_out(trained(model()) if loaded else model())
    risks = daily_risk(handler, payments(days, a_day, DELAYS[delay]))
    assert min(risks) == 0 if loaded else 5 < min(risks) < 20
    assert {day: risk for day, risk in risks.items() if not 0.01 <= risk <= 0.03} == {}
    counts = handler.model.class_counts
    assert counts["fraud"] / sum(counts.values()) == pytest.approx(0.02, abs=0.003)


@pytest.mark.parametrize("model", [MixedNB, AdaptiveNB])
def test_a_new_kind_of_fraud_is_caught_within_days_and_a_new_shop_is_not(model):
    events = list(payments(24, 1500, new_kind_from=15))
    assert daily_risk(timing_out(model()), events, "new scam")[22] > 0.2
    assert daily_risk(timing_out(model()), events, "new shop")[22] < 0.05


def test_the_scores_are_of_all_rows_whose_time_is_up():
    handler, answers = timing_out(trained(MixedNB(positive="fraud"))), []
    for event, fraud in payments(35, 300):
        if answer := handler.handle(event):
            answers.append((answer["prediction"] == "fraud") == fraud)
        if event["time"] < 30 * DAY:
            assert handler.stats()["accuracy"] is None
    stats = handler.stats()
    assert stats["scored"] == 1500 < stats["learned"]
    assert stats["accuracy"] == mean(answers[:1500])
    assert stats["labelled"] + stats["defaulted"] + stats["waiting"] == len(answers)


def test_a_complaint_after_a_presumption_corrects_it_and_each_row_is_learned_once():
    handler, events = timing_out(MixedNB()), list(payments(25, 300, DELAYS["spread"]))
    daily_risk(handler, events)
    assert handler._presumed.count > 1000
    told = [event["id"] for event, _ in events if "y" in event]
    for identity, label in [(told[0], "fraud"), (told[1], "fine"), (told[-1], "fine")]:
        handler.handle({"id": identity, "y": label})
    for step in range(1000):
        handler.handle({"x": {}, "time": 54 * DAY + step * 100})
    assert handler.model.class_counts == {"fraud": len(told) - 2, "fine": 7502 - len(told)}
    names = ("learned", "scored", "corrections", "duplicates", "waiting")
    assert [handler.stats()[name] for name in names] == [7500, 7500, 2, 1, 0]


@pytest.mark.parametrize("ending", ["no default", "id reused", "crowded out"])
def test_a_label_that_is_held_back_is_never_lost(ending):
    handler = timing_out(MixedNB(), max_waiting=2)
    handler.handle({"id": 1, "x": {"n": 1}})
    handler.handle({"id": 1, "y": "fraud"})
    assert (handler.model.class_counts, handler.stats()["labelled"]) == ({}, 1)
    if ending == "no default":
        handler._change_policy(default_label=None)
    for identity in {"id reused": [1], "crowded out": [2, 3]}.get(ending, []):
        handler.handle({"id": identity, "x": {"n": 2}})
    assert (handler.model.class_counts, handler.stats()["scored"]) == ({"fraud": 1}, 1)


def test_a_leap_in_time_is_worked_off_a_little_at_each_event():
    handler = timing_out(MixedNB())
    for number in range(2000):
        handler.handle({"id": number, "x": {}, "time": 0})
    defaulted = []
    for _ in range(300):
        handler.handle({"x": {}, "time": 31 * DAY})
        defaulted.append(handler.stats()["defaulted"])
    assert (defaulted[1], defaulted[-1]) == (teacher.MOST_AT_ONCE, 2000)
