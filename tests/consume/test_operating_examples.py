"""The web application, the alert rules and the systemd unit, each tried by its own kind of tool."""

import json
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from brokers import FETCHED

from streamnb.consume import _status
from streamnb.replay.cli import main

ROOT = Path(__file__).parents[2]
ALERTS, UNIT = (ROOT / "examples/operating" / name for name in ("alerts.yml", "streamnb.service"))
METRICS = {*_status._GAUGES, *(f"{name}_total" for name in _status._COUNTERS), *_status._BY_CLASS}

# A value a minute: for a healthy consumer, and for one in each kind of trouble, from hour 10 of 17.
HEALTHY = {
    "up": "1x1020",
    "lag_events": "50x1020",
    "last_gap_timestamp_seconds": "_x60 3600x960",
    "events_total": "0+1000x1020",
    "refused_total": "0+1x1020",
    "predictions_total": "0+500x1020",
    "labelled_total": "0+100x1020",
    "recent_accuracy": "0.9x1020",
    "recent_recall": "0.8x1020",
    "predicted_share": "0.1x1020",
    "stopped_features": "0x1020",
    "unknown_token_share": "0.05x1020",
}
TROUBLES = {
    None: {},
    "Down": {"up": "1x600 0x420"},
    "FallingBehind": {"lag_events": "50x600 50+100x420"},
    "LosingEvents": {"last_gap_timestamp_seconds": "_x1000 60000x20"},  # after a long outage
    "RefusingEvents": {"refused_total": "0+1x600 600+50x420"},
    "LabelsStopped": {"labelled_total": "0+100x600 60000x420"},
    "AccuracyFell": {"recent_accuracy": "0.9x600 0.7x420"},
    "RecallFell": {"recent_recall": "0.8x600 0.3x420"},
    "PredictionsShifted": {"predicted_share": "0.1x600 0.9x420"},
    "InputChanged": {"unknown_token_share": "0.05x600 0.6x420"},
}


def tool(name):
    found = shutil.which(name) or shutil.which(name, path=FETCHED / "prometheus/usr/bin")
    return found or pytest.skip(f"{name} is not installed")


def passes(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_help_desk_learns_from_feedback(serve):
    example = runpy.run_path(ROOT / "examples/web_app.py")
    server = serve(*re.search(r"--state helpdesk (.*)", example["__doc__"])[1].split())
    browser = example["create_app"](server.url).test_client()

    def ticket(body, desk="/bakery/"):
        page = browser.post(f"{desk}tickets", data={"body": body}, follow_redirects=True).text
        address, guess = re.search(r'action="(tickets/.+?)".*?<b>(\w+)', page, re.DOTALL).groups()
        return desk + address, guess

    tickets = {"refund my invoice": "billing", "cannot log in": "access", "late parcel": "delivery"}
    for body, queue in tickets.items():
        address, guess = ticket(body)
        assert guess == "unsorted"
        for click in ("access", queue, queue):
            assert browser.post(address, data={"queue": click}).status_code == 303
    assert server.client.get("/model").json()["classes"] == dict.fromkeys(tickets.values(), 1)
    address, guess = ticket("<i>please</i> refund my invoice")
    assert (guess, "<i>" in browser.get("/bakery/").text) == ("billing", False)
    theirs, guess = ticket("refund my invoice", "/garage/")
    assert guess == "billing"
    assert browser.post(theirs, data={"queue": "delivery"}).status_code == 303
    guesses = [ticket("refund my invoice", desk)[1] for desk in ("/bakery/", "/garage/")]
    assert guesses == ["billing", "delivery"]
    server.kill()
    assert ticket("anyone there?")[1] == "unsorted"
    assert browser.post(address, data={"queue": "billing"}).status_code == 503


def test_each_alert_fires_for_its_trouble_alone(tmp_path):
    def case(alert, changes):
        series = [
            {"series": f'{"streamnb_" * (name != "up")}{name}{{job="streamnb"}}', "values": values}
            for name, values in (HEALTHY | changes).items()
        ]
        firing = [{"labels": f'{{alertname="Streamnb{alert}"}}', "value": 1}] if alert else []
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        check = {"expr": query, "eval_time": "17h", "exp_samples": firing}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [check]}

    assert re.findall(r"alert: Streamnb(\w+)", ALERTS.read_text()) == list(TROUBLES)[1:]
    cases = [case(*trouble) for trouble in TROUBLES.items()]
    tests = {"rule_files": [str(ALERTS)], "evaluation_interval": "5m", "tests": cases}
    (tmp_path / "tests.yml").write_text(json.dumps(tests))
    passes(tool("promtool"), "check", "rules", ALERTS)
    passes(tool("promtool"), "test", "rules", tmp_path / "tests.yml")


def test_the_alerts_and_the_manual_name_the_metrics_that_there_are():
    assert set(re.findall(r"streamnb_(\w+)", ALERTS.read_text())) <= METRICS
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs/operating.md").read_text("utf-8")))
    assert {name.removesuffix("_total") for name in METRICS} <= documented


def test_prometheus_takes_the_metrics(serve, rows):
    promtool, server = tool("promtool"), serve("--positive", "a")
    server.send(rows(0, 10))
    passes(promtool, "check", "metrics", input=server.client.get("/metrics").text)


def test_the_unit_gives_an_encoder_a_cache_that_it_can_write():
    unit = UNIT.read_text()
    folder = re.search(r"(?m)^CacheDirectory=(.*)", unit)[1]
    assert f"\nEnvironment=HF_HOME=/var/cache/{folder}\n" in unit


def test_systemd_takes_the_unit(tmp_path):
    unit = UNIT.read_text()
    program, name, *flags = shlex.split(re.search(r"ExecStart=(.*)", unit)[1])
    main.get_command(None, name).make_context(name, flags)
    (tmp_path / UNIT.name).write_text(unit.replace(program, sys.executable))
    assert UNIT.name not in passes(tool("systemd-analyze"), "verify", tmp_path / UNIT.name)
