"""After an erasure, no byte of the row is in the folder, and no model has its lesson."""

import json
import os
import pickle
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from brokers import wait_until

from streamnb import AdaptiveNB, MixedNB, MultinomialNB, load
from streamnb.consume import Handler
from streamnb.consume.handler import archive, database, recent

TEXT = {"body": "text"}


def row(i, y=True):
    """Its id, a word, a level and the name of a feature are its own."""
    x = {"body": f"common w{i % 5} Q{i}q", "shop": f"S{i}s", "n": i % 7}
    x |= {f"K{i}k": 1} if i % 10 == 0 else {}
    return {"id": f"P{i}p", "x": x, "y": "ab"[i % 5 > 1] if y else None}


def holders(folder, i):
    marks = [f"{letter}{i}{letter}".encode() for letter in "pqsk"]
    files = {}
    for path in filter(Path.is_file, folder.rglob("*")):
        with suppress(FileNotFoundError):  # A running consumer has replaced it.
            files[path] = path.read_bytes().lower()
    return {path.name for path, data in files.items() if any(map(data.__contains__, marks))}


def write(path, events):
    with open(path, "a") as file:
        file.writelines((each if type(each) is str else json.dumps(each)) + "\n" for each in events)


def trained(events):
    model = MixedNB(kinds=TEXT)
    for event in events:
        model.learn_one(event["x"], event["y"])
    return model


def assert_same(model, expected):
    assert model.class_counts == expected.class_counts
    for x in (row(i)["x"] for i in range(30)):
        assert model.joint_log_likelihood(x) == pytest.approx(expected.joint_log_likelihood(x))


@pytest.fixture
def few_in_memory(monkeypatch):
    monkeypatch.setattr(recent, "MEMORY_ROWS", 10)
    monkeypatch.setattr(archive, "STEP", 5)


@pytest.mark.parametrize("half_life", [None, 40])
@pytest.mark.parametrize("kind", [AdaptiveNB, MixedNB])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.usefixtures("few_in_memory")
def test_no_file_holds_an_erased_row(tmp_path, kind, half_life, seed):
    rng, kept = random.Random(seed), []
    for run in range(4):
        with Handler.open(tmp_path, kind(kinds=TEXT, half_life=half_life)) as handler:
            for i in range(1000 + 60 * run, 1060 + 60 * run):
                handler.handle(row(i, y=rng.random() < 0.7))
                kept.append(i)
                if rng.random() < 0.3:
                    handler.handle({"id": f"P{rng.choice(kept)}p", "y": rng.choice("ab")})
            if run == 2:
                handler.replace_model(1)
            handler.sync()
            gone = [kept.pop(rng.randrange(len(kept))) for _ in range(15)]
            assert all(holders(tmp_path, i) for i in gone)
            for i in gone:
                assert handler.handle({"erase": f"P{i}p"}) == {"id": f"P{i}p", "erasure": "pending"}
            handler.sync()
            assert not {i: names for i in gone if (names := holders(tmp_path, i))}
    assert len(list(tmp_path.glob("models/*.snb"))) == 4  # None was deleted for it.


@pytest.mark.parametrize("options", [{"half_life": 30}, {"max_features": 6}, {}])
def test_the_models_sample_has_no_copy_however_it_was_learned(options):
    """In runs of one class, with features that are dropped, and with text that nobody has named."""
    rng, handler = random.Random(0), Handler(AdaptiveNB(**options))
    for i in range(size := 1500 if "max_features" in options else 400):
        words = [f"w{rng.randrange(9)}" for _ in range(rng.choice([0, 0, 1, 3, 9]))]
        x = {"body": " ".join([*words, f"Quux{i}q"]), "n": rng.random(), f"f{i // 100}": 1}
        handler.handle({"id": i, "x": x, "y": "abc"[i // 100 % 3]})
        if i % 5 == 0:
            handler.handle({"id": rng.randrange(i + 1), "y": rng.choice("abc")})
    for i in range(300):
        assert handler.handle({"erase": i})["erasure"] == "complete"
    left = re.findall(rb"quux(\d+)q", pickle.dumps(handler).lower())
    assert set(map(int, left)) == set(range(300, size))


@pytest.mark.parametrize("size", [3, 40, 700])
def test_no_bin_tells_an_erased_number(size):
    def codebook(secret):
        rng, handler = random.Random(0), Handler(AdaptiveNB())
        for i in range(size):
            x = {"pay": rng.random() if i else secret}
            handler.handle({"id": i, "x": x, "y": "ab"[i % 2]})
        assert handler.handle({"erase": 0})["erasure"] == "complete"
        book = handler.model._learner.statistics.book
        return [bytes(array) for array in (book.edges, book.centres, book.origins, book.scales)]

    assert codebook(0.123456) == codebook(987654.0)


def test_every_version_is_as_if_the_row_had_never_come(tmp_path):
    rows = [row(i) for i in range(30)]
    for part in (rows[:10], rows[10:20], [*rows[20:], {"id": "P12p", "y": "a"}]):
        with Handler.open(tmp_path, MixedNB(kinds=TEXT)) as handler:
            list(map(handler.handle, part))
    del rows[12]
    with Handler.open(tmp_path, MixedNB()) as handler:
        handler.handle({"erase": "P12p"})
        assert_same(handler.model, trained(rows))
        handler.replace_model(2)
        assert_same(handler.model, trained(rows[:19]))
    for version, size in ((1, 10), (2, 19), (3, 29), (4, 29)):
        assert_same(load(tmp_path / f"models/{version}.snb"), trained(rows[:size]))
    assert not holders(tmp_path, 12)


@pytest.mark.usefixtures("few_in_memory")
def test_a_kill_at_any_step_neither_loses_nor_repeats_an_erasure(new_consumer, tmp_path):
    rows, source = [row(i) for i in range(100, 140)], tmp_path / "events"
    rows[5]["x"] = rows[6]["x"]  # So it could be unlearned twice.
    write(source, [*rows, {"id": "P110p", "x": {"n": "Q110q"}}])
    (first := new_consumer("first")).run(source, "--model", "mixed", "--text", "body")
    write(source, [{"erase": "P110p"}, {"erase": "P105p"}])
    expected = trained(rows[:5] + rows[6:10] + rows[11:])
    for step in count():
        consumer = new_consumer(str(step))
        shutil.copytree(first.state, consumer.state)
        if (child := os.fork()) == 0:
            try:
                _die_at(step)
                consumer.run(source)
            finally:
                os._exit(0)
        was_killed = os.waitpid(child, 0)[1]
        if any(each["id"] == "P110p" for each in consumer.predictions):
            assert holders(consumer.state, 110) <= {"erasures"}  # which has only the id
        consumer.run(source)
        assert not holders(consumer.state, 110)
        assert {each["id"] for each in consumer.predictions} == {"P110p", "P105p"}
        assert {each["erasure"] for each in consumer.predictions} == {"complete"}
        assert_same(consumer.handler.model, expected)
        assert_same(load(consumer.state / "models/1.snb"), expected)
        if not was_killed:
            break
    assert step > 10


def _die_at(step):
    calls, process = count(), os.getpid()

    def trapped(call, matters=lambda *_: True):
        def trap(*arguments, **options):
            if os.getpid() == process and matters(*arguments) and next(calls) == step:
                os._exit(9)
            return call(*arguments, **options)

        return trap

    for name in ("replace", "unlink", "write"):
        setattr(os, name, trapped(getattr(os, name)))
    writes = ("COMMIT", "VACUUM", "PRAGMA wal_checkpoint")
    database.Database.run = trapped(database.Database.run, lambda _, s, *__: s.startswith(writes))


def test_rows_that_have_moved_within_the_database_leave_no_copy(tmp_path, few_in_memory):
    rng = random.Random(0)
    with Handler.open(tmp_path, MultinomialNB()) as handler:
        for i in range(6000):
            handler.handle({"id": i, "x": f"<{i}>" + "x" * rng.randrange(200)})
        gone = rng.sample(range(6000), 5000)
        for part in (gone[:2500], gone[2500:]):
            list(map(handler.handle, ({"erase": i} for i in part)))
            handler.sync()
        stored = b"".join(path.read_bytes() for path in tmp_path.glob("rows.*"))
    left = {int(each.partition(b">")[0]) for each in stored.split(b"<") if _is_mark(each)}
    assert left and not left.intersection(gone)


def _is_mark(data):
    number, _, rest = data.partition(b">")
    return number.isdigit() and rest[:3] == b"xxx"


def test_dead_letters_lose_only_that_row_and_go_on_being_written(consumer, tmp_path):
    source = tmp_path / "events"
    bad = ['{"x": {"body": "Q1q"}, "id": "P1p", oops', {"id": "P1p", "y": "a"}, "other"]
    write(source, [row(2), *bad])
    process = consumer.start(source, "--follow", "--checkpoint-seconds", 0.05)
    wait_until(lambda: len(consumer.dead_letters) == 3)
    shutil.copy(consumer.state / "dead-letters.jsonl", consumer.state / "dead-letters.jsonl.1")
    write(source, [{"erase": "P1p"}])
    wait_until(lambda: len(consumer.predictions) == 2)
    assert consumer.predictions[1]["erasure"] == "unknown"
    assert "no kept row has this id" in consumer.predictions[1]["reason"]
    write(source, ["later"])
    wait_until(lambda: [each["event"] for each in consumer.dead_letters] == ["other", "later"])
    process.terminate()
    assert process.wait() == 0
    assert not holders(consumer.state, 1)


def test_serve_answers_once_it_is_complete_and_edit_reaches_it(serve, streamnb, tmp_path):
    server = serve("--text", "body")
    server.post([row(i) for i in range(20)])
    assert server.post({"erase": "P3p"}).json() == {"id": "P3p", "erasure": "complete"}
    assert not holders(server.state, 3)
    assert "Erased 'P4p'" in streamnb("edit", server.state, "--erase", "P4p")
    assert not holders(server.state, 4)
    server.kill()
    said = streamnb("edit", server.state, "--erase", "P5p", "--erase", "P4p", code=1)
    assert "Erased 'P5p'" in said and "'P4p': no kept row has this id" in said
    assert not holders(server.state, 5)
    assert sum(Handler.restore(server.state).model.class_counts.values()) == 17


def test_serve_goes_on_while_the_versions_are_rewritten(serve, streamnb):
    server = serve("--text", "body")
    server.post([row(i) for i in range(20)])
    streamnb("restore", server.state, streamnb("edit", server.state, "--rename", "a=c").split()[-1])
    # The child that reads this version gets no further until it is given the bytes.
    data = (version := server.state / "models/1.snb").read_bytes()
    version.unlink()
    os.mkfifo(version)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(streamnb, "edit", server.state, "--erase", "P3p")
        with open(version, "wb") as pipe:
            assert "prediction" in server.post(row(20)).json()
            second = pool.submit(server.post, {"erase": "P4p"})
            wait_until(lambda: Handler.restore(server.state).stats()["erasures"] == 2)
            assert not (first.done() or second.done())
            pipe.write(data)
        assert "Erased" in first.result() and not holders(server.state, 3)
        assert second.result().json()["erasure"] == "complete"
    assert not holders(server.state, 4)
    assert sum(load(version).class_counts.values()) == 18


def test_a_version_that_a_child_cannot_rewrite_is_deleted(tmp_path, caplog):
    with Handler.open(tmp_path, MixedNB(kinds=TEXT)) as handler:
        list(map(handler.handle, map(row, range(10))))
    with open(tmp_path / "models/1.snb", "r+b") as file:
        file.truncate(file.seek(-9, os.SEEK_END))
    with Handler.open(tmp_path, MixedNB()) as handler:
        handler.handle({"erase": "P3p"})
        handler.sync()
        assert not holders(tmp_path, 3) and "version 1 is deleted" in caplog.text


def test_a_version_of_unknown_rows_is_deleted_and_a_foreign_one_is_not(tmp_path, caplog):
    with Handler.open(tmp_path, MixedNB(kinds=TEXT)) as handler:
        list(map(handler.handle, map(row, range(10))))
        handler.replace_model(trained([row(20)]))
        for suffix in ("snb", "json"):  # as a kill can leave them
            shutil.copy(tmp_path / f"models/1.{suffix}", tmp_path / f"models/7.{suffix}")
        shutil.copy(tmp_path / "models/1.snb", tmp_path / "models/8.snb")
        handler.handle({"erase": "P3p"})
    assert not holders(tmp_path, 3)
    assert sorted(path.stem for path in tmp_path.glob("models/*.snb")) == ["1", "2"]
    assert "version 7 is deleted" in caplog.text


def test_a_model_that_is_held_still_forgets_too(tmp_path):
    with Handler.open(tmp_path, MixedNB(kinds=TEXT)) as handler:
        list(map(handler.handle, map(row, range(10))))
    with Handler.open(tmp_path, MixedNB(), learns=False) as handler:
        handler.handle({"erase": "P9p"})
        answer = handler.handle({"x": row(9)["x"]})["probabilities"]
    assert answer == pytest.approx(trained(map(row, range(9))).predict_proba_one(row(9)["x"]))


def test_in_memory_it_is_complete_at_once_or_says_why_not():
    handler = Handler(MixedNB(kinds=TEXT), max_correctable=3)
    list(map(handler.handle, map(row, range(5))))
    assert handler.handle({"erase": "P4p"})["erasure"] == "complete"
    assert handler.handle({"erase": "P0p"})["erasure"] == "unknown"
    handler.model.unlearn_one(row(3)["x"], row(3)["y"])
    assert handler.handle({"erase": "P3p"})["erasure"] == "failed"
    assert "prediction" in handler.handle(
        {"x": {}, "erase": "P2p"}
    )  # A row's other keys are its own.
    for bad in (None, " ", ["P2p"]):
        with pytest.raises((ValueError, TypeError), match='"erase"'):
            handler.handle({"erase": bad})


@pytest.mark.parametrize("first", [None, 7_000_000_000])
@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.usefixtures("few_in_memory")
def test_an_unknown_id_rewrites_the_folder_only_if_a_file_holds_it(tmp_path, first, is_saved):
    def key(i):
        return f"P{i}p" if first is None else first + i

    handler, told = Handler.open(tmp_path, MultinomialNB(), max_waiting=30), []
    for i in range(100, 170):
        handler.handle({"id": key(i), "x": f"Q{i}q"})
        if i == 125 and is_saved:
            handler.close()
            handler = Handler.open(tmp_path, MultinomialNB())
    handler.sync()
    handler._store.eraser.tell, snapshot = told.extend, (tmp_path / "checkpoint").read_bytes()
    handler.handle({"erase": key(999)})
    handler.sync()
    assert (tmp_path / "checkpoint").read_bytes() == snapshot
    assert not handler._store.eraser.pending
    assert holders(tmp_path, 103)  # though it has expired
    handler.handle({"erase": key(103)})
    handler.sync()
    assert not holders(tmp_path, 103)
    assert [(each["id"], each["erasure"]) for each in told] == [
        (key(i), "unknown") for i in (999, 103)
    ]
    handler.handle({"erase": key(998)})
    handler.sync()
    handler._abandon()
    (tmp_path / "dead-letters.jsonl").write_text(
        json.dumps({"event": json.dumps({"id": key(998)})}) + "\n"
    )
    Handler.open(tmp_path, MultinomialNB()).close()
    assert (tmp_path / "dead-letters.jsonl").read_text()  # It came after the erasure.


@pytest.mark.parametrize("erase", [{"erase": "P1p", "tenant": "ann"}, {"erase_tenant": "ann"}])
@pytest.mark.parametrize("is_known", [False, True])
def test_a_dead_letter_that_may_be_of_the_erased_loses_its_text(
    consumer, tmp_path, erase, is_known
):
    source, long, owner = tmp_path / "events", "Q1q " * 900, {"id": "P1p", "tenant": "ann"}
    doubtful = [
        {"x": {"body": long}, **owner},
        {"x": {"id": 5, "tenant": "bo", "body": long}, **owner},
        '{"x": {"body": "Q1q"}, "id": "P1',
        json.dumps(json.dumps(row(1) | owner)),
    ]
    others = [{"id": "P2p", "tenant": "bo", "x": {"body": "Q2q " * 900}}, "other"]
    write(source, [row(3), *[row(1) | owner] * is_known, *doubtful, *others])
    consumer.run(source, "--max-event-bytes", 2000, "--tenant", "tenant")
    before = consumer.dead_letters
    for count_of_warnings in (1, 0):
        write(source, [erase])
        said = consumer.run(source, "--max-event-bytes", 2000)
        assert said.count("4 dead letters lose their text") == count_of_warnings
    assert not holders(consumer.state, 1)
    assert consumer.dead_letters[4:] == before[4:]
    for letter, earlier in zip(consumer.dead_letters[:4], before, strict=False):
        assert (letter["origin"], letter["event"]) == (earlier["origin"], "")
        assert letter["reason"].startswith(earlier["reason"]) and "erasure" in letter["reason"]


@pytest.mark.parametrize("kind", [AdaptiveNB, MixedNB])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("few_in_memory")
def test_every_row_that_has_had_the_id_is_erased(tmp_path, kind, seed):
    rng, owners = random.Random(seed), {}
    options = {"label_timeout": 60, "default_label": "a"} if seed else {}
    for run in range(3):
        with Handler.open(tmp_path, kind(kinds=TEXT), **options) as handler:
            for i in range(100 + 50 * run, 150 + 50 * run):
                owners[i] = rng.randrange(20)
                handler.handle(row(i, y=rng.random() < 0.6) | {"id": owners[i], "time": 3 * i})
                handler.handle({"id": rng.choice(list(owners.values())), "y": rng.choice("ab")})
    told = []
    with Handler.open(tmp_path, kind()) as handler:
        handler._store.eraser.tell = told.extend
        list(map(handler.handle, ({"erase": key} for key in range(10))))
        handler.sync()
        assert told == [{"id": key, "erasure": "complete"} for key in range(10)]
        assert not [i for i in owners if owners[i] < 10 and holders(tmp_path, i)]
        list(map(handler.handle, ({"erase": key} for key in range(10, 20))))
        assert not handler.model.class_counts
    assert not any(load(path).class_counts for path in tmp_path.glob("models/*.snb"))


def test_an_erasure_that_cannot_reach_an_earlier_row_is_not_complete():
    handler = Handler(MixedNB(kinds=TEXT), max_correctable=2)
    list(map(handler.handle, (row(i) | {"id": 7} for i in range(4))))
    handler.handle(row(4, y=False) | {"id": 7})
    report = handler.handle({"erase": 7})
    assert report["erasure"] == "failed" and "earlier row" in report["reason"]
    assert_same(handler.model, trained(map(row, range(2))))


@pytest.mark.parametrize("flag", [True, 1])
def test_erase_is_no_flag_beside_an_id(flag):
    handler = Handler(MixedNB())
    for identity in (1, 15):
        handler.handle({"id": identity, "x": {"plan": "pro"}, "y": "stays"})
    with pytest.raises(ValueError, match="takes the id of the row"):
        handler.handle({"id": 15, "erase": flag})
    assert handler.handle({"id": 15, "erase": "15"})["erasure"] == "complete"
    assert handler.model.class_counts == {"stays": 1}
