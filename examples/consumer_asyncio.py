"""The handler in an asyncio consumer, with labels that arrive after their predictions.

    python examples/consumer_asyncio.py visits

A queue of synthetic visits stands for the broker, and `task_done` for its acknowledgement.
"""

import asyncio
import random
import sys
from pathlib import Path
from typing import Any

from streamnb import MixedNB
from streamnb.consume import Handler

Queue = asyncio.Queue[dict[str, Any]]


async def produce(queue: Queue) -> None:
    """Each visit's outcome follows some visits later."""
    rng = random.Random(0)
    outcomes = []
    for number in range(500):
        buys = rng.random() < 0.4
        await queue.put({"id": number, "x": {"pages": rng.gauss(9 if buys else 3, 2)}})
        outcomes.append({"id": number, "y": "buys" if buys else "leaves"})
        if len(outcomes) > 20:
            await queue.put(outcomes.pop(rng.randrange(20)))
        await asyncio.sleep(0.0005)
    for outcome in outcomes:
        await queue.put(outcome)


async def consume(handler: Handler, queue: Queue) -> None:
    while True:
        batch = [await queue.get()]
        batch += [queue.get_nowait() for _ in range(queue.qsize())]
        for event in batch:
            # `handle` takes microseconds, so it is called directly.
            answer = handler.handle(event)
            if answer is not None and answer["id"] % 100 == 99:
                print(answer)
        # A sync waits for the disk, so it gets a thread.
        await asyncio.to_thread(handler.sync)
        for _ in batch:
            queue.task_done()


async def serve(handler: Handler) -> None:
    queue: Queue = asyncio.Queue()
    async with asyncio.TaskGroup() as tasks:
        consumer = tasks.create_task(consume(handler, queue))
        await produce(queue)
        await queue.join()
        consumer.cancel()
    print(handler.stats())


def main(folder: Path) -> None:
    with Handler.open(folder, MixedNB()) as handler:
        asyncio.run(serve(handler))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "visits"))
