"""What the live ensemble knew some rows ago, which is what a late label's prediction came from."""
cimport cython

from ..support.values cimport require
from .committee cimport LAGGING
from .expert cimport LASTING
from .sources cimport stored_row

from collections import deque


@cython.final
cdef class Lag:
    def __cinit__(self, Ensemble live not None, dict state=None):
        """From `dump`'s state, or else as a copy of the live ensemble."""
        self.ensemble = lagging_copy(live, None if state is None else {**state["ensemble"]})
        self.waiting = deque()
        for data, c, w in () if state is None else state["waiting"]:
            require(0 <= c < live.setting.n_classes and 0 < w <= 1e31,
                    "a waiting row has a wrong class or weight")
            self.push(stored_row(data, len(live.on_features)), c, w)

    cdef int push(self, Grid row, int32_t c, double w) except -1:
        self.waiting.append((row.copy(), c, w))
        return 0

    cdef int catch_up(self, Py_ssize_t delay) except -1:
        while len(self.waiting) > delay:
            row, c, w = self.waiting.popleft()
            self.ensemble.learn(row, c, w, False)
        return 0

    cdef dict dump(self):
        return {"ensemble": self.ensemble.dump(),
                "waiting": [[(<Grid>row).dump(), c, w] for row, c, w in self.waiting]}


cdef Ensemble lagging_copy(Ensemble live, dict state):
    """As it was stored or, without a state, as the live ensemble is now."""
    cdef Ensemble copy = Ensemble(LAGGING, live, live.clocks[LASTING].half_life)
    copy.load(live.dump_statistics(copy) if state is None else state)
    return copy
