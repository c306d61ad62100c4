"""A model per tenant on top of a shared one, from Python."""

import copy
import csv
import math
import pickle
import random
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamnb
from streamnb import AdaptiveNB, MixedNB
from streamnb._core.tenants.tenant import Tenant
from streamnb.sklearn import NaiveBayes

OTHER = {"spam": "ham", "ham": "spam"}


def of(tenant, rows):
    return [({**x, "customer": tenant}, y) for x, y in rows]


def flipped(rows):
    return [(x, OTHER[y]) for x, y in rows]


def live(model, rows):
    """Test, then train. Gives whether each row was right."""
    right = []
    for x, y in rows:
        right.append(model.predict_one(x) == y)
        model.learn_one(x, y)
    return right


def accuracy(model, rows):
    return np.mean([model.predict_one(x) == y for x, y in rows])


def answers(model, rows):
    return [(model.predict_proba_one(x), model.explain_one(x)) for x, _ in rows]


def test_nothing_that_one_tenant_does_reaches_another(shared, mail):
    quiet, busy = shared(), shared()
    odd = [({**x, "new": 1.0, "when": "2024-05-01"}, "own") for x, _ in mail(5, 3)]
    for step in range(6):
        live(busy, of("a", flipped(mail(30, step)) + odd))
        busy.explain_one(of("a", odd)[0][0])
        busy.predict_one({**odd[0][0], "customer": "new"})
        busy.unlearn_one(*of("a", odd)[0])
        for model in (quiet, busy):
            live(model, mail(20, 10 + step) + of("b", mail(10, 20 + step)))
    busy.drop_tenant("a")
    assert busy.to_bytes() == quiet.to_bytes()
    assert busy.classes_ == quiet.classes_
    assert answers(busy, of("b", mail(20))) == answers(quiet, of("b", mail(20)))


@pytest.mark.parametrize("pool", [False, True])
def test_a_newcomer_gets_the_shared_answer(shared, mail, pool):
    model = shared(pool=pool)
    live(model, of("a", flipped(mail(50))))
    assert answers(model, of("new", mail(20))) == answers(model, mail(20))


def test_it_can_be_set_on_a_model_that_has_learned_the_feature(mail):
    model = AdaptiveNB()
    live(model, of("a", mail(100)))
    model.tenant = "customer"
    assert answers(model, of("a", mail(5))) == answers(model, mail(5))


def test_one_correction_holds_and_spares_other_rows(shared, mail):
    model, test = shared(), mail(300, 1)
    for name, (x, y) in enumerate(flipped(mail(10))):
        model.learn_one({**x, "customer": name}, y)
        assert model.predict_one({**x, "size": 3.0, "customer": name}) == y
        assert accuracy(model, of(name, test)) >= accuracy(model, test) - 0.01


def test_the_latest_correction_wins(shared):
    model, row = shared(), {"text": "win a free prize", "customer": "a"}
    for label in ("ham", "ham", "ham", "spam", "fun", "ham"):
        model.learn_one(row, label)
        assert model.predict_one(row) == label


def test_rows_that_recur_with_noisy_labels_get_their_commonest():
    rng, model = random.Random(0), AdaptiveNB(tenant="customer")
    rows = [
        ({"plan": (p := rng.choice("xy"))}, (p == "x") == (rng.random() < 0.8)) for _ in range(900)
    ]
    assert np.mean(live(model, of("a", rows))[300:]) > 0.76  # The latest label gives 0.68.


@pytest.mark.parametrize("pool", [False, True])
def test_golf_is_spam_for_one_and_yoga_for_another(shared, pool):
    rng, rows = random.Random(0), []
    for _ in range(600):
        name, sport = rng.choice("ab"), rng.choice(["golf", "yoga"])
        text = " ".join([sport, *(f"w{rng.randrange(300)}" for _ in range(8))])
        label = "spam" if (name == "a") == (sport == "golf") else "ham"
        rows.append(({"customer": name, "text": text}, label))
    assert np.mean(live(shared(pool=pool), rows)[200:]) >= 0.97


def test_a_tenant_has_classes_of_its_own(shared, mail):
    model = shared()
    bills = [({"text": f"invoice due payment w{i} w{i + 50}"}, "bills") for i in range(30)]
    live(model, of("a", [row for pair in zip(bills[:20], mail(20), strict=True) for row in pair]))
    assert accuracy(model, of("a", bills[20:])) == 1
    assert accuracy(model, of("a", mail(100, 1))) > 0.97
    assert model.classes_ == list(model.predict_proba_one({"customer": "b"}))
    assert "bills" not in model.classes_


def test_what_was_learned_alone_holds_when_a_shared_model_comes(shared, mail):
    model = shared(rows=0)
    live(model, of("a", flipped(mail(200))))
    live(model, mail(600, 1))
    assert accuracy(model, of("a", flipped(mail(100, 2)))) > 0.9


def test_a_text_without_spaces_teaches_its_pieces():
    model = AdaptiveNB(tenant="customer", kinds={"text": "text"})
    live(
        model,
        of("a", [({"text": "请查收发票附件"}, "bills"), ({"text": "今晚一起吃饭吧"}, "ham")] * 2),
    )
    assert (
        accuracy(model, of("a", [({"text": "这是发票"}, "bills"), ({"text": "去吃饭"}, "ham")]))
        == 1
    )


@pytest.mark.parametrize("name", ["sms", "banking77", "weather", "nursery", "electricity"])
def test_alone_it_is_as_accurate_as_a_textbook_model(data, name):
    frame = pd.read_csv(data / "streams" / f"{name}.csv").sample(1000, random_state=0)
    rows = list(zip(frame.drop(columns="label").to_dict("records"), frame["label"], strict=True))
    kinds = {"text": "text"} if "text" in frame else None
    own = live(AdaptiveNB(kinds=kinds, tenant="customer"), of("a", rows))
    assert sum(own) >= sum(live(MixedNB(kinds=kinds), rows))


@pytest.mark.parametrize("name", ["reviews", "insects", "electricity", "nursery"])
def test_alone_it_keeps_up_from_the_first_rows(data, name):
    frame = pd.read_csv(data / "streams" / f"{name}.csv").sample(3000, random_state=1)
    rows = list(zip(frame.drop(columns="label").to_dict("records"), frame["label"], strict=True))
    kinds = dict.fromkeys(["Title", "Review Text"], "text") if name == "reviews" else None
    own, textbook = [], []
    for start in range(0, len(rows), 100):
        part = rows[start : start + 100]
        own += live(AdaptiveNB(kinds=kinds, tenant="customer"), of("a", part))
        textbook += live(MixedNB(kinds=kinds), part)
    assert np.mean(own) > np.mean(textbook) - 0.01


def test_alone_it_learns_a_curve_that_normal_densities_miss():
    rng = random.Random(0)
    rows = [({"n": (n := rng.uniform(-2, 2))}, (n > 0) == (abs(n) < 1)) for _ in range(1500)]
    own = live(AdaptiveNB(tenant="customer"), of("a", rows))
    assert np.mean(own[500:]) > np.mean(live(MixedNB(), rows)[500:]) + 0.05


def test_pooled_raters(data):
    with open(data / "tenants" / "raters.csv", encoding="utf-8", newline="") as file:
        rows = [(row, row.pop("label")) for row in csv.DictReader(file)]
    assert (
        np.mean(live(AdaptiveNB(kinds={"text": "text"}, tenant="tenant", pool=True), rows)) > 0.77
    )


def test_pooled_rows_teach_newcomers(shared, mail):
    model = shared(rows=0, pool=True)
    live(model, of("a", mail(300)))
    assert accuracy(model, of("b", mail(200, 1))) > 0.97


@pytest.mark.parametrize("honest_rows", [0, 300])
@pytest.mark.parametrize("labels", [OTHER, dict.fromkeys(OTHER, "ham"), dict.fromkeys(OTHER, "x")])
def test_contrary_labels_cost_the_pool_little(shared, mail, labels, honest_rows):
    model, test = shared(pool=True), of("b", mail(500, 1))
    before = accuracy(model, test)
    contrary = of("a", [(x, labels[y]) for x, y in mail(500)])
    live(model, of("a", mail(honest_rows, 2)) + contrary)
    assert accuracy(model, test) >= before - 0.01
    assert accuracy(model, contrary) > 0.95


@pytest.mark.parametrize("pool", [False, True])
def test_unlearning_takes_back_what_each_row_gave(shared, mail, pool):
    model, rows = shared(pool=pool), of("a", mail(10) + flipped(mail(10, 1)))
    before = model.class_counts
    live(model, rows)
    for x, y in rows:
        model.unlearn_one(x, y)
    assert (model.tenants_, model.class_counts) == ([], before)
    with pytest.raises(ValueError, match="the tenant 'a' has not taught"):
        model.unlearn_one(*rows[0])


def test_explanations_add_up(shared, mail):
    model = shared()
    live(model, of("a", [*flipped(mail(100)), ({"text": "invoice"}, "bills")]))
    row = of("a", mail(1, 5))[0][0]
    parts, scores = model.explain_one(row), model.joint_log_likelihood(row)
    assert {y: sum(part.scores[y] for part in parts) for y in scores} == pytest.approx(scores)
    assert (parts[0].feature, parts[-1][:2]) == ("prior", ("customer", "a"))
    assert "bills" in model.debug_one(row)


@pytest.mark.parametrize("pool", [False, True])
def test_a_copy_goes_on_to_the_bit(shared, mail, pool):
    model = shared(pool=pool)
    live(model, of("a", flipped(mail(80))) + of(7, mail(80)))
    rows = of("a", mail(30, 1)) + of("7", mail(30, 2))
    for twin in (streamnb.from_bytes(model.to_bytes()), pickle.loads(pickle.dumps(model))):
        for x, _ in rows:
            assert twin.predict_proba_one(x) == pytest.approx(model.predict_proba_one(x), abs=0.02)
    twin = copy.deepcopy(model)
    live(model, rows)
    for x, y in rows:  # Without the predictions, which must teach nothing.
        twin.learn_one(x, y)
    assert twin.to_bytes() == model.to_bytes()


def test_a_saved_tenant_has_no_words_and_a_dropped_one_no_name(shared):
    model = shared()
    model.learn_one({"customer": "Acme Ltd", "text": "secret merger plans", "to": "mallory"}, "ham")
    assert not any(word in model.to_bytes() for word in (b"secret", b"merger", b"mallory"))
    model.drop_tenant("Acme Ltd")
    assert b"Acme" not in model.to_bytes() + pickle.dumps(model)


def test_a_damaged_tenant_is_refused_or_harmless(shared, mail):
    model, rng = shared(rows=20), random.Random(0)
    live(model, of("a", flipped(mail(5))))
    labels, *arrays = model._tenants.roster["a"].dump()
    refused = 0
    for _ in range(500):
        damaged = [bytearray(each) for each in arrays]
        part = rng.choice(damaged)
        part[rng.randrange(len(part))] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
        try:
            model._tenants.roster["a"] = Tenant.load([labels, *map(bytes, damaged)])
        except ValueError:
            refused += 1
            continue
        live(model, of("a", mail(5)))
        assert math.isclose(sum(model.predict_proba_one(of("a", mail(1))[0][0]).values()), 1)
    assert refused


def test_whatever_is_learned_loads_again():
    rng, model, learned = random.Random(0), AdaptiveNB(tenant="t", max_tenant_bytes=2000), []
    numbers = [0.0, 1.0, -1e100, 1e100, 1e-300, 1.7e9]
    for _ in range(3000):
        x = {"t": rng.choice("ab"), "n": rng.choice(numbers), "s": f"w{rng.randrange(99)} x"}
        learned.append((x, rng.choice("pqr"), rng.choice([1, 1, 1e-20, 1e30, 0.5])))
        model.learn_one(*learned[-1])
        assert math.isclose(sum(model.predict_proba_one(x).values()), 1)
        if rng.random() < 0.3:
            with pytest.raises(ValueError), np.errstate():
                model.unlearn_one(*learned.pop(rng.randrange(len(learned))))
                raise ValueError
    assert streamnb.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


def test_a_tenant_is_small_and_capped(shared, mail):
    model = shared(max_tenant_bytes=20_000)
    live(model, of("a", flipped(mail(500))))
    assert sys.getsizeof(model._tenants.roster["a"]) < 1000 + 100 * 316
    flood = [({"text": " ".join(f"u{i}x{j}" for j in range(20))}, "ham") for i in range(500)]
    live(model, of("a", flood))
    assert sys.getsizeof(model._tenants.roster["a"]) < 21_000
    assert model._tenants.roster["a"].terms > 100


def test_a_tenant_with_many_classes_is_small_and_keeps_the_telling_words():
    rng, model = random.Random(0), AdaptiveNB(kinds={"text": "text"}, tenant="customer")
    for _ in range(10):
        rows = [
            ({"text": " ".join([f"k{c}", *(f"w{rng.randrange(200)}" for _ in range(8))])}, c)
            for c in rng.choices(range(50), k=200)
        ]
        right = live(model, of("a", rows))
        assert sys.getsizeof(model._tenants.roster["a"]) < 1000 + 100 * 250
    assert np.mean(right) > 0.95


def test_a_lesson_sees_what_changed_since_its_row_was_predicted(shared, mail):
    asked, silent = shared(), shared()
    for (x, y), (other, label) in zip(of("a", flipped(mail(30))), mail(30, 1), strict=True):
        asked.predict_one(x)
        for model in asked, silent:
            model.learn_one(other, label)
            model.learn_one(x, y)
    assert asked._tenants.dump() == silent._tenants.dump()


@pytest.mark.parametrize("library", [pd, pl, None])
@pytest.mark.parametrize("pool", [False, True])
def test_a_frame_gives_what_its_rows_would(shared, mail, library, pool):
    names = [2**60 + 1, 2**60 + 2]
    rows = of(names[0], flipped(mail(40))) + of(names[1], [(x, "own") for x, _ in mail(9)])
    X, y = [x for x, _ in rows], [y for _, y in rows]
    by_row, model = shared(pool=pool), shared(pool=pool)
    live(by_row, rows)
    model.learn_many(frame := library.DataFrame(X) if library else X, y)
    assert model.tenants_ == list(map(str, names))
    assert list(model.predict_many(frame)) == list(map(by_row.predict_one, X))
    labels = [*dict.fromkeys([*model.classes_, "own"])]
    expected = [[by_row.predict_proba_one(x).get(label, 0) for label in labels] for x in X]
    assert np.array_equal(np.asarray(model.predict_proba_many(frame)), expected)


@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.parametrize(
    ("bad", "label", "cause"),
    [
        ({"customer": "x" * 201}, "ham", "201 characters; the limit is 200"),
        ({"customer": 1.5}, "ham", "a string or a whole number"),
        ({"customer": 2.0**60}, "ham", "a string or a whole number"),
        ({"customer": ["a"]}, "ham", "a string or a whole number"),
        ({"customer": "\ud800"}, "ham", "surrogate"),
        ({"customer": "a", "size": "big"}, "ham", "feature 'size'"),
        ({"customer": "a"}, None, "label is missing"),
        ({"customer": "a"}, "other", "not one of the classes"),
    ],
)
def test_a_bad_row_changes_nothing(shared, mail, pool, bad, label, cause):
    model = shared(rows=30, pool=pool, classes=["spam", "ham"])
    before, good = model.to_bytes(), of("a", mail(1))[0][0]
    with pytest.raises((TypeError, ValueError), match=cause):
        model.learn_one(bad, label)
    with pytest.raises((TypeError, ValueError), match=f"row 1: .*{cause}"):
        model.learn_many([good, bad], ["ham", label])
    assert model.to_bytes() == before


def test_names_are_taken_as_they_are():
    model = AdaptiveNB(tenant="customer")
    for name in ("007", 7, 7.0, "NA", "Ann", "ann", "2024-01-01", None, "", math.nan):
        model.learn_one({"customer": name, "plan": "pro"}, "stays")
    assert model.tenants_ == ["007", "2024-01-01", "7", "Ann", "NA", "ann"]
    assert model.class_counts == {"stays": 3}


def test_merging_takes_in_the_tenants(shared, mail):
    model, other = shared(), shared()
    live(model, of("a", flipped(mail(200))))
    live(other, of("a", flipped(mail(50, 1))) + of("b", [({"text": "my tax bill"}, "bills")]))
    model.merge(other)
    assert model._tenants.roster["a"].rows == 250
    assert accuracy(model, of("a", flipped(mail(100, 2)))) > 0.9
    assert model.predict_one({"customer": "b", "text": "my tax bill"}) == "bills"


def test_a_tenant_that_has_learned_in_parts_is_no_surer_for_that():
    def trained(rows):
        model = AdaptiveNB(tenant="customer")
        model.learn_many(*zip(*rows, strict=True))
        return model

    def loss(model):
        return -sum(math.log(model.predict_proba_one(x)[y]) for x, y in rows[2000:]) / 1000

    draw = random.Random(0)
    rows = [
        ({"customer": "a"} | {n: draw.gauss(y / 2, 1) for n in "uvw"}, y)
        for y in (int(draw.random() < 0.3) for _ in range(3000))
    ]
    merged, *parts = (trained(rows[i:2000:8]) for i in range(8))
    for part in parts:
        merged.merge(part)
    assert loss(merged) < loss(trained(rows[:2000])) + 0.02


@pytest.mark.parametrize("pool", [False, True])
def test_tenants_follow_edits_of_the_classes(shared, mail, pool):
    model, test = shared(pool=pool), of("a", flipped(mail(100, 1)))
    bill = {"customer": "b", "text": "my tax bill", "size": 1.0}
    live(model, [*of("a", flipped(mail(300))), (bill, "bills"), (bill | {"text": "due"}, "tax")])
    before = model.predict_proba_one(test[0][0])
    model.rename_class("spam", "junk")
    assert list(model.predict_proba_one(test[0][0]).values()) == list(before.values())
    assert "junk" in model.predict_proba_one(test[0][0])
    model.rename_class("bills", "tax")
    assert model._describe_tenant("b")["classes"] == {"tax": 2}
    assert model.predict_one(bill) == "tax"
    model.drop_class("tax")
    model.rename_class("junk", "ham")
    assert model.tenants_ == ["a"]
    assert streamnb.from_bytes(model.to_bytes())._describe_tenant("a")["classes"] == {"ham": 300}
    assert not any(label in model.to_bytes() for label in (b"\xa4junk", b"\xa5bills", b"\xa3tax"))


@pytest.mark.parametrize("shared_rows", [0, 600])
def test_a_merged_class_is_as_likely_as_the_two_were(shared, shared_rows):
    rng, model, rows = random.Random(0), shared(shared_rows), []
    for _ in range(2200):
        label = rng.choice("abzzz")
        words = [f"w{rng.randrange(50)}" for _ in range(5)]
        words += ["cue"] * (rng.random() < (0.2 if label == "z" else 0.8))
        rows.append(({"customer": "a", "text": " ".join(words)}, label))
    live(model, rows[200:])
    before = [sum(map(model.predict_proba_one(x).get, "ab")) for x, _ in rows[:200]]
    model.rename_class("a", "b")
    gaps = np.array([model.predict_proba_one(x)["b"] for x, _ in rows[:200]]) - before
    assert abs(gaps.mean()) < 0.03 and abs(gaps).mean() < 0.07


def test_a_frozen_model_keeps_its_tenants(shared):
    model, row = shared(), {"customer": "a", "text": "win free cash"}
    model.learn_one(row, "ham")
    frozen = model.frozen()
    assert frozen.predict_one(row) == "ham"
    for change in (lambda: frozen.learn_one(row, "ham"), lambda: frozen.drop_tenant("a")):
        with pytest.raises(TypeError, match="frozen"):
            change()


def test_scikit_learn(mail):
    rows = of("a", mail(200)) + of("b", flipped(mail(200)))
    X, y = pd.DataFrame([x for x, _ in rows]), [y for _, y in rows]
    assert NaiveBayes(tenant="customer").fit(X, y).score(X, y) > 0.95


@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.parametrize("form", ["one", "records", "frame"])
def test_a_misspelt_tenant_is_told(form, pool, recwarn):
    rows = [{"customer": "ab"[i % 2], "customers": i % 3} for i in range(6)]
    labels = ["p", "q"] * 3

    def told(tenant):
        model = AdaptiveNB(tenant=tenant, pool=pool)
        recwarn.clear()
        if form == "one":
            list(map(model.learn_one, rows, labels))
        else:
            model.learn_many(pd.DataFrame(rows) if form == "frame" else rows, labels)
        return [str(each.message) for each in recwarn if "tenant" in str(each.message)]

    (message,) = told("custmer")
    assert "'custmer'" in message and "Is it 'customer'?" in message
    assert told("customer") == told("account") == []
