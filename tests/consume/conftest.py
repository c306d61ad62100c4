import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from streamnb.consume import Handler
from streamnb.consume._inner import Loop
from streamnb.replay.cli import main

sys.path.append(str(Path(__file__).parent))  # brokers.py also serves scripts outside pytest


class Consumer:
    """`streamnb consume` on one state folder, in this process or in one of its own."""

    def __init__(self, folder, processes):
        folder.mkdir(exist_ok=True)
        self.state = folder / "state"
        self.output = folder / "predictions.jsonl"
        self._log = folder / "log"
        self._processes = processes

    def run(self, source, *flags, code=0):
        result = CliRunner().invoke(main, self._arguments(source, flags), catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return " ".join(result.stderr.split())

    def start(self, source, *flags, **options):
        with open(self._log, "a") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "streamnb.replay", *self._arguments(source, flags)],
                **{"stderr": log, **options},
            )
        self._processes.append(process)
        return process

    def _arguments(self, source, flags):
        arguments = ["consume", source, "--state", self.state, "--output", self.output, *flags]
        return list(map(str, arguments))

    @property
    def handler(self):
        return Handler.restore(self.state)

    def saved(self, name="events"):
        """A count in the last checkpoint."""
        return self.handler.stats()[name] if (self.state / "checkpoint").exists() else None

    @property
    def log(self):
        return self._log.read_text()

    @property
    def predictions(self):
        return _records(self.output)

    @property
    def dead_letters(self):
        return _records(self.state / "dead-letters.jsonl")


def _records(path):
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


@pytest.fixture
def new_consumer(tmp_path):
    processes = []
    yield lambda name: Consumer(tmp_path / name, processes)
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def consumer(new_consumer):
    return new_consumer("first")


@pytest.fixture
def rows():
    """Labelled rows with the ids from `start` to `stop`."""

    def make(start, stop):
        return [{"id": i, "x": {"n": i % 7}, "y": "ab"[i % 2]} for i in range(start, stop)]

    return make


@pytest.fixture
def new_redis(tmp_path):
    from brokers import RedisServer, program

    servers = []

    def start(*options, name="redis-server", **settings):
        if program(name) is None:
            pytest.skip(f"{name} is not installed")
        servers.append(RedisServer(tmp_path, *options, name=name, **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.fixture
def server(new_redis):
    return new_redis()


@pytest.fixture
def streamnb():
    """Runs a command in this process. Gives its output, and then its messages on one line."""

    def run(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result.stdout + " ".join(result.stderr.split())

    return run


@pytest.fixture
def serve(tmp_path):
    """Starts `streamnb serve`, each time on the same state."""
    from serving import Server

    started = []

    def start(*flags, **options):
        started.append(Server(tmp_path, *flags, **options))
        return started[-1]

    yield start
    for each in started:
        each.kill()
        each.client.close()


@pytest.fixture
def noted_lags(monkeypatch):
    """The source's lag in events after each read, of a consumer that runs in this process."""
    lags, handle = [], Loop._handle

    def noting(loop, batch):
        lags.extend(loop._source.lag().values())
        handle(loop, batch)

    monkeypatch.setattr(Loop, "_handle", noting)
    return lags
