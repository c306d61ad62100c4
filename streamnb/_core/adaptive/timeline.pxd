cimport cython
from libc.stdint cimport int32_t, int64_t

from ..engine.clock cimport Clock
from .cells cimport Levels
from .components cimport Components, Coordinate, Metric
from .grid cimport Grid
from .terms cimport Setting
from .tracks cimport Track


@cython.final
cdef class Timeline:
    cdef Clock clocks[3]     # by memory
    cdef Setting setting
    cdef list tracks         # by feature; the first MAX_AXES are also the components' axes
    cdef Levels sequence     # the classes, counted by the class of the row before
    cdef int32_t previous    # -1 if there is none
    cdef Components components
    cdef Metric metric       # shared with the model's other timeline
    cdef Coordinate* point   # the row last located
    cdef Py_ssize_t point_size, point_capacity

    cdef int locate(self, Grid row) except -1
    cdef int write_row_terms(self, Grid row, double* block) except -1
    cdef void train_metric(self, int32_t c, double w) noexcept
    cdef int learn(self, Grid row, int32_t c, double w, bint searched) except -1
    cdef int unlearn(self, Grid row, int32_t c, double w, double age) except -1
    cdef void pass_rows(self, int64_t rows, bint restart) noexcept
    cdef int add_track(self, Track track) except -1
    cdef int drop_track(self, Py_ssize_t i) except -1
    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef int drop_class(self, int32_t c) except -1
    cdef int merge(self, Timeline other, list places, const int32_t* classes) except -1
    cdef Timeline blank(self)
    cdef dict dump(self)
    cdef int load(self, dict state) except -1


@cython.final
cdef class Lag:
    cdef Timeline timeline
    cdef object waiting  # (row, class, weight) that `timeline` has yet to learn, oldest first

    cdef int push(self, Grid row, int32_t c, double w) except -1
    cdef int catch_up(self, Py_ssize_t delay) except -1
    cdef dict dump(self)
    cdef int load(self, dict state) except -1


# A row is a Grid with one line per feature: its place among the tracks, and its value.
cdef enum:
    PLACE, VALUE


cdef inline Track track_at(Timeline timeline, Grid row, Py_ssize_t i):
    return <Track>timeline.tracks[<Py_ssize_t>row.row(i)[PLACE]]
