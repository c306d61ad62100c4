"""Clusters that fall apart, and files that shrink, in the middle of a job."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from streamnb import MixedNB
from streamnb.replay.cli import main
from streamnb.replay.parallel import cluster, train
from streamnb.replay.reading import Table

# One process holds the scheduler and its worker, which is kept busy so that no job can finish.
CLUSTER = """
import sys, threading, distributed
cluster = distributed.LocalCluster(
    n_workers=1, threads_per_worker=1, processes=False, host="127.0.0.1", protocol="tcp://",
    dashboard_address=None, silence_logs=50,
    scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
)
cluster.workers[0].executor.submit(threading.Event().wait)
print(cluster.scheduler_address, flush=True)
sys.stdin.readline()
cluster.sync(cluster.workers[0].close, executor_wait=False)
sys.stdin.read()
"""


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("lost", "cause"), [("workers", "all its workers"), ("all", "scheduler")])
def test_a_cluster_that_falls_apart_ends_the_job(tickets, monkeypatch, lost, cause):
    distributed = pytest.importorskip("distributed")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            with distributed.Client(address, timeout=60) as client, ThreadPoolExecutor() as pool:
                job = pool.submit(train, tickets, "y", MixedNB(), scheduler=client)
                while not (client.futures or job.done()):
                    time.sleep(0.01)
                if lost == "workers":
                    monkeypatch.setattr(cluster, "_VACANCY_SECONDS", 0.1)
                    print(file=process.stdin, flush=True)
                else:
                    process.kill()
                with pytest.raises(ConnectionError, match=cause):
                    job.result(120)
        finally:
            process.kill()


@pytest.mark.parametrize(
    "command",
    [
        ["replay", "--target", "y"],
        ["train", "--target", "y", "--save", "out.snb"],
        ["train", "--target", "y", "--save", "out.snb", "--scheduler"],
        ["predict", "model.snb"],
    ],
    ids=["replay", "train", "cluster", "predict"],
)
def test_a_file_that_shrinks_is_an_error(command, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = tmp_path / "rows.csv"
    rows.write_text("n,y\n" + "1.00000000000000000000000,a\n2.00000000000000000000000,b\n" * 50_000)
    model = MixedNB()
    model.learn_one({"n": 1.0}, "a")
    model.save("model.snb")
    if command[-1] == "--scheduler":
        command = [*command, request.getfixturevalue("client").scheduler.address]
    sheets = Table.sheets

    def shrink_first(table):
        os.truncate(rows, 4 + 56 * 30_000)  # at the end of a row, where nothing looks amiss
        return sheets(table)

    monkeypatch.setattr(Table, "sheets", shrink_first)
    done = CliRunner().invoke(main, [*command, str(rows)])
    assert (done.exit_code, "rows.csv shrank" in done.stderr) == (1, True), done.stderr
    assert not (tmp_path / "out.snb").exists()
