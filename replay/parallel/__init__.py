"""Work on a Dask cluster. Dask is imported only when a cluster is used.

`partitions` cuts files at the ends of records, `passes` reads and learns one of them, `cluster`
merges in order-preserving trees, and `replaying` is the exact parallel replay.
"""

from typing import Any

__all__ = ["train"]


def __getattr__(name: str) -> Any:
    # `train` is public under this name, but training is built on this package.
    if name != "train":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ..training.tables import train

    return train
