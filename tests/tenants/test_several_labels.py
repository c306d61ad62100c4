"""Tenants of a model with several labels to a row."""

import copy
import random

import numpy as np
import pandas as pd
import pytest

import streamnb
from streamnb import MultiLabelNB
from streamnb._base.frames import to_batch

TOPICS = ["bread", "fish", "knife", "oven"]


def posts(count, seed=0, tenant=None, names=None):
    """Synthetic: a post has the labels of the topics that it names."""
    rng = random.Random(seed)
    for _ in range(count):
        topics = rng.sample(TOPICS, rng.randrange(3))
        text = " ".join([*topics, *(f"w{rng.randrange(200)}" for _ in range(5))])
        yield {"customer": tenant, "text": text}, {(names or {}).get(y, y) for y in topics}


def model_of(rows, **options):
    model = MultiLabelNB(kinds={"text": "text"}, tenant="customer", **options)
    for x, y in rows:
        model.rank_one(x)
        model.learn_one(x, y)
    return model


def tags(model, x):
    return {label for label, applies in model.predict_one(x).items() if applies}


def exact(model, rows):
    return np.mean([tags(model, x) == y for x, y in rows])


@pytest.mark.parametrize("shared_rows", [0, 500])
def test_a_tenant_has_its_own_tags_and_no_other_sees_them(shared_rows):
    names = {"bread": "baking", "fish": "oven"}
    quiet = model_of(posts(shared_rows))
    model = model_of([*posts(shared_rows), *posts(400, 1, "a", names)])
    assert exact(model, posts(200, 2, "a", names)) > 0.9
    assert model.classes_ == quiet.classes_
    for x, _ in posts(20, 3, "b"):
        assert model.rank_one(x) == quiet.rank_one(x)
        assert model.explain_one(x) == quiet.explain_one(x)


def test_one_correction_holds_and_spares_other_rows():
    model = model_of(posts(500))
    for name, (x, y) in enumerate(posts(10, 1)):
        own = {*TOPICS[:2], "mine"} - y if name % 3 else set()
        model.learn_one(x := x | {"customer": name}, own)
        assert tags(model, x) == own
        assert exact(model, posts(200, 2, name)) >= exact(model, posts(200, 2)) - 0.01


@pytest.mark.parametrize("name", ["cooking", "goemotions"])
def test_alone_it_is_about_as_good_as_a_model_of_its_own(data, name):
    frame = pd.read_csv(data / "multilabel" / f"{name}.csv", nrows=1500)
    f1 = {}
    for tenant in None, "a":
        model, right, listed = model_of([]), 0, 0
        for text, labels in zip(frame["text"], frame["label"].str.split("|"), strict=True):
            chosen = tags(model, x := {"customer": tenant, "text": text})
            right, listed = right + len(chosen & set(labels)), listed + len(chosen) + len(labels)
            model.learn_one(x, labels)
        f1[tenant] = 2 * right / listed
    assert f1["a"] > f1[None] - 0.015


def test_a_tenant_with_many_labels_to_a_row_is_small():
    rng, model, words = random.Random(0), model_of([]), set()
    for _ in range(600):
        labels = rng.sample(range(150), 3)
        text = [*(f"{c}topic" for c in labels), *(f"{rng.randrange(900)}word" for _ in range(6))]
        model.learn_one({"customer": "a", "text": " ".join(text)}, labels)
        words.update(text)
        assert model._describe_tenant("a")["bytes"] < 1000 + 100 * len(words)
    assert tags(model, {"customer": "a", "text": "7topic 8topic 9topic"}) == {7, 8, 9}


def test_a_batch_is_decided_by_each_tenants_own_threshold():
    rng = random.Random(0)
    noisy = [(x, set(rng.sample(TOPICS, 1))) for x, _ in posts(200, 1, "b")]
    model = model_of([*posts(200, 0, "a"), *noisy])
    rows = [x for tenant in "ab" for x, _ in posts(50, 2, tenant)]
    labels, _, applies = model._predict(to_batch(rows, model))
    assert [set(np.array(labels)[row]) for row in applies] == [tags(model, x) for x in rows]


def test_the_latest_correction_wins_whatever_the_threshold():
    rng = random.Random(0)
    model = model_of((x, set(rng.sample(TOPICS, 1))) for x, _ in posts(300))
    x = {"customer": "a", "text": "fish in the oven"}
    for labels in {"bread"}, {"knife"}:
        model.learn_one(x, labels)
        assert tags(model, x) == labels


def test_every_call_gives_the_tenants_answer():
    model = model_of([*posts(300), *posts(200, 1, "a", {"bread": "baking"})])
    x = {"customer": "a", "text": "bread knife"}
    chances = {label: pair[True] for label, pair in model.predict_proba_one(x).items()}
    assert dict(model.rank_one(x, 99)) == pytest.approx(chances)
    assert model.rank_many(pd.DataFrame([x]), 2) == [model.rank_one(x, 99)[:2]]
    parts = model.explain_one(x, "baking")
    total = sum(part.scores["baking"] for part in parts)
    assert total == pytest.approx(model.joint_log_likelihood(x)["baking"])
    assert "baking" in model.debug_one(x)
    assert tags(streamnb.from_bytes(model.to_bytes()), x) == {"baking", "knife"}
    model.rename_class("baking", "oven")
    model.drop_class("knife")
    assert tags(model, x) == {"oven"}


def test_contrary_tags_cost_the_pool_little():
    contrary = dict(zip(TOPICS, TOPICS[::-1], strict=True))
    model = model_of([*posts(500, 0, "a"), *posts(500, 1, "b", contrary)], pool=True)
    assert exact(model, posts(300, 2, "c")) >= exact(model_of(posts(500)), posts(300, 2)) - 0.01


@pytest.mark.parametrize("pool", [False, True])
def test_batches_and_unlearning(pool):
    by_row, rows = model_of(posts(100), pool=pool), list(posts(30, 1, "a"))
    model = copy.deepcopy(by_row)
    before = model.class_counts
    model.learn_many(pd.DataFrame([x for x, _ in rows]), [y for _, y in rows])
    for x, y in rows:
        by_row.learn_one(x, y)
    assert model.to_bytes() == by_row.to_bytes()
    for x, y in rows:
        model.unlearn_one(x, y)
    assert (model.tenants_, model.class_counts) == ([], before)
