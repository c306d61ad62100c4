import csv
import os
import random
import signal

import pytest


@pytest.fixture(scope="session")
def client():
    """Two real worker processes, on loopback. One that dies is replaced."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def die_once(tmp_path):
    """A function that kills the first worker to call it, and the file that shows it did."""
    marker, driver = str(tmp_path / "killed"), os.getpid()

    def die():
        if os.getpid() != driver:
            try:
                os.close(os.open(marker, os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                return
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    return die, tmp_path / "killed"


@pytest.fixture(scope="session")
def tickets(tmp_path_factory):
    """Synthetic rows of every kind, with quoted line ends, bad rows and a late class."""
    chance = random.Random(0)
    path = tmp_path_factory.mktemp("parallel") / "tickets.csv"
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerows([["Tickets"], ["size", "plan", "body", "y"]])
        for n in range(1500):
            y = chance.randrange(2 if n < 900 else 3)
            words = [f"wörd{chance.randrange(20 * y, 60 + n // 10)}" for _ in range(8)]
            body = "".join(word + chance.choice([" ", "\n", ", ", ' "']) for word in words)
            size = "oops" if n % 400 == 399 else chance.gauss(y, 2)
            label = "" if n % 500 == 250 else "abc"[y]
            writer.writerow([size, chance.choice("pqr "[y:]), body + "last" * (n == 1400), label])
        writer.writerow(["Total", 3, 4, 5])
    return path


@pytest.fixture
def same_model():
    rows = [{"size": n / 3, "plan": "pqr"[n % 3], "body": f"wörd{n * 9} wörd3"} for n in range(12)]

    def check(one, other):
        assert one.classes_ == other.classes_
        assert one.class_counts == pytest.approx(other.class_counts, rel=1e-9)
        assert one._describe() == other._describe()
        for row in rows:
            assert one.predict_proba_one(row) == pytest.approx(other.predict_proba_one(row), 1e-9)

    return check
