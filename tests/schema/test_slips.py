"""Values that one door used to misread, and the slips that the library names."""

import gc
import json
import warnings
import weakref
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from river.feature_extraction import BagOfWords

import streamnb
from streamnb import AdaptiveNB, DataWarning, GaussianNB, MixedNB, MultinomialNB
from streamnb.consume import Handler

pytestmark = pytest.mark.filterwarnings("error::streamnb.DataWarning")

TEXTS = ["the night train was late again today", "our boat sails at dawn if it is calm"]
TOWNS = "town,size,y\n" + "Graz,1,a\nGRAZ,2,a\ngraz,-1,a\nLinz,-8,b\nLinz,-9,b\nLinz,-1,b\n" * 5


def test_a_word_that_a_sparse_frame_does_not_store_is_absent():
    model = BagOfWords() | AdaptiveNB()
    for text, y in [*zip(TEXTS, ["rail", "sea"], strict=True)] * 20:
        model.learn_one(text, y)
    many = model.predict_proba_many(pd.Series(["night train", "calm boat"])).to_dict("records")
    assert many == [pytest.approx(model.predict_proba_one(t)) for t in ("night train", "calm boat")]


@pytest.mark.parametrize("make", [AdaptiveNB, GaussianNB, MultinomialNB])
def test_an_array_after_a_frame_is_pointed_out_once(make):
    frame = pd.DataFrame({"u": [0.0, 1, 8, 9], "v": [9.0, 8, 1, 0]})
    model = make()
    model.learn_many(frame, list("aabb"))
    model.predict_many(frame)
    with pytest.warns(DataWarning, match="no column is known.*'u'.*named 0, 1, 2") as given:
        model.predict_many(frame.values)
    assert given[0].filename == __file__
    model.predict_many(frame.values)


def test_a_row_with_no_known_feature_is_pointed_out():
    model = MixedNB(kinds={"id": "ignore"})
    model.predict_one({"age": 3})
    model.learn_one({"age": 3}, "a")
    for quiet in ({}, {"age": None}, {"id": 7}, {"age": 3, "new": 1}):
        model.predict_one(quiet)
    with pytest.warns(DataWarning, match="given 'Age', and has learned the features 'age'"):
        model.predict_proba_one({"Age": 3})


@pytest.mark.parametrize("make", [AdaptiveNB, MixedNB])
def test_unknown_features_are_a_slip_among_full_rows_and_usual_among_sparse_ones(make):
    full, sparse = make(), make()
    for n, names in enumerate(np.random.default_rng(0).integers(0, 2000, (300, 3))):
        x = {f"f{name}": 1.0 for name in names}
        sparse.predict_one(x)
        sparse.learn_one(x, n % 2)
    for n in range(2):
        full.learn_one({"age": n, "plan": "pro"}, n)
    with pytest.warns(DataWarning, match="given 'height', and has learned the features 'age'"):
        full.predict_one({"height": 3})


@pytest.mark.parametrize(
    "levels",
    [
        ["Some college but no degree", "Armed forces or not employed", "Other"],
        ["서울특별시 강남구 테헤란로 역삼동", "부산"],
        ["1.1", "1.2", "2.0"],
        [f"z{code}" for code in np.random.default_rng(0).integers(0, 1000, 2000)],
    ],
)
def test_ordinary_levels_draw_no_warning(levels):
    model = MixedNB(kinds={"note1": "text"})
    for n in range(2000):
        note = {"note1": "hello"} if n > 20 else {}
        model.learn_one({"level": levels[n % len(levels)], "note2": n, **note}, n % 2)
    assert set(model._levels("level")) == set(levels)


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("blue dress size {}", "reads like text"),
        ("{}.5", "numbers in quotes"),
        ("2{:03}-01-05", "holds dates"),
        ("u{}", "128 levels"),
    ],
)
def test_values_that_seldom_recur_are_pointed_out(form, said):
    model = MixedNB()
    with pytest.warns(DataWarning, match=said):
        for n in range(128):
            model.learn_one({"v": form.format(n)}, n % 2)


@pytest.mark.parametrize("in_a_batch", [True, False])
@pytest.mark.parametrize(
    ("kinds", "said"),
    [
        (None, r"'body' reads like text.*kinds=\{'body': 'text'\}"),
        ({"bodi": "text"}, "'bodi' was named.*Is it 'body'"),
    ],
)
def test_sentences_taken_as_levels_are_pointed_out_once(kinds, said, in_a_batch):
    model = MixedNB(kinds=kinds)
    with warnings.catch_warnings(record=True, action="always") as given:
        for _ in range(200):
            if in_a_batch:
                model.learn_many(pd.DataFrame({"body": TEXTS}), ["rail", "sea"])
            else:
                model.learn_one({"body": TEXTS[0]}, "rail")
    assert len(given) == 1 + bool(kinds)
    with pytest.raises(DataWarning, match=said):
        raise given[0].message


def test_a_slip_is_pointed_out_in_a_large_first_batch():
    labels = ["rail", "sea"] * 4000
    with pytest.warns(DataWarning, match="'body' reads like text"):
        MixedNB().learn_many([{"body": f"{TEXTS[0]} {n}"} for n in range(8000)], labels)
    with pytest.warns(DataWarning, match="char_ngrams"):
        MultinomialNB().learn_many([f"今天晚上的火车又晚点了{n}" for n in range(8000)], labels)


def test_sentences_that_are_named_draw_no_warning():
    for kind in ("text", "categorical", "ignore"):
        model = MixedNB(kinds={"body": kind})
        model.learn_many(pd.DataFrame({"body": TEXTS}), ["rail", "sea"])
        assert model.classes_ == ["rail", "sea"]


def test_a_categorical_column_of_numbers_holds_levels():
    frame, y = pd.DataFrame({"c": pd.Categorical([10, 20, 30])}), list("aba")
    model, named = MixedNB(), MixedNB(kinds={"c": "categorical"})
    with pytest.raises(ValueError, match="row 2"):
        model.learn_many(frame, ["a", "b", None])
    assert model.to_bytes() == MixedNB().to_bytes()
    for each in (model, named):
        each.learn_many(frame, y)
        each.learn_one({"c": 40}, 7)
    for each in (model, streamnb.from_bytes(model.to_bytes())):
        assert each.predict_proba_one({"c": 20}) == named.predict_proba_one({"c": 20})
        assert each.predict_proba_many(frame).equals(named.predict_proba_many(frame))


def test_text_without_spaces_gets_a_hint(run):
    sentences = ["今天晚上的火车又晚点了很久", "我们的船天一亮就要出海捕鱼"]
    text = "t,y\n" + "".join(f"{sentences[n % 2]}{n},{n % 2}\n" for n in range(50))
    command = "replay t --target y --model multinomial"
    assert "--char-ngrams" in run(command, t=text).stderr
    assert "--char-ngrams" in run("train t --target y --model mixed --text t --save m").stderr
    assert "--char-ngrams" not in run(f"{command} --char-ngrams 1,2").stderr
    assert "--char-ngrams" not in run("replay t --target y").stderr
    with pytest.warns(DataWarning, match="char_ngrams"):
        MultinomialNB().learn_one(sentences[0], "rail")


def test_the_flags_of_training_hold_at_every_door(run):
    run("train t --target y --fold-spelling --missing -1 --save m", t=TOWNS)
    x = {"town": "GRAZ", "size": -1}
    expected = streamnb.load("m").predict_proba_one({"town": "graz"})
    assert streamnb.load("m").predict_proba_one(x) == expected
    run("consume e --state s --load m --output out", e=[{"x": x}])
    got = [*run("predict m q --json", q=[x]).records, json.loads(Path("out").read_text())]
    assert [each["probabilities"] for each in got] == [pytest.approx(expected)] * 2
    assert "keeps the --missing" in run("consume e --state s --missing 0", code=2).stderr


@pytest.mark.parametrize("gap", ["n/a", "NULL", " ", "?", "-", "#DIV/0!"])
@pytest.mark.parametrize("place", [0, 2])
def test_a_missing_number_in_an_event_is_missing_wherever_it_comes(gap, place):
    handlers = Handler(MixedNB()), Handler(MixedNB())
    for handler, absent in zip(handlers, (gap, None), strict=True):
        values = [1.5, 2.5, "3,5", 9]
        values.insert(place, absent)
        for t in values:
            handler.handle({"x": {"t": t}, "y": "a"})
    assert handlers[0].model.to_bytes() == handlers[1].model.to_bytes()
    assert handlers[0].model._kind("t") == "gaussian"


def test_the_labels_and_levels_of_events_are_spelled_as_a_file_s_are(run):
    words = ["spam", "spam ", "SPAM", "café", "cafe\u0301", "NA"]
    events = [{"x": {"f": word}, "y": word} for word in words]
    said = run("consume e --state s", e=events).stderr
    assert "'y' has both 'spam' and 'SPAM'" in said
    assert "'f' has both 'spam' and 'SPAM'" in said
    assert "--fold-spelling" in said
    assert "'NA' in 'y' is taken as no label" in said
    model = Handler.restore("s").model
    assert model.classes_ == model._levels("f") == ["spam", "SPAM", "café"]
    run("consume e --state folded --fold-spelling --missing ''")
    assert Handler.restore("folded").model.classes_ == ["spam", "café", "na"]


@pytest.mark.parametrize(
    "pair", [("True False", "true false"), ("true false", "TRUE FALSE"), ("1.0 0.0", "1 0")]
)
@pytest.mark.parametrize("turn", [1, -1])
def test_another_program_s_spelling_of_a_label_or_level_joins_the_saved_one(run, pair, turn):
    saved, later = (words.split() for words in pair[::turn])
    first = "f,y\n" + "".join(f"{word},{word}\n" for word in saved)
    second = "".join(f'{{"f": "{word}", "y": "{word}"}}\n' for word in later)
    run("train a --target y --categorical f --save m", a=first)
    run("replay b --load m --save m", b=second)
    model = streamnb.load("m")
    assert (model.classes_, set(model._levels("f"))) == (saved, set(saved))


def test_classes_make_a_bad_row_or_a_dead_letter(run):
    result = run("replay t --target y --classes a,b --json", t=TOWNS + "Graz,1,aa\n")
    assert result.records[0]["skipped"] == 1
    assert "'aa' is not one of the classes" in result.stderr
    run("train t --target y --classes A,B --fold-spelling --save m")
    assert streamnb.load("m").classes_ == ["a", "b"]
    events = [{"x": {"size": 1}, "y": y} for y in ("A", "c", "d")]
    run("consume e --state s --load m --classes A,B,C", e=events)
    handler = Handler.restore("s")
    assert (handler.model.classes_, handler.stats()["refused"]) == (["a", "b", "c"], 1)


@pytest.mark.parametrize(("flags", "delay"), [("--delay 8", 0), ("--delay 8 --label-delay 5", 5)])
def test_a_measured_delay_is_followed_and_a_chosen_one_kept(run, flags, delay):
    run(f"replay t --target y {flags} --save m", t=TOWNS)
    handler = Handler(streamnb.load("m"))
    assert handler.model.label_delay == (delay or 8)
    for _ in range(64):
        handler.handle({"x": {"size": 1}, "y": "a"})
    assert handler.model.label_delay == delay
    run("replay t --load m --delay 3 --save m")
    assert streamnb.load("m").label_delay == (delay or 3)


def test_a_loaded_model_takes_what_programs_passed_it_before(run):
    records = [{"user": {"age": 9 * n}, "body": TEXTS[n % 2], "y": n % 2} for n in range(6)]
    run("train t --target y --model mixed --save m", t=records)
    model = streamnb.load("m")
    assert model.predict_proba_one({"user.age": 9}) == model.predict_proba_one(
        records[1] | {"body": None}
    )
    run("train t --target y --model multinomial --save m")
    model = streamnb.load("m")
    forms = ["body boat", ["body", "boat"], {"body": 1, "boat": 1}, {"body": "boat", "user.age": 3}]
    assert len({model.predict_proba_one(x)["1"] for x in forms}) == 1
    assert model.predict_many(np.array(["boat", "train"])).tolist() == ["1", "0"]


def test_a_bad_value_leaves_a_loaded_model_unchanged(run):
    run("train t --target y --save m", t=TOWNS)
    model = streamnb.load("m")
    before = model.to_bytes()
    for x, y in [({"town": "Wels", "size": "big"}, "c"), ({"town": "Wels"}, " n/a")]:
        with (
            pytest.raises(ValueError, match=r"'size' is not a finite number|label is missing"),
            warnings.catch_warnings(action="ignore"),
        ):
            model.learn_one(x, y)
        with pytest.raises(ValueError, match="row 1"), warnings.catch_warnings(action="ignore"):
            model.learn_many([{"size": 1}, x], ["a", y])
    assert model.to_bytes() == before


def test_a_feature_that_was_dropped_may_come_back_as_another_kind():
    handler = Handler(MixedNB(half_life=1))
    for x in [{"f": 1.5}] * 3 + [{"g": 1}] * 2000 + [{"f": "k"}, {"f": 2}]:
        handler.handle({"x": x, "y": "a"})
    assert handler.model._levels("f") == ["k", "2"]


def test_a_schema_does_not_keep_its_model_alive():
    gc.disable()
    try:
        reference = weakref.ref(AdaptiveNB())
        assert reference() is None
    finally:
        gc.enable()


def test_features_named_by_position_keep_their_names_after_a_file(run):
    model = GaussianNB()
    model.learn_many(np.array([[0.0, 1], [2, 1], [10, 1], [12, 1]]), list("aabb"))
    model.save("m")
    run("replay t --target y --header --load m --save m", t="0,1,y\n1,1,a\n11,1,b\n")
    model = streamnb.load("m")
    assert Handler(model).handle('{"x": {"0": "11"}}')["prediction"] == "b"
    assert model.predict_many(np.array([[11.0, 1]])).tolist() == ["b"]


def test_a_boolean_and_a_number_stay_two_levels_however_often_they_come():
    handler = Handler(MixedNB(kinds={"f": "categorical"}))
    for value in [True, 1, Decimal(1), "1", "true", True] * 3:
        handler.handle({"x": {"f": value}, "y": "a"})
    assert handler.model._levels("f") == ["true", "1"]
    assert handler.model.joint_log_likelihood({"f": "1"})["a"] == pytest.approx(np.log(0.5))
