"""Test-then-train evaluation, free of files and terminals.

A `Loop` gives each `Batch` of rows to its `Contender`s and `Baselines`, turns their predictions
into `Outcomes`, and adds those to `Results`. Observers see each step, to write or draw it.
"""
