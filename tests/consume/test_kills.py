import shutil

import pytest
from kill_repeatedly import run


@pytest.mark.parametrize(
    ("transport", "kills"), [("file", 24), ("redis", 12)]
)  # see also test_kafka
def test_a_killed_consumer_ends_as_an_unbroken_one(transport, kills, tmp_path):
    if transport == "redis" and shutil.which("redis-server") is None:
        pytest.skip("redis-server is not installed")
    assert run(transport, kills, tmp_path)["kills"] == kills  # `run` makes the comparisons
