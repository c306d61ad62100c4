"""Text, codes and row numbers in columns whose kind nobody has named."""

import copy
import csv
import json
import random
import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import average_precision_score

import streamnb
from streamnb import AdaptiveNB, DataWarning
from streamnb.consume import Handler
from streamnb.replay.cli import main
from streamnb.sklearn import NaiveBayes

pytestmark = pytest.mark.filterwarnings("error::streamnb.DataWarning")

INTENTS = {
    "greeting": ["hello", "good morning", "hi there"],
    "order": ["track order", "where is it", "order status"],
    "refund": ["money back", "refund please", "return item"],
    "parting": ["bye", "see you"],
}


def by_rows(X, y, _):
    model = AdaptiveNB()
    for row, label in zip(X, y, strict=True):
        model.learn_one(row, label)
    return model


def by_frame(X, y, _):
    model = AdaptiveNB()
    model.learn_many(pd.DataFrame(X), y)
    return model


def by_estimator(X, y, _):
    return NaiveBayes().fit(pd.DataFrame(X), y).model_


def by_events(X, y, _):
    handler = Handler(AdaptiveNB())
    handler.model._diagnostics.report = lambda message: warnings.warn(message, DataWarning, 1)
    for row, label in zip(X, y, strict=True):
        handler.handle(json.loads(json.dumps({"x": row, "y": label})))
    return handler.model


def by_file(X, y, folder):
    pd.DataFrame(X).assign(label=y).to_csv(folder / "rows.csv", index=False)
    arguments = ["train", str(folder / "rows.csv"), "--target", "label"]
    result = CliRunner().invoke(main, [*arguments, "--save", str(folder / "model")])
    assert result.exit_code == 0, result.output
    for line in result.stderr.splitlines():
        if line.startswith("Warning"):
            warnings.warn(line, DataWarning, stacklevel=1)
    return streamnb.load(folder / "model")


@pytest.fixture(params=[by_rows, by_frame, by_estimator, by_events, by_file])
def train(request, tmp_path):
    return lambda X, y: request.param(X, y, tmp_path)


def intents(n):
    pairs = [(text, label) for label, texts in INTENTS.items() for text in texts]
    rows = random.Random(0).choices(pairs, k=n)
    return [{"said": text} for text, _ in rows], [label for _, label in rows]


def sentences(n):
    rng = random.Random(0)
    y = rng.choices("ab", k=n)
    words = [[f"{label}{rng.randrange(30)}" for _ in range(rng.randint(1, 20))] for label in y]
    return [{"body": " ".join(each)} for each in words], y


def accuracy(model, X, y):
    return np.mean([model.predict_one(row) == label for row, label in zip(X, y, strict=True)])


def test_messages_do_as_well_as_when_named(train, data):
    with open(data / "streams" / "sms.csv", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    X, y = [{"text": row["text"]} for row in rows], [row["label"] for row in rows]
    named = AdaptiveNB(kinds={"text": "text"})
    named.learn_many(X[:3000], y[:3000])
    found = accuracy(train(X[:3000], y[:3000]), X[3000:], y[3000:])
    assert found > max(accuracy(named, X[3000:], y[3000:]) - 0.003, 0.98)


def test_a_new_phrase_is_known_by_its_words(train):
    model = train(*intents(200))
    assert model.predict_one({"said": "hello friend"}) == "greeting"
    assert model.predict_one({"said": "bye friend"}) == "parting"
    assert accuracy(model, *intents(50)) == 1


def test_a_column_that_begins_with_single_words_turns_out_to_be_text(train):
    X, y = sentences(400)
    model = train([{"body": "ok"}, {"body": "fine"}, *X[:300]], ["a", "b", *y[:300]])
    assert accuracy(model, X[300:], y[300:]) > 0.97
    assert model._levels("body") == [] or model.kinds == {"body": "text"}
    assert {part.feature for part in model.explain_one(X[-1])} == {"prior", "body"}


def test_a_named_category_is_obeyed():
    model = AdaptiveNB(kinds={"said": "categorical"})
    model.learn_many(*intents(200))
    assert model.predict_proba_one({"said": "hello friend"}) == model.predict_proba_one(
        {"said": "?"}
    )


@pytest.mark.parametrize("make", [intents, sentences])
def test_words_are_stored_and_unlearned_with_their_column(make):
    X, y = make(300)
    model = by_rows(X, y, None)
    loaded = streamnb.from_bytes(model.to_bytes())
    query = {name: f"{value} anew" for name, value in X[0].items()}
    assert loaded.predict_proba_one(query) == pytest.approx(model.predict_proba_one(query))
    longest = max(range(300), key=lambda i: len(str(X[i])))
    with pytest.raises(ValueError, match="cannot unlearn"):
        model.unlearn_one(X[longest], next(label for label in y if label != y[longest]))
    for i in random.Random(0).sample(range(300), 300):
        model.unlearn_one(X[i], y[i])
    assert (model.classes_, model._describe()) == ([], [])


def payments(n, name):
    rng = np.random.default_rng(0)
    codes = rng.choice(10**6, 3000, replace=False)
    risky, at = rng.random(3000) < 0.05, rng.integers(3000, size=n)
    X = pd.DataFrame({name: codes[at], "amount": rng.gamma(2, 40, n).round(2)})
    return X, np.where(rng.random(n) < np.where(risky[at], 0.6, 0.01), "fraud", "fine")


def test_whole_numbers_that_recur_are_levels_too(train):
    X, y = payments(20_000, "terminal")
    named = AdaptiveNB(kinds={"terminal": "categorical"})
    named.learn_many(X[:15_000], y[:15_000])
    found, wanted = (
        average_precision_score(
            y[15_000:] == "fraud", model.predict_proba_many(X[15_000:])["fraud"]
        )
        for model in (train(X[:15_000].to_dict("records"), y[:15_000].tolist()), named)
    )
    assert found > wanted - 0.02 > 0.3


def test_a_named_number_is_no_level_and_codes_survive_a_copy():
    X, y = payments(6000, "terminal")
    named, model = AdaptiveNB(kinds={"terminal": "numeric"}), AdaptiveNB()
    for each in (named, model):
        each.learn_many(X[:5000], y[:5000])
    assert (named._sources(), model._sources()) == ({}, {"terminal@level": "terminal"})
    twin = copy.deepcopy(model)
    for each in (twin, model):
        each.learn_many(X[5000:], y[5000:])
    assert twin.predict_proba_many(X[:50]).equals(model.predict_proba_many(X[:50]))


def late_codes():
    X, y = payments(5000, "terminal")
    return X.to_dict("records"), y.tolist()


def late_text():
    X, y = sentences(300)
    return [{"body": f"word{i}"} for i in range(20)] + X, ["a", "b"] * 10 + y


def numbered(period):
    return [{"id": i % period, "size": i / 7} for i in range(300)], ["a", "b", "b"] * 100


@pytest.mark.parametrize(
    "make",
    [late_codes, late_text, lambda: intents(300), lambda: numbered(300), lambda: numbered(50)],
)
def test_unlearning_finds_a_row_that_came_before_its_features_changed(make):
    X, y = make()
    model = AdaptiveNB()
    with warnings.catch_warnings(action="ignore"):
        model.learn_many(X, y)
    sample = model._learner.statistics.sample
    for x, label in zip(X[:100], y, strict=False):
        model.unlearn_one(x, label)
    assert np.sum(sample.weights) == len(X) - 100


def test_unlearning_a_row_that_has_left_the_sample_spares_one_with_fewer_features():
    rng, model = random.Random(0), AdaptiveNB(max_bytes=5e5)
    rows = [{"id": rng.random(), "size": i / 7} for i in range(1000)]
    model.learn_many(rows + [{"id": row["id"]} for row in rows], ["a", "b"] * 1000)
    values = np.asarray(model._learner.statistics.sample.values)[:2]
    fewer = np.isnan(values).sum(axis=0) == 1
    for row in rows[::2]:
        model.unlearn_one(row, "a")
    assert fewer.any() and not np.isnan(values[0, fewer]).any()


def test_a_row_number_is_left_out(train):
    rng = random.Random(0)
    X = [{"id": i + 1, "size": rng.gauss(i >= 100, 1)} for i in range(200)]
    with pytest.warns(DataWarning, match="'id' looks like an id or a row number"):
        model = train(X, ["a"] * 100 + ["b"] * 100)
    first, last = (model.predict_proba_one({"id": i, "size": 0.5}) for i in (1, 200))
    assert first == last


def test_ids_that_come_in_turn_and_recur_are_used(train):
    X = [{"user_id": i % 50, "size": i % 7 / 2} for i in range(600)]
    y = ["a" if row["user_id"] < 20 else "b" for row in X]
    with warnings.catch_warnings(action="ignore"):
        assert accuracy(train(X, y), X[:100], y[:100]) > 0.95


def test_a_hundred_codes_that_share_bins_are_told_apart():
    rng, model, right = random.Random(0), AdaptiveNB(), []
    risky = {rng.randrange(10_000, 99_999): rng.random() < 0.5 for _ in range(100)}
    for code in rng.choices(list(risky), k=2000):
        right.append(model.predict_one({"zip": code}) == risky[code])
        model.learn_one({"zip": code}, risky[code])
    assert sum(right[1000:]) > 980


def test_codes_that_are_found_late_in_a_sorted_file_do_not_tell_the_class():
    rng = random.Random(0)
    codes = [[rng.randrange(10_000, 99_999) for _ in range(60)] for _ in (0, 1)]

    def rows(y, count):
        return [
            ({"zip": rng.choice([0] * 240 + codes[y]), "x": rng.gauss(2 * y, 1)}, y)
            for _ in range(count)
        ]

    model = AdaptiveNB()
    model.learn_many(*zip(*rows(0, 3000), *rows(1, 3000), strict=True))
    assert model._sources() == {"zip@level": "zip"}
    assert sum(model.predict_one({"zip": 0, "x": -1.5 + rng.random()}) for _ in range(100)) < 5
