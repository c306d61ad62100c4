"""Test-then-train evaluation, free of flags and terminals.

A `Run`, in `driver`, takes a `Loop` through a `Stream` and judges the results. The `Loop` gives
each `Batch` to its `Candidate`s and `Baselines`, turns their predictions into `Outcomes`, and adds
those to `Results`. Observers see each step, to write or draw it.
"""
