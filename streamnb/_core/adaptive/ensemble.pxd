cimport cython
from libc.stdint cimport int32_t, int64_t

from ..engine.clock cimport Clock
from ..likelihoods.likelihood cimport Likelihood
from .committee cimport Committee, Role
from .expert cimport Setting
from .grid cimport Grid


@cython.final
cdef class Ensemble:
    cdef Role role
    cdef Ensemble live     # that it borrows from; None if it is the live one
    cdef Clock clocks[3]   # by memory
    cdef Setting setting
    cdef dict families     # those whose weights are its own
    cdef list on_row       # committees
    cdef list on_features  # by place
    cdef Grid points       # the memory of `setting.point`
    cdef Grid blocks       # and of the committees' terms
    cdef Grid sums         # by class: the scores of the row last weighed
    cdef Py_ssize_t row_size  # of that row
    cdef double share         # what each of its diluted features counts

    cdef Committee add_committee(self, str family, Likelihood feature, list committees)
    cdef int locate(self, Grid row) except -1
    cdef int weigh(self, Grid row) except -1
    cdef int reweigh(self, Ensemble other, Grid row) except -1
    cdef list explain(self, list places, dict row)
    cdef int train(self, Grid row, int32_t c, double w, int64_t turn) except -1
    cdef int learn(self, Grid row, int32_t c, double w, bint weighed) except -1
    cdef int unlearn(self, Grid row, int32_t c, double w, double age) except -1
    cdef int restart(self, list rows) except -1
    cdef list experts(self)
    cdef int pass_rows(self, int64_t rows, bint restart) except -1
    cdef int cover(self, Py_ssize_t n_classes) except -1
    cdef int drop_class(self, int32_t c) except -1
    cdef int drop_feature(self, Py_ssize_t place) except -1
    cdef int merge(self, Ensemble other, Grid places, const int32_t* classes) except -1
    cdef dict dump_statistics(self, Ensemble reader)
    cdef dict dump(self)
    cdef int load(self, dict state) except -1


cdef double log_loss(Grid scores, int32_t c) noexcept
