"""Keys to dense ids: a hash table with linear probing, at most half full."""
cimport cython
from cpython.mem cimport PyMem_Free

from .keys cimport copy_key, free_key, hash_key, owns_memory, same_key
from ..support.memory cimport extended, resized

cdef Py_ssize_t MAX_SIZE = 1 << 30
cdef uint64_t stamps = 0


cdef inline uint64_t _new_stamp() noexcept:
    global stamps
    stamps += 1
    return stamps


cdef inline void _place(Slot* slots, uint32_t mask, Slot slot) noexcept:
    cdef uint32_t i = slot.hash & mask
    while slots[i].entry:
        i = (i + 1) & mask
    slots[i] = slot


cdef inline int32_t _find(Vocabulary words, const Token* token, bint is_tiny) except -2:
    cdef uint32_t i = token.hash & words.mask
    while words.slots[i].entry:
        if words.slots[i].hash == token.hash and (
                is_tiny or same_key(words.keys[words.slots[i].entry - 1], token.key)):
            return words.slots[i].entry - 1
        i = (i + 1) & words.mask
    return -1


@cython.final
cdef class Vocabulary:
    def __cinit__(self):
        self.resize(2)
        self.stamp = _new_stamp()

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self.size):
            free_key(self.keys[i])
        PyMem_Free(self.keys)
        PyMem_Free(self.slots)

    def __sizeof__(self):
        return self.capacity * (sizeof(Key) + 2 * sizeof(Slot))

    cdef int32_t find(self, const Token* token) except -2:
        return _find(self, token, False)

    cdef Py_ssize_t look_up(self, Bag bag) except -1:
        """Set the id of every token, and return how many have none."""
        cdef Py_ssize_t i, unseen = 0
        cdef uint32_t all_tiny = 1U << 31
        bag.stamp = 0
        for i in range(bag.size):
            all_tiny &= bag.tokens[i].hash
        for i in range(bag.size):
            bag.tokens[i].id = _find(self, &bag.tokens[i], all_tiny != 0)
            unseen += bag.tokens[i].id < 0
        bag.stamp, bag.unseen = self.stamp, unseen
        return unseen

    cdef int32_t insert(self, const Token* token) except -1:
        """Add a token that is not present, and return its id."""
        if self.size == self.capacity:
            self.resize(2 * self.capacity)
        self.keys[self.size] = copy_key(token.key) if owns_memory(token.key) else token.key
        self.size, self.stamp = self.size + 1, _new_stamp()
        _place(self.slots, self.mask, Slot(token.hash, self.size))
        return self.size - 1

    cdef void remove(self, int32_t id) noexcept:
        """The last token takes over the id."""
        cdef Key key = self.keys[id]
        cdef uint32_t gap = self.slot_of(id)
        cdef uint32_t i = (gap + 1) & self.mask
        while self.slots[i].entry:  # Pull back every entry that probed past the gap.
            if (i - self.slots[i].hash) & self.mask >= (i - gap) & self.mask:
                self.slots[gap] = self.slots[i]
                gap = i
            i = (i + 1) & self.mask
        self.slots[gap].entry = 0
        self.size, self.stamp = self.size - 1, _new_stamp()
        if id < self.size:
            self.slots[self.slot_of(self.size)].entry = id + 1
            self.keys[id] = self.keys[self.size]
        free_key(key)

    cdef int resize(self, Py_ssize_t capacity) except -1:
        """`capacity` is a power of two, and at least `size`."""
        if capacity > MAX_SIZE:
            raise MemoryError(f"a vocabulary holds at most {MAX_SIZE} tokens")
        cdef Py_ssize_t i, used = 0, old_slots = self.mask + 1 if self.slots else 0
        self.keys = <Key*>resized(self.keys, capacity, sizeof(Key))
        self.capacity = min(self.capacity, capacity)
        cdef Slot* slots = <Slot*>extended(NULL, 0, 2 * capacity, sizeof(Slot))
        for i in range(old_slots):  # With no branch to mispredict.
            self.slots[used] = self.slots[i]
            used += self.slots[i].entry != 0
        for i in range(used):
            _place(slots, 2 * capacity - 1, self.slots[i])
        PyMem_Free(self.slots)
        self.slots = slots
        self.mask = 2 * capacity - 1
        self.capacity = capacity
        return 0

    cdef Token token(self, int32_t id) noexcept:
        """The key is borrowed."""
        return Token(self.keys[id], 0, hash_key(self.keys[id]), id)

    cdef uint32_t slot_of(self, int32_t id) noexcept:
        cdef uint32_t i = hash_key(self.keys[id]) & self.mask
        while self.slots[i].entry != <uint32_t>id + 1:
            i = (i + 1) & self.mask
        return i
