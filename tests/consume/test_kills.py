import shutil

import pytest
from kill_repeatedly import run


# Sixteen kills take in every aim. Kafka's turn is in test_kafka.py.
@pytest.mark.parametrize("transport", ["file", "redis"])
def test_a_killed_consumer_ends_as_an_unbroken_one(transport, tmp_path):
    if transport == "redis" and shutil.which("redis-server") is None:
        pytest.skip("redis-server is not installed")
    assert run(transport, 16, tmp_path)["kills"] == 16  # `run` makes the comparisons
