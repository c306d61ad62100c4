"""A row's weight means the same in a file and in an event."""

import json

import pytest

from streamnb import MixedNB, load
from streamnb.consume import Handler

ROWS = [
    (i % 7 + 0.5, "pq"[i % 3 > 0], [0.5, 2, 0, 1.25][i % 4], "ab"[i % 5 > 1]) for i in range(60)
]


def assert_weighted(model):
    expected = MixedNB()
    for n, shop, weight, y in ROWS:
        expected.learn_one({"n": n, "shop": shop}, y, weight)
    assert model.class_counts == pytest.approx(expected.class_counts)
    query = {"n": 2.0, "shop": "p"}
    assert model.joint_log_likelihood(query) == pytest.approx(expected.joint_log_likelihood(query))


@pytest.fixture
def table(tmp_path):
    bad = [(1.5, "p", weight, "a") for weight in (-1, "heavy", "", "nan", "1e99")]
    lines = (";".join(map(str, row)).replace(".", ",") for row in [*ROWS, *bad])
    (path := tmp_path / "rows.csv").write_text("n;shop;w;y\n" + "\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize(
    "command",
    [["train"], ["replay"], ["replay", "--shuffle", 1], ["replay", "--delay", 5]],
    ids=str,
)
def test_a_file_has_weights_and_bad_ones_are_skipped(streamnb, table, tmp_path, command):
    flags = ["--target", "y", "--weight", "w", "--model", "mixed", "--save", tmp_path / "m"]
    said = streamnb(*command, table, *flags)
    assert "line 62" in said and "the weight 'w' must be a number from 0 to 1e+30, not '-1'" in said
    assert "5 skipped" in said or "5 bad rows skipped" in said
    assert_weighted(load(tmp_path / "m"))


def test_the_weight_must_be_a_column_of_its_own(streamnb, table):
    for name, cause in (("y", "cannot also be the weight"), ("mass", "'mass'")):
        assert cause in streamnb("replay", table, "--target", "y", "--weight", name, code=1)


def test_the_events_of_a_file_have_its_weights(streamnb, consumer, table, tmp_path):
    said = streamnb("replay", table, "--target", "y", "--weight", "w", "--events", "--delay", 5)
    (tmp_path / "events").write_text(said.rpartition("\n")[0] + "\n")
    consumer.run(tmp_path / "events", "--model", "mixed", "--weight", "weight")
    assert_weighted(consumer.handler.model)


def test_it_comes_with_the_row_or_its_label_and_a_correction_takes_it_back(tmp_path):
    with Handler.open(tmp_path, MixedNB(), weight="w") as handler:
        for i, (n, shop, weight, y) in enumerate(ROWS):
            row, label = {"id": i, "x": {"n": n, "shop": shop}}, {"id": i, "y": "ba"[i % 2]}
            (row if i % 3 else label)["w"] = weight if i % 5 else str(weight)
            for event in (row, label, {"id": i, "y": y}):
                handler.handle(event)
        handler.handle({"id": "gone", "x": {"n": 9}, "y": "a", "w": 3})
        handler.handle({"erase": "gone"})
        assert_weighted(handler.model)
        with pytest.raises(ValueError, match="has been learned with the weight 2"):
            handler.handle({"id": 1, "y": "b", "w": 7})
        for bad in (-1, "heavy", None, True, [1], float("nan"), 10**400):
            with pytest.raises(ValueError, match="the weight 'w' must be a number"):
                handler.handle(json.dumps({"x": {"n": 1}, "y": "a", "w": bad}))
    assert_weighted(Handler.restore(tmp_path).model)


@pytest.mark.parametrize("form", [dict, lambda event: json.dumps(event).encode()])
def test_it_may_be_among_the_features_and_is_not_one(tmp_path, caplog, form):
    with Handler.open(tmp_path, MixedNB(), weight="w") as handler:
        for n, shop, weight, y in ROWS:
            handler.handle(form({"x": (x := {"n": n, "shop": shop, "w": weight}), "y": y}))
            assert "w" in x
        with pytest.raises(ValueError, match="two weights, 2 and 3"):
            handler.handle(form({"x": {"n": 1, "w": 3}, "y": "a", "w": 2}))
        handler.sync()
        for model in handler.model, Handler.restore(tmp_path).model:
            assert_weighted(model)
            assert {feature["name"] for feature in model._describe()} == {"n", "shop"}
    assert "no row has had" not in caplog.text


@pytest.mark.parametrize(
    ("key", "count", "remedy"), [("wieght", 1, "Is it 'weight'?"), ("mass", 300, "correct the")]
)
def test_a_key_that_no_event_has_is_told_once(caplog, key, count, remedy):
    handler = Handler(MixedNB(), weight=key)
    for _ in range(count):
        handler.handle({"x": {"n": 1}, "y": "a", "weight": 2})
    (message,) = caplog.messages
    assert f"the weight {key!r}" in message and remedy in message
