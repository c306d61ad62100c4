# All that a tenant has learned of its terms, in one array: ordered linear probing.
# The keys ascend, with gaps, so a term's entries are adjacent, and their order tells nothing.
from cpython.mem cimport PyMem_Free
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memmove

from ..support.memory cimport extended

cdef extern from *:
    """
    typedef struct {
        uint64_t key;
        union { struct { float count; union { float weight; uint32_t time; }; }; double moment; };
    } TenantEntry;
    """
    ctypedef struct Entry "TenantEntry":
        uint64_t key   # a term's 45 bits, a class's slot in 16, and a role in 3. A gap has 0.
        float count
        float weight   # of a COUNT
        uint32_t time  # from VOTE on, in place of the weight: that of the last lesson
        double moment  # of a MEAN or M2, in place of both

cdef enum Role:
    COUNT, MEAN, M2  # A number has the first four in a row, and a token or level only the first.
    BENDS            # the weights of its two curves, in `count` and `weight`
    VOTE             # for the label of a whole row that was corrected
    WITHHELD         # a whole row that `pool` has kept from the shared model
    RESIDUAL         # in `count`, what the tenants' labels for a whole row add to a class's score

cdef enum:
    MOST_SLOTS = 65536


cdef struct Table:
    Entry* entries       # The last is always a gap.
    Py_ssize_t size
    Py_ssize_t homes     # the places that a term can hash to
    Py_ssize_t capacity


cdef inline uint64_t as_term(uint64_t bits, bint is_word) noexcept:
    return bits >> 21 << 21 | is_word << 20 | 1 << 19


cdef inline uint64_t as_clue(uint64_t word) noexcept:
    """A stem or a mark of tone is scored as a word is, but earns its tenant no room."""
    return word & ~(<uint64_t>1 << 19)


cdef inline bint is_clue(uint64_t key) noexcept:
    return not key >> 19 & 1


cdef inline bint is_word(const Entry* entry) noexcept:
    return entry.key >> 20 & 1


cdef inline uint64_t key_of(uint64_t term, Py_ssize_t slot, Role role) noexcept:
    return term | <uint64_t>slot << 3 | role


cdef inline uint64_t term_of(const Entry* entry) noexcept:
    return entry.key >> 19 << 19


cdef inline Py_ssize_t slot_of(const Entry* entry) noexcept:
    return entry.key >> 3 & (MOST_SLOTS - 1)


cdef inline Role role_of(const Entry* entry) noexcept:
    return <Role>(entry.key & 7)


cdef inline Entry* home(const Table* table, uint64_t key) noexcept:
    return table.entries + ((key >> 32) * table.homes >> 32)


cdef inline Entry* seek(const Table* table, uint64_t key) noexcept:
    """Where the key is, or would be. For a term, that is its first entry."""
    cdef Entry* entry = home(table, key)
    while entry.key - 1 < key - 1:
        entry += 1
    return entry


cdef inline int refill(Table* table, const Entry* entries, Py_ssize_t n,
                       Py_ssize_t size) except -1:
    """Hold those of `n` ascending entries that are no gaps, of which there are about `size`."""
    cdef Table new = Table(NULL, 0, size + 2 * size // 5 + 1, 0)
    cdef Py_ssize_t i, place = -1
    for i in range(n):
        if entries[i].key:
            place = max(place + 1, <Py_ssize_t>((entries[i].key >> 32) * new.homes >> 32))
    new.capacity, place = max(place + 1, new.homes) + 1, -1
    new.entries = <Entry*>extended(NULL, 0, new.capacity, sizeof(Entry))
    for i in range(n):
        if entries[i].key:
            place = max(place + 1, home(&new, entries[i].key) - new.entries)
            new.entries[place] = entries[i]
            new.size += 1
    PyMem_Free(table.entries)
    table[0] = new
    return 0


cdef inline int reserve(Table* table, Py_ssize_t more) except -1:
    if 8 * (table.size + more) > 7 * table.homes:
        refill(table, table.entries, table.capacity, table.size + more)
    return 0


cdef inline Entry* entry_for(Table* table, uint64_t key) except NULL:
    """A new one is zero. It moves others."""
    cdef Entry* entry = seek(table, key)
    if entry.key == key:
        return entry
    if 8 * table.size > 7 * table.homes:
        reserve(table, 0)
        entry = seek(table, key)
    cdef Py_ssize_t place = entry - table.entries, gap = place
    while table.entries[gap].key:
        gap += 1
    if gap == table.capacity - 1:
        table.entries = <Entry*>extended(table.entries, gap + 1, gap + 3, sizeof(Entry))
        table.capacity, entry = gap + 3, table.entries + place
    if gap > place:
        memmove(entry + 1, entry, (gap - place) * sizeof(Entry))
    entry.key, entry.moment = key, 0
    table.size += 1
    return entry


cdef inline Entry* number_for(Table* table, uint64_t key) except NULL:
    """As `entry_for`, with the rest of a number's entries after that COUNT."""
    cdef int role
    for role in range(<int>BENDS, 0, -1):
        entry_for(table, key + role)
    return entry_for(table, key)


cdef inline void remove(Table* table, Entry* entry) noexcept:
    while entry[1].key and home(table, entry[1].key) <= entry:
        entry[0] = entry[1]
        entry += 1
    entry.key = 0
    table.size -= 1


cdef inline void add_moments(Entry* count, double weight, double mean, double m2) noexcept:
    """Chan's merge into a number's first three entries. A negative weight undoes it."""
    cdef double total = count.count + weight, delta = mean - count[1].moment
    if total > 1e-6 * count.count:
        count[1].moment = min(max(count[1].moment + delta * (weight / total), -1e100), 1e100)
        count[2].moment = min(max(
            count[2].moment + m2 + delta * delta * (weight * (count.count / total)), 0), 1e250)
    else:
        total = count[1].moment = count[2].moment = 0
    count.count = min(total, 1e35)
