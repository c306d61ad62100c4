"""The handler in a plain loop that can be killed and started again.

    python examples/consumer_loop.py orders

A numbered series of synthetic orders stands for any source that can be read from a position.
"""

import random
import sys
from pathlib import Path
from typing import Any

from streamnb import MixedNB
from streamnb.consume import Handler


def order(number: int) -> dict[str, Any]:
    rng = random.Random(number)
    returned = rng.random() < 0.3
    x = {"price": rng.gauss(90 if returned else 40, 15), "channel": rng.choice(["web", "app"])}
    return {"id": number, "x": x, "y": "returned" if returned else "kept"}


def main(folder: Path, orders: int = 1000) -> None:
    with Handler.open(folder, MixedNB()) as handler:
        start = handler.position or 0
        print(f"starting at order {start}")
        for number in range(start, orders):
            answer = handler.handle(order(number))
            if (number + 1) % 100 == 0 or number + 1 == orders:
                print(answer)
                # With a broker, acknowledge after this call and never before it.
                handler.sync(position=number + 1)
        print(handler.stats())


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "orders"))
