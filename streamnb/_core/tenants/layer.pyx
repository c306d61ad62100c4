"""A model's tenants by name, and the way of a row between its tenant and the shared model."""
cimport cython
from libc.math cimport INFINITY

from ..engine.engine cimport Engine
from ..engine.lock cimport Lock
from ..multilabel.threshold cimport lowest_threshold, threshold_of
from ..support.values cimport is_boolean, is_missing, is_number, require, shown, to_weight
from .consensus cimport clear_consensus, teach_consensus
from .lessons cimport account, is_doubted, may_pool, teach, was_pooled
from .scorer cimport Scorer
from .tenant cimport Tenant
from .terms cimport Terms

from numbers import Integral
from operator import itemgetter

from .relabelling import relabel

cdef Py_ssize_t LONGEST_NAME = 200  # characters
cdef object _second = itemgetter(1)


cpdef str tenant_name(object value):
    """7, 7.0 and "7" are one tenant. None for a missing value or a blank."""
    if is_missing(value):
        return None
    if not isinstance(value, str):
        # A larger float may stand for any of several integers, and so for another's name.
        if is_boolean(value) or not (isinstance(value, Integral) and abs(value) < 1e200 or (
                is_number(value) and abs(value) < 2**53 and value == int(value))):
            raise TypeError(f"a tenant must be a string or a whole number, got {shown(value)}")
        value = int(value)
    cdef str name = value if type(value) is str else (
        str.__str__(value) if isinstance(value, str) else str(value))
    if len(name) > LONGEST_NAME:
        raise ValueError(f"the tenant has {len(name)} characters; the limit is {LONGEST_NAME}")
    if not name.isascii() and any(["\ud800" <= each <= "\udfff" for each in name]):
        raise ValueError("the tenant holds half of a surrogate pair")
    return name if name and not name.isspace() else None


class Roster(dict):
    """Tenants by name. A consumer has another, which keeps the idle ones on disk."""

    find = dict.get
    keep = dict.__setitem__  # after each change

    def drop(self, name):
        self.pop(name, None)

    def holders(self, label):
        """The names and tenants that have a class."""
        return [pair for pair in self.items() if label in pair[1].classes]


@cython.final
cdef class Tenants:
    """Each call is given the model, which this must not keep alive. The lock precedes its lock."""

    cdef public object roster
    cdef object feature
    cdef bint pool
    cdef Py_ssize_t most_bytes
    cdef readonly Lock lock
    cdef Tenant consensus
    cdef Scorer scorer

    def __cinit__(self, Engine model not None, bint several):
        self.scorer = Scorer(Terms(model, several), several)
        self.roster, self.lock, self.consensus = Roster(), Lock(), Tenant()

    def configure(self, feature, bint pool, Py_ssize_t most_bytes, dict kinds not None):
        with self.lock:
            self.feature, self.pool, self.most_bytes = feature, pool, most_bytes
            self.scorer.terms.kinds, self.scorer.terms.last = kinds, None
            self.scorer.consensus = self.consensus if pool else None

    cpdef tuple split(self, object x):
        """A row's tenant, or None, and the rest of it."""
        if type(x) is not dict and not hasattr(x, "items"):
            return None, x  # The model will refuse it.
        cdef dict row = (<dict>x).copy() if type(x) is dict else dict(x.items())
        return tenant_name(row.pop(self.feature, None)), row

    def ask(self, Engine model not None, x, plain, bint as_chances, finish=None, dict cuts=None):
        """`plain(row)` or, if the tenant has taught, its scores by label, or their `finish`.

        `cuts` then gets the tenant's threshold for the row, under the `id` of `x`.
        """
        name, row = self.split(x)
        if name is None:
            return plain(row)
        row = model.through(row)
        self.lock.acquire()
        try:
            if (tenant := self.roster.find(name)) is None:
                return model._privately(plain, row)
            self.hold(model, row, tenant, False)
            self.scorer.score(tenant, ())
            answer = self.by_label(self.scorer.answered if as_chances else self.scorer.scores)
            if cuts is not None:
                cuts[id(x)] = self.scorer.threshold
        finally:
            self.lock.release()
        return answer if finish is None else finish(answer)

    def tag(self, Engine model not None, x, Py_ssize_t k, plain, given):
        """As `ask`, for `MultiLabelEngine._answer`. `given` is the option `threshold`."""
        cdef Py_ssize_t c
        cdef double best = 0, lowest
        cdef list pairs = None
        name, row = self.split(x)
        if name is None:
            return plain(row, k)
        row = model.through(row)
        with self.lock:
            if (tenant := self.roster.find(name)) is None:
                return plain(row, k)
            self.hold(model, row, tenant, False)
            self.scorer.score(tenant, ())
            best = self.scorer.threshold
            lowest = min(lowest_threshold(given, best),
                         _kth_largest(self.scorer.answered, self.scorer.n, k))
            pairs = [(self.scorer.labels[c], self.scorer.answered[c]) for c in range(self.scorer.n)
                     if self.scorer.answered[c] >= lowest]
        pairs.sort(key=_second, reverse=True)
        chosen = [pair for pair in pairs if pair[1] >= threshold_of(given, best, pair[0])]
        return chosen, pairs[:k], best

    def explain(self, Engine model not None, name, row, plain):
        """The shared model's parts, and the tenant's scores and parts, or None for both."""
        row = model.through(row)
        with self.lock:
            parts = model._privately(plain, row)
            if (tenant := self.roster.find(name)) is None:
                return parts, None, None
            self.hold(model, row, tenant, True)
            self.scorer.score(tenant, ())
            return parts, self.by_label(self.scorer.scores), self.scorer.explain(tenant)

    def learn(self, Engine model not None, name, row, tuple labels, w, pooled):
        """`pooled()` teaches the shared model. True if it was called."""
        cdef double weight = to_weight(w)
        cdef bint pools = False
        model.check_writable()
        row = model.through(row)
        self.lock.acquire()
        try:
            tenant = self.roster.find(name) or Tenant()
            for label in labels:
                if type(label) is not str or label not in model.classes.indexes:
                    with model.lock:
                        _check_labels(model, labels, (<Tenant>tenant).labels, set())
                    break
            self.hold(model, row, tenant, False)
            if <float>weight == 0:
                return False
            if pools := self.pool and may_pool(tenant):
                # It comes first, since only it can still refuse.
                model._privately(pooled) if is_doubted(tenant) else pooled()
            if self.pool:
                account(self.scorer, tenant, labels, weight, _least_weight(model, labels))
            teach(self.scorer, tenant, labels, weight)
            if pools:
                teach_consensus(self.scorer, weight)
            (<Tenant>tenant).bound(self.most_bytes, self.scorer.several)
            self.roster.keep(name, tenant)
        finally:
            self.lock.release()
        return pools

    def unlearn(self, Engine model not None, name, row, tuple labels, w, bint is_sure=False):
        """True if the shared model may have the lesson too. `is_sure` that it had these labels."""
        cdef double weight = to_weight(w)
        cdef Tenant tenant
        cdef bint pooled = False
        model.check_writable()
        row = model.through(row)
        with self.lock:
            tenant = self.roster.find(name) or Tenant()
            counts = [] if is_sure else [tenant.class_counts.get(label, 0) for label in labels]
            if min([tenant.rows] + counts) < 0.99 * weight:  # Counts have single precision.
                raise ValueError(f"cannot unlearn: the tenant {shown(name)} has not taught so "
                                 f"much of {', '.join([shown(label) for label in labels])}")
            self.hold(model, row, tenant, False)
            if <float>weight == 0:
                return False
            pooled = was_pooled(self.scorer, tenant, weight)
            teach(self.scorer, tenant, labels, -weight)
            if pooled:
                clear_consensus(self.scorer, self.consensus)
            if tenant.rows:
                self.roster.keep(name, tenant)
            else:
                self.roster.drop(name)
        return pooled

    def clear_votes(self, Engine model not None, row):
        """Forget what tenants have said of this very row, even if they are no longer here."""
        row = model.through(row)
        with self.lock:
            self.hold(model, row, self.consensus, False)
            self.scorer.scored = None
            clear_consensus(self.scorer, self.consensus)

    def check(self, Engine model not None, list rows, list labels, list weights):
        """Refuse a batch if `learn`, or the shared model, may refuse any of its rows."""
        cdef Py_ssize_t i = 0
        cdef dict new = {}
        cdef list names = [None] * len(rows)
        rows = list(rows)
        model.check_writable()
        with self.lock, model.lock:
            self.scorer.scored = None
            try:
                model.features.begin()
                for i in range(len(rows)):
                    to_weight(weights[i])
                    names[i], rows[i] = self.split(rows[i])
                    if self.pool or names[i] is None:
                        _check_labels(model, labels[i], [], new.setdefault(None, set()))
                        model.features.read(rows[i], True)
                        model.check_growth(len(new[None]))
                for i in range(len(rows)):
                    if names[i] is not None:
                        own = (<Tenant>(self.roster.find(names[i]) or Tenant())).labels
                        _check_labels(model, labels[i], own, new.setdefault(names[i], set()))
                        model.features.read(rows[i], False)
                        self.scorer.terms.read(model.features, rows[i], False)
            except (TypeError, ValueError) as error:
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(f"row {i}: {error}") from error.__cause__

    def merge(self, dict state not None, consensus):
        """Take in what another's `dump` and `dump_consensus` gave."""
        with self.lock:
            self.scorer.scored = None
            self.consensus.merge(Tenant.load(consensus))
            for name, stored in state.items():
                tenant = Tenant.load(stored)
                if (ours := self.roster.find(name)) is not None:
                    ours.blend(tenant, self.scorer.several)
                    (<Tenant>ours).bound(self.most_bytes, self.scorer.several)
                self.roster.keep(name, ours or tenant)

    def relabel(self, old, new, only=None):
        """Rename or merge a class, or with None drop it: in every tenant, or `only` in one."""
        cdef list emptied = []
        with self.lock:
            self.scorer.scored = None
            if only is None:
                relabel(self.consensus, old, new, self.scorer.several)
            for name, tenant in (
                    self.roster.holders(old) if only is None else [(only, self.roster.find(only))]):
                if tenant is not None and relabel(tenant, old, new, self.scorer.several):
                    self.roster.keep(name, tenant) if tenant.rows else emptied.append(name)
            for name in emptied:
                self.roster.drop(name)

    def drop(self, name):
        with self.lock:
            self.scorer.scored = None
            self.roster.drop(name)

    def dump(self, tenants=None):
        """These by name, or else all."""
        with self.lock:
            pairs = (self.roster if tenants is None else tenants).items()
            return dict(sorted([(name, tenant.dump()) for name, tenant in pairs]))

    def dump_consensus(self):
        with self.lock:
            return self.consensus.dump()

    def load(self, dict state not None, consensus):
        self.consensus = Tenant.load(consensus)
        self.scorer.consensus = self.consensus if self.pool else None
        for name, stored in state.items():
            require(tenant_name(name) == name is not None, "a tenant's name is malformed")
            self.roster.keep(name, Tenant.load(stored))

    cdef int hold(self, Engine model, object row, Tenant tenant, bint with_sources) except -1:
        """The shared model counts no tenant's query, even with `pool`. It would come to trust the
        latest labels, and so let one tenant's sway all others."""
        # A row is usually predicted and then learned, with nothing in between.
        if with_sources or model.lock.turns != self.scorer.turn or not self.scorer.terms.holds(row):
            model._privately(_hold, self.scorer, model, row, tenant, with_sources)
        return 0

    cdef dict by_label(self, const double* values):
        cdef Py_ssize_t c
        return {self.scorer.labels[c]: values[c] for c in range(self.scorer.n)}


def _hold(Scorer scorer, Engine model, row, Tenant tenant, bint with_sources):
    scorer.hold(model, row, tenant, with_sources)


cdef double _least_weight(Engine model, tuple labels) except -1:
    cdef double least = INFINITY
    cdef Py_ssize_t c
    model.lock.acquire()
    try:
        for label in labels:
            c = model.classes.find(label)
            least = min(least, model.classes.weights[c] if c >= 0 else 0)
    finally:
        model.lock.release()
    return least / model.context.clock.scale


cdef double _kth_largest(const double* chances, Py_ssize_t n, Py_ssize_t k) noexcept:
    """Or less, if there are ties or `k` is large."""
    cdef Py_ssize_t c
    cdef double bound = 2, largest
    if k > 16:
        return 0
    for _ in range(k):
        largest = 0
        for c in range(n):
            largest = max(largest, chances[c] if chances[c] < bound else 0)
        bound = largest
    return bound


cdef int _check_labels(Engine model, tuple labels, list own, set new) except -1:
    """Add those that neither the model nor the tenant has to `new`, unless one is refused."""
    for label in labels:
        if model.classes.find(label) >= 0 or label in new:
            continue
        if label in own:  # The options may have changed since.
            model.classes.check_new(label, -model.context.n_classes)
        else:
            others = [each for each in own[1:] if each not in model.classes.indexes]
            model.classes.check_new(label, len(new) + len(others))
            new.add(label)
    return 0
