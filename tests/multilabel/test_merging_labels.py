"""A row that has both of two merged labels counts once, whether or not the sample has it."""

import random

import pytest

import streamnb
from streamnb import MultiLabelNB
from streamnb.consume import Handler

KINDS = {"text": "text", "place": "vector"}
# How often a row about the topic has each set of labels.
OVERLAPS = {
    "the same": {"ab": 1},
    "a within b": {"ab": 1, "b": 2},
    "b within a": {"ab": 1, "a": 2},
    "partly": {"ab": 1, "a": 1, "b": 1},
    "apart": {"a": 1, "b": 1},
}


def rows(size, mix, seed=0, **more):
    draw = random.Random(seed)
    for _ in range(size):
        on = draw.random() < 0.4
        words = [f"w{n}" for n in draw.sample(range(50), 5)]
        words += ["cue"] * (draw.random() < (0.8 if on else 0.2))
        x = {"text": " ".join(words), "size": draw.gauss(on, 2), **more}
        x["place"] = [draw.gauss(on, 3), draw.gauss(0, 1)]
        yield x, list(draw.choices([*mix], [*mix.values()])[0] if on else "z")


def trained(stream, merged="", **options):
    model = MultiLabelNB(kinds=KINDS, **options)
    for x, y in stream:
        model.learn_one(x, {"b" if label in merged else label for label in y})
    return model


def reloaded(model):
    return streamnb.from_bytes(model.to_bytes())


def gap(model, expected, **more):
    """The mean difference of the chances of b."""
    gaps = [
        model.predict_proba_one(x)["b"][True] - expected.predict_proba_one(x)["b"][True]
        for x, _ in rows(200, {"b": 1}, 1, **more)
    ]
    return sum(map(abs, gaps)) / len(gaps)


@pytest.mark.parametrize("half_life", [None, 150])
@pytest.mark.parametrize("overlap", OVERLAPS)
@pytest.mark.parametrize("stored", [reloaded, lambda model: model], ids=["loaded", "live"])
def test_a_merged_label_has_each_row_once(stored, overlap, half_life):
    stream = list(rows(600, OVERLAPS[overlap]))
    model = stored(trained(stream, half_life=half_life))
    expected = trained(stream, "a", half_life=half_life)
    model.rename_class("a", "b")
    assert model.class_counts == pytest.approx(expected.class_counts)
    assert gap(model, expected) < 0.1


@pytest.mark.parametrize("mix", [{"abc": 1}, {"abc": 1, "bc": 1, "c": 1}])
def test_three_labels_merge_in_turn(mix):
    stream = list(rows(300, mix))
    model = trained(stream)
    for old in "ac":
        model = reloaded(model)
        model.rename_class(old, "b")
    assert model.class_counts == pytest.approx(trained(stream, "ac").class_counts)


def test_the_pairs_follow_merged_models_unlearning_and_dropped_labels():
    first, second = ([*rows(200, {"ab": 1, "ya": 1, "b": 1}, seed)] for seed in (0, 1))
    model = trained([({}, ["y"]), *first])
    model.merge(trained(second))
    for row in first[:100]:
        model.unlearn_one(*row)
    model.drop_class("y")
    model = reloaded(model)
    model.rename_class("a", "b")
    assert model.class_counts["b"] == pytest.approx(
        sum(y != ["z"] for _, y in first[100:] + second)
    )


def test_every_row_can_be_unlearned_after_an_estimated_merge():
    stream = list(rows(60, OVERLAPS["partly"]))
    model = reloaded(trained([*stream, ({"other": "x"}, ["b"])], max_vocabulary=None))
    model.rename_class("a", "b")
    model = reloaded(model)
    for x, y in stream:
        model.unlearn_one(x, {label.replace("a", "b") for label in y})
    assert model.class_counts == pytest.approx({"b": 1})
    assert b"cue" not in model.to_bytes()


def test_a_row_erased_after_a_restore_and_a_merge_leaves_no_word(tmp_path):
    handler = Handler.open(tmp_path, MultiLabelNB(kinds=KINDS))
    stream = [({"text": "zqsecr w1"}, ["a", "b"]), *rows(60, OVERLAPS["partly"])]
    for number, (x, y) in enumerate(stream):
        handler.handle({"id": number, "x": x, "y": y})
    handler.close()
    handler = Handler.open(tmp_path, MultiLabelNB())
    handler.replace_model(1)
    handler.handle({"rename": {"a": "b"}})
    handler.handle({"erase": 0})
    handler.close()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files and not [path for path in files if b"zqsecr" in path.read_bytes()]


@pytest.mark.parametrize("overlap", OVERLAPS)
@pytest.mark.parametrize("shared", [0, 300])
@pytest.mark.parametrize(("size", "seed"), [(150, 2), (400, 0), (400, 3), (1500, 4)])
def test_a_tenant_s_merged_label_has_each_row_once(overlap, shared, size, seed):
    mix = OVERLAPS[overlap]
    stream = [*rows(shared, mix, 9), *rows(size, mix, seed, customer="ann")]
    model = reloaded(trained(stream, tenant="customer"))
    expected = trained(stream, "a", tenant="customer")
    model.rename_class("a", "b")
    ours, theirs = (each._describe_tenant("ann")["classes"] for each in (model, expected))
    assert ours == pytest.approx(theirs)
    assert gap(reloaded(model), expected, customer="ann") < 0.1


def test_the_pairs_are_bounded_and_the_heavy_ones_stay():
    draw, model = random.Random(0), MultiLabelNB(max_classes=3000)
    for _ in range(120):
        model.learn_one({}, ["a", "b", *draw.sample(range(2000), 60)])
        model.learn_one({}, [])
    assert len(model.__getstate__()["state"]["extra"]["pairs"][0]) < 8 * 100_000
    model = reloaded(model)
    model.rename_class("a", "b")
    assert model.class_counts["b"] == 120
