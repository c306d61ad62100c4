import copy
import csv
import datetime
import math
import pickle
import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from river import base, checks, datasets, evaluate, metrics
from scipy import sparse

import streamnb
from streamnb import AdaptiveNB, MultiLabelNB
from streamnb._base.frames import to_batch


def test_it_learns_labels_and_their_absence(rows_of, trained, f1):
    model = trained(rows := rows_of(600))
    assert model.class_counts == Counter(label for _, y in rows for label in y)
    assert f1(model, rows_of(300, seed=1)) > 0.93
    assert not any(model.predict_one({"text": "the noise1 noise2"}).values())


def test_every_form_of_a_set_teaches_the_same(rows_of, trained):
    rows = [(x, sorted(y)) for x, y in rows_of(40)]
    flags = [(x, {f"tag {n}": f"tag {n}" in y for n in range(6)}) for x, y in rows]
    series = [(x, pd.Series(y, dtype=int)) for x, y in flags]
    for other in flags, series, [(x, set(y)) for x, y in rows], [(x, y + y) for x, y in rows]:
        assert trained(other).to_bytes() == trained(rows).to_bytes()


@pytest.mark.parametrize("labels", [6, 200])
def test_the_answers_agree_and_teach_nothing(rows_of, trained, labels):
    model = trained(rows_of(1500, labels))
    before = model.to_bytes()
    queries = [x for x, _ in rows_of(20, labels, seed=1)] + [{}, {"text": "unheard"}]
    _, table, flags = model._predict(to_batch(queries, model))
    assert model.rank_many(queries) == list(map(model.rank_one, queries))
    for x, row, chosen in zip(queries, table, flags, strict=True):
        chances = {label: pair[True] for label, pair in model.predict_proba_one(x).items()}
        assert list(chances) == model.classes_ and list(chances.values()) == pytest.approx(row)
        for k in 3, labels:
            ranked = model.rank_one(x, k)
            assert [p for _, p in ranked] == pytest.approx(sorted(row, reverse=True)[:k])
            assert all(chances[label] == pytest.approx(p) for label, p in ranked)
        assert model.predict_one(x) == {y: p >= model.threshold_ for y, p in chances.items()}
        assert list(model.predict_one(x).values()) == list(chosen)
        label, chance = model.rank_one(x, 1)[0]
        total = sum(part.scores[label] for part in model.explain_one(x, label))
        assert 1 / (1 + math.exp(-total)) == pytest.approx(chance)
    assert model.to_bytes() == before


def test_explanations_name_the_word(rows_of, trained):
    model = trained(rows_of(600))
    parts = model.explain_one({"text": "the 2a noise4 5b"}, "tag 2")
    assert max(parts, key=lambda part: part.scores["tag 2"])[:2] == ("text", "2a")
    assert {item.value for item in model.strongest_evidence(3)["tag 2"]} == {"2a", "2b", "2c"}
    assert "tag 2" in model.debug_one({"text": "2a"})


def test_thresholds(rows_of, trained):
    model, x = trained(rows_of(900, 100)), {"text": "2a the"}
    assert [label for label, on in model.predict_one(x).items() if on] == ["tag 2"]
    model.threshold = 0
    assert all(model.predict_one(x).values())
    model.threshold = {"tag 2": 1, "tag 77": 0}
    assert [label for label, on in model.predict_one(x).items() if on] == ["tag 77"]
    assert streamnb.from_bytes(model.to_bytes()).predict_one(x) == model.predict_one(x)
    with pytest.raises(TypeError, match="only MultiLabelNB"):
        AdaptiveNB(positive="a", threshold={"a": 0.5})


def test_numbers_levels_dates_vectors_and_unnamed_text(f1):
    draw = random.Random(0)

    def row():
        when = datetime.datetime(2024, 5, draw.randrange(1, 29), draw.randrange(24))
        size, plan, shift = draw.gauss(1000, 1), draw.choice("abc"), draw.random() < 0.3
        thing = draw.choice(["invoice", "password"])
        x = {"size": size, "plan": plan, "when": when, "vector": [draw.gauss(4 * shift, 1), 1.0]}
        x["note"] = f"about my {thing} number {draw.randrange(999)}"
        holds = size > 1000.5, plan == "b", when.hour < 6, shift, thing == "invoice"
        return x, [label for label, on in zip("spnvt", holds, strict=True) if on]

    model, test = MultiLabelNB(kinds={"vector": "vector"}), [row() for _ in range(400)]
    model.learn_many(*zip(*(row() for _ in range(1500)), strict=True))
    for label in "spnvt":
        right = [model.predict_one(x)[label] == (label in y) for x, y in test]
        assert sum(right) > 0.92 * len(test), label
    assert model.rank_one({"note": "invoice"}, 1)[0][0] == "t"


def test_numbers_choose_among_many_labels():
    draw, model = random.Random(0), MultiLabelNB()

    def row(n):
        return {"a": n // 10 + draw.gauss(0, 0.1), "b": n % 10 + draw.gauss(0, 0.1)}

    for n in draw.choices(range(100), k=3000):
        model.learn_one(row(n), [n])
    assert sum(model.rank_one(row(n), 1)[0][0] == n for n in range(100)) > 80


def test_an_encoder_finds_what_the_words_do_not(trained):
    def encoder(texts):
        return [[len(text) / 10, random.Random(text).random()] for text in texts]

    rows = [({"text": f"{n}" + "x" * 20 * (n % 2)}, ["long"] * (n % 2)) for n in range(200)]
    data = trained(rows, encoder=encoder).to_bytes()
    model = streamnb.from_bytes(data, encoder=encoder)
    assert model.predict_one({"text": "y" * 22})["long"]
    assert not model.predict_one({"text": "yy"})["long"]
    with pytest.raises(ValueError, match="another encoder"):
        streamnb.from_bytes(data, encoder=lambda texts: [[1.0, 2.0] for _ in texts])


def test_text_without_spaces(trained):
    rows = [("我想退款因为商品坏了", ["退款"]), ("密码忘记了无法登录", ["登录"])] * 5
    model = trained([({"text": text}, y) for text, y in rows])
    assert model.rank_one({"text": "请帮我登录"}, 1)[0][0] == "登录"


def test_a_row_is_tokenised_once(rows_of, trained):
    texts = []
    trained(rows_of(50), tokenizer=lambda text: texts.append(text) or text.split())
    assert len(texts) == 50


@pytest.mark.parametrize("options", [{}, {"half_life": 30}, {"max_vocabulary": 400}])
def test_a_copy_continues_to_the_bit(rows_of, trained, options):
    rows = rows_of(2500, 300)
    model = trained(rows[:2000], **options)
    twin = copy.deepcopy(model)
    for x, y in rows[2000:]:
        assert model.rank_one(x) == twin.rank_one(x)
        model.learn_one(x, y)
        twin.learn_one(x, y)
    assert model.to_bytes() == twin.to_bytes()
    assert model._describe()[0]["size"] <= options.get("max_vocabulary", math.inf)


def test_a_saved_model_answers_alike_and_holds_no_text(rows_of, trained, f1):
    secret = {"text": "zebra quartz violin ember"}
    model = trained([*rows_of(1000), (secret, ["tag 1"])])
    for data, load in (model.to_bytes(), streamnb.from_bytes), (pickle.dumps(model), pickle.loads):
        assert b"zebra\xffquartz\xffviolin" not in data
        twin = load(data)
        assert twin.rank_one(secret) == model.rank_one(secret)
    assert b"zebra quartz violin" not in trained([(secret, ["a"])], kinds=None).to_bytes()
    for x, _ in rows_of(100, seed=2):  # A few rows of one label do not retrain the weights.
        twin.learn_one({"text": "0a " + x["text"][-7:]}, ["tag 0"])
    assert f1(twin, rows_of(300, seed=1)) > 0.92


def test_unlearning_restores_the_counts_and_leaves_no_copy(rows_of, trained):
    model = trained(rows_of(200))
    counts, features = model.class_counts, model._describe()
    x, y = {"text": "zebra zebra quartz 1a", "size": 3.0, "plan": "gold star"}, ["tag 1", "new"]
    model.learn_one(x, y, 2.5)
    model.unlearn_one(x, y[::-1], 2.5)
    assert (model.class_counts, model._describe()) == (counts, features)
    assert b"zebra" not in b"".join(model._snapshot_pieces(whole=True))
    before = model.to_bytes()
    for row in ({"text": "zebra"}, ["tag 1"]), ({"text": "zebra"}, []), ({"text": "1a"}, ["new"]):
        with pytest.raises(ValueError, match="cannot unlearn"):
            model.unlearn_one(*row)
    assert model.to_bytes() == before
    for row in rows_of(200):
        model.unlearn_one(*row)
    assert not (model.classes_ or model._describe() or model.rank_one(x))


def test_merged_parts_have_the_counts_and_accuracy_of_the_whole(rows_of, trained, f1):
    rows = sorted(rows_of(1200, 60), key=lambda row: row[1])
    whole, merged = trained(rows), trained(rows[:600])
    merged.merge(trained(rows[600:]))
    assert merged.class_counts == whole.class_counts and merged._describe() == whole._describe()
    test = rows_of(300, 60, seed=1)
    assert f1(merged.frozen(), test) > f1(whole, test) - 0.02


@pytest.mark.parametrize(("old", "new"), [("tag 1", "x"), ("tag 1", "tag 2"), ("tag 2", "tag 1")])
def test_renaming_is_as_if_the_rows_had_had_the_new_label(rows_of, trained, f1, old, new):
    def renamed(rows):
        return [(x, [new if label == old else label for label in y]) for x, y in rows]

    model, expected = trained(rows_of(500), threshold={old: 0.5}), trained(renamed(rows_of(500)))
    model.rename_class(old, new)
    assert (model.class_counts, model.threshold) == (expected.class_counts, {new: 0.5})
    assert set(model.strongest_evidence(3)[new]) == set(expected.strongest_evidence(3)[new])
    for row in renamed(rows_of(50, seed=2)):
        model.learn_one(*row)
    assert f1(copy.deepcopy(model), renamed(rows_of(300, seed=1))) > 0.92


def test_a_dropped_label_leaves_its_rows_to_the_others(rows_of, trained, f1):
    def without(rows):
        return [(x, [label for label in y if label != "tag 0"]) for x, y in rows]

    model, expected = trained(rows_of(500)), trained(without(rows_of(500)))
    model.drop_class("tag 0")
    assert model.strongest_evidence() == expected.strongest_evidence()
    assert f1(copy.deepcopy(model), without(rows_of(300, seed=1))) > 0.92
    with pytest.raises(TypeError, match="cannot be a label"):
        model.drop_class(())


def test_a_half_life_follows_a_change(rows_of, trained, f1):
    def swapped(rows):
        return [(x, [f"tag {5 - int(label[-1])}" for label in y]) for x, y in rows]

    rows, test = rows_of(1500) + swapped(rows_of(500, seed=1)), swapped(rows_of(200, seed=2))
    assert f1(trained(rows, half_life=80), test) > 0.9 > f1(trained(rows), test)


def test_a_frozen_model_only_answers(rows_of, trained):
    with pytest.raises(TypeError, match="frozen"):
        trained(rows_of(20)).frozen().learn_one({"text": "a"}, ["b"])


def test_a_batch_equals_its_rows(rows_of, trained):
    rows = [(x, sorted(int(label[-1]) for label in y)) for x, y in rows_of(80)]
    frame, sets = pd.DataFrame([x for x, _ in rows]), [y for _, y in rows]
    matrix = np.array([[n in y for n in range(6)] for y in sets])
    for y in sets, pd.Series(sets), matrix, sparse.csr_array(matrix * 1), pd.DataFrame(matrix):
        model = trained([])
        model.learn_many(frame, y)
        assert model.to_bytes() == trained(rows).to_bytes()
    assert model.rank_many(frame, 2) == [model.rank_one(x, 2) for x, _ in rows]


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ("bread", {}, r"write \['bread'\]"),
        (None, {}, "an empty list says that none applies"),
        (["a", None], {}, "is missing"),
        ([["a"]], {}, "cannot be a label"),
        ([0, 1, 1], {}, "looks like flags"),
        ({"a": 0.4}, {}, "true or false"),
        (["a", "b", "c"], {"max_classes": 2}, "'c' would be one more than max_classes=2"),
        (["b"], {"classes": ["a"]}, r"not one of the classes \['a'\]"),
        (list(range(50)), {"max_bytes": 2000}, "max_bytes=2000"),
    ],
)
def test_refused_labels_change_nothing(trained, y, options, message):
    model = trained([({"text": "x"}, ["a"])], **options)
    before = model.to_bytes()
    with pytest.raises((TypeError, ValueError), match=message):
        model.learn_one({"text": "y"}, y)
    with pytest.raises((TypeError, ValueError), match=f"row 1: .*{message}"):
        model.learn_many([{"text": "z"}, {"text": "y"}], [["a"], y])
    assert model.to_bytes() == before


def test_river_takes_it(monkeypatch):
    draw = random.Random(0)
    rows = [{name: draw.random() for name in "abcd"} for _ in range(600)]
    rows = [(x, {name.upper(): x[name] > 0.5 for name in "abc"}) for x in rows]
    monkeypatch.setattr(datasets.Music, "__iter__", lambda self: iter(rows))  # It would download.
    assert isinstance(MultiLabelNB(), base.MultiLabelClassifier)
    checks.check_estimator(MultiLabelNB())
    for metric in metrics.multioutput.ExactMatch(), metrics.multioutput.MicroAverage(metrics.F1()):
        assert evaluate.progressive_val_score(rows, MultiLabelNB(), metric).get() > 0.75


def test_cooking_in_any_order(data, trained, f1):
    with open(data / "multilabel/cooking.csv", encoding="utf-8") as file:
        rows = [({"text": row["text"]}, row["label"].split("|")) for row in csv.DictReader(file)]
    train, test = rows[:-3000], rows[-3000:]
    for order in train, sorted(train, key=lambda row: row[1]):
        model = trained(order)
        assert sum(model.rank_one(x, 1)[0][0] in y for x, y in test) > 0.73 * len(test)
        assert f1(model, test) > 0.575
