"""A state holds raw events, so it is its owner's unless it was shared on purpose."""

import os

import pytest
from click.testing import CliRunner

from streamnb import MixedNB
from streamnb.consume import Handler
from streamnb.consume.handler import recent
from streamnb.consume.store import keeper
from streamnb.replay.cli import main


@pytest.fixture(autouse=True)
def usual_umask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o755)
    before = os.umask(0o022)
    yield
    os.umask(before)


def consume(*flags):
    with open("events", "a") as file:
        file.write('{"x": {"plan": "pro"}, "y": "stays"}\nno event\n')
    result = CliRunner().invoke(main, ["consume", "events", "--state", "state", *flags])
    assert result.exit_code == 0, result.output


def mode(path):
    return path.stat().st_mode & 0o777


def modes(folder):
    return {str(path.relative_to(folder)): mode(path) for path in folder.rglob("*")}


def expected(folder_mode):
    files = ["checkpoint", "lock", "dead-letters.jsonl", "models/1.snb", "models/1.json"]
    return dict.fromkeys(files, folder_mode & 0o666) | {"models": folder_mode}


def test_a_new_state_is_private(tmp_path):
    consume("--output", "answers")
    assert (mode(tmp_path / "state"), modes(tmp_path / "state")) == (0o700, expected(0o700))
    assert mode(tmp_path / "answers") == 0o644


@pytest.mark.parametrize(("given", "followed"), [(0o755, 0o700), (0o750, 0o750), (0o770, 0o770)])
def test_files_follow_a_folder_that_was_shared_with_a_group(given, followed, tmp_path):
    (state := tmp_path / "state").mkdir()
    state.chmod(given)
    consume()
    assert (mode(state), modes(state)) == (given, expected(followed))


def test_a_replaced_file_keeps_its_mode_and_a_version_follows_its_folder(tmp_path):
    consume()
    (tmp_path / "state/checkpoint").chmod(0o664)
    (tmp_path / "state/models").chmod(0o755)
    consume()
    changed = {"checkpoint": 0o664, "models": 0o755, "models/2.snb": 0o644, "models/2.json": 0o644}
    assert modes(tmp_path / "state") == expected(0o700) | changed


def test_raw_events_are_private_outside_a_state_folder_too(tmp_path):
    consume("--dead-letters", "rejects")
    Handler(MixedNB()).checkpoint("own")
    assert mode(tmp_path / "rejects") == mode(tmp_path / "own") == 0o600


def test_the_journal_and_what_a_child_writes_are_private(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "VERSION_SECONDS", -1)
    monkeypatch.setattr(recent, "MEMORY_ROWS", 0)
    with Handler.open(tmp_path, MixedNB()) as handler:
        for number in range(300):
            handler.handle({"id": number, "x": {"plan": "pro"}, "y": "stays"})
        handler.sync(1)
        assert {mode(path) for path in tmp_path.glob("rows.*")} == {0o600}
        handler._abandon()
    found = modes(tmp_path)
    assert found.pop("models") == 0o700
    assert set(found.values()) == {0o600}
    assert "models/1.snb" in found and any(name.startswith("journal") for name in found)
