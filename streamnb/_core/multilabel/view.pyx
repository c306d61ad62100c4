"""One table of a feature's statistics, as evidence for labels. A text has several."""
from ..likelihoods.likelihood cimport Scores


cdef class View:
    cdef int write(self, Shortlist shortlist, double* terms) except -1:
        """Fill zeros with the terms of each label on the list, one label after another."""
        raise NotImplementedError

    cdef int vote(self, Shortlist shortlist) except -1:
        raise NotImplementedError

    cdef list explain(self, Shortlist shortlist, object value):
        """Pairs of a value or token and its terms, which add up to those of `write`."""
        cdef Scores terms = Scores(shortlist.size * self.weights.width)
        self.write(shortlist, terms.values)
        return [(value, terms)]

    cdef int learn(self, list classes, double w) except -1:
        """Count the value in each class, of which 0 is the first."""
        raise NotImplementedError

    cdef list evidence(self, Shortlist shortlist, Py_ssize_t n):
        """Triples (class, value, strength): at least the best `n` of each label."""
        return []

    cdef bint is_blank(self) noexcept:
        """Whether the value has nothing for this view."""
        return False

    cdef object pack(self):
        """The value as plain data."""
        raise NotImplementedError

    cdef int unpack(self, object packed) except -1:
        """Hold again what `pack` gave, trusting none of it."""
        raise NotImplementedError

    cdef void reset(self) noexcept:
        """The statistics have changed otherwise than by `learn`."""
