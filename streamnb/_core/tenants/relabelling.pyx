"""Renames, merges and drops a tenant's classes.

Counts merge exactly. The weights were fitted to the two classes apart, and their sum says too much.
So the merged class gets the bias that makes it as likely as the two were, on rows that are drawn
from the tenant's own counts.
"""
from libc.math cimport exp, log, sqrt
from libc.stdint cimport uint64_t

from ..adaptive.fingerprint cimport uniform
from ..likelihoods.likelihood cimport Scores
from ..multilabel.pairs cimport Overlap, Pairs, in_both
from ..support.memory cimport close_gap
from .label_pairs cimport pack, unpacked
from .scorer cimport Scorer
from .table cimport COUNT, VOTE, Entry, is_word, key_of, role_of, seek, slot_of, term_of
from .tenant cimport Slot, Tenant, add_slot, take
from .terms cimport LEVEL, NUMBER, WORD, Term, Terms

cdef Py_ssize_t DRAWS = 48, NEWTON_STEPS = 4


def relabel(Tenant tenant not None, old, new, bint several):
    """Rename or merge a class, or with None drop it. False if the tenant has no such class.

    With `several` labels to a row, the rows of a dropped one still count.
    """
    cdef Py_ssize_t k
    cdef list labels = tenant.labels
    if old is None or old not in labels:
        return False
    if new not in labels or new == old:
        labels[labels.index(old)] = new
    elif new is not None:
        _merge(tenant, labels.index(old), labels.index(new), several)
    else:
        _fold(tenant, labels.index(old), -1)
        if not several:
            tenant.slots[0].rows = tenant.slots[0].words = 0
            for k in range(1, len(labels)):
                tenant.slots[0].rows += tenant.slots[k].rows
                tenant.slots[0].words += tenant.slots[k].words
    return True


cdef int _merge(Tenant tenant, Py_ssize_t gone, Py_ssize_t heir, bint several) except -1:
    cdef Slot* slots = tenant.slots
    cdef Py_ssize_t rarer = heir if slots[gone].rows > slots[heir].rows else gone
    cdef Py_ssize_t other = gone + heir - rarer
    cdef list rows = [_drawn(tenant, i) for i in range(DRAWS if slots[rarer].rows else 0)]
    cdef list before = _chances(tenant, rows, (rarer, other), several)
    cdef Overlap overlap = _separate(tenant, rarer, other)
    cdef double gap, slope, first, second
    cdef double either = sum([_either(overlap, first, second) for first, second in before])
    for _, shared in rows:
        if slots[gone].is_shared and slots[heir].is_shared:
            first, second = exp(shared[rarer]), exp(shared[other])
            chance = _either(overlap, first / (1 + first), second / (1 + second))
            shared[heir] = log(chance / max(1 - chance, 1e-9) if several else first + second)
        elif slots[gone].is_shared:
            shared[heir] = shared[gone]
        del shared[gone]
    _fold(tenant, gone, heir)
    heir -= heir > gone
    for _ in range(NEWTON_STEPS if rows else 0):
        gap, slope = either, 0.002 * DRAWS
        for (chance,) in _chances(tenant, rows, (heir,), several):
            gap, slope = gap - chance, slope + chance * (1 - chance)
        slots[heir].bias += min(max(gap / slope, -1.5), 1.5)
    return 0


cdef inline double _either(Overlap overlap, double first, double second) noexcept:
    return first + second - in_both(overlap, first, second, 1)


cdef tuple _drawn(Tenant tenant, Py_ssize_t draw):
    """A row that has each term as often as one class's rows do, and its shared scores by slot."""
    cdef Terms row = Terms(None, False)
    cdef Py_ssize_t i, slot = 0, n = len(tenant.labels)
    cdef Entry* entry
    cdef double x, left = sum(tenant.class_counts.values()) * (draw + 0.5) / DRAWS
    while left > 0 and slot < n - 1:
        slot += 1
        left -= tenant.slots[slot].rows
    for i in range(tenant.table.capacity):
        entry = &tenant.table.entries[i]
        if not (entry.key and slot_of(entry) == slot and role_of(entry) == COUNT
                and uniform(entry.key, draw) * tenant.slots[slot].rows < entry.count):
            continue
        if entry[1].key == entry.key + 1:
            x = (uniform(entry[1].key, draw) - 0.5) * sqrt(12 * entry[2].moment / entry.count)
            row.add(Term(term_of(entry), entry[1].moment + x, NUMBER))
        else:
            row.add(Term(term_of(entry), 0, WORD if is_word(entry) else LEVEL))
    row.reach = 1 / sqrt(max(row.size, 1))
    return row, [min(max(tenant.slots[i].shared[i == slot], -30), 30) for i in range(n)]


cdef list _chances(Tenant tenant, list rows, tuple slots, bint several):
    if not rows:
        return []
    cdef Scorer scorer = Scorer(rows[0][0], several)
    cdef Scores scores = Scores(len(tenant.labels))
    cdef list found = []
    scorer.share(tenant.labels[1:] if tenant.head.alone < tenant.slots[0].rows else [])
    scorer.shared = scores.values + 1
    for scorer.terms, shared in rows:
        for k in range(scores.size):
            scores.values[k] = shared[k]
        scorer.score(tenant, tenant.labels)
        found.append([scorer.chances[scorer.places[slot]] for slot in slots])
    return found


cdef Overlap _separate(Tenant tenant, Py_ssize_t first, Py_ssize_t second) except *:
    """Before two labels merge, take from the first the rows that have both."""
    cdef Py_ssize_t i
    cdef Entry* entry
    cdef Slot* slots = tenant.slots
    cdef double left
    if tenant.pairs.size == 0:
        return Overlap(0, 0)
    cdef Pairs pairs = unpacked(&tenant.pairs)
    cdef Overlap overlap = pairs.separate(
        first, second, [slots[i].rows for i in range(len(tenant.labels))])
    pack(&tenant.pairs, pairs)
    for i in range(tenant.table.capacity):
        entry = &tenant.table.entries[i]
        if entry.key and slot_of(entry) == first and role_of(entry) in (COUNT, VOTE):
            left = 1 - (overlap.of_first if entry.count == 0 else in_both(
                overlap, entry.count, _count_in(tenant, entry, second), _count_in(tenant, entry, 0)
            ) / entry.count)
            entry.count *= left
            if role_of(entry) == COUNT:
                entry.weight *= left
                if entry[1].key == entry.key + 1:
                    entry[2].moment *= left
                    entry[3].count *= left
                    entry[3].weight *= left
    slots[first].rows -= in_both(overlap, slots[first].rows, slots[second].rows, slots[0].rows)
    slots[first].words -= in_both(overlap, slots[first].words, slots[second].words, slots[0].words)
    return overlap


cdef double _count_in(Tenant tenant, const Entry* entry, Py_ssize_t slot) noexcept:
    """That of the entry's term and role in another slot."""
    cdef uint64_t key = key_of(term_of(entry), slot, role_of(entry))
    entry = seek(&tenant.table, key)
    return entry.count if entry.key == key else 0


cdef int _fold(Tenant tenant, Py_ssize_t gone, Py_ssize_t heir) except -1:
    """Give one slot's statistics to another, or with -1 to none."""
    cdef Tenant before = Tenant()
    slots = [heir if k == gone else k for k in range(len(tenant.labels))]
    if heir >= 0:
        add_slot(&tenant.slots[heir], &tenant.slots[gone])
    close_gap(tenant.slots, gone, len(tenant.labels), sizeof(Slot))
    del tenant.labels[gone]
    before.table, tenant.table = tenant.table, before.table
    slots = [k - (k > gone) for k in slots]
    if tenant.pairs.size:
        pack(&tenant.pairs, Pairs().merge(unpacked(&tenant.pairs), slots, 1))
    return take(tenant, &before.table, slots)
