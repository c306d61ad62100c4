"""`streamnb serve` in a process of its own, on loopback, with a real client."""

import os
import re
import subprocess
import sys

import httpx
from brokers import PATIENCE, wait_until
from prometheus_client.parser import text_string_to_metric_families


class Server:
    """`prelude` is Python to run in its process first."""

    def __init__(self, folder, *flags, token=None, prelude="", **options):
        self.state, self._log = folder / "state", folder / "log"
        program = f"{prelude}\nfrom streamnb.replay.cli import main; main()"
        arguments = map(str, ["serve", "--state", self.state, "--port", 0, *flags])
        with open(self._log, "w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", program, *arguments],
                stderr=log,
                env={**os.environ, "STREAMNB_TOKEN": token or ""},
                **options,
            )
        wait_until(lambda: "serving at" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url, port = re.search(r"http://127\.0\.0\.1:(\d+)", self.log).group(0, 1)
        self.address = "127.0.0.1", int(port)
        self.client = httpx.Client(base_url=self.url, trust_env=False, timeout=PATIENCE)

    @property
    def log(self):
        return self._log.read_text()

    def post(self, events):
        return self.client.post("/events", json=events)

    def send(self, events):
        return self.post(events).raise_for_status().json()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0, self.log


def scrape(url):
    """Each streamnb metric by its short name, followed by its labels' values if it has any."""
    page = httpx.get(url, trust_env=False, timeout=PATIENCE).raise_for_status().text
    return {
        " ".join([sample.name.removeprefix("streamnb_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }


def metrics_of(consumer):
    """The same, of a `consume --metrics 0`."""
    wait_until(lambda: "/metrics" in consumer.log)
    return scrape(re.findall(r"http://\S+/metrics", consumer.log)[-1])
