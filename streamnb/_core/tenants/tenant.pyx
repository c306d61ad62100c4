"""One tenant's own statistics: their bounds, their classes, and their stored form."""
cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from ..support.memory cimport extended
from ..support.values cimport array_bytes, require, stored_array, stored_length
from .label_pairs cimport Pair, are_sound_pairs, pack, unpacked
from .pruning cimport evict, prune, recount
from .scales cimport overall
from .table cimport (BENDS, COUNT, M2, MEAN, MOST_SLOTS, RESIDUAL, VOTE, Entry, add_moments,
                     entry_for, key_of, number_for, refill, remove, role_of, seek, slot_of, term_of)

cdef Py_ssize_t ENTRY_BYTES = 23  # at most, with its share of the gaps
cdef Py_ssize_t FIXED_BYTES = 280  # about, with the list of labels
cdef Py_ssize_t FEWEST_MARKS = 12


@cython.final
@cython.no_gc
cdef class Tenant:
    def __cinit__(self):
        self.labels = [None]
        self.slots = <Slot*>extended(NULL, 0, 1, sizeof(Slot))
        refill(&self.table, NULL, 0, 0)

    def __dealloc__(self):
        PyMem_Free(self.slots)
        PyMem_Free(self.table.entries)
        PyMem_Free(self.pairs.items)

    def __sizeof__(self):
        return _bytes_beside_table(self) + self.table.capacity * sizeof(Entry)

    @property
    def rows(self):
        return self.slots[0].rows

    @property
    def terms(self):
        return self.tally.terms

    @property
    def pooled(self):
        return self.head.pooled

    @property
    def classes(self):
        """With those that it has no rows of."""
        return self.labels[1:]

    @property
    def class_counts(self):
        return {self.labels[k]: self.slots[k].rows
                for k in range(1, len(self.labels)) if self.slots[k].rows}

    cdef Py_ssize_t slot_for(self, object label) except -1:
        cdef Py_ssize_t k, n = len(self.labels)
        for k in range(1, n):  # It is usually the shared model's own object.
            if self.labels[k] is label:
                return k
        for k in range(1, n):
            if self.labels[k] == label:
                return k
        require(n < MOST_SLOTS, "a tenant cannot have more than 65,535 classes")
        self.slots = <Slot*>extended(self.slots, n, n + 1, sizeof(Slot))
        self.labels.append(label)
        return n

    cdef int bound(self, Py_ssize_t most_bytes, bint several) except -1:
        """Forget the oldest whole rows, and the rarest terms, once there are too many."""
        cdef Py_ssize_t most = FEWEST_MARKS + self.tally.terms // (8 if several else 3)
        if self.tally.marks > most + most // 4:
            evict(self, True, self.tally.marks - most)
        most = most_bytes // 8 // sizeof(Pair)
        if self.pairs.size > most:
            pack(&self.pairs, unpacked(&self.pairs), most // 2)
        prune(self, _bytes_beside_table(self), several)
        most = (most_bytes - self.pairs.size * sizeof(Pair)) // ENTRY_BYTES
        if self.table.size > most:
            evict(self, False, self.table.size - most + most // 8)
        return 0

    def merge(self, Tenant other not None):
        """Take in the statistics of `other`, which is not this one. The lanes' weights stay."""
        cdef Py_ssize_t k
        slots = [0, *[self.slot_for(label) for label in other.labels[1:]]]
        for k in range(len(slots)):
            add_slot(&self.slots[<Py_ssize_t>slots[k]], &other.slots[k])
        take(self, &other.table, slots)
        pack(&self.pairs, unpacked(&self.pairs).merge(unpacked(&other.pairs), slots, 1))
        self.head.alone = min(self.head.alone + other.head.alone, 1e35)
        self.head.time = max(self.head.time, other.head.time)
        self.head.pooled = min(self.head.pooled + other.head.pooled, 1e35)

    def blend(self, Tenant other not None, bint several):
        """Merge one that has learned apart. Each was fitted to say all, so weights are averaged."""
        cdef Py_ssize_t k
        cdef double share = other.slots[0].rows / max(self.rows + other.rows, 1e-30)
        _discount(&self.table, &other.table, several)
        _discount(&other.table, &self.table, several)
        for k in range(LANES):
            self.head.weights[k] += share * (other.head.weights[k] - self.head.weights[k])
        self.merge(other)

    def subtract(self, Tenant other not None):
        """Undo a `merge`, as far as this one still has what `other` gave."""
        cdef Py_ssize_t i, k
        cdef Entry* theirs
        cdef Entry* ours
        slots = [self.labels.index(y) if y in self.labels else -1 for y in other.labels]
        for i, k in enumerate(slots):
            if k >= 0 and other.slots[i].rows:
                _subtract_slot(&self.slots[k], &other.slots[i])
        for i in range(other.table.capacity):
            theirs = &other.table.entries[i]
            k = slots[slot_of(theirs)] if theirs.key else -1
            if k < 0 or role_of(theirs) in (MEAN, M2, BENDS):
                continue
            ours = seek(&self.table, key_of(term_of(theirs), k, role_of(theirs)))
            if ours.key != key_of(term_of(theirs), k, role_of(theirs)):
                continue
            if role_of(ours) == COUNT:
                ours.weight -= theirs.weight
            if role_of(ours) == COUNT and ours[1].key - ours.key == 1 == theirs[1].key - theirs.key:
                add_moments(ours, -theirs.count, theirs[1].moment, -theirs[2].moment)
                ours[3].count -= theirs[3].count
                ours[3].weight -= theirs[3].weight
            else:
                ours.count = _less(ours.count, theirs.count)
            if role_of(ours) >= VOTE and ours.count == 0:
                remove(&self.table, ours)
        pack(&self.pairs, unpacked(&self.pairs).merge(unpacked(&other.pairs), slots, -1))
        self.head.alone = _less(self.head.alone, other.head.alone)
        self.head.pooled = _less(self.head.pooled, other.head.pooled)
        recount(self)

    def dump(self):
        """As plain data."""
        cdef Py_ssize_t i, n = 0
        cdef bytes entries = bytes(self.table.size * sizeof(Entry))
        for i in range(self.table.capacity):
            if self.table.entries[i].key:
                memcpy(<char*>entries + n * sizeof(Entry), &self.table.entries[i], sizeof(Entry))
                n += 1
        state = [self.labels[1:], array_bytes(&self.head, 1, sizeof(Head)),
                 array_bytes(self.slots, len(self.labels), sizeof(Slot)), entries]
        if self.pairs.size:
            state.append(array_bytes(self.pairs.items, self.pairs.size, sizeof(Pair)))
        return state

    @staticmethod
    def load(state):
        """Raises ValueError or TypeError for what `dump` cannot have given."""
        cdef Tenant self = Tenant()
        labels, head, slots, entries, pairs = state if len(state) == 5 else (*state, b"")
        self.labels = [None, *labels]
        require(len(set(self.labels)) == len(self.labels), "a tenant's label is repeated")
        cdef Py_ssize_t n = stored_length(pairs, sizeof(Pair))
        if n:
            self.pairs.items, self.pairs.size = <Pair*>stored_array(pairs, n, sizeof(Pair)), n
        require(stored_length(head, sizeof(Head)) == 1, "a tenant is malformed")
        memcpy(&self.head, <char*>head, sizeof(Head))
        cdef Slot* own = <Slot*>stored_array(slots, len(self.labels), sizeof(Slot))
        PyMem_Free(self.slots)
        self.slots = own
        n = stored_length(entries, sizeof(Entry))
        cdef Entry* items = <Entry*>stored_array(entries, n, sizeof(Entry))
        try:
            require(_is_sound(self) and _are_sound(items, n, len(self.labels)),
                    "a tenant's statistics are out of range")
            refill(&self.table, items, n, n)
        finally:
            PyMem_Free(items)
        recount(self)
        return self


cdef Py_ssize_t _bytes_beside_table(Tenant self) noexcept:
    return (FIXED_BYTES + len(self.labels) * (sizeof(Slot) + sizeof(void*))
            + self.pairs.size * sizeof(Pair))


cdef inline bint _is_count(double count) noexcept:
    return 0 <= count <= 1e36


cdef bint _is_sound(Tenant self) noexcept:
    cdef Py_ssize_t k
    cdef bint sound = (fabs(self.head.doubt) < 20 and fabs(self.head.debt) < 1e36
                       and _is_count(self.head.pooled) and _is_count(self.head.alone)
                       and 0 <= self.head.right <= self.head.listed < 1e36)
    for k in range(LANES):
        sound &= fabs(self.head.weights[k]) < 1e3 and _is_count(self.head.squares[k])
    for k in range(len(self.labels)):
        sound &= (_is_count(self.slots[k].rows) and _is_count(self.slots[k].words)
                  and fabs(self.slots[k].bias) < 1e30
                  and fabs(self.slots[k].shared[0]) + fabs(self.slots[k].shared[1]) < 1e30)
    return sound and are_sound_pairs(&self.pairs, len(self.labels))


cdef bint _are_sound(const Entry* entries, Py_ssize_t n, Py_ssize_t n_slots) noexcept:
    cdef Py_ssize_t i
    cdef const Entry* entry
    cdef bint sound = True
    for i in range(n):
        entry = &entries[i]
        sound &= term_of(entry) > 0 and slot_of(entry) < n_slots and role_of(entry) <= RESIDUAL
        sound &= i == 0 or entries[i - 1].key < entry.key
        if role_of(entry) == MEAN:
            sound &= 0 < i < n - 2 and entries[i - 1].key + 3 == entry[2].key
            sound &= fabs(entry.moment) <= 1e100
        elif role_of(entry) == M2:
            sound &= i > 0 and entries[i - 1].key + 1 == entry.key and 0 <= entry.moment <= 1e250
        elif role_of(entry) == BENDS:
            sound &= fabs(entry.count) < 1e30 and fabs(entry.weight) < 1e30
        elif role_of(entry) == COUNT:
            sound &= _is_count(entry.count) and fabs(entry.weight) < 1e30
        else:
            sound &= _is_count(fabs(entry.count) if role_of(entry) == RESIDUAL else entry.count)
    return sound


cdef void add_slot(Slot* slot, const Slot* other) noexcept:
    cdef double rows = slot.rows + other.rows
    cdef double share = other.rows / rows if rows else 0.5
    slot.bias += share * (other.bias - slot.bias)
    for side in range(2):
        slot.shared[side] += share * (other.shared[side] - slot.shared[side])
    slot.is_shared |= other.is_shared
    slot.rows, slot.words = min(rows, 1e35), min(slot.words + other.words, 1e35)


cdef inline double _less(double count, double part) noexcept:
    return count - part if count - part > 1e-6 * count else 0


cdef void _subtract_slot(Slot* slot, const Slot* other) noexcept:
    cdef double rows = _less(slot.rows, other.rows)
    slot.bias = slot.bias + (slot.bias - other.bias) * (other.rows / rows) if rows else 0
    slot.rows, slot.words = rows, _less(slot.words, other.words)


cdef void _discount(Table* table, Table* other, bint several) noexcept:
    """Leave each weight the share that this table has of its term's rows."""
    cdef Entry[3] total
    cdef Entry* entry
    cdef Py_ssize_t i
    cdef uint64_t term = 0
    cdef double share = 1, ours
    for i in range(table.capacity):
        entry = &table.entries[i]
        if entry.key and term_of(entry) != term:
            term, share = term_of(entry), 1
            if overall(entry, several, total) and term_of(seek(other, term)) == term:
                ours = total.count
                overall(seek(other, term), several, total)
                share = ours / (ours + total.count)
        if entry.key and role_of(entry) in (COUNT, BENDS):
            entry.weight *= share
            entry.count *= share if role_of(entry) == BENDS else 1


cdef int take(Tenant self, const Table* table, list slots) except -1:
    """Add a table's entries, each to the slot that `slots` has for its own, unless that is -1."""
    cdef Py_ssize_t i, slot
    cdef const Entry* theirs
    cdef Entry* ours
    cdef bint is_number
    # Keys that come in order would crowd one end of a table that is still growing.
    refill(&self.table, self.table.entries, self.table.capacity, self.table.size + table.size)
    for i in range(table.capacity):
        theirs = &table.entries[i]
        slot = slots[slot_of(theirs)] if theirs.key else -1
        if slot < 0 or role_of(theirs) in (MEAN, M2, BENDS):
            continue
        if is_number := theirs[1].key == theirs.key + 1 and role_of(theirs) == COUNT:
            number_for(&self.table, key_of(term_of(theirs), slot, COUNT))
        ours = entry_for(&self.table, key_of(term_of(theirs), slot, role_of(theirs)))
        if role_of(theirs) == COUNT:
            ours.weight += theirs.weight
        else:
            ours.time = max(ours.time, theirs.time)
        if is_number:
            add_moments(ours, theirs.count, theirs[1].moment, theirs[2].moment)
            ours[3].count += theirs[3].count
            ours[3].weight += theirs[3].weight
        else:
            ours.count = min(ours.count + theirs.count, 1e35)
    recount(self)
    return 0
