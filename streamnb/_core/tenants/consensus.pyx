"""With `pool`, what other tenants have said of the very same row, as when one mail goes to many.

The shared model counts a label alike whoever gives it. This counts it for as much as it surprised
its own tenant's model, so "spam" from someone who seldom says so counts for more.
"""
from libc.math cimport fabs
from libc.stdint cimport uint32_t

from .table cimport RESIDUAL, Entry, entry_for, key_of, refill, remove, seek, slot_of, term_of
from .tenant cimport Tenant

cdef double PRECISION = 3, PER_LABEL = 0.35  # of a residual: a Newton step is the error over these
cdef double MOST_LABELS = 100
cdef double LEAST_ERROR = 0.1                # for which a class gets an entry
cdef uint32_t KEPT = 32768, SWEEP = 8192     # lessons


cdef int add_consensus(Scorer scorer, double* scores) except -1:
    cdef Py_ssize_t c
    cdef Entry* entry = seek(&scorer.consensus.table, scorer.terms.whole)
    while term_of(entry) == scorer.terms.whole:
        if (c := scorer.shared_places.get(scorer.consensus.labels[slot_of(entry)], -1)) >= 0:
            scores[c] += entry.count
        entry += 1
    return 0


cdef int clear_consensus(Scorer scorer, Tenant consensus) except -1:
    """Of the row held, when one of its lessons is taken back."""
    cdef Entry* entry = seek(&consensus.table, scorer.terms.whole)
    while term_of(entry) == scorer.terms.whole:
        remove(&consensus.table, entry)
        entry = seek(&consensus.table, scorer.terms.whole)
    return 0


cdef int teach_consensus(Scorer scorer, double w) except -1:
    """After the tenant's own lesson."""
    cdef Tenant consensus = scorer.consensus
    cdef Py_ssize_t c
    cdef Entry* entry
    consensus.head.time += 1
    cdef double step = 0
    for c in range(scorer.n_shared):
        if fabs(scorer.errors[c]) > LEAST_ERROR:
            if step == 0:  # Slot 0 counts the labels.
                entry = entry_for(&consensus.table, key_of(scorer.terms.whole, 0, RESIDUAL))
                entry.count = min(entry.count + 1, MOST_LABELS)
                step = (1 + scorer.several) * min(w, 1) / (PRECISION + PER_LABEL * entry.count)
            entry_for(&consensus.table, key_of(
                scorer.terms.whole, consensus.slot_for(scorer.labels[c]), RESIDUAL)
            ).count += step * scorer.errors[c]
    entry = seek(&consensus.table, scorer.terms.whole)
    while term_of(entry) == scorer.terms.whole:
        entry.time = consensus.head.time
        entry += 1
    return _sweep(consensus) if consensus.head.time % SWEEP == 0 else 0


cdef int _sweep(Tenant consensus) except -1:
    cdef Py_ssize_t i, size = consensus.table.size
    cdef Entry* entries = consensus.table.entries
    for i in range(consensus.table.capacity):
        if entries[i].key and <uint32_t>(consensus.head.time - entries[i].time) > KEPT:
            entries[i].key, size = 0, size - 1
    return refill(&consensus.table, entries, consensus.table.capacity, size)
