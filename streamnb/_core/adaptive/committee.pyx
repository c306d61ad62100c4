"""The experts on one feature, or one family of those on the whole row, with their weights."""
cimport cython
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM

from ..likelihoods.likelihood cimport Scores

from .catalog import DILUTED, EXPERTS


cdef list _lines(str family, Role role):
    return [(name, kind, gain, order_free if role == ORDER_FREE else live)
            for name, kind, gain, live, order_free in EXPERTS[family]
            if (order_free if role == ORDER_FREE else live)]


cdef Family new_family(str name, Role role):
    return Family([(f"{expert} {t}", kind.power, gain, kind.centred, weight)
                   for expert, kind, gain, weights in _lines(name, role)
                   for t, weight in enumerate(weights)])


cdef Committee new_committee(str family, Likelihood feature, Setting setting, Weights weights,
                             Role role, Committee live):
    """In another role than LIVE, it borrows from the live committee what would be the same."""
    cdef Committee committee = Committee()
    cdef Expert expert
    cdef Py_ssize_t first = 0
    committee.family, committee.feature, committee.weights = family, feature, weights
    committee.owns_weights = live is None or weights is not live.weights
    committee.diluted, committee.is_level = family in DILUTED, family == "level"
    committee.has_axis = family in ("number", "level")
    committee.scale, committee.by_name, committee.own = Scale(), {}, {}
    for name, kind, _, first_weights in _lines(family, role):
        if (role == STEADY or role == LAGGING and not kind.lagged
                or role == ORDER_FREE and kind.order_free):
            expert = live.by_name[name]
        else:
            expert = committee.own[name] = kind(setting, len(first_weights))
            expert.feature, expert.scale = feature, committee.scale
            expert.weights, expert.first = weights, first
            if role == LAGGING:
                expert.follow(live.by_name[name])
        committee.firsts[len(committee.by_name)] = first
        committee.by_name[name] = expert
        first += len(first_weights)
    committee.experts = tuple(committee.by_name.values())
    committee.learners = tuple(committee.own.values())
    committee.cover(setting.n_classes)
    return committee


@cython.final
cdef class Committee:
    cdef int write_terms(self, double x) except -1:
        """Into the zeroed block."""
        cdef Py_ssize_t i
        cdef PyObject* expert
        if self.width == 0:
            return 0
        for i in range(len(self.experts)):
            expert = PyTuple_GET_ITEM(self.experts, i)
            (<Expert>expert).write_terms(x, self.block + self.firsts[i], self.width)
        return 0

    cdef tuple explain(self, dict row, Py_ssize_t n_classes):
        """The parts that its experts name, or None, and the rest of its scores."""
        cdef Scores total = Scores(n_classes)
        cdef Py_ssize_t i
        cdef Expert expert
        cdef list parts = None
        self.weights.add_scores(self.block, self.width, total.values)
        rest = total.to_list()
        for i, expert in enumerate(self.experts):
            found = expert.explain(self.block + self.firsts[i], self.width, self.weights,
                                   self.firsts[i], row)
            if found is not None:
                parts = (parts or []) + found
        for _, _, scores in parts or ():
            rest = [whole - part for whole, part in zip(rest, scores)]
        return parts, rest

    cdef int learn(self, double x, int32_t c) except -1:
        cdef Py_ssize_t i
        cdef PyObject* expert
        for i in range(len(self.learners)):
            expert = PyTuple_GET_ITEM(self.learners, i)
            (<Expert>expert).learn(x, c)
        return 0

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        for expert in self.learners:
            (<Expert>expert).cover(n_classes)
        return self.weights.grid.set_rows(1 + n_classes)

    cdef dict dump(self, dict names):
        states = {name: (<Expert>self.own[name]).dump() for name in names}
        return {name: state for name, state in states.items() if state is not None}

    cdef int load(self, dict state, Py_ssize_t n_features) except -1:
        """An expert that was not stored starts empty."""
        for name, stored in state.items():
            (<Expert?>self.own[name]).load(stored, n_features)
        return 0
