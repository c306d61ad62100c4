"""A tenant's scores: a weighted sum of lanes, then the votes of a row that it has corrected.

The lanes are the shared model's score, a naive Bayes of the tenant's own rows, and the weights that
its errors have given to each term. With several labels to a row, each term's correlation with a
label counts too, and so do the other labels.
"""
cimport cython
from cpython.sequence cimport PySequence_Fast_ITEMS
from libc.math cimport exp, log, log1p
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy, memset

from ..adaptive.floats cimport exp_of, log_of
from ..engine.posterior cimport first_best, to_probabilities
from ..support.memory cimport prefetch
from .consensus cimport add_consensus
from .scales cimport Shape, overall, shape_of
from .table cimport COUNT, VOTE, Entry, home, role_of, seek, slot_of, term_of
from .tenant cimport ERRORS, LANES, LEVELS, MATCH, NUMBERS, PRIOR, RIVALS, SHARED, WORDS, Slot
from .terms cimport LEVEL, NUMBER, WORD, Term

cdef double FLOOR = 12            # The shared model rules no class out by more.
cdef double OWN_CLASS = -4        # the shared score of a class that only the tenant has
cdef double LEVEL_PRIOR = 1.2     # imaginary rows of each class
cdef double FEW_ROWS = 3          # which say little of a tenant's leaning
cdef double MOST_PER_NUMBER = 6
cdef double WORDY = 3             # words, beside which a row's levels and numbers count half
cdef double MANY_NUMBERS = 5      # which count half, since they repeat each other's evidence
cdef double SILENT_ROWS = 2       # imaginary rows in which a word says nothing of a label
cdef double LENGTH_SHAPE = 1.5, LENGTH_PRIOR = 8  # rows of the usual length
cdef double LEAST_DOUBT = 0.05    # the votes that all else counts for
# The lanes' first weights. On top of a shared model, the tenant's own must earn theirs.
cdef double[8] ALONE = [0.1, 0.9, 0.6, 1, 0.8, 0.3, 0, 0]
cdef double[8] ALONE_WITH_SEVERAL = [0.1, 1.4, 0.3, 0.3, 1.3, 0.5, 0.8, 0.8]
cdef double[8] ON_TOP = [1, 0, 0, 0, 0, 0.1, 0, 0]


@cython.final
cdef class Scorer:
    def __cinit__(self, Terms terms not None, bint several):
        self.terms, self.several = terms, several
        self.n_lanes = LANES if several else MATCH
        self.fresh = Scores(0)
        self.share([])

    cdef int hold(self, Engine model, object row, Tenant tenant, bint with_sources) except -1:
        """Have the shared model check and score a row, and take its terms."""
        cdef Py_ssize_t i, n, first = self.several  # There, class 0 counts all rows.
        cdef Entry* entry
        self.scored = None
        prefetch(<void*>tenant.labels)
        model.lock.acquire()
        try:
            model.features.begin()
            model.features.read(row, False)
            self.terms.read(model.features, row, with_sources)
            for i in range(self.terms.size):  # Among many tenants, few are in the cache.
                entry = home(&tenant.table, self.terms.items[i].hash)
                prefetch(entry)
                prefetch(entry + 4)
            prefetch(home(&tenant.table, self.terms.whole))
            prefetch(tenant.slots)
            prefetch(PySequence_Fast_ITEMS(tenant.labels))
            n = model.context.n_classes
            if self.fresh.size != 2 * n:
                self.fresh = Scores(2 * n)
            if n:
                model.score_row(self.fresh.values)
            if not _are_same(self.shared_labels, model.classes.labels, first):
                self.share(model.classes.labels[first:])
            self.shared, self.spare = self.fresh.values + first, self.fresh.values + n
            self.shared_threshold = model.threshold_ if self.several else 0
            self.turn = model.lock.turns + 1
        finally:
            model.lock.release()
        return 0

    cdef int share(self, list labels) except -1:
        self.shared_labels, self.n_shared = labels, len(labels)
        self.shared_places = {label: place for place, label in enumerate(labels)}
        return 0

    cdef int score(self, Tenant tenant, object new_labels) except -1:
        """For the row held. `new_labels` are offered even if nobody knows them."""
        cdef Py_ssize_t i, c, k
        cdef Py_ssize_t[3] known = [0, 0, 0]
        cdef Slot* slots = tenant.slots
        self.scored = None
        _arrange(self, tenant, new_labels)
        cdef double* prior = self.lanes + PRIOR * self.n
        # A tenant that has learned alone goes on trusting itself when a shared model comes.
        self.alone = min(tenant.head.alone / (slots[0].rows + 10), 1) if self.n_shared else 1
        if self.several:
            prior[0] = -log1p(2 * slots[0].rows)
            for c in range(1, self.n):
                prior[c] = prior[0]
        if self.consensus is not None:
            add_consensus(self, self.lanes + SHARED * self.n)
        for i in range(self.terms.size):
            known[<int>self.terms.items[i].kind] += _add_term(self, tenant, &self.terms.items[i])
        self.unknown = self.terms.size - known[0] - known[1] - known[2]
        _shrink(self, tenant, known[<int>WORD], known[<int>LEVEL])
        _add_length(self, tenant)
        cdef double leaning = min(slots[0].rows / FEW_ROWS, 1)
        for k in range(1, len(tenant.labels)):
            if (c := self.places[k]) >= 0:
                prior[c] = log_of((1 + 2 * slots[k].rows) / (
                    1 + 2 * max(slots[0].rows - slots[k].rows, 0) * self.several))
                self.scores[c] = slots[k].bias * leaning
        cdef const double* alone = &ALONE_WITH_SEVERAL[0] if self.several else &ALONE[0]
        for k in range(self.n_lanes):
            self.weights[k] = max(ON_TOP[k] + self.alone * (alone[k] - ON_TOP[k])
                                  + tenant.head.weights[k], -1 if k == SHARED else 0)
        _weigh(self, self.scores)
        if self.several:
            _compete(self)
            self.threshold = _threshold(self, tenant)
        self.to_chances(self.scores, self.chances, self.n)
        _vote(self, tenant)
        self.scored = tenant
        return 0

    cdef list explain(self, Tenant tenant):
        """After `score`: for each term that the tenant knows, its feature, value and scores."""
        cdef Py_ssize_t i
        cdef Term* term
        cdef Scores part
        cdef list parts = []
        self.scored = None
        for i in range(self.terms.size):
            term, part = &self.terms.items[i], Scores(self.n)
            memset(self.lanes, 0, self.n_lanes * self.n * sizeof(double))
            memset(part.values, 0, self.n * sizeof(double))
            if _add_term(self, tenant, term):
                _shrink(self, tenant, term.kind == WORD, term.kind == LEVEL)
                _weigh(self, part.values)
                parts.append((*self.terms.sources[i], dict(zip(self.labels, part.to_list()))))
        return parts

    cdef void to_chances(self, const double* scores, double* chances, Py_ssize_t n) noexcept:
        cdef Py_ssize_t c
        if self.several:
            for c in range(n):
                chances[c] = 1 / (1 + exp(-scores[c]))
        elif n:
            to_probabilities(<double*>memcpy(chances, scores, n * sizeof(double)), n)


cdef inline bint _are_same(list ours, list theirs, Py_ssize_t first) noexcept:
    """Whether ours are the very objects that theirs are from `first` on."""
    return len(ours) == max(len(theirs) - first, 0) and (not ours or 0 == memcmp(
        PySequence_Fast_ITEMS(ours), PySequence_Fast_ITEMS(theirs) + first,
        len(ours) * sizeof(void*)))


cdef int _arrange(Scorer self, Tenant tenant, object new_labels) except -1:
    """Give each class a place: the shared ones first. Fill their lane, and clear the others."""
    cdef Py_ssize_t c, k, n_shared = self.n_shared, n_slots = len(tenant.labels)
    cdef list labels = self.shared_labels
    if n_shared + n_slots >= self.room:
        self.memory = Scores((LANES + 5) * 2 * (n_shared + n_slots))
        self.room = 2 * (n_shared + n_slots)
        self.scores, self.chances = self.memory.values, self.memory.values + self.room
        self.errors, self.answered = self.scores + 2 * self.room, self.scores + 3 * self.room
        self.places, self.lanes = <int*>(self.scores + 4 * self.room), self.scores + 5 * self.room
    self.places[0] = -1
    for k in range(1, n_slots):
        label = tenant.labels[k]
        self.places[k] = self.shared_places.get(label, -1)
        if self.places[k] < 0 and (tenant.slots[k].rows or label in new_labels):
            self.places[k] = len(labels)
            labels = list(labels) if labels is self.shared_labels else labels
            labels.append(label)
    self.labels, self.n = labels, len(labels)
    memset(self.lanes, 0, self.n_lanes * self.n * sizeof(double))
    memset(self.scores, 0, self.n * sizeof(double))
    cdef double* lane = self.lanes + SHARED * self.n
    memcpy(lane, self.shared, n_shared * sizeof(double))
    cdef double top = 0 if self.several or not n_shared else lane[first_best(lane, n_shared)]
    for c in range(self.n if n_shared else 0):
        lane[c] = OWN_CLASS if c >= n_shared else 0 if lane[c] == top else (
            min(max(lane[c] - top, -FLOOR), FLOOR))
    return 0


cdef inline bint _add_term(Scorer self, Tenant tenant, const Term* term) noexcept:
    """Add to the lanes. False if the tenant does not know the term."""
    cdef Entry* entry = seek(&tenant.table, term.hash)
    cdef Entry[3] total
    cdef Py_ssize_t c
    cdef double x = self.terms.reach, prior
    if term_of(entry) != term.hash or not overall(entry, self.several, total):
        return False
    if term.kind == NUMBER:
        return _add_number(self, entry, total, term.x)
    # Each class is smoothed towards the tenant's rows as a whole, so an untaught one scores 0.
    if term.kind == WORD:
        prior = _word_prior(tenant) * total.count / max(tenant.slots[0].words, total.count)
    else:
        prior = LEVEL_PRIOR * total.count / max(tenant.slots[0].rows, total.count)
    cdef double* lane = self.lanes + self.n * (WORDS if term.kind == WORD else LEVELS)
    cdef double scale = x if term.kind == WORD else _beside_words(self)
    while term_of(entry) == term.hash:
        if role_of(entry) == COUNT and (c := self.places[slot_of(entry)]) >= 0:
            self.lanes[ERRORS * self.n + c] += x * entry.weight
            if entry.count:
                lane[c] += scale * log_of(1 + min(entry.count / prior, 1e30))
                if self.several:
                    self.lanes[MATCH * self.n + c] += _match(tenant, entry, total.count)
        entry += 1
    return True


cdef inline double _match(Tenant tenant, const Entry* entry, double total) noexcept:
    """The correlation of a term with a label. Its square lets one telling word decide."""
    cdef double rows = tenant.slots[slot_of(entry)].rows
    cdef double beyond = max(entry.count - total * rows / (tenant.slots[0].rows + 1), 0)
    return 10 * min(beyond * beyond / ((total + SILENT_ROWS) * (rows + 1)), 1)


cdef inline double _beside_words(Scorer self) noexcept:
    return WORDY / (WORDY + self.terms.sizes[<int>WORD])


cdef inline double _word_prior(Tenant tenant) noexcept:
    """Imaginary words of each class: in proportion to those known, as in Laplace's rule."""
    return 0.25 * tenant.tally.terms + 10


cdef void _shrink(Scorer self, Tenant tenant, Py_ssize_t words, Py_ssize_t levels) noexcept:
    """The smoothing's denominators, for so many known terms."""
    cdef Py_ssize_t c, k
    for k in range(1, len(tenant.labels)):
        if (c := self.places[k]) < 0:
            continue
        if words:
            self.lanes[WORDS * self.n + c] -= words * self.terms.reach * log_of(
                1 + tenant.slots[k].words / _word_prior(tenant))
        if levels:
            self.lanes[LEVELS * self.n + c] -= levels * _beside_words(self) * log_of(
                1 + tenant.slots[k].rows / LEVEL_PRIOR)


cdef void _add_length(Scorer self, Tenant tenant) noexcept:
    """The number of a row's words: each class's gamma density against that of all."""
    cdef Py_ssize_t c, k
    cdef Slot* slots = tenant.slots
    if not (slots[0].words and slots[0].rows and self.terms.sizes[<int>WORD]):
        return
    cdef double ratio, mean = slots[0].words / <double>slots[0].rows
    cdef double length = min(self.terms.sizes[<int>WORD] / mean, 3)
    for k in range(1, len(tenant.labels)):
        if (c := self.places[k]) >= 0:
            ratio = min((slots[k].rows + LENGTH_PRIOR) / (slots[k].words / mean + LENGTH_PRIOR), 3)
            self.lanes[WORDS * self.n + c] += LENGTH_SHAPE * (log_of(ratio) + length * (1 - ratio))


cdef bint _add_number(Scorer self, const Entry* entry, const Entry* total, double x) noexcept:
    """Each class's normal density against that of all. Its variance has one row of theirs."""
    cdef double variance = total[2].moment / total.count, own, gap
    cdef Shape shape = shape_of(total, x, self.terms.reach)
    cdef double scale = _beside_words(self) / (1 + self.terms.sizes[<int>NUMBER] / MANY_NUMBERS)
    cdef double usual = min(0.5 * (x - total[1].moment) ** 2 / variance, MOST_PER_NUMBER)
    cdef Py_ssize_t c
    cdef uint64_t term = term_of(entry)
    if not variance > 1e-200:
        return False
    while term_of(entry) == term:
        if role_of(entry) == COUNT and (c := self.places[slot_of(entry)]) >= 0:
            self.lanes[ERRORS * self.n + c] += shape.line * entry.weight
            if entry.count and entry[1].key == entry.key + 1:
                self.lanes[ERRORS * self.n + c] += (
                    shape.fold * entry[3].count + shape.step * entry[3].weight)
                own, gap = (entry[2].moment + variance) / (entry.count + 1), x - entry[1].moment
                self.lanes[NUMBERS * self.n + c] += scale * (
                    usual - min(0.5 * gap * gap / own, MOST_PER_NUMBER)
                    + 0.5 * log_of(min(max(variance / own, 1e-30), 1e30)))
        entry += 1
    return True


cdef void _weigh(Scorer self, double* scores) noexcept:
    cdef Py_ssize_t c, lane
    cdef double weight
    for lane in range(self.n_lanes):
        weight = self.weights[lane]
        for c in range(self.n if weight else 0):
            scores[c] += weight * self.lanes[lane * self.n + c]


cdef void _compete(Scorer self) noexcept:
    """A row has few labels, so each is less likely where the others are likely."""
    cdef Py_ssize_t c
    cdef double rivals = 1
    for c in range(self.n):
        rivals += exp_of(self.scores[c])
    rivals = -1 - log(rivals)
    for c in range(self.n):
        self.lanes[RIVALS * self.n + c] = rivals
        self.scores[c] += self.weights[<int>RIVALS] * rivals


cdef double _threshold(Scorer self, Tenant tenant) noexcept:
    """Half the tenant's recent F1. With few labels it stays near the shared model's threshold."""
    cdef double first = self.shared_threshold + self.alone * (0.2 - self.shared_threshold)
    cdef double labels = 10 + 300 * (1 - self.alone)
    return (tenant.head.right + first * labels) / (tenant.head.listed + labels)


cdef int _vote(Scorer self, Tenant tenant) except -1:
    """A corrected row gets its label, however sure of another the shared model is."""
    cdef Entry* entry = seek(&tenant.table, self.terms.whole)
    cdef double doubt = LEAST_DOUBT * exp(tenant.head.doubt), share
    cdef Py_ssize_t c
    self.votes = 0
    if term_of(entry) != self.terms.whole or role_of(entry) != VOTE:
        memcpy(self.answered, self.chances, self.n * sizeof(double))
        return 0
    for c in range(self.n):
        self.scores[c] = doubt * self.chances[c]
    while term_of(entry) == self.terms.whole:
        if (slot_of(entry) == 0) == self.several:
            self.votes += entry.count
        if (c := self.places[slot_of(entry)]) >= 0:
            self.scores[c] += entry.count
        entry += 1
    for c in range(self.n):
        share = min(max(self.scores[c] / (self.votes + doubt), 1e-300), 1 - 1e-15)
        self.scores[c] = log(share) - (log1p(-share) if self.several else 0)
    self.to_chances(self.scores, self.answered, self.n)
    self.threshold += (0.5 - self.threshold) * self.votes / (self.votes + doubt)  # Most votes win.
    return 0
