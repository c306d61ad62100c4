"""Every one-core speed figure, each beside its peer from the same run.

    python benchmarks/speed.py [--scale 0.1]

Arguments go to replay.py.
"""

import batches
import per_event

import replay

if __name__ == "__main__":
    replay.main()
    per_event.main()
    batches.main()
