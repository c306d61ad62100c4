"""Throwaway brokers on loopback, for the tests, the kill script and the benchmark."""

import json
import socket
import subprocess
import sys
import time

import confluent_kafka
import redis

_MOCK_CLUSTER = """
import sys
from confluent_kafka import Producer
owner = Producer({"test.mock.num.brokers": 1, "log_level": 0})
broker, = owner.list_topics(timeout=10).brokers.values()
print(f"{broker.host}:{broker.port}", flush=True)
sys.stdin.read()
"""


def wait_until(condition, seconds=30, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} was not met in {seconds} s")
        time.sleep(pause)
    return result


class RedisServer:
    def __init__(self, folder, *options, password=None):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self._command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--dir", str(folder), "--save", "", *options]
        if password:
            self._command += ["--requirepass", password]
        self.client = redis.Redis("127.0.0.1", self.port, password=password, protocol=2, retry=None)
        self.start()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def kill(self):
        self._process.kill()
        self._process.wait()
        self.client.connection_pool.disconnect()

    def address(self, stream):
        return f"redis://127.0.0.1:{self.port}/0?stream={stream}"

    def send(self, stream, events):
        pipeline = self.client.pipeline(transaction=False)
        for event in events:
            pipeline.xadd(stream, {"data": json.dumps(event)})
        return pipeline.execute()

    def pending(self, stream):
        return self.client.xpending(stream, "streamnb")["pending"]

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


class MockKafka:
    """librdkafka's mock cluster, in a process of its own so that it outlives its clients."""

    def __init__(self):
        self.process = subprocess.Popen(
            [sys.executable, "-c", _MOCK_CLUSTER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.hosts = self.process.stdout.readline().strip()
        self.producer = confluent_kafka.Producer({"bootstrap.servers": self.hosts, "log_level": 0})

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def address(self, topic, protocol="classic"):
        address = f"kafka://{self.hosts}/{topic}?group={topic}&fetch.wait.max.ms=20"
        if protocol != "classic":
            return f"{address}&group.protocol={protocol}"
        # The mock forms a classic group in 3 s, which the session must outlast, and lets each
        # later rebalance run for nearly a whole session.
        return f"{address}&session.timeout.ms=3500&heartbeat.interval.ms=100"

    def send(self, topic, events, **where):
        for event in events:
            self.producer.produce(topic, json.dumps(event), str(event.get("id")), **where)
        assert self.producer.flush(30) == 0

    def committed(self, topic):
        """How many of the topic's messages its group has committed."""
        client = confluent_kafka.Consumer({"bootstrap.servers": self.hosts, "group.id": topic})
        partitions = [confluent_kafka.TopicPartition(topic, number) for number in range(4)]
        offsets = [partition.offset for partition in client.committed(partitions, 30)]
        client.close()
        return sum(max(offset, 0) for offset in offsets)

    def messages(self, topic, count):
        client = confluent_kafka.Consumer({"bootstrap.servers": self.hosts, "group.id": "reader"})
        start = confluent_kafka.OFFSET_BEGINNING
        client.assign([confluent_kafka.TopicPartition(topic, number, start) for number in range(4)])
        values = [json.loads(message.value()) for message in client.consume(count, 30)]
        client.close()
        return values
