from libc.stdint cimport int32_t, int64_t

from .classes cimport Classes
from .context cimport Context
from .features cimport Features
from .gate cimport Gate
from ..likelihoods.likelihood cimport Scores
from .lock cimport Lock, PyThread_get_thread_ident
from ..likelihoods.gaussian_lanes cimport GaussianLanes
from .removal cimport Removal


cdef class Engine:
    cdef Lock lock
    cdef Context context
    cdef Classes classes
    cdef Features features
    cdef GaussianLanes gaussians
    cdef Scores scores   # by class: the last row's scores, or its probabilities
    cdef list fading     # features with tokens that fade in this epoch
    cdef readonly bint _frozen
    cdef public Gate _gate  # applies the schema; None if there is nothing to apply
    cdef public object _schema, _diagnostics
    cdef Py_ssize_t unreviewed  # calls of `learn_one` until `_review`
    cdef public Lock _guard     # of the handler that has the model, or None
    cdef public int64_t _direct_lessons  # calls that have taught it, and were not a handler's

    cdef inline object through(self, object x):
        """A row as the schema has it. The gate may call the model, so the lock must be free."""
        return x if self._gate is None else self._gate.row(x)

    cdef inline int check_writable(self) except -1:
        if self._frozen:
            raise TypeError("a frozen model cannot learn: use the one that it was copied from")
        return 0

    cdef inline bint lacks_guard(self) noexcept:
        return self._guard is not None and self._guard.owner != PyThread_get_thread_ident()

    cdef inline int begin_lesson(self) except -1:
        self._direct_lessons += self._guard is None
        return self.check_writable()

    cdef inline int check_growth(self, Py_ssize_t new_classes) except -1:
        """For a row that was read to be learned."""
        if new_classes or self.features.arrivals:
            self.check_room(new_classes, len(self.features.arrivals))
        return 0

    cdef object own_label(self, object y)

    # The steps of an event, for the row that `features` holds. The caller has the lock.
    cdef int32_t predict_held(self) except -2
    cdef int32_t predict_new_row(self) except -2
    cdef int normalise(self) except -1
    cdef int learn_held(self, object label, int32_t c, double w) except -1
    cdef int pass_rows(self, int64_t rows) except -1
    cdef int end_epoch(self, double factor) except -1
    cdef int watch(self) except -1
    cdef int fade(self) except -1
    cdef dict by_label(self, const double* values)

    # What a model with more than the textbook's state overrides.
    cdef int score_row(self, double* scores) except -1
    cdef int check_room(self, Py_ssize_t new_classes, Py_ssize_t new_features) except -1
    cdef int learn_row(self, int32_t c, double w) except -1
    cdef int check_unlearn_row(self, int32_t c, const Removal* removal) except -1
    cdef int unlearn_row(self, int32_t c, const Removal* removal) except -1
    cdef list explain_row(self, object x)
    cdef int rescale(self, double factor) except -1
    cdef int drop_class(self, int32_t c) except -1
    cdef int merge_extra(self, Engine other, const int32_t* classes, double factor) except -1
    cdef object dump_extra(self)
    cdef int load_extra(self, object state) except -1
