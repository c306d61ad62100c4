"""Train in one process or on a Dask cluster. Dask is imported only when a cluster is used.

`partitions` cuts files at the ends of records, `learning` learns one part and merges two,
`cluster` runs those in order-preserving trees, and `training` and `replaying` are the two jobs.
"""

from .replaying import replay_in_parallel as replay_in_parallel
from .training import train

__all__ = ["train"]
