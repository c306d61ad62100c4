"""Store states that release 2 wrote and could not read: python write_quiet.py FOLDER

Run it with that release installed. A number has been 0 for so long that its variance is subnormal.
The files are kept as quiet-2.tar.xz, since they are mostly zeros.
"""

import contextlib
import json
import random
import sys
from pathlib import Path

import streamnb
from streamnb.consume import Handler


def rows(count, seed):
    draw = random.Random(seed)
    for i in range(count):
        y = draw.choice(["rail", "sea"])
        delay = draw.randint(1, 9) if i < 500 else 0
        yield {"delay": delay, "size": draw.randint(0, 9) + 7 * (y == "sea")}, y


def opens(model):
    with contextlib.suppress(ValueError):
        return bool(streamnb.from_bytes(model.to_bytes()))
    return False


def stuck(model):
    handler = Handler(model, max_correctable=5)
    handler.handle({"id": "late", "x": {"delay": 0, "size": 15}})
    for i, (x, y) in enumerate(rows(25_000, 0)):
        handler.handle({"x": x, "y": y})
        if (model.half_life or i % 100 == 0) and not opens(model):
            return handler
    raise SystemExit("this release opens all that it writes")


if __name__ == "__main__":
    folder, facts = Path(sys.argv[1]), {}
    folder.mkdir()
    models = {"adaptive": streamnb.AdaptiveNB(), "gaussian": streamnb.GaussianNB(half_life=16)}
    for name, model in models.items():
        handler = stuck(model)
        model.save(folder / f"{name}.snb")
        handler.checkpoint(folder / f"{name}.checkpoint", position=7)
        right = [model.predict_one(x) == y for x, y in rows(1500, 1)][500:]
        facts[name] = {
            "class_counts": model.class_counts,
            "accuracy": sum(right) / len(right),
            "stats": handler.stats(),
        }
    (folder / "facts.json").write_text(json.dumps(facts) + "\n")
