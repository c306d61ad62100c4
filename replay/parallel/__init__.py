"""Work on a Dask cluster. Dask is imported only when a cluster is used.

`partitions` cuts files at the ends of records, `passes` reads and learns one of them, `cluster`
merges in order-preserving trees, `replaying` is the exact parallel replay, and `training` learns
tables here or there.
"""

from .training import train

__all__ = ["train"]
