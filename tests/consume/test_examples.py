import runpy
from pathlib import Path

import pytest

from streamnb.consume import Handler

EXAMPLES = Path(__file__).parents[2] / "examples"


def main_of(name):
    return runpy.run_path(EXAMPLES / name)["main"]


def test_the_plain_loop_resumes(tmp_path, capsys):
    main = main_of("consumer_loop.py")
    main(tmp_path / "state", 250)
    main(tmp_path / "state", 400)
    stats = Handler.restore(tmp_path / "state").stats()
    assert (stats["learned"], stats["duplicates"]) == (400, 0)
    assert stats["accuracy"] > 0.8
    assert "starting at order 250" in capsys.readouterr().out


def test_the_asyncio_consumer_joins_every_late_label(tmp_path):
    main_of("consumer_asyncio.py")(tmp_path / "state")
    stats = Handler.restore(tmp_path / "state").stats()
    assert (stats["learned"], stats["waiting"], stats["unmatched"]) == (500, 0, 0)
    assert stats["recent_accuracy"] > 0.7


def test_the_stream_processor_resumes_with_its_handlers(tmp_path):
    testing = pytest.importorskip("bytewax.testing")
    from bytewax.recovery import RecoveryConfig, init_db_dir

    example, answers = runpy.run_path(EXAMPLES / "stream_processor.py"), []
    events = list(example["orders"](300))
    # The first run ends between a row and its label.
    source = testing.TestingSource([*events[:401], testing.TestingSource.EOF(), *events[401:]])
    init_db_dir(tmp_path, 1)
    for count in (201, 300):
        flow = example["build"](source, testing.TestingSink(answers))
        testing.run_main(flow, recovery_config=RecoveryConfig(tmp_path))
        assert len(answers) == count
    labels = {event["id"]: event["y"] for event in events if "y" in event}
    assert not any("unsure" in answer for _, answer in answers[201:])
    assert sum(answer["prediction"] == labels[answer["id"]] for _, answer in answers[201:]) > 90


def test_the_spam_filter_changes_its_mind_once(capsys):
    main_of("spam_filter.py")()
    assert capsys.readouterr().out.splitlines() == [
        "a message like no other: unsure",
        "before the correction: spam",
        "after the correction: ham",
        "corrections applied: 1",
    ]
