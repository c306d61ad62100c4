"""`streamnb consume` on files and pipes."""

import csv
import json
import os
import re
import resource
import signal
import subprocess
import sys
import urllib.request
from types import SimpleNamespace

import pytest
from brokers import wait_until
from click.testing import CliRunner

from streamnb import MixedNB
from streamnb._models.registry import ONE_LABEL
from streamnb.consume import Handler
from streamnb.consume.store import folder as _state
from streamnb.consume.store.store import Store
from streamnb.replay.cli import main

OFTEN = ("--checkpoint-seconds", "0.02")


def lines(events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def append(path, content):
    with open(path, "ab") as file:
        file.write(content if isinstance(content, bytes) else lines(content))


def streamnb(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.fixture
def events(tmp_path, rows):
    """A file of ten events."""
    append(tmp_path / "events.jsonl", rows(0, 10))
    return tmp_path / "events.jsonl"


def test_a_file_resumes_where_it_ended_even_if_moved(consumer, events, rows):
    assert "10 events" in consumer.run(events)
    consumer.run(events)
    append(events, rows(10, 15))
    assert "at line 10" in consumer.run(events.rename(events.with_name("moved.jsonl")))
    assert [p["id"] for p in consumer.predictions] == list(range(15))


def test_files_as_people_save_them(consumer, new_consumer, events, tmp_path):
    untidy = tmp_path / "untidy.jsonl"
    content = events.read_bytes().rstrip().replace(b"\n", b"\r\n \r\n\n")
    untidy.write_bytes(b"\xef\xbb\xbf" + content)
    other = new_consumer("other")
    consumer.run(events)
    other.run(untidy)
    assert (other.predictions, other.dead_letters) == (consumer.predictions, [])
    append(untidy, b"\nnonsense\n")
    assert "line 29: the event is not JSON" in other.run(untidy, code=1)


def test_a_half_written_line_waits_for_its_end(consumer, events):
    append(events, b'{"id": 10, "x": {"n"')
    assert "left for the next run" in consumer.run(events)
    append(events, b': 1}, "y": "a"}\n')
    consumer.run(events)
    assert (consumer.saved("learned"), consumer.dead_letters) == (11, [])


def test_bad_events_are_dead_letters_and_the_rest_goes_on(consumer, events, rows):
    bad = {
        b"\x1b[2Jnonsense": "not JSON",
        b"\xff\xfe": "not UTF-8",
        b"[" * 200_000: "nested too deeply",
        b'{"x": {"n": "%s"}}' % (b"9" * 300_000): "larger than 250000 bytes",
        b'{"x": {"n": "many"}, "y": "a"}': "'n'",
        b'{"id": 99, "y": "a"}': "no row has this id",
    }
    append(events, b"\n".join(bad) + b"\n" + lines(rows(10, 12)))
    assert "\x1b" not in consumer.run(events, "--max-event-bytes", 250_000)
    append(events, rows(12, 13))
    consumer.run(events)
    assert consumer.saved("learned") == 13
    for number, (letter, reason) in enumerate(
        zip(consumer.dead_letters, bad.values(), strict=True)
    ):
        assert reason in letter["reason"]
        assert letter["origin"].endswith(f"line {number + 11}")
    assert consumer.dead_letters[4]["event"] == '{"x": {"n": "many"}, "y": "a"}'


def test_checkpoints_come_by_count(consumer, events, monkeypatch):
    saved, commit = [], Store.commit

    def noting(store, position):
        saved.append(store.handler.stats()["events"])
        commit(store, position)

    monkeypatch.setattr(Store, "commit", noting)
    consumer.run(events, "--checkpoint-events", 4)
    assert saved == [0, 4, 8, 10]


def test_following_survives_rotation_and_stops_at_truncation(consumer, events, rows):
    process = consumer.start(events, "--follow", *OFTEN)
    wait_until(lambda: consumer.saved() == 10)
    old = events.rename(events.with_suffix(".1"))
    events.touch()
    append(old, rows(10, 12))
    append(events, rows(12, 20))
    wait_until(lambda: consumer.saved() == 20)
    events.write_bytes(lines(rows(100, 130)))
    assert process.wait() == 1
    assert "truncated or rewritten" in consumer.log
    consumer.run(events, code=1)
    for _ in range(2):  # Leaving the flag on must not learn the file twice.
        consumer.run(events, "--source-is", "new")
    assert [p["id"] for p in consumer.predictions] == [*range(20), *range(100, 130)]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_pipe_is_answered_at_once_and_a_signal_checkpoints(consumer, rows, number):
    flags = ["--output", "-", "--checkpoint-seconds", 600, "--status-seconds", 0.01]
    with consumer.start("-", *flags, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for event in rows(0, 3):
            process.stdin.write(lines([event]))
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["id"] == event["id"]
        wait_until(lambda: "3 events" in consumer.log)
        process.send_signal(number)
        assert process.wait() == 0
    assert consumer.saved() == 3


def test_a_closed_output_saves_nothing_unanswered(consumer, events):
    with consumer.start(events, "--output", "-", stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert consumer.saved() == 0
    assert "Traceback" not in consumer.log


def test_a_full_disk_leaves_the_last_checkpoint_and_a_mendable_output(consumer, events, rows):
    consumer.run(events, "--model", "mixed")
    size = (consumer.state / "checkpoint").stat().st_size
    append(events, rows(10, 2000))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size + 2000,) * 2)

    for flags in ([], ["--output", "-"]):  # The output overflows, and then the journal.
        process = consumer.start(events, *flags, stdout=subprocess.DEVNULL, preexec_fn=limit)
        assert process.wait() == 1
        assert consumer.saved() == 10
    assert "predictions.jsonl: File too large" in consumer.log
    assert re.search(r"journal\S*: File too large", consumer.log)
    consumer.run(events)
    assert consumer.saved() == 2000
    assert {p["id"] for p in consumer.predictions} == set(range(2000))


def test_a_state_has_one_consumer_at_a_time(consumer, events):
    with _state.locked(consumer.state):
        assert "in use by another consumer" in consumer.run(events, code=1)
        (consumer.state / "lock").unlink()
        assert "in use by another consumer" in consumer.run(events, code=1)


def test_another_source_is_refused(consumer, events, rows, tmp_path):
    consumer.run(events)
    append(tmp_path / "other.jsonl", rows(50, 90))
    assert "--source-is new" in consumer.run(tmp_path / "other.jsonl", code=1)
    assert "not stdin" in consumer.run("-", code=1)
    assert consumer.saved() == 10


@pytest.mark.parametrize(
    "flags",
    [
        ("--alpha", 2),
        ("--half-life", 9),
        ("--model", "gaussian"),
        ("--text", "n"),
        ("--ignore", "n"),
    ],
)
def test_other_model_options_are_refused(consumer, events, flags):
    first = ("--model", "mixed", "--alpha", 0.5, "--text", "body", "--word-ngrams", "1,2")
    consumer.run(events, *first)
    assert str(consumer.state) in consumer.run(events, *flags, code=2)
    consumer.run(events, *first)
    consumer.run(events)
    assert consumer.handler.model.alpha == 0.5


@pytest.mark.parametrize("loaded", [False, True], ids=["restarted", "loaded"])
@pytest.mark.parametrize(
    ("option", "text", "value"),
    [
        ("classes", "a,b,c", ["a", "b", "c"]),
        ("label_delay", 7, 7),
        ("max_bytes", 10**6, 10**6),
        ("max_vocabulary", 50, 50),
        ("order", "none", "none"),
    ],
)
def test_the_options_that_may_change_do(new_consumer, events, loaded, option, text, value):
    first = new_consumer("first")
    first.run(events)
    second = new_consumer("second") if loaded else first
    second.run(events, "--" + option.replace("_", "-"), text, *["--load", first.state] * loaded)
    second.run(events)
    assert getattr(second.handler.model, option) == value


@pytest.mark.parametrize("first", [(), ("--date-order", "mdy")])
def test_another_date_order_is_refused_unless_loaded(new_consumer, tmp_path, first):
    old, new, events = new_consumer("old"), new_consumer("new"), tmp_path / "e"
    events.touch()
    for _ in range(2):
        old.run(events, "--datetime", "sent", *first)
    flags = ["--datetime", "sent", "--date-order", "dmy"]
    assert "--date-order that it was started with" in old.run(events, *flags, code=2)
    append(events, [{"x": {"sent": "31/01/2030"}, "y": "a"}])
    for _ in range(2):
        new.run(events, *flags, "--load", old.state)
    assert new.saved("learned") == 1


def test_a_new_state_is_bounded_and_the_bound_can_be_lowered(consumer, tmp_path):
    append(tmp_path / "e", [{"x": {"body": f"a{i} b{i}"}, "y": "a"} for i in range(100)])
    consumer.run(tmp_path / "e", "--text", "body")
    assert consumer.handler.model.max_vocabulary == 1_000_000
    consumer.run(tmp_path / "e", "--max-vocabulary", 40)
    consumer.run(tmp_path / "e")
    assert [feature["size"] for feature in consumer.handler.model._describe()] == [40]


def test_a_state_merges_with_a_model_that_has_no_bound(consumer, events, tmp_path):
    consumer.run(events, "--model", "mixed")
    MixedNB().save(tmp_path / "model")
    streamnb("merge", tmp_path / "model", consumer.state, "--save", tmp_path / "all")
    assert json.loads(streamnb("inspect", tmp_path / "all", "--json"))["classes"]["a"] == 5


def test_what_a_terminal_would_act_on_is_escaped_and_keeps_its_value(consumer, tmp_path):
    text = "\x7f\x9b2J\u202eé€\u2066\u2028\\"
    append(tmp_path / "e", [{"id": text, "x": {}, "y": text}, {"x": {}}])
    append(tmp_path / "e", text.encode() + b"\n")
    consumer.run(tmp_path / "e", "--classes", text)
    for path in (consumer.output, consumer.state / "dead-letters.jsonl"):
        assert {c for c in path.read_text("utf-8") if c > "~"} == set("é€")
    assert consumer.predictions[0]["id"] == consumer.predictions[1]["prediction"] == text
    assert consumer.dead_letters[0]["event"] == text


def test_a_closed_terminal_still_gets_a_checkpoint(consumer, rows):
    ours, theirs = os.openpty()
    flags = ["--checkpoint-seconds", 600]
    with consumer.start("-", *flags, stdin=subprocess.PIPE, stderr=theirs) as process:
        process.stdin.write(lines(rows(0, 3)))
        process.stdin.flush()
        wait_until(lambda: len(consumer.predictions) == 3)
        os.close(ours), os.close(theirs)
        process.send_signal(signal.SIGHUP)
        process.wait()
    assert consumer.saved() == 3


def test_a_damaged_state_is_not_replaced(consumer, events):
    consumer.state.mkdir()
    (consumer.state / "checkpoint").write_text("my notes")
    assert "not a streamnb checkpoint" in consumer.run(events, code=1)
    assert (consumer.state / "checkpoint").read_text() == "my notes"


@pytest.mark.parametrize("flag", ["--output", "--dead-letters"])
def test_inputs_are_never_written_to(consumer, events, flag):
    before = events.read_bytes()
    for target in (events, consumer.state / "checkpoint"):
        assert "reads" in consumer.run(events, flag, target, code=2)
    assert events.read_bytes() == before


def test_column_flags(consumer, tmp_path):
    x = {"body": "a long message of more than six words", "zip": 10, "age": "3", "row": 1}
    append(tmp_path / "e", [{"x": x, "y": "a"}])
    flags = ["--text", "body", "--categorical", "zip", "--numeric", "age", "--ignore", "row,other"]
    assert "Warning" not in consumer.run(tmp_path / "e", "--model", "mixed", *flags)
    kinds = {feature["name"]: feature["kind"] for feature in consumer.handler.model._describe()}
    assert kinds == {"body": "text", "zip": "categorical", "age": "gaussian"}


@pytest.mark.parametrize("model", ["mixed", "multinomial"])
def test_a_dotted_name_reaches_into_an_object(consumer, tmp_path, model):
    words = {"a": "red wine", "b": ["green", "tea"], None: "tea"}
    append(tmp_path / "e", [{"x": {"mail": {"body": w}}, "y": y} for y, w in words.items()])
    consumer.run(tmp_path / "e", "--model", model, "--text", "mail.body")
    assert consumer.predictions[-1]["probabilities"]["b"] == pytest.approx(2 / 3)


def test_a_new_state_can_start_from_another_and_leave_features_out(new_consumer, events):
    old, new = new_consumer("old"), new_consumer("new")
    old.run(events, "--model", "mixed")
    new.run(events, "--load", old.state, "--ignore", "n")
    assert new.handler.model.class_counts == {"a": 10, "b": 10}
    assert new.predictions[0]["probabilities"] == {"a": 0.5, "b": 0.5}


def test_a_flag_that_the_model_cannot_honour_is_refused(consumer, events):
    assert "cannot become text" in consumer.run(
        events, "--model", "gaussian", "--text", "n", code=2
    )


def test_utf_16_is_named(consumer, events):
    events.write_text(events.read_text(), encoding="utf-16")
    assert "UTF-16" in consumer.run(events, code=1)


def test_a_misspelt_text_feature_is_pointed_out(consumer, events):
    assert "none of the text" in consumer.run(events, "--model", "multinomial", "--text", "m")


def test_text_taken_as_a_category_is_pointed_out(consumer, tmp_path):
    append(tmp_path / "e", [{"x": {"body": "a long message of more than six words"}, "y": "a"}])
    assert "--text" in consumer.run(tmp_path / "e", "--model", "mixed")


def test_each_misread_feature_is_pointed_out_once(consumer, tmp_path):
    x = {"a": "one two three four five six", "b": "six five four three two one", "price": "12.5"}
    append(tmp_path / "e", [{"x": x | {"plan": "pro"}}] * 3)
    said = consumer.run(tmp_path / "e", "--model", "mixed")
    assert re.findall(r"feature '(\w+)'", said) == ["a", "b", "price"]
    assert "--numeric" in said


@pytest.mark.parametrize("model", ["adaptive", "mixed", "categorical"])
def test_a_category_with_a_level_per_row_is_pointed_out(consumer, tmp_path, model):
    rows = [{"body": f"hi{i}", "user": f"u{i}", "plan": f"p{i % 30}"} for i in range(600)]
    append(tmp_path / "e", [{"x": x, "y": "a"} for x in rows])
    said = consumer.run(tmp_path / "e", "--model", model, "--categorical", "user")
    assert re.findall(r"feature '(\w+)'", said) == ["body"]
    assert "128 levels" in said


@pytest.mark.parametrize("flag", ["--text", "--numeric", "--categorical"])
def test_a_name_that_no_row_has_is_pointed_out(consumer, events, rows, flag):
    append(events, rows(10, 200))
    assert "'m' was named" in consumer.run(events, flag, "m")
    assert "empty name" in consumer.run(events, flag, "m,", code=2)


@pytest.mark.parametrize("flag", ["--output", "--dead-letters"])
def test_a_saved_model_or_another_checkpoint_is_not_appended_to(consumer, events, tmp_path, flag):
    MixedNB().save(tmp_path / "model")
    Handler(MixedNB()).checkpoint(tmp_path / "other")
    for target in (tmp_path / "model", tmp_path / "other"):
        before = target.read_bytes()
        assert "not text" in consumer.run(events, flag, target, code=1)
        assert target.read_bytes() == before


def test_a_dead_letter_late_in_a_batch_has_its_own_line(consumer, events, rows):
    append(events, [*rows(10, 250), {}])
    consumer.run(events)
    assert [letter["origin"] for letter in consumer.dead_letters] == [f"{events}, line 251"]


@pytest.mark.parametrize("model", ["mixed", "categorical", "multinomial"])
def test_case_32_a_model_from_a_csv_takes_json_numbers(consumer, new_consumer, tmp_path, model):
    table, saved = tmp_path / "table.csv", tmp_path / "model.snb"
    table.write_text("row,zip,y\n1,10,0\n2,20,1\n")
    flags = ["--target", "y", "--categorical", "zip", "--ignore", "row", "--model", model]
    streamnb("replay", table, *flags, "--save", saved)
    append(tmp_path / "e", [{"x": {"row": 3, "zip": 20}, "y": 1}])
    for _ in range(2):  # The same command line restarts it.
        consumer.run(tmp_path / "e", "--load", saved)
    assert consumer.handler.model.class_counts == {"0": 1, "1": 2}
    assert consumer.predictions[0]["probabilities"] == pytest.approx({"0": 1 / 3, "1": 2 / 3})
    MixedNB().save(saved)
    assert "was not started from" in consumer.run(tmp_path / "e", "--load", saved, code=2)


@pytest.mark.parametrize(
    ("label", "written", "text"), [(1, 1, "1"), (True, True, "true"), ((1, 2), "(1, 2)", "(1, 2)")]
)
def test_a_model_from_python_keeps_its_labels(consumer, tmp_path, label, written, text):
    model = MixedNB(classes=[label])
    model.learn_one({}, label)
    model.save(tmp_path / "model.snb")
    append(tmp_path / "e", [{"x": {}, "y": text}])
    consumer.run(tmp_path / "e", "--load", tmp_path / "model.snb")
    answer = {"id": None, "prediction": written, "probabilities": {text: 1}, "model": 1}
    assert consumer.predictions == [answer]
    assert consumer.handler.model.class_counts == {label: 2}


@pytest.mark.parametrize("model", sorted(ONE_LABEL))
@pytest.mark.parametrize("text", [(), ("--text", "note")])
def test_a_saved_model_answers_events_as_it_would_the_table(consumer, tmp_path, model, text):
    table, saved = tmp_path / "table.csv", tmp_path / "model.snb"
    cells = [f"{i % 5},{'pqr'[i % 3]},w{i % 4} w{i % 7},{'ab'[i % 4 > 1]}\n" for i in range(40)]
    table.write_text("size,shop,note,y\n" + "".join(cells))
    flags = ["--target", "y", "--model", model, *text]
    streamnb("train", table, *flags, "--save", saved)
    labelled = map(json.loads, streamnb("replay", table, "--target", "y", "--events").splitlines())
    append(tmp_path / "e", [{"x": event["x"]} for event in labelled])
    consumer.run(tmp_path / "e", "--load", saved)
    expected = list(csv.reader(streamnb("predict", saved, table).splitlines()))[1:]
    for answer, row in zip(consumer.predictions, expected, strict=True):
        assert answer["probabilities"]["b"] == pytest.approx(float(row[-1]), abs=1e-4)


def test_a_label_delay_of_zero_can_be_chosen(new_consumer, tmp_path):
    late = [event for i in range(300) for event in ({"id": i + 20, "x": {}}, {"id": i, "y": "a"})]
    append(tmp_path / "e", late)
    observed, chosen = new_consumer("observed"), new_consumer("chosen")
    observed.run(tmp_path / "e")
    chosen.run(tmp_path / "e", "--label-delay", 0)
    assert observed.handler.model.label_delay == pytest.approx(20, rel=0.1)
    assert chosen.handler.model.label_delay == 0


def test_states_can_be_inspected_and_merged(new_consumer, events, tmp_path):
    consumers = [new_consumer("one"), new_consumer("two")]
    for consumer in consumers:
        consumer.run(events)
    assert str(events.name) in streamnb("inspect", consumers[0].state, "--json")
    streamnb("merge", *(consumer.state for consumer in consumers), "--save", tmp_path / "all")
    assert json.loads(streamnb("inspect", tmp_path / "all", "--json"))["classes"] == {
        "a": 10,
        "b": 10,
    }


def test_metrics_are_served_on_loopback(consumer, events):
    consumer.start(events, "--follow", "--metrics", 0)
    wait_until(lambda: len(consumer.predictions) == 10)
    url = re.search(r"http://127\.0\.0\.1:\d+/metrics", consumer.log)[0]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
        page = response.read().decode()
    assert "streamnb_learned_total 10.0" in page
    assert "streamnb_accuracy " in page


def test_a_missing_extra_is_named(consumer, events, monkeypatch):
    monkeypatch.setitem(sys.modules, "prometheus_client", None)
    assert '".[prometheus]"' in consumer.run(events, "--metrics", 0, code=1)


def test_a_run_that_refuses_every_event_fails(consumer, tmp_path, rows):
    append(tmp_path / "e", [{"features": {}}] * 3)
    assert "every event was refused" in consumer.run(tmp_path / "e", code=1)
    assert (consumer.saved("refused"), len(consumer.dead_letters)) == (3, 3)
    consumer.run(tmp_path / "e")  # It has no event at all.
    append(tmp_path / "e", [{"features": {}}, *rows(0, 1)])
    consumer.run(tmp_path / "e")


def test_dead_letters_are_rotated(consumer, tmp_path, rows, monkeypatch):
    monkeypatch.setattr(_state, "DEAD_LETTER_BYTES", 2000)
    append(tmp_path / "e", [*rows(0, 1), *({"n": number} for number in range(100))])
    consumer.run(tmp_path / "e")
    newer, older = sorted(consumer.state.glob("dead-letters*"))
    assert newer.stat().st_size < 2000 + 300 > older.stat().st_size >= 2000
    letters = map(json.loads, (older.read_text() + newer.read_text()).splitlines())
    numbers = [json.loads(letter["event"])["n"] for letter in letters]
    assert numbers == list(range(numbers[0], 100))


def test_a_system_that_is_not_posix_is_told_so(consumer, tmp_path, monkeypatch):
    monkeypatch.setattr(_state, "os", SimpleNamespace(name="nt"))
    assert "needs a POSIX system" in consumer.run(tmp_path / "e", code=1)
