"""What AdaptiveNB asks of one source of evidence, about a feature or about the whole row.

A term is one opinion: a log-likelihood per class. An expert writes a few, and keeps the statistics
behind them. Only `write_terms` has no default. `x` is the feature's number, or the fingerprint of
its level; an expert on the whole row reads `setting.point` instead.
"""
cimport cython


@cython.final
cdef class Setting:
    def __cinit__(self):
        self.totals = Grid(0, MEMORIES)
        self.slot = self.left_out = -1


@cython.final
cdef class Scale:
    pass


cdef class Expert:
    # Logs are quicker taken together, so a term is written as a likelihood to the power 1 / power.
    # With 0 it is a log already.
    power = 1
    centred = True      # False for one value for all classes, which only their corrections act on
    order_free = False  # whether its statistics are the same in any order of the rows
    lagged = True       # whether late labels need a copy of it as it was some rows ago

    def __cinit__(self, Setting setting not None, Py_ssize_t n_terms):
        self.setting = setting
        self.n_terms = n_terms

    cdef int write_terms(self, double x, double* terms, Py_ssize_t stride) except -1:
        """Term t of class c goes to `terms[c * stride + t]`. One left at zero says nothing.

        A row that `setting` says is left out must have no part in the result.
        """
        raise NotImplementedError

    cdef list explain(self, const double* terms, Py_ssize_t stride, Weights weights,
                      Py_ssize_t first, dict row):
        """Triples (feature, value, scores) for what deserves a part of its own, or None.

        The terms are those of `weights` from `first` on. `row` maps each feature's place to its
        name and value.
        """
        return None

    cdef int train(self, int32_t c, double w, const double* chances) except -1:
        """For an expert on the whole row: its terms went into these chances, and c was true.

        `w` is 0 for a row that is not to train any weight.
        """
        return 0

    cdef int learn(self, double x, int32_t c) except -1:
        return 0

    cdef int unlearn(self, double x, int32_t c) except -1:
        return 0

    cdef int restart(self, Grid values) except -1:
        """Forget all rows, but not what was trained. The reservoir's, with these values, follow."""
        return 0

    cdef int follow(self, Expert original) except -1:
        """Share what is trained with the expert of which this is the lagging copy."""
        return 0

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        return 0

    cdef int drop_class(self, int32_t c) except -1:
        return 0

    cdef int drop_feature(self, Py_ssize_t place) except -1:
        """For an expert on the whole row. The later features move down by one."""
        return 0

    cdef void rescale(self, int memory, double factor) noexcept:
        pass

    cdef int merge(self, Expert other, const Translation* theirs) except -1:
        return 0

    cdef object dump(self):
        return None

    cdef int load(self, object state, Py_ssize_t n_features) except -1:
        """Fill a new expert that covers the classes, trusting none of `state`."""
        return 0
