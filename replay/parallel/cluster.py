"""A Dask client, and ordered reductions over its futures."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar
from weakref import WeakSet

from streamnb._schema.wording import Wording, use_wording, wording

Item = TypeVar("Item")

_ANSWER_SECONDS = 15  # for a scheduler to answer
_VACANCY_SECONDS = 15  # for the last worker to be replaced
_WATCH_SECONDS = 1
_staffed: WeakSet[Any] = WeakSet()  # the clients whose job has had a worker

_LOCAL_SETTINGS = {
    "distributed.worker.profile.enabled": False,  # There is no dashboard to show it.
    # At their default rates, Dask's monitors take time from the workers' cores.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "1s",
    # With Dask's own threshold, glibc would map and unmap memory for every block that is read.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 26,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 24,
}


@contextmanager
def connected(workers: int | None, scheduler: Any) -> Iterator[Any]:
    """A client of `scheduler` (an address, a cluster or a client), or of new local processes."""
    if workers is not None and scheduler is not None:
        raise ValueError("give a number of workers or a scheduler, not both")
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, got {workers!r}")
    try:
        import dask.config
        import distributed
    except ImportError as error:
        raise ImportError('several workers need the dask extra: pip install ".[dask]"') from error
    with ExitStack() as stack:
        if scheduler is None:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            # Loopback only: by default the dashboard would listen on every interface.
            cluster = distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                silence_logs=logging.CRITICAL,
                host="127.0.0.1",
                protocol="tcp://",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            )
            scheduler = stack.enter_context(cluster)
        if not isinstance(scheduler, distributed.Client):
            client = distributed.Client(scheduler, timeout=_ANSWER_SECONDS, set_as_default=False)
            stack.callback(client.close)
            scheduler = client
        _staffed.discard(scheduler)
        _has_workers(scheduler)
        try:
            yield scheduler
        except distributed.KilledWorker as error:
            raise ChildProcessError(
                "workers died each time they tried one part of the job: do they have enough "
                "memory, and the same streamnb?"
            ) from error


def submit(client: Any, function: Callable[..., Any], *futures: Any, **data: Any) -> Any:
    """Run `function(*results, **data)`. Dask repeats it if its result is lost with a worker.

    So it must not change its arguments, and nothing is scattered, which Dask could not restore.
    """
    return client.submit(partial(_run, wording(), partial(function, **data)), *futures, pure=False)


def _run(callers: Wording, function: Callable[..., Any], *results: Any) -> Any:
    use_wording(callers)
    return function(*results)


def result(future: Any) -> Any:
    """A future's result. Dask itself would wait for ever on a cluster that has no worker left."""
    client, deserted_at = future.client, None
    while not future.done():
        try:
            future.exception(timeout=_WATCH_SECONDS)
        except TimeoutError:
            # A cluster that has yet to get its first worker may be in a queue, or scaling up.
            if _has_workers(client) or client not in _staffed:
                deserted_at = None
            elif deserted_at is None:
                deserted_at = time.monotonic()
            elif time.monotonic() - deserted_at > _VACANCY_SECONDS:
                raise ConnectionError(
                    f"the Dask cluster lost all its workers, and got no new one in "
                    f"{_VACANCY_SECONDS} s"
                ) from None
        except CancelledError:
            break
    if future.cancelled():
        _has_workers(client)  # Losing the scheduler cancels every future.
    return future.result()


def _has_workers(client: Any) -> bool:
    try:
        if client.status != "running":
            raise ConnectionError
        found = client.sync(client.scheduler.ncores, callback_timeout=_ANSWER_SECONDS)
    except OSError:
        raise ConnectionError("the Dask scheduler has gone, or no longer answers") from None
    if found:
        _staffed.add(client)
    return bool(found)


def reduced(items: Sequence[Item], combine: Callable[[Item, Item], Item]) -> Item:
    """Combine neighbours in a balanced tree, always the earlier with the later."""
    if len(items) == 1:
        return items[0]
    middle = len(items) // 2
    return combine(reduced(items[:middle], combine), reduced(items[middle:], combine))


def prefixes(items: Sequence[Item], combine: Callable[[Item, Item], Item]) -> list[Item]:
    """Each item combined with all before it, in under 2n steps of depth 2 log n (Brent-Kung)."""
    if len(items) == 1:
        return list(items)
    pairs = prefixes(list(map(combine, items[::2], items[1::2])), combine)
    return [items[0]] + [
        pairs[at // 2] if at % 2 else combine(pairs[at // 2 - 1], items[at])
        for at in range(1, len(items))
    ]
