"""A consumer that serves tenants."""

import csv
import json
import pickle
import random
import sqlite3

import pytest

from streamnb import AdaptiveNB, MixedNB, MultiLabelNB, from_bytes, load
from streamnb.consume import Handler
from streamnb.consume.handler import archive, recent, shelf
from streamnb.consume.handler.database import Database

WORDS = {"spam": "win prize cash free", "ham": "lunch notes agenda mum"}
OTHER = {"spam": "ham", "ham": "spam"}


def mail(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        y = rng.choice(list(WORDS))
        words = [*rng.sample(WORDS[y].split(), 2), f"w{rng.randrange(99)}", f"w{rng.randrange(99)}"]
        yield {"text": " ".join(words)}, y


def shared(**options):
    model = AdaptiveNB(kinds={"text": "text"}, **{"tenant": "customer", **options})
    for x, y in mail(200, 99):
        model.learn_one(x, y)
    return model


def traffic(tenant, count, seed=0, labels=OTHER):
    """Rows, late labels and corrections, under ids that every tenant uses."""
    for i, (x, y) in enumerate(mail(count, seed)):
        yield {"tenant": tenant, "id": f"{seed}.{i}", "x": x, "y": y if i % 3 == 0 else None}
        if i % 4:
            yield {"tenant": tenant, "id": f"{seed}.{i - 1}", "y": labels[y]}


def feed(handler, events):
    return [handler.handle(event) for event in events]


def holders(folder, *marks):
    files = {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    return {name for name, data in files.items() if any(mark.encode() in data for mark in marks)}


@pytest.fixture
def few_in_memory(monkeypatch):
    monkeypatch.setattr(shelf, "MEMORY_TENANTS", 3)
    monkeypatch.setattr(recent, "MEMORY_ROWS", 10)
    monkeypatch.setattr(archive, "STEP", 5)


def test_ids_are_each_tenants_own():
    handler, x = Handler(shared()), {"text": "win a free prize"}
    for name in ("a", "b", None):
        assert handler.handle({"tenant": name, "id": 1, "x": x}).get("tenant") == name
    handler.handle({"customer": "a", "id": 1, "y": "ham"})
    handler.handle({"tenant": "c", "id": 1, "y": "ham"})
    handler.handle({"id": "\x1f1:b:1", "y": "ham"})
    assert (handler.stats()["waiting"], handler.stats()["unmatched"]) == (2, 2)
    assert [handler.handle({"x": x, "tenant": name})["prediction"] for name in "ab"] == [
        "ham",
        "spam",
    ]
    handler.handle({"tenant": "a", "id": 1, "y": "fun"})
    assert handler.model._describe_tenant("a")["classes"] == {"fun": 1}


@pytest.mark.parametrize(
    ("feature", "event"),
    [
        ("customer", {"tenant": "007", "x": {"n": 1}}),
        ("customer", {"customer": "007", "x": {"n": 1}}),
        ("customer", {"x": {"n": 1, "customer": "007"}}),
        ("customer", {"x": {"n": 1, "Customer": "007"}}),
        ("customer", {"tenant": "007", "x": {"n": 1, "customer": "007"}}),
        ("user.id", {"x": {"n": 1, "user": {"id": "007"}}}),
        ("id", {"id": 5, "x": {"n": 1, "id": "007"}}),
    ],
)
def test_where_an_event_may_have_its_tenant(feature, event):
    handler = Handler(AdaptiveNB(tenant=feature))
    handler.handle(event | {"y": "a"})
    assert (handler.model.tenants_, handler.model.classes_) == (["007"], [])


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"tenant": "a", "x": {"customer": "b"}, "y": "ham"}, "two tenants"),
        ({"tenant": "x" * 201, "x": {}}, "the limit is 200"),
        ({"tenant": {"a": 1}, "id": 1, "y": "ham"}, "a string or a whole number"),
        ({"erase_tenant": ""}, "needs a name"),
    ],
)
def test_a_bad_tenant_is_refused(event, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Handler(shared()).handle(event)


def test_an_erasure_that_misses_its_tenant_says_so(tmp_path, streamnb):
    with Handler.open(tmp_path, shared()) as handler:
        handler.handle({"tenant": "ann", "x": {"text": "golf"}, "y": "ham"})
        handler.handle({"tenant": "bo", "id": 1, "x": {"text": "golf"}})
    said = streamnb("edit", tmp_path, "--erase-tenant", "Ann", code=1)
    assert "no tenant has this name" in said and "1 of 1 erasure could not be made" in said
    assert "names no tenant" in streamnb("edit", tmp_path, "--erase", 1, code=1)
    for name in ("ann", "bo"):  # One has only taught, and the other has only a waiting row.
        assert f"Erased '{name}'" in streamnb("edit", tmp_path, "--erase-tenant", name)


def test_an_erasure_that_is_sent_again_leaves_no_name(tmp_path):
    with Handler.open(tmp_path, shared()) as handler:
        handler.handle({"tenant": "Acme", "x": {"text": "golf"}, "y": "ham"})
        for outcome in ("pending", "unknown"):
            assert handler.handle({"erase_tenant": "Acme"})["erasure"] == outcome
            handler.sync()
            assert not holders(tmp_path, "Acme")


def test_a_tenant_without_the_option_draws_one_warning(consumer, tmp_path):
    events = [{"tenant": "a", "x": {"n": 1}, "y": "ham"}] * 3
    (tmp_path / "events").write_text("".join(json.dumps(each) + "\n" for each in events))
    assert consumer.run(tmp_path / "events").count("--tenant") == 1
    with open(tmp_path / "events", "a") as file:
        print(json.dumps(events[0]), file=file)
    assert "--tenant" not in consumer.run(tmp_path / "events", "--tenant", "tenant")
    assert consumer.handler.model.tenants_ == ["a"]


@pytest.mark.parametrize("half_life", [None, 100])
def test_one_tenants_traffic_changes_no_other_answer(half_life):
    answers = []
    for is_busy in (False, True):
        handler, own = Handler(shared(half_life=half_life), explain=3, min_rows=150), []
        for step in range(4):
            if is_busy:
                feed(handler, traffic("a", 70, step, {"spam": "own", "ham": "spam"}))
                handler.handle({"tenant": "a", "x": {"new": 1}, "y": "ham"})
            own += feed(handler, [*traffic("b", 20, step), *traffic(None, 40, step, OTHER)])
        answers.append(own)
    assert answers[0] == answers[1]


@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.usefixtures("few_in_memory")
def test_no_result_depends_on_where_a_tenant_is(tmp_path, pool):
    in_memory, rng = Handler(shared(pool=pool), max_waiting=10**7), random.Random(0)
    for run in range(4):
        handler = Handler.open(tmp_path, shared(pool=pool))
        for step in range(30):
            name = f"'t{rng.randrange(12)}\0/.."
            events = list(traffic(name, 4, 100 * run + step, {"spam": name, "ham": "ham"}))
            events += [{"erase_tenant": name}] * (step % 13 == 12)
            for event in events:
                found, due = handler.handle(event), in_memory.handle(event)
                assert (found and found.get("probabilities")) == (due and due.get("probabilities"))
            handler.sync()
        for twin in (Handler.restore(tmp_path), pickle.loads(pickle.dumps(handler))):
            assert twin.model._tenants.dump() == in_memory.model._tenants.dump()
            assert len(twin._shelf) == len(in_memory.model.tenants_)
        assert len(handler._shelf.unsaved()) <= 3
        if run % 2:
            handler.close()
        else:
            feed(handler, [each for i in range(9) for each in traffic(f"lost{i}", 2)])
            handler._abandon()


@pytest.mark.usefixtures("few_in_memory")
def test_the_store_keeps_one_copy_of_an_idle_tenant(tmp_path):
    for run in range(3):
        with Handler.open(tmp_path, shared()) as handler:
            feed(handler, [each for i in range(10) for each in traffic(f"t{i}", 2, run)])
    with Handler.open(tmp_path, shared()) as handler:
        while handler._tidy():
            pass
    database = sqlite3.connect(next(tmp_path.glob("rows.*.db")))
    assert database.execute("SELECT count(*) FROM tenants").fetchone() == (10,)
    database.close()


@pytest.mark.usefixtures("few_in_memory")
def test_tenants_outlast_a_new_shared_model(tmp_path, streamnb):
    state, x = tmp_path / "state", {"text": "win a free prize"}
    with Handler.open(state, shared()) as handler:
        feed(handler, [{"tenant": i, "id": 1, "x": x, "y": "ham"} for i in range(10)])
    new = shared(tenant=None)
    new.learn_one({"text": "your bill"}, "bills")
    new.save(tmp_path / "new.snb")
    MixedNB().save(tmp_path / "mixed.snb")
    assert "cannot serve" in streamnb("restore", state, tmp_path / "mixed.snb", code=1)
    streamnb("restore", state, tmp_path / "new.snb")
    assert "Rows: 1," in streamnb("inspect", state, "--tenant", 0)
    with Handler.open(state, shared(), learns=False) as handler:
        answers = feed(handler, [{"tenant": i, "x": x} for i in range(11)])
        assert [each["prediction"] for each in answers] == ["ham"] * 10 + ["spam"]
        assert "bills" in answers[0]["probabilities"]
    with Handler.open(state, shared()) as handler:
        handler.handle({"tenant": 0, "id": 1, "y": "bills"})
        assert handler.model._describe_tenant("0")["classes"] == {"bills": 1}
        assert len(from_bytes(handler.model.to_bytes()).tenants_) == 10
    assert not any(load(path).tenants_ for path in state.glob("models/*.snb"))


@pytest.mark.parametrize("has_shared", [False, True])
@pytest.mark.usefixtures("few_in_memory")
def test_inspect_and_predict_read_only_the_tenants_that_they_need(
    tmp_path, streamnb, monkeypatch, has_shared
):
    state, read, fetch = tmp_path / "state", [], Database.unsealed
    with Handler.open(state, shared() if has_shared else shared().clone()) as handler:
        feed(handler, [{"tenant": i, "x": {"text": "golf"}, "y": f"own{i}"} for i in range(30)])
        expected = [handler.model.predict_one({"customer": i, "text": "golf"}) for i in (1, 99, 2)]
    monkeypatch.setattr(Database, "unsealed", lambda *given: read.append(1) or fetch(*given))
    assert "Tenants: 30" in streamnb("inspect", state)
    assert "own3" in streamnb("inspect", state, "--tenant", 3) and len(read) == 1
    (rows := tmp_path / "rows.csv").write_text("customer,text\n1,golf\n99,golf\n2,golf\n")
    for flags in ([], ["--json"]):
        streamnb("predict", state, rows, "--output", out := tmp_path / "out", *flags)
        lines = out.read_text().splitlines()
        answers = map(json.loads, lines) if flags else csv.DictReader(lines)
        assert [each["prediction"] or None for each in answers] == expected
    assert len(read) == 5
    rows.write_text("customer,text\n99,golf\n")
    streamnb("predict", state, rows)


def test_a_label_keeps_its_meaning_under_a_model_with_integers():
    handler, new = Handler(AdaptiveNB(tenant="customer")), AdaptiveNB()
    handler.handle({"tenant": "a", "x": {"plan": "pro"}, "y": 1})
    new.learn_many([{"plan": "pro"}, {"plan": "free"}], [0, 1])
    handler.replace_model(new)
    answer = handler.handle({"tenant": "a", "x": {"plan": "pro"}})
    assert (answer["prediction"], list(answer["probabilities"])) == (1, [0, 1])


@pytest.mark.parametrize("pool", [False, True])
def test_a_row_is_erased_from_its_own_tenant(pool):
    handler = Handler(shared(pool=pool))
    before = handler.model.class_counts
    feed(handler, [{"tenant": name, "id": 1, "x": {"text": "hi"}, "y": "ham"} for name in "ab"])
    handler.handle({"tenant": "a", "id": 1, "y": "spam"})
    assert handler.handle({"erase": 1})["erasure"] == "unknown"
    assert handler.handle({"erase": 1, "tenant": "a"})["erasure"] == "complete"
    assert handler.model.tenants_ == ["b"]
    assert handler.model.class_counts == before | {"ham": before["ham"] + pool}


@pytest.mark.parametrize("way", ["event", "edit", "drop_tenant"])
@pytest.mark.parametrize("is_idle", [False, True])
@pytest.mark.usefixtures("few_in_memory")
def test_an_erased_tenant_is_in_no_file(consumer, streamnb, tmp_path, way, is_idle):
    marks, source = ("Acme", "merger", "Private"), tmp_path / "events"
    first = shared()
    first.learn_one({"customer": "Acme", "text": "hello"}, "Private")
    first.save(tmp_path / "first.snb")

    def run(events):
        with open(source, "a") as file:
            file.writelines(f"{e if type(e) is str else json.dumps(e)}\n" for e in events)
        consumer.run(source, "--load", tmp_path / "first.snb")

    for step in range(2):
        rows = [{"id": f"{step}.{i}", "x": {"text": "the merger plan"}} for i in range(30)]
        own = [*rows, *({"id": row["id"], "y": "Private"} for row in rows[::2])]
        own += [{"id": "early merger", "y": "Private"}, {"x": "merger"}]
        events = [each | {"tenant": "Acme"} for each in own]
        events += ['{"tenant": "Acme", "x": merger', {"tenant": "Acme", "customer": "b", "x": {}}]
        others = [each for i in range(8 * is_idle) for each in traffic(f"t{i}", 4, step)]
        run([*traffic(None, 5, step), *events, *others, {"tenant": "Acm", "x": "bad"}])
    assert len(holders(consumer.state, *marks)) >= 3
    kept = consumer.handler.model._tenants.dump()
    del kept["Acme"]
    if way == "event":
        run([{"erase_tenant": "Acme"}])
        assert consumer.predictions[-1] == {"id": None, "tenant": "Acme", "erasure": "complete"}
    elif way == "edit":
        assert "Erased 'Acme'" in streamnb("edit", consumer.state, "--erase-tenant", "Acme")
    else:
        with Handler.open(consumer.state, first) as handler:
            handler.model.drop_tenant("Acme")
            handler.sync()
            assert not holders(consumer.state, *marks)
    assert not holders(consumer.state, *marks)
    assert consumer.handler.model._tenants.dump() == kept
    assert sum('"Acm"' in letter["event"] for letter in consumer.dead_letters) == 2


@pytest.mark.usefixtures("few_in_memory")
def test_idle_tenants_follow_a_rename_and_its_undoing(tmp_path, streamnb):
    def classes():
        model = Handler.restore(tmp_path).model
        return [model._describe_tenant(name)["classes"] for name in model.tenants_]

    with Handler.open(tmp_path, shared()) as handler:
        for i in range(8):
            feed(
                handler, [{"tenant": i, "id": y, "x": {"text": y}, "y": y} for y in ("ham", "own")]
            )
    said = streamnb("edit", tmp_path, "--rename", "ham=good", "--drop", "own")
    undo = said.split()[-1]
    assert classes() == [{"good": 1}] * 8
    streamnb("restore", tmp_path, undo)
    assert classes() == [{"ham": 1, "own": 1}] * 8


@pytest.mark.parametrize("new", ["mine", None])
@pytest.mark.usefixtures("few_in_memory")
def test_an_edit_reads_only_the_idle_tenants_that_have_the_class(tmp_path, monkeypatch, new):
    with Handler.open(tmp_path, shared()) as handler:
        labels = enumerate(["own", *["ham"] * 40])
        feed(handler, [{"tenant": i, "x": {"text": "hi"}, "y": y} for i, y in labels])
    with Handler.open(tmp_path, shared()) as handler:
        read, unsealed = [], Database.unsealed
        monkeypatch.setattr(Database, "unsealed", lambda *a: read.append(a[2]) or unsealed(*a))
        handler.handle({"rename": {"own": new}} if new else {"drop": "own"})
        assert read.count("a tenant") == 1
        assert set(handler.model._all_classes()) == {"ham", "spam", new} - {None}


EDITS = {
    "drop": [{"drop": "ham"}],
    "merge": [{"rename": {"ham": "spam"}}],
    "own merge": [{"rename": {"own": "spam"}}],
    "onto an own class": [{"rename": {"ham": "own"}}],
    "swap": [{"rename": {a: b}} for a, b in (("ham", "t"), ("spam", "ham"), ("t", "spam"))],
    "all": [{"drop": "own"}, {"rename": {"ham": "own"}}, {"drop": "spam"}, {"drop": "own"}],
}


@pytest.mark.parametrize("kind", [AdaptiveNB, MultiLabelNB])
@pytest.mark.parametrize("edits", EDITS)
@pytest.mark.usefixtures("few_in_memory")
def test_a_restore_gives_tenants_their_answers_back(tmp_path, kind, edits):
    def answers(handler):
        rows = [x | {"n": 2.0, "customer": i % 8} for i, (x, _) in enumerate(mail(24))]
        answers = feed(handler, [{"x": x} for x in rows])
        return [pytest.approx(each["probabilities"], abs=0.02) for each in answers]

    with Handler.open(tmp_path, kind(kinds={"text": "text"}, tenant="customer")) as handler:
        for i, (x, y) in enumerate(mail(300)):
            labels = [y if i % 9 == 8 or i % 5 else "own", *[OTHER[y]] * (i % 7 == 0)]
            y = labels if kind is MultiLabelNB else labels[0]
            handler.handle({"tenant": None if i % 9 == 8 else i % 9, "x": x | {"n": i % 4}, "y": y})
        before = answers(handler)
    with Handler.open(tmp_path, kind()) as handler:
        feed(handler, EDITS[edits])
        edited = answers(handler)
    for version, expected in ((1, before), (2, edited), (1, before)):
        with Handler.open(tmp_path, kind()) as handler:
            handler.replace_model(version)
            assert [each.expected for each in answers(handler)] == expected


@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.parametrize("edits", ["drop", "merge", "own merge", "onto an own class"])
@pytest.mark.usefixtures("few_in_memory")
def test_a_restore_keeps_the_lessons_corrections_and_erasures_since(tmp_path, edits, pool):
    def rows(name, *labels, start=0):
        return [
            {"tenant": name, "id": i, "x": {"text": f"w{i}"}, "y": y}
            for i, y in enumerate(labels, start)
        ]

    with Handler.open(tmp_path, shared(pool=pool)) as handler:
        for name in ("Acme", *"abcdefg"):
            feed(handler, rows(name, "ham", "ham", "ham", "own", "own", "own", "spam"))
    with Handler.open(tmp_path, shared()) as handler:
        feed(handler, [*EDITS[edits], *rows("a", "spam", "new", start=7), {"erase_tenant": "Acme"}])
        feed(handler, [{"tenant": "a", "erase": i} for i in (0, 3)])
        feed(handler, [{"tenant": "a", "id": i, "y": "new"} for i in (1, 4)])
    assert not holders(tmp_path, "Acme")
    with Handler.open(tmp_path, shared()) as handler:
        handler.replace_model(1 + pool)
        classes = {"ham": 1, "own": 1, "spam": 2, "new": 3}
        assert handler.model._describe_tenant("a")["classes"] == classes
        reports = feed(handler, [{"tenant": "a", "erase": i} for i in (1, 2, 4, 5, 6, 7, 8)])
        assert {each["erasure"] for each in reports} == {"pending"}
        assert handler.model.tenants_ == list("bcdefg")
        feed(handler, rows("b", "own", start=7))
        assert handler.model._describe_tenant("b")["classes"] == {"ham": 3, "own": 4, "spam": 1}


@pytest.mark.parametrize("edit", [{"drop": "ham"}, {"rename": {"ham": "own"}}])
@pytest.mark.usefixtures("few_in_memory")
def test_a_restore_is_itself_undone(tmp_path, edit):
    def teach(*labels):
        feed(
            handler,
            [{"tenant": i, "id": y, "x": {"n": 1}, "y": y} for i in range(9) for y in labels],
        )

    def classes():
        return [handler.model._describe_tenant(str(i))["classes"] for i in range(9)]

    with Handler.open(tmp_path, shared()) as handler:
        teach("ham", "own")
        handler.handle(edit)
        feed(handler, [{"tenant": i, "x": {"n": 2}, "y": "ham"} for i in range(9)])
        edited = classes()
        for version in (1, 2, 1, 2):
            handler.replace_model(version)
            assert classes() == (edited if version == 2 else [{"ham": 2, "own": 1}] * 9)
        feed(handler, [{"tenant": i, "erase": "ham"} for i in range(9)])
        handler.replace_model(1)
        assert classes() == [{"ham": 1, "own": 1}] * 9


@pytest.mark.parametrize("new", ["good", "spam"])
@pytest.mark.parametrize("is_erased_first", [False, True])
def test_a_lesson_under_a_revived_label_is_erased_from_every_copy(tmp_path, new, is_erased_first):
    def teach(i, y):
        handler.handle({"tenant": "ann", "id": i, "x": {"text": f"w{i}"}, "y": y})

    with Handler.open(tmp_path, shared(), keep_models=99) as handler:
        handler.handle({"rename": {"ham": new}})
        (outside := shared()).learn_one({"text": "hello"}, new)
        handler.replace_model(outside)
        teach(1, "ham")
        teach(2, "own")
        handler.handle({"drop": "own"})
        handler.replace_model(1)
        assert handler.model._describe_tenant("ann")["classes"] == {"ham": 1, "own": 1}
        last = max(int(path.stem) for path in tmp_path.glob("models/*.snb"))
        for version in [] if is_erased_first else [last]:
            handler.replace_model(version)
            assert handler.model._describe_tenant("ann")["classes"] == {"ham": 1}
        reports = feed(handler, [{"tenant": "ann", "erase": i} for i in (1, 2)])
        assert {each["erasure"] for each in reports} == {"pending"}
        for version in (1, last, 1):
            handler.replace_model(version)
            assert (handler.model.tenants_, handler._copies.count) == ([], 0)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.usefixtures("few_in_memory")
def test_going_back_and_forth_leaves_the_tenants_as_they_were(tmp_path, seed):
    """Whatever edits and models from elsewhere there have been, and every row can be erased."""

    def classes():
        return {name: handler.model._describe_tenant(name)["classes"] for name in "abc"}

    def any_version():
        return int(rng.choice(sorted(tmp_path.glob("models/*.snb"))).stem)

    rng, labels = random.Random(seed), ["ham", "spam", "good", "own"]
    with Handler.open(tmp_path, shared(), keep_models=999) as handler:
        for i in range(30):
            for name in "abc":
                event = {"tenant": name, "id": i, "x": {"text": f"w{i}"}, "y": rng.choice(labels)}
                handler.handle(event)
            old, chance = rng.choice(handler.model._all_classes()), rng.random()
            if chance < 0.25:
                handler.handle({"rename": {old: rng.choice(labels)}})
            elif chance < 0.3:
                handler.handle({"drop": old})
            elif chance < 0.5:
                outside = AdaptiveNB(kinds={"text": "text"})
                outside.learn_many([{"text": "hello"}] * 2, rng.sample(labels, 2))
                handler.replace_model(outside)
            elif chance < 0.6:
                handler.replace_model(any_version())
            elif chance < 0.7:
                handler.handle({"tenant": "a", "id": rng.randrange(i + 1), "y": rng.choice(labels)})
            elif chance < 0.9 and len(handler.model.tenants_) == 3:
                before = classes()
                handler.replace_model(any_version())
                here = max(int(path.stem) for path in tmp_path.glob("models/*.snb"))
                assert set(labels) >= set(handler.model._all_classes())
                handler.replace_model(here)
                assert classes() == before
    handler = Handler.restore(tmp_path)
    reports = feed(handler, [{"tenant": name, "erase": i} for i in range(30) for name in "abc"])
    assert {each["erasure"] for each in reports} == {"complete"}
    assert handler.model.tenants_ == []


def test_without_tenants_an_erasure_spares_the_row_of_another():
    handler = Handler(MixedNB())
    feed(handler, [{"tenant": name, "id": 1, "x": {"n": name}, "y": "a"} for name in ("ann", "bo")])
    feed(handler, [{"tenant": "bo", "id": 2, "x": {"n": "c"}, "y": "a"}])
    with pytest.raises(ValueError, match="another tenant"):
        handler.handle({"tenant": "bo", "erase": 1})
    assert handler.handle({"tenant": "bo", "erase": 2})["erasure"] == "complete"
    assert handler.model.class_counts == {"a": 2}


def test_every_row_is_erased_after_labels_of_sets_are_merged():
    handler, sets = Handler(MultiLabelNB(tenant="customer")), ["abc", "a", "b", "c", "d"]
    for i, y in enumerate(sets):
        handler.handle({"tenant": "ann", "id": i, "x": {"text": f"w{i}"}, "y": list(y)})
    feed(handler, [{"rename": {old: "a"}} for old in "bc"])
    reports = feed(handler, [{"tenant": "ann", "erase": i} for i in range(len(sets))])
    assert {each["erasure"] for each in reports} == {"complete"}
    assert handler.model.tenants_ == []


@pytest.mark.parametrize("edit", [{"drop": "Private"}, {"rename": {"Private": "Other"}}])
@pytest.mark.parametrize("tenant", ["ann", None])
def test_all_the_rows_of_an_id_are_erased_across_an_edit(tmp_path, edit, tenant):
    first, second = ({"id": 1, "x": {"text": text}, "y": "Private"} for text in ("golf", "yoga"))
    owner = {"tenant": tenant}
    with Handler.open(tmp_path, shared()) as handler:
        feed(handler, [first | owner, edit, second | owner])
        assert handler.handle({"erase": 1} | owner)["erasure"] == "pending"
        assert (handler.model.tenants_, len(handler.model.classes_)) == ([], 2)
    assert not holders(tmp_path, "golf", "yoga", *["Private"] * bool(tenant))


@pytest.mark.usefixtures("few_in_memory")
def test_the_copies_for_a_restore_are_on_disk_and_go_with_the_last_version(tmp_path):
    with Handler.open(tmp_path, shared(), keep_models=2) as handler:
        feed(handler, [{"tenant": i, "x": {"text": "hi"}, "y": "own"} for i in range(40)])
        with pytest.raises(ValueError, match="no class"):
            handler.handle({"drop": "nothing"})
        handler.handle({"drop": "own"})
        assert (handler._copies.count, handler.model.tenants_) == (40, [])
        assert len(handler._copies.records) <= 5
    for run in range(2):
        with Handler.open(tmp_path, shared()) as handler:
            feed(handler, traffic(None, 2, run))
    with Handler.open(tmp_path, shared()) as handler:
        assert (handler._copies.count, handler._lineage.edits) == (0, {})


@pytest.mark.parametrize("pool", [False, True])
def test_sets_of_labels(tmp_path, pool):
    x = {"text": "my bread will not rise"}
    with Handler.open(tmp_path, MultiLabelNB(tenant="customer", pool=pool)) as handler:
        handler.handle({"x": x, "y": ["bread"]})
        feed(handler, [{"tenant": name, "id": 1, "x": x} for name in ("ann", "Acme")])
        handler.handle({"tenant": "ann", "id": 1, "y": ["bread", "oven"]})
        handler.handle({"tenant": "ann", "id": 1, "y": ["yeast", "oven"]})
        handler.handle({"tenant": "Acme", "id": 1, "y": ["Private"]})
        assert handler.model._describe_tenant("ann")["classes"] == {"oven": 1, "yeast": 1}
        assert sorted(handler.handle({"tenant": "ann", "x": x})["prediction"]) == ["oven", "yeast"]
        assert handler.handle({"tenant": "Acme", "x": x})["prediction"] == ["Private"]
        handler.handle({"erase_tenant": "Acme"})
    assert not holders(tmp_path, "Acme")
    assert bool(holders(tmp_path, "Private")) == pool
    assert Handler.restore(tmp_path).stats()["scored"] == 3


def test_over_http(serve):
    server, x = serve("--tenant", "customer"), {"text": "golf"}
    events = [{"tenant": name, "id": 1, "x": x, "y": name} for name in ("a", "b")]
    events += [{"erase_tenant": "b"}, *({"tenant": name, "x": x} for name in "ab")]
    answers = server.client.post("/events", json=events).json()
    assert answers[2]["erasure"] == "complete"
    assert [each["probabilities"] for each in answers[3:]] == [{"a": 1}, {}]
    assert server.client.get("/model").json()["tenants"] == 1


@pytest.mark.parametrize("pool", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_erasing_all_its_rows_empties_a_tenant_after_any_edits_and_restores(tmp_path, pool, seed):
    rng = random.Random(seed)
    with Handler.open(tmp_path, shared(pool=pool), keep_models=99) as handler:
        for i, (x, _) in enumerate(mail(60, seed)):
            labels = sorted({*handler.model.classes_, "own", "new"})
            handler.handle({"tenant": "ann", "id": i, "x": x, "y": rng.choice(labels)})
            old, chance = rng.choice(handler.model._all_classes()), rng.random()
            if chance < 0.15:
                handler.handle({"rename": {old: rng.choice(labels)}})
            elif chance < 0.2:
                handler.handle({"drop": old})
            elif chance < 0.35:
                handler.replace_model(int(rng.choice(sorted(tmp_path.glob("models/*.snb"))).stem))
            elif chance < 0.6:
                handler.handle({"tenant": "ann", "id": rng.randrange(i + 1), "y": labels[0]})
    handler = Handler.restore(tmp_path)
    reports = feed(handler, [{"tenant": "ann", "erase": i} for i in range(60)])
    assert {each["erasure"] for each in reports} == {"complete"}
    assert handler.model.tenants_ == []


def test_an_erasure_that_the_tenant_refuses_has_failed():
    handler, x = Handler(shared()), {"text": "golf"}
    handler.handle({"tenant": "ann", "id": 1, "x": x, "y": "ham"})
    handler.model.unlearn_one(x | {"customer": "ann"}, "ham")
    assert handler.handle({"tenant": "ann", "erase": 1})["erasure"] == "failed"


@pytest.mark.parametrize("still_pools", [False, True])
def test_no_version_keeps_the_pooled_vote_of_an_erased_row(tmp_path, still_pools):
    def votes():
        models = [*map(load, tmp_path.glob("models/*.snb")), Handler.restore(tmp_path).model]
        return sum(bool(model._tenants.dump_consensus()[3]) for model in models)

    with Handler.open(tmp_path, shared(pool=True)) as handler:
        handler.handle({"tenant": "ann", "id": 1, "x": {"text": "win a prize"}, "y": "ham"})
    assert votes() == 2
    with Handler.open(tmp_path, shared(), pool=still_pools) as handler:
        handler.handle({"tenant": "ann", "erase": 1})
    assert votes() == 0


def test_a_model_that_was_replaced_cannot_change_the_tenants():
    handler = Handler(old := shared())
    handler.handle({"tenant": "ann", "x": {"text": "golf"}, "y": "ham"})
    handler.replace_model(shared())
    old.learn_one({"customer": "ann", "text": "yoga"}, "spam")
    old.drop_class("ham")
    old.drop_tenant("ann")
    assert (old.classes_, len(handler.model.classes_)) == (["spam"], 2)
    assert handler.model._describe_tenant("ann")["classes"] == {"ham": 1}


@pytest.mark.parametrize("kind", [AdaptiveNB, MultiLabelNB])
@pytest.mark.parametrize("whose", ["shared", "own", "pooled"])
@pytest.mark.parametrize("is_corrected", [False, True])
@pytest.mark.usefixtures("few_in_memory")
def test_a_label_that_only_an_erased_row_had_is_in_no_file(tmp_path, kind, whose, is_corrected):
    model = kind(kinds={"text": "text"}, tenant="customer", pool=whose == "pooled")
    owner, x = {"tenant": None if whose == "shared" else "ann"}, {"text": "golf at noon"}
    with Handler.open(tmp_path, model) as handler:
        feed(handler, [*traffic(None, 9), *traffic(owner["tenant"], 3, 1)])
        handler.handle(owner | {"id": 1, "x": x, "y": "Private"})
        answers = feed(handler, [owner | {"id": i, "x": x} for i in range(2, 30)])
        assert "Private" in answers[0]["probabilities"]
        feed(handler, [{"tenant": "bo", "id": 1, "x": x, "y": "ham"}])
        feed(handler, [owner | {"id": i, "y": "ham"} for i in range(2 - is_corrected, 5)])
    with Handler.open(tmp_path, kind()) as handler:
        handler.handle(owner | {"erase": 1})
        handler.sync()
        assert not holders(tmp_path, "Private")
        handler.replace_model(1)
        feed(handler, [owner | {"id": i, "y": "spam"} for i in range(2, 30)])
        assert handler.stats()["waiting"] < 5


@pytest.mark.parametrize("edit", [{"rename": {"Second": "Third"}}, {"drop": "Second"}])
@pytest.mark.parametrize("erase", [{"erase_tenant": "ann"}, {"tenant": "ann", "erase": 1}])
def test_the_former_names_of_a_tenants_class_go_with_its_last_holder(tmp_path, edit, erase):
    marks = "First", "Second", "Third"
    rows = [{"tenant": name, "id": 1, "x": {"text": "golf"}, "y": "First"} for name in ("ann", "b")]
    for events in ([*rows, {"rename": {"First": "Second"}}], [edit]):
        with Handler.open(tmp_path, shared()) as handler:
            feed(handler, events)
    with Handler.open(tmp_path, shared()) as handler:
        handler.handle({"erase_tenant": "b"})
        assert handler.handle(erase)["erasure"] == "pending"
    assert not holders(tmp_path, *marks)


@pytest.mark.usefixtures("few_in_memory")
def test_rows_from_before_there_were_tenants_are_erased_with_theirs(tmp_path):
    with Handler.open(tmp_path, shared(tenant=None)) as handler:
        before = handler.model.class_counts
        for i in range(40):
            x = {"customer": "Acme", "text": "merger"} if i % 2 else {"customer": "b"}
            handler.handle({"id": i, "x": x, "y": "ham" if i % 4 == 1 else None})
    with Handler.open(tmp_path, shared(), tenant="customer") as handler:
        feed(handler, [{"id": 1, "y": "spam"}, {"id": 3, "y": "spam"}])
        assert handler.handle({"erase_tenant": "Acme"})["erasure"] == "pending"
        assert (handler.model.class_counts, handler.stats()["waiting"]) == (before, 20)
    assert not holders(tmp_path, "Acme", "acme", "merger")


@pytest.mark.parametrize(
    ("feature", "names", "event"),
    [
        ("customer", ("Acme", "b"), lambda name: {"tenant": name, "x": {}}),
        ("customer", (" Acme", "b"), lambda name: {"x": {"customer": name}}),
        ("customer", ("Acme", "b"), lambda name: {"x": {" Customer": name}}),
        ("société", ("Acme", "b"), lambda name: {"x": {"SOCIÉTÉ": name}}),
        ("customer", ("1e3", "12"), lambda name: {"x": {"customer": name}}),
        ("customer", ("007", "12"), lambda name: {"x": {"customer": name}}),
        ("customer", (2**53 + 1, 12), lambda name: {"x": {"customer": str(name)}}),
        ("customer", ("Acme", "12"), lambda name: {"x": {"customer": name}}),
        ("user.id", (7, 12), lambda name: {"x": {"user": {"id": name}}}),
        ("user.id", ("Acme", "b"), lambda name: {"x": {"user": {"id": name}}}),
    ],
)
@pytest.mark.parametrize("was_on", [False, True])
@pytest.mark.usefixtures("few_in_memory")
def test_such_a_row_is_found_however_its_tenant_was_read(feature, names, event, was_on):
    handler = Handler(model := shared(tenant=feature if was_on else None))
    if was_on:
        handler.handle({"erase_tenant": "nobody"})
        model.tenant = None
    before = model.class_counts
    for i in range(40):
        own = event(names[i % 2 == 0])
        own["x"]["text"] = f"merger {i}" if i % 2 else f"golf {i}"
        handler.handle(own | {"id": i % 31, "y": "ham" if i % 2 else "spam"})
    model.tenant = feature
    assert handler.handle({"erase_tenant": names[0]})["erasure"] == "complete"
    assert model.class_counts == before | {"spam": before["spam"] + 20}
    assert b"merger" not in pickle.dumps(handler)


@pytest.mark.parametrize(
    ("tenant", "inside", "count", "remedy"),
    [
        ("custmer", True, 1, "Is it 'customer'?"),
        ("custmer", False, 1, "Is it 'customer'?"),
        ("account", True, 200, "correct the name"),
        ("customer", True, 200, None),
    ],
)
def test_a_misspelt_tenant_is_told_once(caplog, tenant, inside, count, remedy):
    handler, owner = Handler(AdaptiveNB(tenant=tenant)), {"customer": "ann"}
    for x, y in mail(count):
        handler.handle({"x": x | owner, "y": y} if inside else {"x": x, "y": y} | owner)
    told = [each for each in caplog.messages if f"the tenant {tenant!r}" in each]
    assert [remedy in each for each in told] == [True] * bool(remedy)


def test_a_light_row_is_erased_after_a_heavy_one():
    handler = Handler(shared(), weight="w")
    for i, w in enumerate((1000, 0.1)):
        handler.handle({"tenant": "ann", "id": i, "x": {"text": f"w{i}"}, "y": "ham", "w": w})
    reports = feed(handler, [{"tenant": "ann", "erase": i} for i in range(2)])
    assert ([each["erasure"] for each in reports], handler.model.tenants_) == (["complete"] * 2, [])
