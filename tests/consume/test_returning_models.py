"""An erasure reaches a model that was saved from the consumer, or trained elsewhere on its rows."""

import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from test_erasure import TEXT, assert_same, holders, row, trained

from streamnb import AdaptiveNB, MixedNB, MultiLabelNB, from_bytes, load
from streamnb.consume import Handler
from streamnb.consume.handler import provenance


def plain(i):
    """No word or level is its own."""
    return {"id": i, "x": {"body": f"w{i % 3}", "n": i * i % 11}, "y": "ab"[i % 2]}


def feed(handler, events):
    return [handler.handle(event) for event in events]


def erase(handler, *ids):
    reports = feed(handler, ({"erase": each} for each in ids))
    assert {each["erasure"] for each in reports} <= {"pending", "complete"}


def assert_in_doubt(handler, *ids):
    for report in feed(handler, ({"erase": each} for each in ids)):
        assert report["erasure"] == "failed" and "trained elsewhere" in report["reason"]


@pytest.mark.parametrize("size", [1, 20, 700])
def test_a_saved_model_is_unlearned_exactly_like_a_version(tmp_path, streamnb, size):
    state, saved = tmp_path / "state", tmp_path / "saved.snb"
    with Handler.open(state, MixedNB(kinds=TEXT)) as handler:
        feed(handler, [row(1001), *map(plain, range(size))])
        handler.model.save(saved)
        feed(handler, [plain(size), row(1002)])
    streamnb("restore", state, saved)
    with Handler.open(state, MixedNB()) as handler:
        handler.handle(plain(size + 1))
        erase(handler, "P1001p", "P1002p", 0, size)
        assert_same(handler.model, trained(map(plain, [*range(1, size), size + 1])))
        handler.replace_model(3)
        assert_same(handler.model, trained(map(plain, range(1, size))))
    assert not holders(state, 1001) | holders(state, 1002)


@pytest.mark.parametrize(
    "way",
    [
        lambda model: model,
        copy.copy,
        copy.deepcopy,
        lambda model: from_bytes(model.to_bytes()),
        lambda model: pickle.loads(pickle.dumps(model)),
    ],
)
def test_in_memory_a_correction_finds_the_lesson_in_any_copy(way):
    handler = Handler(MixedNB(kinds=TEXT))
    feed(handler, map(plain, range(10)))
    earlier = way(handler.model)
    handler.replace_model(trained([row(1)]))
    handler.handle(plain(10))
    handler.replace_model(earlier)
    handler.handle({"id": 0, "y": "b"})
    erase(handler, 1, 10)
    assert_same(handler.model, trained([plain(0) | {"y": "b"}, *map(plain, range(2, 10))]))


@pytest.mark.parametrize(
    ("edit", "labels"),
    [(["--rename", "a=c"], "cb"), (["--rename", "a=b"], "bb"), (["--drop", "a"], " b")],
)
def test_kept_rows_follow_an_edit_of_the_saved_model(tmp_path, streamnb, edit, labels):
    state, saved = tmp_path / "state", tmp_path / "saved.snb"
    with Handler.open(state, MixedNB(kinds=TEXT)) as handler:
        feed(handler, map(plain, range(10)))
    streamnb("edit", state, *edit, "--save", saved)
    streamnb("restore", state, saved)
    with Handler.open(state, MixedNB()) as handler:
        erase(handler, 0, 1)
        left = [plain(i) | {"y": labels[i % 2]} for i in range(2, 10) if labels[i % 2] != " "]
        assert_same(handler.model, trained(left))


@pytest.mark.parametrize("shared", [0, 200])
def test_the_lessons_of_another_consumer_are_not_taken_for_its_own(shared):
    ours = Handler(MixedNB(kinds=TEXT))
    feed(ours, map(plain, range(shared)))
    theirs = copy.deepcopy(ours)
    feed(ours, map(plain, range(1000, 1100)))
    feed(theirs, map(plain, range(2001, 2101)))
    ours.replace_model(theirs.model)
    erase(ours, *range(shared // 2))
    assert_in_doubt(ours, *range(1000, 1100))
    expected = trained(map(plain, [*range(shared // 2, shared), *range(2001, 2101)]))
    assert_same(ours.model, expected)


@pytest.mark.parametrize("further", [1, 3])
def test_nor_are_the_last_few_of_a_copy(further):
    ours = Handler(MixedNB(kinds=TEXT))
    feed(ours, map(plain, range(1000)))
    theirs = copy.deepcopy(ours)
    feed(ours, map(row, range(2000, 2003)))
    feed(theirs, more := [*map(row, range(3000, 3000 + further))])
    ours.replace_model(theirs.model)
    erase(ours, "P2000p", 5)
    assert_same(ours.model, trained([*(plain(i) for i in range(1000) if i != 5), *more]))


@pytest.mark.parametrize("most", [2, 100])
def test_a_restore_does_not_bring_an_erased_row_back(tmp_path, monkeypatch, most):
    monkeypatch.setattr(provenance, "_MOST_ERASURES", most)
    with Handler.open(tmp_path, MixedNB(kinds=TEXT)) as handler:
        feed(handler, map(row, range(10)))
        before = handler.model.to_bytes()
        handler.handle(row(11))
        erase(handler, "P11p")
        handler.replace_model(from_bytes(before))  # It never had that row.
        erase(handler, "P3p")
        after = handler.model.to_bytes()
        with pytest.raises(ValueError, match="before an erasure"):
            handler.replace_model(from_bytes(before))
        handler.replace_model(from_bytes(after))
        handler.replace_model(load(tmp_path / "models/1.snb"))
    assert not holders(tmp_path, 3)


def test_nor_a_row_that_was_often_corrected_or_that_a_copy_did_not_erase():
    handler = Handler(MixedNB(kinds=TEXT))
    feed(handler, map(row, range(10)))
    before, other = copy.copy(handler.model), copy.deepcopy(handler)
    erase(other, "P4p")
    feed(handler, ({"id": "P3p", "y": y} for y in "ab" * 6))
    erase(handler, "P3p")
    for model in (before, other.model):
        with pytest.raises(ValueError, match="before an erasure"):
            handler.replace_model(model)


def test_a_version_that_an_erasure_has_reached_may_be_saved_and_come_back(tmp_path):
    with Handler.open(tmp_path, MixedNB(kinds=TEXT)) as handler:
        handler.handle(row(3, y=False))
        handler.replace_model(trained(map(row, range(10))))
        erase(handler, "P3p")
        handler.replace_model(2)
        handler.replace_model(copy.copy(handler.model))
        assert sum(handler.model.class_counts.values()) == 9


def test_nor_a_row_that_a_model_from_elsewhere_had():
    handler = Handler(MixedNB(kinds=TEXT))
    handler.handle(row(3, y=False))
    handler.replace_model(trained(map(row, range(10))))
    before = copy.copy(handler.model)
    erase(handler, "P3p")
    with pytest.raises(ValueError, match="before an erasure"):
        handler.replace_model(before)


def test_nor_an_erased_tenant(tmp_path):
    state = tmp_path / "state"
    with Handler.open(state, AdaptiveNB(tenant="who")) as handler:
        feed(handler, [row(1) | {"tenant": name} for name in ("ann", "bo")])
        before = handler.model.to_bytes()
        handler.handle({"erase_tenant": "ann"})
        with pytest.raises(ValueError, match="before an erasure"):
            handler.replace_model(from_bytes(before))
        assert handler.model.tenants_ == ["bo"]


@pytest.mark.parametrize("half_life", [None, 20])
@pytest.mark.parametrize(
    ("kind", "kinds"),
    [(MixedNB, TEXT), *product([AdaptiveNB, MultiLabelNB], [TEXT, None])],
)
@pytest.mark.parametrize("how", ["learned", "waiting", "held still"])
def test_a_model_that_was_trained_elsewhere_on_the_row_loses_it(
    tmp_path, kind, kinds, half_life, how
):
    outside = kind(kinds=kinds, half_life=half_life)
    for i in range(30):  # Its labels may differ.
        outside.learn_one(row(i)["x"], ["c", "d"] if kind is MultiLabelNB else "cd"[i % 2])
    with Handler.open(tmp_path, kind(kinds=kinds), learns=how != "held still") as handler:
        feed(handler, (row(i, y=how != "waiting") for i in range(32)))
        handler.replace_model(outside)
        erase(handler, "P10p", "P13p", "P31p")
    assert not [i for i in (10, 13, 31) if holders(tmp_path, i)]
    assert "2.snb" in holders(tmp_path, 14)
    if half_life is None:
        assert load(tmp_path / "models/2.snb")._total_weight() == pytest.approx(28)


@pytest.mark.parametrize("kind", [AdaptiveNB, MultiLabelNB])
def test_a_word_shows_it_even_in_text_that_nobody_has_named(kind):
    handler, outside = Handler(kind()), kind()
    for i in range(80):
        x = {"body": f"please call me back about the Q{i}q order"}
        outside.learn_one(x, ["a"] if kind is MultiLabelNB else "a")
        handler.handle({"id": i, "x": x})
    handler.replace_model(outside)
    erase(handler, 0, 70)
    data = pickle.dumps(handler).lower()
    assert [f"q{i}q".encode() in data for i in (0, 70, 71)] == [False, False, True]


def test_a_saved_model_that_was_trained_further_loses_either_kind_of_row():
    handler = Handler(MixedNB(kinds=TEXT))
    feed(handler, map(row, range(10)))
    saved = from_bytes(handler.model.to_bytes())
    feed(handler, later := [*map(row, range(10, 20))])
    saved.learn_many([each["x"] for each in later], [each["y"] for each in later])
    handler.replace_model(from_bytes(saved.to_bytes()))
    erase(handler, "P3p", "P13p")
    assert_same(handler.model, trained(row(i) for i in range(20) if i % 10 != 3))


def test_it_keeps_a_row_that_only_looks_like_one_that_came_later():
    handler = Handler(MixedNB(kinds=TEXT))
    handler.replace_model(trained(map(row, range(10))))
    handler.handle(row(3))
    erase(handler, "P3p")
    assert_same(handler.model, trained(map(row, range(10))))


def test_a_word_that_the_consumer_has_taught_it_since_shows_nothing(tmp_path):
    with Handler.open(tmp_path, MixedNB(kinds=TEXT)) as handler:
        handler.handle(row(20) | {"id": "first"})
        handler.replace_model(trained(map(row, range(10))))
        handler.handle(row(20))
    with Handler.open(tmp_path, MixedNB()) as handler:
        erase(handler, "first")
    assert_same(load(tmp_path / "models/3.snb"), trained(map(row, [*range(10), 20])))
    assert_same(handler.model, trained(map(row, [*range(10), 20])))


def test_nor_does_a_rare_word_beside_one_that_may_have_been_evicted():
    outside, handler = MixedNB(kinds=TEXT, max_vocabulary=20), Handler(MixedNB(kinds=TEXT))
    for i in range(100):
        outside.learn_one({"body": f"common Q{i}q"}, "a")
    handler.handle({"id": 1, "x": {"body": "common Q99q unseen"}})
    handler.replace_model(outside)
    assert_in_doubt(handler, 1)
    assert outside.class_counts == {"a": 100}


def test_a_row_that_it_has_and_will_not_unlearn_is_not_called_erased():
    handler = Handler(MixedNB(kinds=TEXT))
    handler.handle({"id": 3, "x": row(3)["x"] | {"n": 5000}})
    handler.replace_model(trained(map(row, range(10))))
    assert handler.handle({"erase": 3})["erasure"] == "failed"


@pytest.mark.parametrize("pool", [False, True])
def test_only_with_pool_does_a_tenants_erasure_change_a_model_that_lacks_the_kept_rows(pool):
    handler, outside = Handler(AdaptiveNB(tenant="who", pool=pool)), AdaptiveNB(kinds=TEXT)
    outside.learn_many([row(i)["x"] for i in range(10)], ["a"] * 10)
    feed(handler, (row(i) | {"tenant": "ann"} for i in (3, 21, 22)))
    handler.replace_model(outside)
    handler.handle({"erase": "P3p", "tenant": "ann"})
    assert outside.class_counts == {"a": 10 - pool}


def test_a_tenant_is_erased_from_a_model_that_was_retrained_on_its_rows(tmp_path):
    outside = AdaptiveNB(kinds=TEXT)
    outside.learn_many([row(i)["x"] for i in range(10)], [row(i)["y"] for i in range(10)])
    with Handler.open(tmp_path, AdaptiveNB(kinds=TEXT, tenant="who")) as handler:
        feed(handler, (row(i) | {"tenant": i % 2} for i in range(10)))
        handler.replace_model(outside)
        handler.handle({"erase_tenant": 1})
    assert [bool(holders(tmp_path, i)) for i in range(10)] == [True, False] * 5


@pytest.mark.parametrize("is_labelled", [False, True])
def test_rows_that_share_a_name_leave_a_model_that_was_retrained_on_them(tmp_path, is_labelled):
    signed = [{"id": i, "x": {"body": f"w{i} Q77q"}, "y": "ab"[i % 2]} for i in (0, 3)]
    with Handler.open(tmp_path, MixedNB(kinds=TEXT)) as handler:
        events = [*map(row, range(10)), *signed]
        feed(handler, (each if is_labelled else each | {"y": None} for each in events))
        handler.replace_model(trained(events))
        erase(handler, 0, 3)
    assert not holders(tmp_path, 77)
    for model in (handler.model, load(tmp_path / "models/2.snb")):
        assert_same(model, trained(map(row, range(10))))


@pytest.mark.parametrize("way", ["merged into another", "taught by another handler"])
def test_the_record_outlasts_a_merge_and_another_handler(way):
    def passed_on():
        if way == "merged into another":
            (other := trained([plain(50)])).merge(handler.model)
            return from_bytes(other.to_bytes())
        (other := Handler(copy.copy(handler.model))).handle(plain(50))
        return from_bytes(other.model.to_bytes())

    handler = Handler(MixedNB(kinds=TEXT))
    feed(handler, map(plain, range(10)))
    stale = passed_on()
    erase(handler, 0)
    with pytest.raises(ValueError, match="before an erasure"):
        handler.replace_model(stale)
    handler.replace_model(passed_on())
    erase(handler, 1)
    handler.replace_model(copy.copy(handler.model))
    assert_same(handler.model, trained(map(plain, [*range(2, 10), 50])))


@pytest.mark.parametrize(
    ("edit", "classes"),
    [
        (["--drop", "a"], {"b": 1, "own": 1}),
        (["--rename", "a=c", "--rename", "own=b"], {"c": 1, "b": 2}),
    ],
)
def test_tenants_follow_an_edit_of_the_saved_model(tmp_path, streamnb, edit, classes):
    def own_classes():
        return Handler.restore(state).model._describe_tenant("ann")["classes"]

    state, saved = tmp_path / "state", tmp_path / "saved.snb"
    with Handler.open(state, AdaptiveNB(tenant="who")) as handler:
        feed(handler, map(plain, range(4)))
        feed(handler, (plain(1) | {"tenant": "ann", "id": y, "y": y} for y in ("a", "b", "own")))
    streamnb("edit", state, *edit, "--save", saved)
    streamnb("restore", state, saved)
    assert own_classes() == classes
    streamnb("restore", state, 1)
    assert own_classes() == {"a": 1, "b": 1, "own": 1}
    streamnb("restore", state, 3)
    with Handler.open(state, AdaptiveNB(tenant="who")) as handler:
        feed(handler, ({"tenant": "ann", "erase": y} for y in ("a", "b", "own")))
        assert handler.model.tenants_ == []


def test_a_label_that_was_renamed_and_then_taught_again_means_itself():
    handler = Handler(MixedNB(kinds=TEXT))
    feed(handler, map(plain, range(4)))
    (saved := copy.copy(handler.model)).rename_class("a", "c")
    saved.learn_one(plain(0)["x"], "a")
    handler.replace_model(saved)
    handler.handle(plain(4))
    erase(handler, 0)
    assert saved.class_counts == {"a": 2, "b": 2, "c": 1}


def test_a_state_of_an_earlier_release_takes_no_other_consumers_lessons_for_its_own():
    ours = Handler.restore(Path(__file__).parents[1] / "compatibility/release-2/consumer")
    theirs = Handler(MixedNB(kinds=TEXT))
    feed(theirs, map(row, range(40)))
    assert ours._provenance.trace(theirs.model, ours._ticks).spans == []
    assert ours._provenance.trace(ours.model, ours._ticks).spans == [(0, ours._ticks)]


def test_teaching_a_model_that_was_replaced_does_not_wait_for_the_handler():
    handler = Handler(old := MixedNB())
    handler.replace_model(MixedNB())
    with ThreadPoolExecutor(1) as pool, handler._lock:
        pool.submit(old.learn_one, {"n": 1}, "a").result(timeout=60)
    assert old.class_counts == {"a": 1}


@pytest.mark.parametrize("is_own", [False, True])
def test_an_erasure_reaches_the_version_of_a_restore_that_a_kill_cut_short(tmp_path, is_own):
    handler = Handler.open(tmp_path, MixedNB(kinds=TEXT))
    feed(handler, map(row, range(10)))
    handler.sync(position=10)
    handler.handle({"x": {}})  # The restore now waits for a sync, which never comes.
    handler.replace_model(copy.copy(handler.model) if is_own else trained(map(row, range(10))))
    handler._abandon()
    with Handler.open(tmp_path, MixedNB()) as handler:
        erase(handler, "P3p")
        handler.sync(position=11)
        assert not holders(tmp_path, 3)
        handler.replace_model(2)
        assert_same(handler.model, trained(row(i) for i in range(10) if i != 3))


def test_the_lessons_of_a_journal_are_known_whatever_types_their_rows_had(tmp_path):
    kinds = {"tags": "counts", "place": "vector"}
    with Handler.open(tmp_path, MixedNB(kinds=kinds)) as handler:
        for i in range(40):
            x = {"n": np.float32(i / 7), "k": np.int64(i), "tags": {f"t{i}", "u"}, "no": math.nan}
            handler.handle({"x": x | {"place": np.array([i, 1.5]), "b": np.True_}, "y": i % 2})
        handler.sync()
        assert Handler.restore(tmp_path)._provenance == handler._provenance
        assert len(set(handler._provenance.recent)) > 20


@pytest.mark.parametrize(
    ("event", "times"), [(row(3), 2), ({"id": "P3p", "x": {"n": 3}, "y": "a"}, 1)]
)
def test_a_row_that_it_may_have_and_does_not_show_is_not_called_erased(tmp_path, event, times):
    with Handler.open(tmp_path, MixedNB(kinds=TEXT)) as handler:
        handler.handle(event)
        handler.replace_model(trained([event, *map(row, range(4, 10))] * times))
        assert_in_doubt(handler, "P3p")
        assert sum(handler.model.class_counts.values()) == 7 * times


def test_nor_is_one_that_has_lost_a_word_to_the_erasure_of_another():
    handler = Handler(MixedNB(kinds=TEXT))
    learned, unlearned = (
        {"id": i, "x": {"body": text}, "y": "a"} for i, text in enumerate(["bob Q77q Q78q", "bob"])
    )
    feed(handler, [*map(row, range(10)), learned, unlearned])
    handler.replace_model(trained([*map(row, range(10)), learned]))
    erase(handler, 1)
    assert_in_doubt(handler, 0)
