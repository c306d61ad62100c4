"""A batch of numbers and categories, scored on several threads.

They take turns to read a few rows through the engine, and then score those without the GIL. Each
has a twin of the learner, with the same state and scratch memory of its own.
"""
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy

from .constants cimport RARE
from .learner cimport Learner
from .row cimport Row

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from . import layout

cdef Py_ssize_t TURN = 512  # rows
cdef Py_ssize_t ROWS_PER_THREAD = 1024  # at least, to pay for its twin
cdef Py_ssize_t MOST_THREADS = 8
cdef Py_ssize_t MOST_SCORES = 1 << 27


def score_rows(Learner learner not None, Py_ssize_t size, gather):
    """Every row's scores, or None if threads cannot help. `gather(i)` fills the learner's row."""
    cdef Py_ssize_t count = min(_cores(), size // ROWS_PER_THREAD, MOST_THREADS)
    if (count < 2 or not learner.places.dense or learner.is_correcting()
            or size * learner.statistics.n_classes > MOST_SCORES):
        return None
    job = Job(learner, size, gather)
    with ThreadPoolExecutor(count) as pool:
        others = [pool.submit(job.work, _twin(learner)) for _ in range(count - 1)]
        job.work(_twin(learner))
        for other in others:
            other.result()
    return np.asarray(job.scores)


@cython.final
cdef class Job:
    cdef Learner learner
    cdef object gather, lock
    cdef Py_ssize_t taken  # rows that a thread has read, or all once one has failed
    cdef readonly double[:, ::1] scores

    def __cinit__(self, Learner learner, Py_ssize_t size, gather):
        self.learner, self.gather, self.lock = learner, gather, threading.Lock()
        self.scores = np.empty((size, learner.statistics.n_classes))

    def work(self, Learner twin):
        cdef double[:, ::1] values = np.empty((TURN, twin.row.values.shape[0] + 1))
        cdef Py_ssize_t[::1] positions = np.empty(TURN, np.intp)
        cdef Py_ssize_t i, place, count
        try:
            while self.taken < self.scores.shape[0]:
                with self.lock:
                    count = self.read(values, positions)
                with nogil:
                    for i in range(count):
                        twin.row.clear_codes()
                        for place in range(twin.row.values.shape[0]):
                            if values[i, place] == values[i, place]:
                                twin.row.put(place, values[i, place])
                        twin.row.close()
                        twin.base.score(twin.row, -1, True)
                        self.keep(positions[i], &twin.base.scores[0])
                PyErr_CheckSignals()
        finally:
            self.taken = self.scores.shape[0]

    cdef Py_ssize_t read(self, double[:, ::1] values, Py_ssize_t[::1] positions) except -1:
        """Only the engine's tables have a text or a rare level, so such a row is scored here."""
        cdef Row row = self.learner.row
        cdef Py_ssize_t i, count = 0, start = self.taken, size = self.scores.shape[0]
        self.taken = size  # unless all goes well
        for i in range(start, min(start + TURN, size)):
            self.gather(i)
            if row.bags or _has_rare_level(self.learner, row):
                self.keep(i, self.learner.score())
            else:
                memcpy(&values[count, 0], &row.values[0], row.values.shape[0] * sizeof(double))
                positions[count] = i
                count += 1
        self.taken = start + TURN
        return count

    cdef void keep(self, Py_ssize_t i, const double* scores) noexcept nogil:
        memcpy(&self.scores[i, 0], scores, self.scores.shape[1] * sizeof(double))


cdef bint _has_rare_level(Learner learner, Row row) noexcept:
    cdef Py_ssize_t i, place
    for i in range(row.size):
        place = row.places[i]
        if row.is_held[place] and learner.statistics.book.code(place, row.values[place]) == RARE:
            return True
    return False


cdef Learner _twin(Learner learner):
    cdef Learner twin = Learner(learner.places.features, learner.statistics.half_life)
    layout.add_classes(twin, learner.statistics.n_classes)
    layout.make_room(twin, learner.statistics.sizes["feature"])
    layout.share_state(twin, learner)
    twin.base.alpha, twin.base.gap = learner.base.alpha, learner.gap()
    return twin


cdef Py_ssize_t _cores() except -1:
    """OMP_NUM_THREADS is how Dask and joblib ask a library to keep to its share."""
    if (limit := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return min(int(limit), MOST_THREADS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
