"""MOA's streaming random patches, run as an outside program. It needs Java and Maven."""

import csv
import shutil
import subprocess
from pathlib import Path

from common import Stream

ARTIFACT = "nz.ac.waikato.cms.moa:moa:2024.07.0"
LEARNER = "meta.StreamingRandomPatches -s 100"


def fetch(folder: Path) -> Path:
    if missing := [program for program in ("java", "mvn") if not shutil.which(program)]:
        raise SystemExit(f"MOA needs {' and '.join(missing)} on the PATH")
    copy = ["dependency:copy", f"-Dartifact={ARTIFACT}", f"-DoutputDirectory={folder}"]
    _run(["mvn", "--quiet", "--batch-mode", *copy], folder)
    return next(folder.glob("moa-*.jar"))


def prequential(jar: Path, stream: Stream) -> tuple[float, float]:
    """Accuracy in percent, and CPU seconds by MOA's own clock, which leaves out Java's start-up."""
    rows, scores = jar.with_name("rows.arff"), jar.with_name("scores.csv")
    rows.write_text(_arff(stream), "ascii")
    scores.unlink(missing_ok=True)  # MOA appends.
    task = (
        f"EvaluatePrequential -l ({LEARNER}) -s (ArffFileStream -f {rows.name}) "
        f"-e BasicClassificationPerformanceEvaluator -f {len(stream)} -d {scores.name}"
    )
    output = _run(["java", "-cp", jar.name, "moa.DoTask", task], jar.parent)
    results = list(csv.DictReader(scores.read_text().splitlines())) if scores.exists() else []
    if not results or float(results[-1]["classified instances"]) != len(stream):
        raise SystemExit(f"MOA did not score all {len(stream)} rows:\n{output[-2000:]}")
    last = results[-1]
    return (
        float(last["classifications correct (percent)"]),
        float(last["evaluation time (cpu seconds)"]),
    )


def _arff(stream: Stream) -> str:
    """Columns and levels are numbered, so nothing needs quoting. The label is last."""
    names = dict.fromkeys(name for x, _ in stream for name in x)
    columns = [*([x.get(name) for x, _ in stream] for name in names), [str(y) for _, y in stream]]
    header, cells = ["@relation rows"], []
    for place, column in enumerate(columns):
        levels = dict.fromkeys(value for value in column if isinstance(value, str))
        codes = {level: f"v{code}" for code, level in enumerate(levels)}
        kind = "{" + ",".join(codes.values()) + "}" if codes else "numeric"
        header.append(f"@attribute a{place} {kind}")
        cells.append(["?" if x is None else codes.get(x) or repr(float(x)) for x in column])
    return "\n".join([*header, "@data", *map(",".join, zip(*cells, strict=True)), ""])


def _run(command: list[str], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout + done.stderr
