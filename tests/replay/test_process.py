"""Behaviour that only a real process shows: pipes, signals, terminals and imports."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import streamnb
from streamnb._base.batch import Batch
from streamnb._schema.records import rows_of
from streamnb.replay._interrupts import uninterrupted
from streamnb.replay.cli import main
from streamnb.replay.evaluation import order

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


@pytest.fixture
def start(tmp_path):
    with contextlib.ExitStack() as stack:

        def start(line, *python_flags, **streams):
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
            process = subprocess.Popen(
                [sys.executable, *python_flags, "-m", "streamnb.replay", *line.split()],
                cwd=tmp_path,
                text=True,
                env=os.environ | {"TERM": "xterm"},
                # A shell's background job ignores Ctrl-C, and nohup SIGHUP. Children inherit that.
                preexec_fn=lambda: [
                    signal.signal(number, signal.SIG_DFL)
                    for number in (signal.SIGINT, signal.SIGHUP)
                ],
                **pipes,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield start


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_on_an_open_pipe_prints_and_saves_the_rows_so_far(start, tmp_path, name):
    process = start("replay - --target y --model mixed --json --save m --predictions p.csv")
    process.stdin.write("x,y\n" + "1.5,a\n2.5,b\n" * 20 + "1,a,surplus\n")
    process.stdin.flush()
    # The bad row is reported only after the rows before it, with the pipe still open.
    assert any("line 42" in line for line in process.stderr)
    process.send_signal(signal.Signals[name])
    result = json.loads(process.stdout.read())
    assert process.wait() == 128 + signal.Signals[name]
    assert (result["rows"], result["interrupted"]) == (40, True)
    assert streamnb.load(tmp_path / "m").class_counts == {"a": 20, "b": 20}
    assert len((tmp_path / "p.csv").read_text().splitlines()) == 41
    assert "Traceback" not in process.stderr.read()


def test_ctrl_c_waits_for_the_end_of_a_step():
    done = []
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), uninterrupted():
            signal.raise_signal(signal.SIGINT)
            done.append(True)
    finally:
        signal.signal(signal.SIGINT, before)
    assert done


@pytest.mark.parametrize("flags", ["--events --ignore body", "--model mixed --curve c.csv"])
def test_a_closed_pipe_ends_quietly(start, tickets, tmp_path, flags):
    process = start(f"replay tickets.csv --target label {flags}")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 0)
    assert (tmp_path / "c.csv").exists() == ("--curve" in flags)


def test_a_closed_pipe_does_not_cost_the_model(start, tickets, tmp_path):
    process = start("train tickets.csv --target label --save m.snb")
    process.stdout.close()
    assert process.wait() == 0
    assert (tmp_path / "m.snb").exists()


def test_a_terminal_gets_a_progress_bar(start, tickets):
    screen, terminal = os.openpty()
    process = start("replay tickets.csv --target label --json", stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # Linux reports the end of a terminal as an error.
        while part := os.read(screen, 4096):
            shown += part
    os.close(screen)
    assert json.loads(process.stdout.read())["rows"] == 400
    assert b"400 rows, accuracy" in shown


@pytest.mark.parametrize("line", ["replay tickets.csv --target label", "predict m tickets.csv"])
def test_a_plain_run_imports_nothing_slow(run, start, tickets, line):
    run("train tickets.csv --target label --model mixed --save m")
    _, log = start(line, "-X", "importtime").communicate()
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numpy" in imported
    slow = {"scipy", "river.metrics", "matplotlib", "jinja2", "pandas", "pyarrow", "distributed"}
    assert not imported & {*slow, "streamnb.consume"}


def test_rate_paces_the_rows_and_changes_no_score(scores, tickets, monkeypatch, flatten):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        def sleep(self, seconds):
            self.now += seconds

    clock = Clock()
    monkeypatch.setattr(order, "time", clock)
    paced = scores("tickets.csv --target label --rate 100")
    assert clock.now == pytest.approx(3.95)
    assert flatten(paced) == pytest.approx(flatten(scores("tickets.csv --target label")))


def test_a_column_that_joins_late_is_missing_in_the_rows_before():
    codes = np.zeros(1, np.int32)
    early = Batch(["x"], [np.array([1.0])], ["a"], codes)
    late = Batch(["n", "x", "c"], [np.array([2.0]), np.array([3.0]), ["red"]], ["b"], codes)
    [rows] = order.in_memory([early, late], None)
    assert rows_of(rows.names, rows.columns) == [
        {"n": None, "x": 1.0, "c": None},
        {"n": 2.0, "x": 3.0, "c": "red"},
    ]
    assert [rows.labels[code] for code in rows.codes] == ["a", "b"]


@pytest.mark.parametrize("flags", ["--predictions /dev/stdout", "--curve /dev/stdout --every 1"])
def test_csv_output_keeps_up_with_an_open_pipe(start, flags):
    process = start(f"replay - --target y --model mixed --json {flags}")
    watchdog = threading.Timer(30, process.kill)
    watchdog.start()
    process.stdin.write("x,y\n" + "1.5,a\n2.5,b\n" * 3)
    process.stdin.flush()
    lines = [process.stdout.readline() for _ in range(7)]
    watchdog.cancel()
    assert all(",mixed," in line for line in lines[1:])


@pytest.mark.parametrize("name", ["replay", "consume", "serve", "train", "evaluate", "predict"])
def test_help_has_every_flag_once_and_the_common_ones_first(run, name):
    text = run(f"{name} --help").stdout
    listed = re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE)
    flags = [one.opts[0] for one in main.get_command(None, name).params if one.opts[0][0] == "-"]
    assert sorted(flag for flag in listed if flag != "--help") == sorted(flags)
    assert re.findall(r"^(\w[\w ]+):$", text, re.MULTILINE)[0] == "Common options"
