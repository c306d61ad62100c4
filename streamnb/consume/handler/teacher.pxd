cimport cython
from libc.stdint cimport int64_t

from .recent cimport Recent
from .scores cimport Scores

cdef int64_t _MOST_RECENT


cdef class Teacher:
    cdef public object _model, _prepare, _labels, _policy, _lineage, _clock, _delays, _database
    cdef public object _admission, _renames, _provenance, _pack
    cdef public dict _renamed
    cdef public Recent _waiting, _presumed, _learned, _early, _superseded, _copies
    cdef public Scores _scores
    cdef public int64_t _events, _ticks, _taught, _told, _delay_sum, _allowance
    cdef public int64_t _corrections, _duplicates, _unmatched, _expired, _defaulted, _unscored
    cdef public int64_t _of_tenants, _unshared, _stamp_due
    cdef public int64_t _max_waiting, _max_correctable
    cdef public object _timeout, _default
    cdef public bint _multilabel, _learns, _was_crowded, _is_shared

    cpdef _class(self, y)
    cpdef _keep_scored(self, key, tuple record)
    cpdef _close(self, Recent rows, key, tuple record, y)
    cpdef _teach(self, row, y, dict notes, int64_t delay)
    cpdef _guess(self, dict probabilities, dict notes)
    cdef int64_t _score(self, dict probabilities, guess, y, dict notes) except -2
    cpdef tuple _open(self, tuple record)

    @cython.locals(recent=bytearray, checksum=int64_t)
    cpdef _learn_one(self, row, label, weight)

    @cython.locals(rows=Recent)
    cpdef _make_room(self)

    @cython.locals(rows=Recent)
    cpdef _pass_time(self)

    @cython.locals(rows=Recent)
    cpdef _on_label(self, key, y)
