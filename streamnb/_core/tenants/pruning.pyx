"""Which entries leave a tenant's table, so that it stays small."""
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from ..adaptive.fingerprint cimport fingerprint_of_bits, stir
from ..likelihoods.likelihood cimport Scores
from ..tokens.eviction cimport kth_lowest
from .table cimport COUNT, VOTE, Entry, is_word, refill, role_of, slot_of, term_of

cdef double ENTRIES_A_WORD = 3.4  # on average: with the gaps and whole rows, under 100 bytes
cdef double MORE_WITH_SEVERAL = 1.6  # for the word's total, and a row's further labels
cdef Py_ssize_t SPARE_ENTRIES = 16


cdef void recount(Tenant tenant) noexcept:
    cdef Py_ssize_t i
    cdef uint64_t term = 0
    cdef Entry* entry
    tenant.head.terms = tenant.head.marks = 0
    for i in range(tenant.table.capacity):
        entry = &tenant.table.entries[i]
        if entry.key and role_of(entry) >= VOTE:
            tenant.head.marks += 1
        elif entry.key:
            tenant.head.terms += term_of(entry) != term
            term = term_of(entry)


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


cdef int prune(Tenant tenant) except -1:
    """With many classes, a word keeps only those that it says most of, and at least one."""
    cdef Entry* entries = tenant.table.entries
    cdef Py_ssize_t i, best, start = 0, stop, n = tenant.table.capacity
    cdef double total, excess = -SPARE_ENTRIES
    cdef bint has_total
    tenant.head.pruned = tenant.table.size
    if len(tenant.labels) - 1 <= ENTRIES_A_WORD:
        return 0
    cdef Scores memory = Scores(2 * n)
    cdef double* ranks = memory.values
    while start < n:
        stop, total = start, 1e-30
        while stop < n and term_of(&entries[stop]) == term_of(&entries[start]):
            ranks[stop] = INFINITY
            total += entries[stop].count if slot_of(&entries[stop]) else 0
            stop += 1
        if is_word(&entries[start]):
            has_total = slot_of(&entries[start]) == 0
            excess += stop - start - ENTRIES_A_WORD - MORE_WITH_SEVERAL * has_total
            best = min(start + has_total, stop - 1)
            for i in range(best, stop):
                # Like a squared correlation, but a common word counts for more, as it is met more.
                ranks[i] = (entries[i].count * <double>entries[i].count + _jitter(entries[i].key)
                            / 1000) / (sqrt(total) * (tenant.slots[slot_of(&entries[i])].rows + 2))
                best = i if ranks[i] > ranks[best] else best
            ranks[best] = INFINITY
        start = stop
    if excess >= 1:
        _remove_lowest(tenant, ranks, <Py_ssize_t>excess)
        tenant.head.pruned = tenant.table.size
    return 0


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
