"""The compiled per-event loops. Nothing here is public, and nothing here does I/O."""

from importlib.util import find_spec

if find_spec(".engine.engine", __name__) is None:
    raise ImportError(
        "streamnb was imported from a source folder whose core is not compiled. "
        "Start Python in another folder, or run `pip install -e .` in this one."
    )
