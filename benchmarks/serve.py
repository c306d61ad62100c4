"""`streamnb serve` under wrk, against the same server echoing the same bodies.

    python benchmarks/serve.py [--model NAME] [--seconds N] [--rounds N] [--connections N]

The bodies are the sms messages, one a request, and the model has first learned them all. The echo
is a Starlette route on the same uvicorn. The loads take turns, and each counts with its best round.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from common import heading, read, report

ECHO = """
import sys, uvloop
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from streamnb.consume.transports.http.connection import Connections
from streamnb.consume.transports.http.server import Uvicorn, bound

async def echo(request):
    return Response(await request.body(), media_type="application/json")

with bound("127.0.0.1", 0, None) as listener:
    listener.listen(2048)
    print("serving at http://%s:%d" % listener.getsockname(), file=sys.stderr, flush=True)
    app = Starlette(routes=[Route("/events", echo, methods=["POST"])])
    uvloop.run(Uvicorn(app, Connections()).serve([listener]))
"""
# Its arguments are a file of bodies, and what makes this run's ids new. "<id>" stands for an id.
SCRIPT = """
local bodies, sent, run = {}, 0, nil
function init(arguments)
    for line in io.lines(arguments[1]) do bodies[#bodies + 1] = line end
    run = arguments[2]
end
function request()
    sent = sent + 1
    local body = bodies[sent % #bodies + 1]:gsub('"<id>"', '"' .. run .. "-" .. sent .. '"', 1)
    return wrk.format("POST", "/events", {["Content-Type"] = "application/json"}, body)
end
function done(summary, latency)
    local errors = summary.errors
    print(summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
          latency:percentile(99) / 1e3, errors.status + errors.read + errors.write + errors.timeout)
end
"""
LOADS = {
    "Predictions": lambda x, y: {"x": x},
    "Predictions kept for a label (synced)": lambda x, y: {"id": "<id>", "x": x},
    "Labelled events (synced)": lambda x, y: {"id": "<id>", "x": x, "y": y},
}


class Result(NamedTuple):
    rate: float
    p50: float
    p99: float


@contextmanager
def running(*arguments: str) -> Iterator[str]:
    with subprocess.Popen(
        [sys.executable, *arguments], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            line = server.stderr.readline()
            if not (found := re.search(r"http://\S+", line)):
                raise SystemExit(line + server.stderr.read())
            yield found[0]
        finally:
            server.kill()


def teach(url: str, events: list[dict]) -> None:
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/events", json.dumps(events).encode(), headers)
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def wrk(url: str, bodies: Path, run: str, connections: int, seconds: int) -> Result:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "10s"]
    command += ["-s", bodies.with_name("load.lua"), url, "--", bodies, run]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    *figures, errors = map(float, output.splitlines()[-1].split())
    if errors:
        raise SystemExit(output)
    return Result(*figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", action="append", help="adaptive and mixed by default")
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--connections", type=int, default=64)
    options = parser.parse_args()
    if not shutil.which("wrk"):
        raise SystemExit("this needs wrk on the PATH")
    rows = read("sms", dict)

    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        (folder / "load.lua").write_text(SCRIPT)
        files = {load: folder / f"{number}.jsonl" for number, load in enumerate(LOADS)}
        for load, shape in LOADS.items():
            files[load].write_text("".join(json.dumps(shape(*row)) + "\n" for row in rows))
        cases = {("Echo", "-"): (stack.enter_context(running("-c", ECHO)), files["Predictions"])}
        for model in options.model or ["adaptive", "mixed"]:
            flags = ["--state", str(folder / model), "--model", model, "--text", "text"]
            flags += ["--port", "0", "--status-seconds", "0"]
            url = stack.enter_context(running("-m", "streamnb.replay", "serve", *flags))
            teach(url, [{"x": x, "y": y} for x, y in rows])
            cases |= {(load, model): (url, file) for load, file in files.items()}

        results: dict[tuple[str, str], list[Result]] = {case: [] for case in cases}
        for turn in range(options.rounds):
            for case, (url, file) in cases.items():
                run = f"{turn}.{file.stem}"
                results[case].append(wrk(url, file, run, options.connections, options.seconds))

    heading("Load", "Model", "Requests/s", "Share of the echo", "p50, ms", "p99, ms")
    echo = max(results["Echo", "-"])
    for case, rounds in results.items():
        rate, p50, p99 = max(rounds)
        report(*case, f"{rate:,.0f}", f"{rate / echo.rate:.0%}", f"{p50:.1f}", f"{p99:.1f}")


if __name__ == "__main__":
    main()
