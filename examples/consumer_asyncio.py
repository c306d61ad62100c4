"""The handler in an asyncio consumer, with labels that arrive after their predictions.

    python examples/consumer_asyncio.py visits.checkpoint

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


async def visit(number: int, queue: Queue) -> None:
    rng = random.Random(number)
    buys = rng.random() < 0.4
    await asyncio.sleep(number / 2000)
    await queue.put({"id": number, "x": {"pages": rng.gauss(9 if buys else 3, 2)}})
    await asyncio.sleep(rng.uniform(0, 0.02))
    await queue.put({"id": number, "y": "buys" if buys else "leaves"})


async def consume(handler: Handler, queue: Queue, path: Path) -> None:
    while True:
        batch = [await queue.get()]
        batch += [queue.get_nowait() for _ in range(queue.qsize())]
        for event in batch:
            # `handle` does no I/O and takes microseconds, so it is called directly.
            answer = handler.handle(event)
            if answer is not None and answer["id"] % 100 == 99:
                print(answer)
        # A checkpoint waits for the disk, so it gets a thread.
        await asyncio.to_thread(handler.checkpoint, path)
        for _ in batch:
            queue.task_done()


async def serve(path: Path) -> None:
    handler = Handler(MixedNB())
    queue: Queue = asyncio.Queue()
    async with asyncio.TaskGroup() as tasks:
        consumer = tasks.create_task(consume(handler, queue, path))
        await asyncio.gather(*(visit(number, queue) for number in range(500)))
        await queue.join()
        consumer.cancel()
    print(handler.stats())


def main(path: Path) -> None:
    asyncio.run(serve(path))


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "visits.checkpoint"))
