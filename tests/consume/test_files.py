"""Files that are not JSON Lines, and followed files that are rotated."""

import gzip
import json
import os
import subprocess

import pytest

from streamnb.consume.transports.base import SourceChanged
from streamnb.consume.transports.lines import LineSink, open_source


def joined(events, separator="\n"):
    return "".join(json.dumps(event) + separator for event in events).encode()


@pytest.mark.parametrize("count", [3, 5000])
@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (lambda events: json.dumps(events).encode(), "is a JSON array"),
        (lambda events: json.dumps(events).encode("utf-8-sig") + b"\n", "is a JSON array"),
        (lambda events: json.dumps(events, indent=2).encode(), "is a JSON array"),
        (lambda events: b"[\n" + joined(events, ",\n")[:-2] + b"\n]\n", "is a JSON array"),
        (lambda events: json.dumps({"events": events}).encode(), "inside an object"),
        (lambda events: "\n".join(json.dumps(e, indent=1) for e in events).encode(), "indented"),
        (lambda events: joined(events, ""), "no line end"),
        (lambda events: joined(events, ",\r\n"), "a comma"),
        (lambda events: b"\x1e" + joined(events, "\n\x1e"), "text sequence"),
        (lambda events: joined(events).decode().encode("utf-16-le"), "UTF-16"),
        (lambda events: joined(events).decode().encode("utf-32-be"), "UTF-32"),
        (lambda events: gzip.compress(joined(events)), "compressed"),
        (lambda events: b"n;y\r\n" + b"1,5;a\r\n" * len(events), "--events"),
    ],
)
def test_another_format_is_named_and_nothing_is_taken(consumer, tmp_path, rows, form, cause, count):
    path = tmp_path / "events"
    path.write_bytes(form(rows(0, count)))
    assert cause in consumer.run(path, code=1)
    path.write_bytes(joined(rows(0, 3)))
    consumer.run(path)
    assert (consumer.saved(), consumer.dead_letters) == (3, [])


def test_an_array_in_a_pipe_is_named(consumer, rows):
    process = consumer.start("-", stdin=subprocess.PIPE)
    process.communicate(json.dumps(rows(0, 3)).encode())
    assert (process.returncode, "is a JSON array" in consumer.log) == (1, True)


@pytest.mark.parametrize(
    "first",
    [b'[{"x": {}}]', b"{", b"time, level", b'{"tags": [{"a": 1}], "x": {"t": "%s"}}'],
)
def test_an_odd_first_line_does_not_condemn_the_file(consumer, tmp_path, rows, first):
    (tmp_path / "e").write_bytes(first.replace(b"%s", b"} {" * 30_000) + b"\n" + joined(rows(0, 3)))
    consumer.run(tmp_path / "e")
    assert (consumer.saved(), consumer.saved("learned")) == (4, 3)


def test_lines_may_end_in_a_bare_carriage_return(consumer, tmp_path, rows):
    path = tmp_path / "events"
    path.write_bytes(joined(rows(0, 3000), "\r") + b"oops\r" + joined(rows(3000, 3001), "\r"))
    consumer.run(path)
    with open(path, "ab") as file:
        file.write(joined(rows(3001, 3005), "\r"))
    consumer.run(path)
    assert [p["id"] for p in consumer.predictions] == list(range(3005))
    assert [letter["origin"] for letter in consumer.dead_letters] == [f"{path}, line 3001"]


def test_a_carriage_return_inside_an_event_is_white_space(consumer, tmp_path):
    (tmp_path / "e").write_bytes(b'{\r "x":\r{\r  "n": 1\r }\r,\r "y": "a"\r}\r\n' * 2)
    consumer.run(tmp_path / "e")
    assert (consumer.saved(), consumer.saved("learned")) == (2, 2)


def test_an_oversized_last_line_is_not_left_for_ever(consumer, tmp_path, rows):
    (tmp_path / "e").write_bytes(joined(rows(0, 2)) + b'{"x": "' + b"a" * 500 + b'"}')
    consumer.run(tmp_path / "e", "--max-event-bytes", 100)
    assert "larger than" in consumer.dead_letters[0]["reason"]


class Followed:
    """A log whose lines are numbered, and the host of a source that follows it."""

    def __init__(self, folder):
        self.folder, self.path = folder, folder / "events.jsonl"
        self.written, self.ids, self.losses, self.saved = 0, [], [], None
        self.source = None

    def write(self, count=3):
        with open(self.path, "ab") as file:
            file.write(joined({"id": self.written + n, "x": {}} for n in range(count)))
        self.written += count

    def rotate(self, name, count=3):
        self.path.rename(self.folder / name)
        self.write(count)

    def shift(self, count=3, compress=False):
        """As logrotate does."""
        for old in sorted(self.folder.glob("events.jsonl.*"), reverse=True):
            number = int(old.name.split(".")[2])
            old.rename(old.with_name(old.name.replace(f".{number}", f".{number + 1}")))
        self.rotate("events.jsonl.1", count)
        if compress:
            plain = self.folder / "events.jsonl.1"
            (self.folder / "events.jsonl.1.gz").write_bytes(gzip.compress(plain.read_bytes()))
            plain.unlink()

    def open(self, cursor=None):
        if self.source:
            self.source.close()
        self.source = open_source(str(self.path), 1000, follow=True)
        self.source.start("test", self)
        self.source.seek(cursor)

    def read(self):
        while (batch := self.source.read(100, 0)) or not self.source.ready:
            self.ids += [json.loads(line)["id"] for line in batch]
        return self.ids

    def checkpoint(self):
        self.saved = self.source.cursor()

    def lost(self, count, description):
        self.losses.append(description)


@pytest.fixture
def log(tmp_path):
    """Followed to its end. The rotation from before the start is not the consumer's to read."""
    log = Followed(tmp_path)
    (tmp_path / "events.jsonl.1").write_bytes(joined([{"id": "older", "x": {}}]))
    os.utime(tmp_path / "events.jsonl.1", (0, 0))
    log.write()
    log.open()
    log.read()
    yield log
    log.source.close()


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("last", [0, 3])
def test_every_file_of_several_rotations_is_read_once(log, compress, stopped, last):
    log.write()
    for count in (3, 0, 3, last):
        log.shift(count, compress)
    if stopped:
        log.open(log.source.cursor())
    assert log.read() == list(range(log.written))
    log.write()
    log.shift(compress=compress)
    assert (log.read(), log.losses) == (list(range(log.written)), [])


@pytest.mark.parametrize(
    "name", ["events.jsonl-2031010{}", "events-2031-01-0{}.jsonl", "events.jsonl.2031-01-01_0{}"]
)
def test_rotations_may_be_named_by_date(log, name):
    (log.folder / "events_7.jsonl").write_bytes(joined([{"id": "another stream", "x": {}}]))
    for day in (1, 2, 3):
        log.rotate(name.format(day))
    assert (log.read(), log.losses) == (list(range(12)), [])


def test_a_crash_at_the_start_of_a_middle_file_resumes_there(log):
    log.shift()
    log.shift()
    assert not log.source.read(100, 0)
    log.open(log.saved)
    assert log.read() == list(range(9))


@pytest.mark.parametrize(
    ("gone", "ids", "cause"),
    [
        ([1], [0, 1, 2, 6, 7, 8], "numbered 1 is missing"),
        ([1, 2], [0, 1, 2, 6, 7, 8], "no longer beside it"),
        ([2], list(range(9)), "no longer beside it"),
    ],
)
def test_a_rotation_that_may_be_gone_is_reported(log, gone, ids, cause):
    log.shift()
    log.shift()
    for number in gone:
        (log.folder / f"events.jsonl.{number}").unlink()
    assert log.read() == ids
    assert [cause in loss for loss in log.losses] == [True]


def test_a_rotation_that_cannot_be_unpacked_is_reported(log):
    log.shift()
    log.shift()
    size = (log.folder / "events.jsonl.1").rename(log.folder / "events.jsonl.1.zst").stat().st_size
    assert log.read() == [0, 1, 2, 6, 7, 8]
    log.shift()
    assert log.read()[6:] == [9, 10, 11]
    assert [f"1.zst ({size} bytes)" in loss for loss in log.losses] == [True]


def test_a_cursor_that_fits_no_rotation_is_refused(log):
    cursor = log.source.cursor()
    log.path.unlink()
    log.write()
    with pytest.raises(SourceChanged):
        log.open(cursor)
    log.source.seek(None)
    assert log.read()[3:] == [3, 4, 5]


def test_a_file_that_loses_its_unread_end_is_an_error(consumer, tmp_path, rows, monkeypatch):
    path, send = tmp_path / "e", LineSink.send
    path.write_bytes(joined(rows(0, 6000)) + b"\n")

    def shrink(sink, records):
        os.truncate(path, len(joined(rows(0, 4000))) + 1)  # where nothing looks amiss
        send(sink, records)

    monkeypatch.setattr(LineSink, "send", shrink)
    assert "e shrank from" in consumer.run(path, "--model", "mixed", code=1)
    consumer.run(path)
    assert consumer.saved() == 4000
