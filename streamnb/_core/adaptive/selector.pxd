cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t


@cython.final
cdef class Selector:
    cdef public int64_t queries      # rows that were asked about since the last lesson
    cdef public uint64_t last_query  # its fingerprint
    cdef public double query_rate    # of late, per lesson
    cdef public bint paired          # whether the last lesson followed a query of its own
    cdef public uint64_t last_lesson
    cdef public double last_weight

    # The base's, over the lessons.
    cdef public int64_t lessons
    cdef public double recent_loss, lasting_loss
    cdef public double mistakes      # their recent share
    cdef public int32_t contrary_class
    cdef public int64_t contrary     # lessons in a row of that class, which the base had ruled out

    # The correction's.
    cdef public double credit        # nats
    cdef public int64_t grace        # lessons without a rest, since that was enough
    cdef public double losses        # nats, since it was last ahead
    cdef public int32_t run_class
    cdef public int64_t run_length   # of the current run of one label,
    cdef public int64_t run_excess   # and its rows that were too many for chance
    cdef public double[::1] short_runs  # by class: their recent share of its runs
    cdef public double run_gain
    cdef public int64_t rest         # lessons until its next trial

    cdef void count_query(self, uint64_t fingerprint) noexcept
    cdef void await_label(self, Py_ssize_t delay) noexcept
    cdef void count_lesson(self, uint64_t fingerprint, int32_t c, double w, double loss,
                           bint mistaken, Py_ssize_t delay) noexcept
    cdef void account(self, int32_t c, double gain, bint mixed) noexcept
    cdef bint is_in_step(self) noexcept
    cdef bint is_on_trial(self) noexcept
    cdef bint has_earned(self) noexcept
    cdef bint is_surprised(self) noexcept
    cdef double calm(self) noexcept
    cdef bint gets_only_mistakes(self) noexcept
