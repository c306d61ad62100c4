"""Kept rows beyond those that memory holds."""

import copy
import json
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from kill_repeatedly import content, event_stream

from streamnb import MixedNB
from streamnb.consume import Handler
from streamnb.consume.handler import archive, recent, teacher
from streamnb.consume.store import store as storing

RED = {"colour": "red"}


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(recent, "MEMORY_ROWS", 5)
    monkeypatch.setattr(archive, "STEP", 4)


def waiting(handler, start, stop):
    for number in range(start, stop):
        handler.handle({"id": number, "x": {"note": f"row {number}."}})


def snapshot(handler):
    handler._entry_seconds = 100 * storing.REPLAY_SECONDS
    handler.sync()


def on_disk(folder):
    (path,) = folder.glob("rows.*.db")
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as connection:
        return connection.execute("SELECT count(*) FROM waiting").fetchone()[0]


def test_labels_that_come_110_000_rows_late_are_all_learned(consumer, tmp_path):
    rows = [{"id": number, "x": {"n": number % 7}} for number in range(110_000)]
    labels = [{"id": number, "y": "ab"[number % 2]} for number in range(0, 110_000, 10)]
    for events in (rows, labels):
        with open(tmp_path / "e", "a") as file:
            file.writelines(json.dumps(event) + "\n" for event in events)
        consumer.run(tmp_path / "e", "--model", "mixed")
    stats = consumer.handler.stats()
    assert [stats[name] for name in ("learned", "expired", "unmatched")] == [11_000, 0, 0]


@pytest.mark.parametrize("seed", range(8))
def test_no_result_depends_on_where_the_rows_are(tmp_path, monkeypatch, seed):
    """With crashes, rewinds, snapshots, other models, odd ids and a clock that leaps."""
    rng = random.Random(seed)
    options = {"max_waiting": rng.choice([40, 1000]), "max_correctable": 60, "keep_models": 0}
    options |= {"label_timeout": 200, "default_label": "a" if seed % 2 else None}
    plain = Handler(MixedNB(kinds={"body": "text"}, max_vocabulary=10**6, max_features=99))
    plain._change_policy(**options)
    monkeypatch.setattr(recent, "MEMORY_ROWS", 5)
    monkeypatch.setattr(archive, "STEP", 4)
    handler, now = Handler.open(tmp_path, copy.deepcopy(plain.model), **options), 0
    for number, event in zip(range(1500), event_stream(rng), strict=False):
        identity = event["id"] % 700
        event["id"] = [identity, f"k\0{identity}", 9_500_000_000_000_000_000 + identity][
            identity % 3
        ]
        now += rng.choice([1] * 300 + [-500, 150])
        event["time"] = now + 10**6 * (number % 400 > 396)
        found, expected = handler.handle(event), plain.handle(event)
        assert found is expected or found.items() >= expected.items()
        if (chance := rng.random()) < 0.03:
            snapshot(handler)
        elif chance < 0.05:
            handler.sync()
            handler.handle({"id": event["id"], "y": "forgotten"})
            waiting(handler, 5000, 5020)
            if chance < 0.04:
                handler._store.rewind()
            else:
                handler._abandon()
                handler = Handler.open(tmp_path, MixedNB)
        elif chance < 0.053:
            for each in (handler, plain):
                each.replace_model(MixedNB(kinds={"body": "text"}, max_vocabulary=99))
    handler.sync()
    assert on_disk(tmp_path) > 0
    for other in (handler, Handler.restore(tmp_path), copy.deepcopy(handler)):
        assert content(other)[::2] == content(plain)[::2]
    handler.close()


def test_a_snapshot_does_not_grow_with_the_rows(tmp_path, little_memory):
    sizes = []
    for start, stop in [(1000, 2100), (2100, 5100)]:
        with Handler.open(tmp_path, MixedNB()) as handler:
            waiting(handler, start, stop)
        sizes.append((tmp_path / "checkpoint").stat().st_size)
    assert sizes[1] < sizes[0] + 500


def test_rows_that_have_gone_leave_the_file(tmp_path, little_memory):
    with Handler.open(tmp_path, MixedNB(), max_waiting=100, max_correctable=0) as handler:
        for start in range(0, 3000, 50):
            waiting(handler, start, start + 50)
            for number in range(start, start + 30):
                handler.handle({"id": number, "y": "a"})
            snapshot(handler)
            handler._store._wait()
        assert on_disk(tmp_path) < 300
        assert len(handler._waiting.archive.extent.changes) < 150
    assert b"row 40." not in b"".join(path.read_bytes() for path in tmp_path.glob("rows.*"))


def test_a_backup_is_whole_and_can_take_a_folders_place(tmp_path, little_memory):
    state, backup = tmp_path / "state", tmp_path / "backup"
    with Handler.open(state, MixedNB()) as handler:
        waiting(handler, 0, 100)
        handler.sync(7)
        snapshot(handler)
        handler._store._wait()
        copied, expected = Handler.restore(state), content(handler)
        for number in range(100):  # The copy is not affected.
            handler.handle({"id": number, "y": "a"})
            snapshot(handler)
        copied.checkpoint(backup, copied.position)
    (old,) = state.glob("rows.*")
    shutil.copy(backup, state / "checkpoint")
    with Handler.open(state, MixedNB()) as handler:
        assert (content(handler), handler.position, old.exists()) == (expected, 7, False)


@pytest.mark.parametrize("fault", ["missing", "older", "newer", "corrupt", "malformed"])
def test_a_file_that_does_not_match_is_refused_by_name(tmp_path, little_memory, fault):
    state, copies = tmp_path / "state", []
    for start in (0, 100):
        with Handler.open(state, MixedNB()) as handler:
            waiting(handler, start, start + 100)
        (path,) = state.glob("rows.*")
        copies.append((path.read_bytes(), (state / "checkpoint").read_bytes()))
    if fault == "missing":
        path.unlink()
    elif fault == "newer":
        (state / "checkpoint").write_bytes(copies[0][1])
    else:
        damaged = copies[1][0].replace(b"row 7.", b"row 8.")
        path.write_bytes({"older": copies[0][0], "corrupt": damaged}.get(fault, b"x" * 5000))
    said = f"{path.name}.*{fault}|(corrupt|not a database).*{path.name}"
    with pytest.raises((ValueError, OSError), match=said), Handler.open(state, MixedNB) as handler:
        handler.handle({"id": 7, "y": "a"})


def test_nothing_is_committed_once_the_file_cannot_be_written(tmp_path, little_memory):
    handler = Handler.open(tmp_path, MixedNB())
    waiting(handler, 0, 100)
    handler.sync(100)
    handler._database.run("PRAGMA max_page_count = 1")
    with pytest.raises(OSError, match=r"full.*rows\."):
        waiting(handler, 100, 5000)
    with pytest.raises(OSError, match="full"):
        handler.sync(5000)
    handler._abandon()
    with Handler.open(tmp_path, MixedNB()) as handler:
        assert (handler.position, handler.stats()["waiting"]) == (100, 100)


@pytest.mark.parametrize("release", ["release-1", "release-2"])
def test_an_older_folder_gets_the_new_limit(tmp_path, release):
    old = Path(__file__).parents[1] / "compatibility" / release / "consumer"
    state = shutil.copytree(old, tmp_path / "state")
    before = content(Handler.restore(state))
    with Handler.open(state, MixedNB) as handler:
        assert (handler._policy.max_waiting, content(handler)[::2]) == (10**7, before[::2])
    Handler.open(state, MixedNB, max_waiting=100_000).close()
    assert Handler.restore(state)._policy.max_waiting == 100_000


@pytest.mark.parametrize(("events", "learned"), [(98, 1), (99, 0)])
def test_a_label_without_a_row_expires(monkeypatch, events, learned):
    monkeypatch.setattr(teacher, "EARLY_EVENTS", 100)
    handler = Handler(MixedNB())
    for event in [{"id": 1, "y": "a"}, *[{"x": RED}] * events, {"id": 1, "x": RED}]:
        handler.handle(event)
    assert (handler.stats()["learned"], handler.stats()["unmatched"]) == (learned, 1 - learned)
