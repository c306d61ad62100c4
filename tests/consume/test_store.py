"""The journal and the snapshots of a state folder, whole and damaged."""

import errno
import fcntl
import json
import os
import random
import shutil
import signal
import time
import tracemalloc
from types import SimpleNamespace

import pytest
from kill_repeatedly import content, synthetic_events

from streamnb import AdaptiveNB, MixedNB, MultinomialNB
from streamnb._core.engine import state
from streamnb._models.registry import ONE_LABEL
from streamnb._storage import atomic
from streamnb.consume import Handler
from streamnb.consume._inner import opening
from streamnb.consume.handler import learner
from streamnb.consume.store import checkpoint, journal, recovery, rules
from streamnb.consume.store import store as storing

EVENTS = [json.dumps(event).encode() for event in synthetic_events(200, random.Random(0))]
NOW = time.time()
STEP = 20  # events in a commit


def new_handler():
    return Handler(AdaptiveNB(kinds={"body": "text"}, max_vocabulary=10**6, max_features=99))


def unbroken(count):
    handler = new_handler()
    rules.bound(handler.model)
    handler._apply(["now", NOW])
    for event in EVENTS[:count]:
        handler.handle(event)
    return content(handler)


@pytest.fixture
def store(tmp_path):
    with (
        pytest.MonkeyPatch.context() as patch,
        opening(tmp_path / "state", lambda: new_handler().model, None, {}) as store,
    ):
        patch.setattr(learner, "wall_clock", SimpleNamespace(time=lambda: NOW))
        store.commit(0)
        yield store


def commit(store, seconds=0.0):
    """Add the next events, as if they had taken that long. Give the journal's size."""
    start = store.handler.position
    events = EVENTS[start : start + STEP]
    for event in events:
        store.handler.handle(event)
    store.handler._entry_seconds = seconds
    store.commit(start + STEP)
    return sum(path.stat().st_size for path in journal.segments(store.folder))


def fail_to_write(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "")

    monkeypatch.setattr(checkpoint, "write_to", full)


def test_a_commit_writes_its_events_and_leaves_the_snapshot(store):
    snapshot = (store.folder / "checkpoint").read_bytes()
    for _ in range(5):
        size = commit(store)
    assert (store.folder / "checkpoint").read_bytes() == snapshot
    assert size < 1.5 * sum(map(len, EVENTS[:100]))
    restored = Handler.restore(store.folder)
    assert (restored.position, content(restored)) == (100, unbroken(100))
    assert checkpoint.describe(store.folder)["events"] == 100


def test_a_snapshot_replaces_the_journal_before_it(store):
    commit(store)
    commit(store, storing.REPLAY_SECONDS)
    commit(store)  # while the snapshot is being written
    store.close()
    assert len(journal.segments(store.folder)) == 1
    alone = shutil.copy(store.folder / "checkpoint", store.folder.parent / "copy")
    assert content(Handler.restore(alone)) == unbroken(40)
    assert content(Handler.restore(store.folder)) == unbroken(60)


@pytest.mark.parametrize("cause", ["No space left", "signal 9"])
def test_a_failed_snapshot_loses_nothing(store, monkeypatch, caplog, cause):
    if cause == "signal 9":
        monkeypatch.setattr(checkpoint, "write_to", lambda *_: signal.raise_signal(signal.SIGKILL))
    else:
        fail_to_write(monkeypatch)
    commit(store, storing.REPLAY_SECONDS)
    commit(store)
    store.close()
    assert cause in caplog.text
    assert not list(store.folder.glob("*.partial"))
    assert content(Handler.restore(store.folder)) == unbroken(40)


@pytest.fixture(params=["model", "rows"])
def unreadable(request, store, monkeypatch):
    """From now on, a part of each snapshot has a good checksum and is refused on loading."""
    dump = state.dump
    commit(store)
    if request.param == "model":
        monkeypatch.setattr(state, "dump", lambda model: dump(model) | {"rows": -1})
    else:
        monkeypatch.setattr(Handler, "_rows", lambda _, whole: iter([{"store": "waiting"}]))
    return monkeypatch


def test_a_snapshot_that_does_not_open_replaces_nothing(store, unreadable, caplog):
    before = (store.folder / "checkpoint").read_bytes()
    commit(store, storing.REPLAY_SECONDS)
    commit(store)
    store.close()
    assert "could not be read back" in caplog.text
    for save in (
        store.end,
        lambda: store.commit(60),
        lambda: store.handler.checkpoint(store.folder / "backup"),
    ):
        with pytest.raises(OSError, match="could not be read back"):
            save()
    unreadable.undo()
    assert (store.folder / "checkpoint").read_bytes() == before
    assert not list(store.folder.glob("*.partial"))
    assert content(Handler.restore(store.folder)) == unbroken(60)
    commit(store)
    assert content(Handler.restore(store.folder)) == unbroken(80)


@pytest.mark.parametrize("unreadable", ["model"], indirect=True)
def test_a_version_that_does_not_open_is_not_kept(store, unreadable, caplog):
    store._keeper.start(store.handler)
    store.close()
    store._keeper.end(store.handler)
    assert caplog.text.count("could not be kept: what was written could not be read back") == 2
    assert not list((store.folder / "models").iterdir())


@pytest.mark.parametrize("field", ["tokens", "sizes", "classes", "counts", "ranks"])
def test_reading_back_checks_the_end_of_a_large_vocabulary(field, tmp_path, monkeypatch):
    handler, dump = Handler(MultinomialNB(max_vocabulary=10**6)), state.dump
    handler.handle({"x": " ".join(f"w{number}" for number in range(50_000)), "y": "a"})
    handler.handle({"x": "last", "y": "b"})
    handler.checkpoint(tmp_path)

    def damaged(model):
        whole = dump(model)
        table = whole["features"][0]["state"]
        place = table["eviction"] if field == "ranks" else table
        place[field] = place[field][:-1] + b"\x80" + b"\xff" * (field == "tokens")
        return whole

    monkeypatch.setattr(state, "dump", damaged)
    with pytest.raises(OSError, match=r"read back.*invalid"):
        handler.checkpoint(tmp_path)


def test_reading_back_runs_no_function_of_the_users(tmp_path):
    calls = []

    def encode(texts):
        calls.append(texts)
        return [[len(text), 1.0] for text in texts]

    handler = Handler(AdaptiveNB(kinds={"body": "text"}, tokenizer=str.split, encoder=encode))
    handler.handle({"x": {"body": "refund please"}, "y": "a"})
    handler.checkpoint(tmp_path)
    assert calls == [["refund please"]]


def test_a_torn_tail_is_dropped(store):
    start, end = commit(store), commit(store)
    (path,) = journal.segments(store.folder)
    data, sector = path.read_bytes(), (start // 512 + 2) * 512
    short = [data[:size] for size in (start + 1, start + 19, start + 20, end - 1)]
    # A power cut can leave a file at its new size, with some sectors never written.
    holes = [data[:start].ljust(end, b"\0"), data[:sector] + bytes(512) + data[sector + 512 :]]
    expected = unbroken(STEP)
    for torn in short + holes:
        path.write_bytes(torn)
        assert content(Handler.restore(store.folder)) == expected


def test_any_other_damage_is_refused_by_name(store):
    starts = [0, commit(store), commit(store)]
    commit(store)
    (path,) = journal.segments(store.folder)
    data = path.read_bytes()
    for start in starts:  # The last record too: it is whole, so it may have been acknowledged.
        for place in [*range(start, start + 21), start + 1000]:
            path.write_bytes(data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :])
            with pytest.raises(ValueError, match=f"{path.name}: .* corrupt at byte {start}\\."):
                Handler.restore(store.folder)
    os.truncate(path, starts[-1])  # as the message advises
    assert content(Handler.restore(store.folder)) == unbroken(40)


@pytest.mark.parametrize("fault", ["first gone", "last gone", "first short"])
def test_a_segment_that_is_gone_or_short_is_refused(store, monkeypatch, fault):
    fail_to_write(monkeypatch)
    size = commit(store)
    commit(store, storing.REPLAY_SECONDS)
    commit(store)
    store.close()
    path = journal.segments(store.folder)[fault.startswith("last")]
    path.unlink() if fault.endswith("gone") else os.truncate(path, size)
    with pytest.raises(ValueError, match=f"{path.name}( is missing|: the journal is corrupt)"):
        Handler.restore(store.folder)


def test_nothing_is_committed_to_a_deleted_journal(store):
    journal.segments(store.folder)[0].unlink()
    with pytest.raises(FileNotFoundError, match="journal"):
        commit(store)


def test_a_rewind_goes_back_to_the_last_commit_and_no_counter_falls(store):
    commit(store)
    store.handler.handle(EVENTS[STEP])
    shown = store.committed
    store.rewind()
    assert shown == store.committed == store.handler.stats()
    commit(store)
    assert content(Handler.restore(store.folder)) == content(store.handler) == unbroken(40)


def test_the_journal_is_synced_before_a_commit_returns(store, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_size))
    assert [commit(store)] == synced


def test_on_macos_a_sync_reaches_the_medium(store, monkeypatch):
    calls = []
    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: calls.append(command))
    commit(store)
    assert calls == [51]


def test_large_events_bring_a_snapshot_however_quick_they_are(store):
    store.handler._entry_bytes = 2**26
    store.commit(1)
    store.close()
    assert [path.stat().st_size for path in journal.segments(store.folder)] == [0]


@pytest.mark.parametrize("model", [AdaptiveNB, MixedNB])
def test_a_snapshots_child_lets_go_of_the_model(model):
    words = " ".join(f"w{number}" for number in range(50_000))
    tracemalloc.start()
    try:
        handler = Handler(model(kinds={"body": "text"}))
        handler.handle({"x": {"body": words}, "y": "a"})
        held = tracemalloc.get_traced_memory()[0]
        recovery.spent_model(handler, {})
        assert tracemalloc.get_traced_memory()[0] < held / 5
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", sorted(ONE_LABEL))
def test_a_spent_model_is_stored_as_any_other(name):
    handler = Handler(ONE_LABEL[name]())
    for n in range(300):
        x = {"p": f"v{n % 7}", "q": f"v{n % 5}"}
        handler.handle({"x": {"n": n / 3} if name == "gaussian" else x, "y": f"c{n % 4}"})
    whole = b"".join(handler.model._snapshot_pieces(whole=True))
    assert whole == b"".join(recovery.spent_model(handler, {}))
