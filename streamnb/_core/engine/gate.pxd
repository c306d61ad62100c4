cimport cython

from .classes cimport Classes
from .features cimport Features


@cython.final
cdef class Rule:
    cdef object name       # the key object under which it was last looked up
    cdef public bint numbers     # whether a number stays as it is,
    cdef public set codes        # unless it is one of these, or this is None
    cdef public dict levels      # the level for each value: None where it is the value itself
    cdef public Py_ssize_t text  # a trimmed string at least this long stays; 0 if none does
    cdef public bint anything
    cdef public bint ignored


cdef class Gate:
    cdef Features features
    cdef Classes classes
    cdef size_t generation  # of `features`, when the rules were made
    cdef dict rules         # by name
    cdef list recent        # by place in the row
    cdef readonly bint partial
    cdef public bint only_dates  # whether nothing but a date object needs reading

    cpdef object row(self, object x)
    cpdef object label(self, object y)
    cpdef dict values(self, dict x)
    cdef int check_rules(self) except -1
    cdef Rule rule(self, object name, Py_ssize_t place)
