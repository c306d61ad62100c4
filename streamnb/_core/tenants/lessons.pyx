"""What a tenant learns from the row that a scorer holds, and whether others learn it too."""
from libc.math cimport fabs, sqrt
from libc.stdint cimport uint64_t

from .label_pairs cimport add_pairs
from .scales cimport Shape, overall, shape_of
from .table cimport (COUNT, VOTE, WITHHELD, Entry, add_moments, entry_for, is_clue, key_of,
                     number_for, remove, reserve, role_of, seek, slot_of, term_of)
from .tenant cimport SHARED, Slot
from .terms cimport NUMBER, WORD, Term

cdef double TERM_STEP = 3, TERM_CURVATURE = 0.2  # which each row of a term adds
cdef double BIAS_STEP = 0.12, BIAS_CURVATURE = 0.04
cdef double LANE_STEP = 0.025, LANE_GROWTH = 0.5, LANE_START = 10
# Alone, the weights start near their best. A jolt to one moves all of several labels at once.
cdef double GROWTH_ALONE = 0.2, GROWTH_ALONE_WITH_SEVERAL = 0.05
cdef double F1_MEMORY = 0.999  # what a row leaves of those before it
cdef double MOST_ROWS = 400    # that slow a step, so that a tenant can still change its mind
cdef double HEAVIEST = 4       # weight that a step follows
cdef double LEAST_ERROR = 0.4  # for which a wrong class gets an entry of its own
cdef double UNSURE = 0.25      # the error from which a row is remembered whole
cdef double VOTE_DECAY = 0.4, DOUBT_STEP = 0.5
cdef double LEEWAY = 0.3       # for a tenant's own taste, where the shared model is unsure
cdef double YOUNG_CLASS = 12   # rows
cdef double DOUBTED_DEBT = 1.5, MOST_DEBT = 3, FORGIVEN = 0.02  # by each lesson


cdef int teach(Scorer scorer, Tenant tenant, object labels, double w) except -1:
    """A negative weight takes a lesson back: the counts exactly, and the weights by a step."""
    cdef Py_ssize_t i, c, k
    cdef Py_ssize_t n_slots = len(tenant.labels)
    cdef list true = []
    for label in labels:
        c = scorer.shared_places.get(label, -1)
        true.append(tenant.slot_for(label if c < 0 else scorer.shared_labels[c]))
    cdef double step = min(max(w, -HEAVIEST), HEAVIEST), worst = 0
    cdef bint is_known = True  # No lane could have foreseen a new class.
    cdef bint is_scored = scorer.scored is tenant and len(tenant.labels) <= scorer.room
    for k in true if is_scored else ():
        if k >= n_slots:
            scorer.places[k] = scorer.shared_places.get(tenant.labels[k], -1)
        is_scored &= scorer.places[k] >= 0
    if not is_scored:
        scorer.score(tenant, labels)
    scorer.scored = None
    for c in range(scorer.n):
        scorer.errors[c] = -scorer.chances[c]
    for k in true:
        scorer.errors[scorer.places[k]] += 1
        is_known &= tenant.slots[k].rows > 0 or scorer.places[k] < scorer.n_shared
    cdef list wrong = []
    for c in range(scorer.n):
        worst = max(worst, fabs(scorer.errors[c]))
        if scorer.errors[c] < -LEAST_ERROR and w > 0:
            k = tenant.slot_for(scorer.labels[c])
            scorer.places[k] = c
            wrong.append(k)
    if w > 0 and is_known:
        _train_lanes(scorer, tenant, step)
    if len(true) > 1:
        add_pairs(&tenant.pairs, true, w)
    if scorer.several:
        if w > 0:
            _count_right(scorer, tenant, true)
        true.append(0)
    if scorer.votes or w > 0 and (worst > UNSURE or not is_known):
        _vote(scorer, tenant, true, w)
    reserve(&tenant.table, scorer.unknown if w > 0 else 0)
    for i in range(scorer.terms.size):
        k = tenant.table.size
        _teach_term(scorer, tenant, &scorer.terms.items[i], true, wrong, w, step)
        tenant.tally.others += (tenant.table.size - k) * (scorer.terms.items[i].kind != WORD)
    step *= BIAS_STEP / (1 + BIAS_CURVATURE * min(tenant.slots[0].rows, MOST_ROWS))
    step *= 1 - 0.75 * scorer.alone  # Alone, the prior says most of what the bias would.
    for k in range(1, len(tenant.labels)):
        if (c := scorer.places[k]) >= 0:
            tenant.slots[k].bias += step * scorer.errors[c]
            if w > 0:
                _follow_shared(scorer, &tenant.slots[k], c)
    if not scorer.several:
        true.append(0)
    for k in true:
        tenant.slots[k].rows = _plus(tenant.slots[k].rows, w)
        tenant.slots[k].words = _plus(tenant.slots[k].words, w * scorer.terms.sizes[<int>WORD])
    if scorer.n_shared == 0:
        tenant.head.alone = _plus(tenant.head.alone, w)
    tenant.head.time += 1
    return 0


cdef inline float _plus(double count, double w) noexcept:
    return min(count + w, 1e35) if count + w > -1e-5 * w else 0


cdef inline void _follow_shared(Scorer scorer, Slot* slot, Py_ssize_t c) noexcept:
    """For a merge, which cannot ask the shared model."""
    cdef double score = scorer.lanes[SHARED * scorer.n + c]
    cdef bint has_class = scorer.errors[c] > -scorer.chances[c]
    if slot.rows == 0:
        slot.shared[0] = slot.shared[1] = score
    slot.shared[has_class] += (score - slot.shared[has_class]) / min(slot.rows + 1, 20)
    slot.is_shared = c < scorer.n_shared


cdef int _count_right(Scorer scorer, Tenant tenant, list true) except -1:
    cdef Py_ssize_t c, k
    tenant.head.right *= F1_MEMORY
    tenant.head.listed = tenant.head.listed * F1_MEMORY + len(true)
    for k in true:
        tenant.head.right += scorer.answered[scorer.places[k]] >= scorer.threshold
    for c in range(scorer.n):
        tenant.head.listed += scorer.answered[c] >= scorer.threshold
    return 0


cdef void _train_lanes(Scorer scorer, Tenant tenant, double step) noexcept:
    """AdaGrad. A small weight moves slowly, so noise leaves it small and a real rule does not."""
    cdef Py_ssize_t lane
    cdef double gradient, weight
    cdef double growth = GROWTH_ALONE_WITH_SEVERAL if scorer.several else GROWTH_ALONE
    growth = LANE_GROWTH + scorer.alone * (growth - LANE_GROWTH)
    for lane in range(scorer.n_lanes):
        gradient = step * _dot(scorer.errors, scorer.lanes + lane * scorer.n, scorer.n)
        gradient = min(max(gradient, -1e6), 1e6)
        tenant.head.squares[lane] += gradient * gradient - tenant.head.squares[lane] / 2000
        gradient /= sqrt(LANE_START + tenant.head.squares[lane])
        if lane == SHARED:
            gradient *= LANE_STEP
        else:
            weight = scorer.weights[lane]
            gradient = max(gradient * (LANE_STEP + growth * min(weight, 1)), -weight)
        tenant.head.weights[lane] = min(max(tenant.head.weights[lane] + gradient, -10), 10)


cdef inline double _dot(const double* a, const double* b, Py_ssize_t n) noexcept:
    """In four sums, so that no addition waits for the one before."""
    cdef double[4] sums = [0, 0, 0, 0]
    cdef Py_ssize_t i, k
    for i in range(0, n - 3, 4):
        for k in range(4):
            sums[k] += a[i + k] * b[i + k]
    for i in range(n - n % 4, n):
        sums[0] += a[i] * b[i]
    return sums[0] + sums[1] + sums[2] + sums[3]


cdef int _teach_term(Scorer scorer, Tenant tenant, const Term* term, list true, list wrong,
                     double w, double step) except -1:
    cdef Py_ssize_t c, k
    cdef uint64_t key
    cdef Entry[3] total
    cdef bint is_whole_word = term.kind == WORD and not is_clue(term.hash)
    cdef Entry* entry = seek(&tenant.table, term.hash)
    if term_of(entry) != term.hash:
        if w < 0:
            return 0
        tenant.tally.terms += 1
        tenant.tally.words += is_whole_word
    elif scorer.several and slot_of(entry) and overall(entry, True, total):
        entry_for(&tenant.table, key_of(term.hash, 0, COUNT)).count = total.count
    for k in wrong:
        entry_for(&tenant.table, key_of(term.hash, k, COUNT))
    for k in true:
        key = key_of(term.hash, k, COUNT)
        if w < 0 and seek(&tenant.table, key).key != key:
            continue
        entry = entry_for(&tenant.table, key)
        if term.kind != NUMBER:
            entry.count = _plus(entry.count, w)
            continue
        if entry[1].key != key + 1:
            entry = number_for(&tenant.table, key)
        add_moments(entry, w, term.x, 0)
    entry = seek(&tenant.table, term.hash)
    if not overall(entry, scorer.several, total):
        tenant.tally.terms -= 1
        tenant.tally.words -= is_whole_word
        while term_of(entry) == term.hash:
            remove(&tenant.table, entry)
            entry = seek(&tenant.table, term.hash)
        return 0
    step *= TERM_STEP * scorer.terms.reach / sqrt(1 + TERM_CURVATURE * min(total.count, MOST_ROWS))
    cdef Shape shape = shape_of(total, term.x, step) if term.kind == NUMBER else Shape(step, 0, 0)
    while term_of(entry) == term.hash:
        if role_of(entry) == COUNT and (c := scorer.places[slot_of(entry)]) >= 0:
            entry.weight += shape.line * scorer.errors[c]
            if entry[1].key == entry.key + 1:
                entry[3].count += shape.fold * scorer.errors[c]
                entry[3].weight += shape.step * scorer.errors[c]
        entry += 1
    return 0


cdef int _vote(Scorer scorer, Tenant tenant, list true, double w) except -1:
    """The latest label outvotes those before it, for as long as votes have done well."""
    cdef uint64_t whole = scorer.terms.whole
    cdef Entry* entry = seek(&tenant.table, whole)
    cdef Py_ssize_t c, k
    cdef double gain = 0, shift
    if w > 0 and scorer.votes:
        for c in range(scorer.n):  # Would more of the votes have been nearer the truth?
            shift = scorer.answered[c] - scorer.chances[c]
            gain += (scorer.errors[c] - shift) * shift
        tenant.head.doubt = min(max(tenant.head.doubt - DOUBT_STEP * gain, 0), 7)
        while term_of(entry) == whole:
            entry.count = max(entry.count * VOTE_DECAY, 1e-9)
            entry += 1
    for k in true:
        _mark(tenant, key_of(whole, k, VOTE), min(w, 1))
    return 0


cdef int _mark(Tenant tenant, uint64_t key, double w) except -1:
    cdef Py_ssize_t before = tenant.table.size
    cdef Entry* entry = entry_for(&tenant.table, key)
    entry.count, entry.time = _plus(entry.count, w), tenant.head.time
    if entry.count == 0:
        remove(&tenant.table, entry)
    tenant.tally.marks += tenant.table.size - before
    return 0


cdef inline uint64_t _withheld(Scorer scorer) noexcept:
    """Under another term than the row's votes."""
    return key_of(scorer.terms.whole ^ <uint64_t>1 << 63, 0, WITHHELD)


cdef bint may_pool(Tenant tenant) noexcept:
    """The debt from before a lesson decides, so the lessons that pass are a fair sample."""
    return tenant.head.debt < MOST_DEBT


cdef bint is_doubted(Tenant tenant) noexcept:
    """Then the shared model only counts the lesson: a few wrong ones can turn its weights."""
    return tenant.head.debt > DOUBTED_DEBT


cdef int account(Scorer scorer, Tenant tenant, object labels, double w, double known) except -1:
    """A tenant may surprise the shared model only a little more than that model expects.

    `known` is the weight that it has of the rarest label. It cannot be expected to know a new one.
    """
    cdef double* chances = scorer.spare
    cdef Py_ssize_t c
    cdef double surprise = 0
    if may_pool(tenant):
        scorer.to_chances(scorer.shared, chances, scorer.n_shared)
        for c in range(scorer.n_shared):  # The surprise averages 0, if the chances are calibrated.
            surprise += chances[c] * (chances[c] - 0.5 * scorer.several)
            surprise -= LEEWAY * chances[c] * (1 - chances[c])
        for label in labels:
            if (c := scorer.shared_places.get(label, -1)) >= 0:
                surprise -= chances[c] - 0.5 * scorer.several
        tenant.head.pooled = _plus(tenant.head.pooled, w)
    else:
        _mark(tenant, _withheld(scorer), w)
    surprise *= w * min(known / YOUNG_CLASS, 1) if surprise > 0 else min(w, 1)
    tenant.head.debt = min(max(tenant.head.debt + surprise - FORGIVEN * min(w, 1), 0), 1e30)
    return 0


cdef bint was_pooled(Scorer scorer, Tenant tenant, double w) except -1:
    """For a lesson that is taken back."""
    cdef uint64_t key = _withheld(scorer)
    if seek(&tenant.table, key).key == key:
        _mark(tenant, key, -w)
        return False
    cdef bint was = tenant.head.pooled > 0
    tenant.head.pooled = _plus(tenant.head.pooled, -w)
    return was
