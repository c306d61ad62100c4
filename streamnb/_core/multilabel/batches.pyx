"""Learning many rows at once."""
from cpython.exc cimport PyErr_CheckSignals

from ..batch.rows cimport Rows
from ..support.values cimport check_weight
from .model cimport MultiLabelEngine


def learn(MultiLabelEngine engine not None, Rows rows not None, list sets not None, weights):
    """Check every row, then learn them all. `sets` has each row's tuple of labels."""
    cdef Py_ssize_t i = 0
    cdef set new = set()
    engine.begin_lesson()
    weights = [1.0] * rows.size if weights is None else weights.tolist()
    for name, items in (("sets of labels", sets), ("weights", weights)):
        if len(items) != rows.size:
            raise ValueError(f"there are {rows.size} rows but {len(items)} {name}")
    _expected = engine._expect(rows)
    with engine.lock:
        engine.features.begin()
        rows.restart()
        try:
            for i in range(rows.size):
                PyErr_CheckSignals()
                check_weight(weights[i])
                engine.check_labels(sets[i], new)
                rows.read(engine.features, i, True)
                engine.check_growth(len(new))
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"row {i}: {error}") from error.__cause__
        engine.features.begin()
        rows.restart()
        for i in range(rows.size):
            rows.read(engine.features, i, True)
            engine.learn_labels(sets[i], weights[i])
