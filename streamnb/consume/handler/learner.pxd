cimport cython
from libc.stdint cimport int64_t

from .recent cimport Recent
from .teacher cimport Teacher


cdef dict _fields_of(event)


cdef class Learner(Teacher):
    cdef public object _predictor, _reader, _lock, _writing
    cdef public object _position, _answering, _watch, _rows_before, _partition, _partitions, _gap_at
    cdef public int64_t _predictions, _unsure, _refused, _lost, _gaps, _stranded, _asked, _erasures
    cdef public object _asking, _due_erasures, _shelf, _scoped_by
    cdef public list _entries
    cdef public int64_t _entry_bytes
    cdef public double _entry_seconds, _tick_due
    cdef readonly bint _has_odd_labels
    cdef public bint _samples
    cdef public object _entry
    cdef object _weight_key
    cdef dict _unseen
    cdef int64_t _rows_searched
    cdef double _ask
    cdef tuple _classes
    cdef Py_ssize_t _label_count
    cdef bint _is_plain, _has_asked, _was_flooded, _was_unscoped, _is_outdated

    @cython.locals(began=double, ended=double)
    cdef _handle_and_record(self, event)

    @cython.locals(fields=dict, notes=dict)
    cpdef _handle(self, event)

    @cython.locals(probabilities=dict, answer=dict)
    cdef dict _on_row(self, identity, key, row, y, time, dict notes, tenant)

    cpdef _read_row(self, x)
    cdef _read_own_row(self, x, feature)
    cdef tuple _learn(self, row, dict probabilities, guess, y, dict notes)

    @cython.locals(rows=Recent)
    cdef _keep_row(self, key, row, dict probabilities, guess, y, time, dict notes)
