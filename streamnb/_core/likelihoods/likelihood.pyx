"""What the engine asks of one feature's statistics.

Reading a value is separate from using it. The engine reads a whole row before it learns any of
it, which is what makes learning all or nothing.
"""
from cpython.mem cimport PyMem_Free

from ..support.memory cimport extended
from ..support.values cimport check_number, to_number


cdef class Likelihood:
    def __cinit__(self, Context context not None, *_):
        self.context = context

    def check_merge(self, Likelihood other):
        """Raise ValueError if `merge` cannot take this likelihood of the same kind."""

    def kept_of_dropped(self):
        """In words, what a class would leave behind if it were dropped; None if nothing."""

    def dense_bytes(self, Py_ssize_t n_classes):
        """The memory that it would take with this many classes, if the value held decides that."""
        return 0

    cdef int read(self, object value) except -1:
        raise NotImplementedError

    cdef int read_number(self, double x) except -1:
        return self.read(x)

    cdef int score(self, double* scores) except -1:
        """Add the log-likelihood of the value held to each class's score."""
        raise NotImplementedError

    cdef list explain(self, object value):
        """Pairs of (value or token, scores by class) that add up to `score`."""
        cdef Scores scores = Scores(self.context.n_classes)
        self.score(scores.values)
        return [(value, scores.to_list())]

    cdef int learn(self, int32_t c, double w) except -1:
        raise NotImplementedError

    cdef int check_unlearn(self, int32_t c, const Removal* removal) except -1:
        """Raise ValueError if the value held cannot have been learned."""
        return 0

    cdef int unlearn(self, int32_t c, const Removal* removal) except -1:
        raise NotImplementedError

    cdef double held_mass(self) noexcept:
        """What learning the value held with weight 1 adds to `mass`."""
        return 1

    cdef double mass(self, int32_t c) noexcept:
        """How much is stored for a class; 0 if nothing."""
        return 0

    cdef bint is_exact(self) noexcept:
        """Whether unlearning all of a class's rows is sure to leave no mass."""
        return True

    cdef bint is_empty(self) noexcept:
        cdef int32_t c
        for c in range(self.context.n_classes):
            if self.mass(c):
                return False
        return True

    cdef object size(self):
        """The size of the vocabulary, if there is one."""
        return None

    cdef list evidence(self, Py_ssize_t n):
        """Triples (class, value, log-likelihood ratio): at least the best `n` of each class."""
        return []

    cdef int rescale(self, double factor, double faded) except -1:
        """Multiply every weight, and forget what then weighs less than `faded`."""
        raise NotImplementedError

    cdef bint watch(self, double horizon) except -1:
        """Prepare to `fade` what weighs less than `horizon`; true if there is any."""
        return False

    cdef bint fade(self, double faded) except -1:
        """Forget watched tokens that weigh less than `faded`; true while some remain watched."""
        return False

    cdef int drop_class(self, int32_t c) except -1:
        """Remove a class; the later ones move down by one."""
        raise NotImplementedError

    cdef int merge(self, Likelihood other, const int32_t* classes, double factor) except -1:
        """Add statistics of the same type times `factor`; their class c is our `classes[c]`."""
        raise NotImplementedError

    cdef dict dump(self):
        raise NotImplementedError

    cdef int load(self, dict state) except -1:
        """Fill a new likelihood from `dump`'s plain data, trusting none of it."""
        raise NotImplementedError


cdef class NumberLikelihood(Likelihood):
    def __cinit__(self, *_):
        self.numeric = True

    cdef int read(self, object value) except -1:
        return self.read_number(to_number(value))

    cdef int read_number(self, double x) except -1:
        self.x = x
        return check_number(x)


cdef class Scores:
    """A zeroed array of doubles that frees itself."""

    def __cinit__(self, Py_ssize_t size):
        self.values = <double*>extended(NULL, 0, size, sizeof(double))
        self.size = size

    def __dealloc__(self):
        PyMem_Free(self.values)

    cdef list to_list(self):
        return [self.values[i] for i in range(self.size)]
