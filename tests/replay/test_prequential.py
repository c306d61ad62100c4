"""The public loop, on rows and classifiers from elsewhere."""

import doctest
import heapq
import random
from datetime import datetime, timedelta
from operator import itemgetter

import pandas as pd
import pytest
from river import base, datasets, evaluate, linear_model, metrics, preprocessing, stream

from streamnb import AdaptiveNB, MixedNB
from streamnb.replay import _prequential, prequential


class Diary(base.Classifier):
    """Records what it is asked and told. It gives labels, and no probabilities."""

    def __init__(self):
        self.entries = []

    def learn_one(self, x, y):
        self.entries.append(("learn", x["row"]))

    def predict_one(self, x):
        self.entries.append(("predict", x["row"]))
        return "a"


def test_docstring_example():
    assert doctest.testmod(_prequential) == (0, 4)


def test_a_river_pipeline_scores_as_in_rivers_own_loop():
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    expected = evaluate.progressive_val_score(
        datasets.Phishing(), model.clone(), metrics.Accuracy() + metrics.MacroF1()
    )
    [scores] = prequential(datasets.Phishing(), model)["models"]
    assert [scores["accuracy"], scores["macro_f1"]] == pytest.approx(expected.get())


def test_case_25_labels_are_learned_in_the_order_they_arrive():
    rows = [({"row": i, "t": t, "d": d}, "a") for i, (t, d) in enumerate([(0, 5), (1, 1), (3, 1)])]
    diary = Diary()
    prequential(rows, diary, moment=lambda x: x["t"], delay=lambda x, y: x["d"])
    assert diary.entries == [
        ("predict", 0),
        ("predict", 1),
        ("learn", 1),
        ("predict", 2),
        ("learn", 2),
        ("learn", 0),
    ]


@pytest.mark.parametrize(
    "timing",
    [
        {"moment": None, "delay": 0},
        {"moment": None, "delay": 1},
        {"moment": None, "delay": 300},
        {"moment": None, "delay": lambda x, y: x["wait"]},
        {"moment": lambda x: x["time"], "delay": timedelta(hours=5)},
        {"moment": lambda x: x["time"], "delay": lambda x, y: timedelta(minutes=x["wait"])},
    ],
)
def test_late_labels_follow_rivers_schedule(timing):
    generator = random.Random(0)
    start = datetime(2024, 1, 1)
    rows = [
        ({"row": i, "time": start + timedelta(minutes=7 * i), "wait": generator.random() * 90}, "a")
        for i in range(700)
    ]
    diary = Diary()
    prequential(rows, diary, **timing)
    assert diary.entries == [
        ("predict" if y is None else "learn", i) for i, _, y in stream.simulate_qa(rows, **timing)
    ]


def test_a_source_that_reuses_one_dict_and_lacks_some_labels():
    def rows():
        x = {}
        for x["row"], label in enumerate(["a", None, "b", float("nan"), pd.NA]):
            yield x, label

    diary = Diary()
    result = prequential(rows(), {"first": diary, "second": Diary()})
    assert (result["rows"], result["skipped"]) == (2, 3)
    assert diary.entries == [("predict", 0), ("learn", 0), ("predict", 2), ("learn", 2)]
    assert [(m["name"], m["accuracy"]) for m in result["models"]] == [
        ("first", 0.5),
        ("second", 0.5),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "window"),
        ({"delay": -1}, "delay cannot be -1"),
        ({"delay": lambda x, y: float("nan")}, "delay cannot be nan"),
        ({"delay": timedelta(1)}, "moment"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        prequential([({"row": 0}, "a")], Diary(), **options)


@pytest.mark.parametrize("model", [Diary, [Diary()], linear_model.LinearRegression()])
def test_what_is_not_a_classifier_is_refused(model):
    with pytest.raises(TypeError, match="river classifier"):
        prequential([({"row": 0}, "a")], model)


@pytest.mark.parametrize("disorder", [0, 5, 500])
@pytest.mark.parametrize(
    ("kind", "options"), [(AdaptiveNB, {"label_delay": 9}), (MixedNB, {"half_life": 3})]
)
def test_late_labels_are_learned_as_a_heap_would_give_them(kind, options, disorder):
    rng, rows = random.Random(0), []
    for i in range(700):
        y = rng.choice("ab") if rng.random() < 0.98 else f"rare {i}"
        x = {"t": i + rng.randint(0, disorder), "d": rng.choice([0, 1, 9, 9, 9, 9, 300, 10**4])}
        rows.append((x | {f"size {i // 200}": rng.gauss(y == "a", 1)}, y))
    model, reference, waiting, right = kind(**options), kind(**options), [], 0
    for i, (x, y) in enumerate(rows):
        while waiting and waiting[0][0] <= x["t"]:
            reference.learn_one(*rows[heapq.heappop(waiting)[1]])
        right += reference.predict_one(x) == y
        heapq.heappush(waiting, (x["t"] + x["d"], i))
    for _, i in sorted(waiting):
        reference.learn_one(*rows[i])
    scores = prequential(iter(rows), model, moment=itemgetter("t"), delay=lambda x, _: x["d"])
    assert round(scores["models"][0]["accuracy"] * scores["rows"]) == right
    assert model.predict_proba_one(rows[-1][0]) == reference.predict_proba_one(rows[-1][0])
