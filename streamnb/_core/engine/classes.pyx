"""The labels seen so far, their weights, and the prior."""
cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.mem cimport PyMem_Free
from cpython.object cimport PyObject
from libc.math cimport INFINITY, log

from ..support.memory cimport close_gap, extended
from ..support.values cimport is_missing, is_number, shown


@cython.final
cdef class Classes:
    def __cinit__(self, Context context not None):
        self.context = context
        self.labels = []
        self.indexes = {}

    def __dealloc__(self):
        PyMem_Free(self.weights)
        PyMem_Free(self.given)

    cdef int32_t find(self, object label) except -2:
        """The index of a label, or -1 if it is new."""
        cdef PyObject* found
        if is_missing(label):
            raise ValueError(f"the label is missing ({label!r})")
        try:
            found = PyDict_GetItemWithError(self.indexes, label)
        except TypeError as error:
            raise TypeError(f"the label {shown(label)} is not hashable") from error
        return <object>found if found else -1

    cdef int check_new(self, object label, Py_ssize_t others) except -1:
        """Refuse a new label that cannot be added after `others` new ones."""
        if is_number(label) and label in (INFINITY, -INFINITY):
            raise ValueError(f"the label is infinite ({label})")
        return self.check_allowed(label, others)

    cdef int check_allowed(self, object label, Py_ssize_t others) except -1:
        """Refuse a new label that the options rule out."""
        if self.allowed is not None and label not in self.allowed:
            raise ValueError(
                f"the label {shown(label)} is not one of the classes {shown(list(self.allowed))}")
        if isinstance(self.priors, dict) and label not in self.priors:
            raise ValueError(f"the class {shown(label)} is not in priors")
        if len(self.labels) + others >= self.context.max_classes:
            raise ValueError(
                f"the label {shown(label)} would be one class more than "
                f"max_classes={self.context.max_classes}; is the label an id or a measurement?")
        return 0

    cdef int32_t add(self, object label) except -1:
        """Add a class with weight 0."""
        cdef Py_ssize_t c = len(self.labels)
        if c == self.capacity:
            self.weights = <double*>extended(self.weights, c, 2 * c + 2, sizeof(double))
            self.given = <double*>extended(self.given, c, 2 * c + 2, sizeof(double))
            self.capacity = 2 * c + 2
        self.given[c] = self.priors[label] if isinstance(self.priors, dict) else 1
        self.indexes[label] = c
        self.labels.append(label)
        self.context.n_classes = c + 1
        return c

    cdef int drop(self, int32_t c) except -1:
        close_gap(self.weights, c, len(self.labels), sizeof(double))
        close_gap(self.given, c, len(self.labels), sizeof(double))
        self.indexes = {}  # Stays safe even if a label's __hash__ raises below.
        self.context.n_classes -= 1
        del self.labels[c]
        self.indexes = {label: index for index, label in enumerate(self.labels)}
        return 0

    cdef int set_allowed(self, object labels) except -1:
        allowed = None if labels is None else dict.fromkeys(labels)
        for label in self.labels:
            if allowed is not None and label not in allowed:
                raise ValueError(f"classes lacks {shown(label)}, which the model has learned")
        self.allowed = allowed
        return 0

    cdef int set_priors(self, object priors) except -1:
        cdef Py_ssize_t c
        if isinstance(priors, dict):
            for label in self.labels:
                if label not in priors:
                    raise ValueError(f"the class {shown(label)} is not in priors")
        for c, label in enumerate(self.labels):
            self.given[c] = priors[label] if isinstance(priors, dict) else 1
        self.priors = priors
        return 0

    cdef void log_priors(self, double* scores) noexcept:
        cdef Py_ssize_t c, n = self.context.n_classes
        cdef double* weights = self.weights if self.priors is None else self.given
        cdef double total = 0
        cdef bint no_prior = self.priors is False
        for c in range(n):
            total += weights[c]
        for c in range(n):
            scores[c] = 0 if no_prior else log(weights[c] / total if total else 1.0 / n)
