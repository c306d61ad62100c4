cimport cython
from libc.stdint cimport int64_t

from .recent cimport Recent
from .scores cimport Scores


cdef dict _fields_of(event)


cdef class Learner:
    cdef public object _model, _predictor, _reader, _prepare, _pack, _lock, _writing
    cdef public object _position, _answering, _min_rows, _policy, _lineage, _watch
    cdef public object _labels, _rows_before, _waiting
    cdef public Recent _learned, _early
    cdef public Scores _scores
    cdef public int64_t _events, _predictions, _unsure, _corrections, _duplicates, _unmatched
    cdef public int64_t _refused, _delay_sum, _lost, _gaps, _only_scored, _expired, _defaulted
    cdef public int64_t _ticks
    cdef tuple _classes
    cdef double _crowded_out
    cdef bint _is_plain

    @cython.locals(probabilities=dict, answer=dict)
    cdef dict _on_row(self, identity, key, row, y, time)

    @cython.locals(turn=int64_t)
    cdef tuple _learn(self, row, dict probabilities, guess, y, int64_t delay=*)

    cpdef _on_label(self, key, y)
    cpdef tuple _open(self, tuple record)
