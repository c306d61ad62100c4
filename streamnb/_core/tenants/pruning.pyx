"""Which entries leave a tenant's table, so that it stays small."""
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from ..adaptive.fingerprint cimport fingerprint_of_bits, stir
from ..likelihoods.likelihood cimport Scores
from ..tokens.eviction cimport kth_lowest
from .scales cimport overall
from .table cimport COUNT, VOTE, Entry, is_clue, is_word, refill, role_of, slot_of, term_of
from .tenant cimport Tally

cdef double FIRST_BYTES = 750, WORD_BYTES = 98  # a tenant's allowance
cdef double FULLEST = 0.84       # share of the table's places
cdef double FEWEST_A_WORD = 2.5  # entries, however much of the allowance the classes take
cdef double GROWTH = 1.4         # of the places, in `refill`
cdef double CLUE_WORTH = 0.5
cdef Py_ssize_t SPARE_ENTRIES = 16


cdef void recount(Tenant tenant) noexcept:
    cdef Py_ssize_t i
    cdef uint64_t term = 0
    cdef Entry* entry
    tenant.tally = Tally(0, 0, 0, 0)
    for i in range(tenant.table.capacity):
        entry = &tenant.table.entries[i]
        if entry.key and role_of(entry) >= VOTE:
            tenant.tally.marks += 1
        elif entry.key:
            tenant.tally.others += not is_word(entry)
            if term_of(entry) != term:
                term = term_of(entry)
                tenant.tally.terms += 1
                tenant.tally.words += is_word(entry) and not is_clue(term)


cdef int evict(Tenant tenant, bint only_marks, Py_ssize_t count) except -1:
    """Remove at least so many entries: the oldest of whole rows, or those of the rarest terms."""
    cdef Entry* entries = tenant.table.entries
    cdef Py_ssize_t i, start = 0, stop, n = tenant.table.capacity
    cdef Scores ranks = Scores(2 * n)
    cdef double rank
    while start < n:
        stop, rank = start, _jitter(term_of(&entries[start]))
        while stop < n and term_of(&entries[stop]) == term_of(&entries[start]):
            if role_of(&entries[stop]) >= VOTE:
                rank = max(rank, entries[stop].time) if only_marks else 1e200
            elif only_marks or entries[stop].key == 0:
                rank = INFINITY
            elif role_of(&entries[stop]) == COUNT:
                rank += entries[stop].count
            stop += 1
        for i in range(start, stop):
            ranks.values[i] = rank
        start = stop
    return _remove_lowest(tenant, ranks.values, count)


cdef int prune(Tenant tenant, Py_ssize_t other_bytes, bint several) except -1:
    """Keep a tenant within its allowance. Only its entries decide which go, and not its gaps."""
    cdef Tally tally = tenant.tally
    cdef double places = (FIRST_BYTES + WORD_BYTES * tally.words - other_bytes) / sizeof(Entry)
    cdef double most = max(FULLEST * places - tally.marks,
                           FEWEST_A_WORD * tally.words + SPARE_ENTRIES)
    cdef Py_ssize_t size = tenant.table.size - tally.marks - tally.others
    if size > most:
        _prune_words(tenant, <Py_ssize_t>(size - 0.875 * most), several)
    places = (most + tally.marks) / FULLEST + GROWTH * tally.others
    if tenant.table.homes > places:
        refill(&tenant.table, tenant.table.entries, tenant.table.capacity,
               <Py_ssize_t>(0.98 * places / GROWTH))
    return 0


cdef int _prune_words(Tenant tenant, Py_ssize_t count, bint several) except -1:
    """A word keeps its best class, or its total if that says more. A clue can go altogether."""
    cdef Entry* entries = tenant.table.entries
    cdef Py_ssize_t i, first, best, start = 0, stop, n = tenant.table.capacity
    cdef double total, worth
    cdef Entry[3] counts
    cdef Scores memory = Scores(2 * n)
    cdef double* ranks = memory.values
    while start < n:
        stop = start
        while stop < n and term_of(&entries[stop]) == term_of(&entries[start]):
            ranks[stop] = INFINITY
            stop += 1
        if is_word(&entries[start]):
            first = start + (slot_of(&entries[start]) == 0)
            overall(&entries[start], several, counts)
            total = counts[0].count
            # Like a squared correlation, but a common word counts for more, as it is met more.
            worth = (CLUE_WORTH if is_clue(entries[start].key) else 1) / sqrt(total + 1e-30)
            best = min(first, stop - 1)
            for i in range(best, stop):
                ranks[i] = worth * (_square(entries[i].count) + 3 * _square(entries[i].weight)
                                    + _jitter(entries[i].key) / 1000)
                best = i if ranks[i] > ranks[best] else best
            if start < first < stop and entries[best].count == total:
                ranks[start] = 0
            elif start < first:
                ranks[start], best = ranks[best], start
            if not is_clue(entries[start].key):
                ranks[best] = INFINITY
        start = stop
    return _remove_lowest(tenant, ranks, count)


cdef inline double _square(double x) noexcept:
    return x * x


cdef inline double _jitter(uint64_t key) noexcept:
    """Ties go by another hash than the table's, or one end of it would be left empty."""
    return fingerprint_of_bits(stir(1, key)) / 2.0**53


cdef int _remove_lowest(Tenant tenant, double* ranks, Py_ssize_t count) except -1:
    """No rank is negative, so they sort as their bits do. There is room for as many again."""
    cdef Py_ssize_t i, n = tenant.table.capacity, size = tenant.table.size
    cdef int64_t* bits = <int64_t*>memcpy(ranks + n, ranks, n * sizeof(double))
    cdef int64_t cut = kth_lowest(bits, n, count - 1)
    cdef double highest
    memcpy(&highest, &cut, sizeof(double))
    for i in range(n):
        if ranks[i] <= highest and ranks[i] < INFINITY:
            tenant.table.entries[i].key, size = 0, size - 1
    refill(&tenant.table, tenant.table.entries, n, size)
    recount(tenant)
    return 0
