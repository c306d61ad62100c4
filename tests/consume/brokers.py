"""Throwaway brokers on loopback, for the tests, the kill script and the benchmark.

`scripts/get-brokers` puts Kafka and Valkey into .brokers/, or the folder in $STREAMNB_BROKERS.
"""

import json
import os
import shutil
import socket
import subprocess
import time
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import confluent_kafka
import redis
from confluent_kafka.admin import AdminClient, NewTopic

FETCHED = Path(os.environ.get("STREAMNB_BROKERS") or Path(__file__).parents[2] / ".brokers")
PATIENCE = 120  # seconds; only a test that fails waits so long

_JAVA = ["java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
_KAFKA_SETTINGS = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{hosts[CONTROLLER]}
controller.listener.names=CONTROLLER
listeners={listeners}
listener.security.protocol.map={protocols}
log.dirs={folder}/data
num.partitions=4
num.network.threads=1
num.io.threads=2
log.cleaner.enable=false
log.index.size.max.bytes=100000
broker.heartbeat.interval.ms=300
broker.session.timeout.ms=6000
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
group.initial.rebalance.delay.ms=0
group.consumer.heartbeat.interval.ms=200
group.consumer.min.heartbeat.interval.ms=200
group.min.session.timeout.ms=1000
ssl.keystore.type=PEM
ssl.keystore.location={folder}/both.pem
ssl.truststore.type=PEM
ssl.truststore.location={folder}/certificate.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_ssl.plain.sasl.jaas.config={users}
listener.name.sasl_plaintext.plain.sasl.jaas.config={users}
"""
_USERS = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_me="hunter2";'


def wait_until(condition, seconds=PATIENCE, pause=0.01):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} was not met in {seconds} s")
        time.sleep(pause)
    return result


def program(name):
    return shutil.which(name) or shutil.which(name, path=FETCHED / "valkey" / "bin")


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def certify(folder):
    """A self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = Path(folder, "certificate.pem"), Path(folder, "key.pem")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    return certificate, key


class RedisServer:
    def __init__(self, folder, *options, password=None, name="redis-server"):
        (self.port,) = free_ports(1)
        self._command = [program(name), "--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--dir", str(folder), "--save", "", *map(str, options)]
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

    def send(self, stream, events, maxlen=None):
        """Add events. With `maxlen` they come in one burst, which no read can interrupt."""
        pipeline = self.client.pipeline(transaction=maxlen is not None)
        for event in events:
            pipeline.xadd(stream, {"data": json.dumps(event)}, maxlen=maxlen, approximate=False)
        return pipeline.execute()

    def pending(self, stream):
        return self.client.xpending(stream, "streamnb")["pending"]

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


class KafkaBroker:
    """One node in KRaft mode, with a listener for each security protocol.

    The user `me` has the password `hunter2`. A topic's group has the topic's name.
    """

    @staticmethod
    def absent():
        """Why no broker can be started, if none can."""
        if not any(FETCHED.glob("kafka/kafka_*.jar")):
            return "Kafka is not installed: run sh scripts/get-brokers"
        return next((f"{p} is not installed" for p in ("java", "openssl") if not program(p)), None)

    def __init__(self, folder):
        folder = Path(folder, "kafka")
        folder.mkdir()
        self.certificate, self.key = certify(folder)
        (folder / "both.pem").write_text(self.key.read_text() + self.certificate.read_text())
        protocols = {name: name for name in ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")}
        protocols["CONTROLLER"] = "PLAINTEXT"
        ports = zip(protocols, free_ports(len(protocols)), strict=True)
        self.listeners = {name: f"127.0.0.1:{port}" for name, port in ports}
        self.hosts = self.listeners["PLAINTEXT"]
        self._settings, self._log = folder / "server.properties", folder / "log"
        self._settings.write_text(
            _KAFKA_SETTINGS.format(
                hosts=self.listeners,
                listeners=",".join(map("://".join, self.listeners.items())),
                protocols=",".join(map(":".join, protocols.items())),
                folder=folder,
                users=_USERS,
            )
        )
        formatting = ["format", "--cluster-id", uuid.uuid4().hex[:21] + "A", "--config"]
        assert self._java("kafka.tools.StorageTool", *formatting).wait() == 0, self._log.read_text()
        self.start()

    def start(self):
        self._process = self._java("kafka.Kafka")
        try:
            wait_until(self._answers, pause=0.1)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self._process.kill()
        self._process.wait()

    def client(self, kind, **settings):
        """A new client each time, so that none remembers a topic or a broker that is gone."""
        settings = {key.replace("_", "."): value for key, value in settings.items()}
        return kind({"bootstrap.servers": self.hosts, "log_level": 0, **settings})

    def address(self, topic, listener="PLAINTEXT"):
        hosts = self.listeners[listener]
        return f"kafka://{hosts}/{topic}?group={topic}&fetch.wait.max.ms=20"

    def create(self, topic, partitions=4):
        admin = self.client(AdminClient)
        admin.create_topics([NewTopic(topic, partitions)])[topic].result(PATIENCE)
        wait_until(lambda: topic in admin.list_topics(timeout=PATIENCE).topics)

    def delete(self, topic):
        admin = self.client(AdminClient)
        admin.delete_topics([topic])[topic].result(PATIENCE)
        wait_until(lambda: topic not in admin.list_topics(timeout=PATIENCE).topics)

    def expire(self, topic, offset):
        """Drop the first partition's messages before an offset, as retention does."""
        admin = self.client(AdminClient)
        (done,) = admin.delete_records([confluent_kafka.TopicPartition(topic, 0, offset)]).values()
        done.result(PATIENCE)

    def send(self, topic, events, producer=None, **where):
        if producer is None:
            producer = self.client(confluent_kafka.Producer, enable_idempotence=True)
        for event in events:
            value = None if event is None else json.dumps(event)
            producer.produce(topic, value, str((event or {}).get("id")), **where)
        assert producer.flush(PATIENCE) == 0

    def committed(self, topic):
        """How many of the topic's offsets its group has committed."""
        with closing(self.client(confluent_kafka.Consumer, group_id=topic)) as client:
            offsets = client.committed(self._partitions(client, topic), PATIENCE)
        return sum(max(partition.offset, 0) for partition in offsets)

    def messages(self, topic, count):
        with closing(self.client(confluent_kafka.Consumer, group_id="reader")) as client:
            client.assign(self._partitions(client, topic))
            return client.consume(count, PATIENCE)

    @staticmethod
    def _partitions(client, topic):
        numbers = client.list_topics(topic, PATIENCE).topics[topic].partitions
        start = confluent_kafka.OFFSET_BEGINNING
        return [confluent_kafka.TopicPartition(topic, number, start) for number in numbers]

    def _java(self, *arguments):
        command = [*_JAVA, "-cp", f"{FETCHED}/kafka/*", *arguments, self._settings]
        with open(self._log, "a") as log:
            return subprocess.Popen(command, stdout=log, stderr=log, cwd=self._log.parent)

    def _answers(self):
        assert self._process.poll() is None, self._log.read_text()
        try:
            return self.client(AdminClient).list_topics(timeout=1).brokers
        except confluent_kafka.KafkaException:
            return False
