"""Sparse counts per token and class, over a vocabulary that grows and shrinks."""
cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_Free
from libc.stdint cimport uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from .eviction cimport first_rank, mark_leavers, next_rank, rank_limit
from .keys cimport copy_key, free_key, key_value
from .packing cimport next_text, pack_texts
from ..support.memory cimport close_gap, extended, prefetch, resized
from .postings cimport (Posting, count_in, free_postings, items_of, position_of, posting_for,
                        remove_posting, sum_of)
from ..engine.removal cimport clearly_above, left_after
from ..support.values cimport (array_bytes, is_missing, require, shown, stored_array, stored_length,
                               stored_weights)

# The limit of a table that no longer has one. It may have lost tokens, so it is still not exact.
cdef Py_ssize_t LIFTED = 1 << 40
cdef Py_ssize_t SKIMMED = 1 << 14  # tokens


cdef int _heaviest_first(const void* a, const void* b) noexcept nogil:
    cdef double first = (<const Token*>a).count, second = (<const Token*>b).count
    return (first < second) - (first > second)


@cython.no_gc_clear  # __dealloc__ needs the vocabulary
cdef class CountTable:
    def __cinit__(self, Py_ssize_t limit=0):
        self.vocabulary = Vocabulary()
        self.fading = Bag()
        self.limit = limit
        self.resize(2)

    def __dealloc__(self):
        cdef Py_ssize_t id
        if self.vocabulary is not None:
            for id in range(self.vocabulary.size):
                free_postings(&self.postings[id])
        PyMem_Free(self.postings)
        PyMem_Free(self.sums)
        PyMem_Free(self.ranks)

    def __sizeof__(self):
        cdef Py_ssize_t id, spilled = 0
        for id in range(self.vocabulary.size):
            spilled += self.postings[id].heap_capacity
        return (self.capacity * (sizeof(Postings) + sizeof(int64_t) * (self.limit > 0))
                + spilled * sizeof(Posting) + self.n_classes * sizeof(ClassSums))

    def bound(self, Py_ssize_t limit, double row_weight):
        """Take another limit, or 0 for none, and evict the tokens beyond it."""
        cdef int32_t id
        cdef double rows
        if limit and not self.limit:
            self.ranks = <int64_t*>resized(NULL, self.capacity, sizeof(int64_t))
            for id in range(self.vocabulary.size):  # Counts stand in for the sightings not kept.
                self.ranks[id] = first_rank(&self.ranking)
                rows = min(sum_of(&self.postings[id]) / row_weight, 1e15)
                if rows >= 1.5:
                    self.ranks[id] = next_rank(&self.ranking, 0, <int64_t>(rows - 0.5))
        if limit or self.limit:
            self.limit = limit or LIFTED
        if 0 < limit < self.vocabulary.size:
            self.evict(limit)
            self.rescale(1, 0)  # gives the memory back

    def has_evicted(self):
        """Or may have."""
        return self.limit == LIFTED or 0 < self.limit < self.ranking.admitted

    cdef int cover(self, Py_ssize_t n_classes) except -1:
        """Make `sums` valid for this many classes."""
        if n_classes > self.n_classes:
            self.sums = <ClassSums*>extended(
                self.sums, self.n_classes, n_classes, sizeof(ClassSums))
            self.n_classes = n_classes
        return 0

    cdef Py_ssize_t look_up(self, Bag bag) except -1:
        cdef Vocabulary words = self.vocabulary
        cdef Py_ssize_t i
        cdef uint32_t hashed, id
        if bag.stamp == words.stamp:  # A row is usually predicted, and then learned.
            return bag.unseen
        for i in range(bag.size):  # Overlap the row's cache misses. Most are in their first slot.
            hashed = bag.tokens[i].hash
            id = words.slots[hashed & words.mask].entry
            id -= id > 0
            prefetch(&self.postings[id])
            prefetch(&words.keys[id & ((hashed >> 31) - 1)])  # A tiny key is not needed.
        return words.look_up(bag)

    cdef int learn(self, Bag bag, int32_t c, double w) except -1:
        cdef Py_ssize_t i
        cdef Token* token
        cdef Posting* posting
        cdef double old, amount
        self.cover(c + 1)
        if self.limit:
            bag.fold()  # A rank counts rows, not repeats within one.
        self.look_up(bag)
        if not self.limit and type(self) is CountTable:
            return _learn_plainly(self, bag, c, w)
        cdef bint ids_hold = True
        for i in range(bag.size):
            token = &bag.tokens[i]
            amount = w * token.count
            if amount == 0:
                continue
            if token.id < 0 or not ids_hold:
                token.id = self.vocabulary.find(token)
            if token.id < 0:
                if self.limit and self.vocabulary.size >= self.limit:
                    self.evict(self.limit - max(self.limit // 16, 1))
                    ids_hold = False
                token.id = self.admit(token)
            elif self.limit:
                self.ranks[token.id] = next_rank(&self.ranking, self.ranks[token.id], 1)
            posting = posting_for(&self.postings[token.id], c)
            old = posting.count
            posting.count = old + amount
            self.sums[c].total += amount
            self.sums[c].pairs += old == 0
            self.count_changed(c, old, old + amount)
        return 0

    cdef int check_unlearn(self, Bag bag, int32_t c, const Removal* removal) except -1:
        cdef Py_ssize_t i
        cdef Token* token
        cdef double stored
        if self.limit:  # A count may be short because its token was away.
            return 0
        bag.fold()
        self.look_up(bag)
        for i in range(bag.size):
            token = &bag.tokens[i]
            stored = count_in(&self.postings[token.id], c) if token.id >= 0 else 0
            if clearly_above(removal, removal.weight * token.count, stored):
                raise ValueError(
                    f"{shown(key_value(token.key))} was not learned that often in this class")
        return 0

    cdef int unlearn(self, Bag bag, int32_t c, const Removal* removal) except -1:
        cdef Py_ssize_t i
        cdef int32_t id
        self.cover(c + 1)
        cdef double before = self.sums[c].total
        bag.fold()
        for i in range(bag.size):
            id = self.vocabulary.find(&bag.tokens[i])
            if id >= 0:
                self.set_count(id, c, left_after(
                    removal, count_in(&self.postings[id], c), removal.weight * bag.tokens[i].count))
                if self.postings[id].size == 0:
                    self.discard(id)
        if self.sums[c].pairs and self.sums[c].total < 1e-6 * before:  # mostly rounding error
            self.recount()
        return 0

    cdef int merge(self, CountTable other, const int32_t* classes, double factor) except -1:
        """Add the other table's counts times `factor`; its class c is our `classes[c]`."""
        cdef int32_t i, c, id, theirs
        cdef int64_t sightings
        cdef Token token
        cdef Posting* items
        cdef bint is_copy = self.vocabulary.size == 0 and self.limit in (0, other.limit)
        if other.limit and not self.limit:
            self.bound(LIFTED, 1)
        for theirs in range(other.vocabulary.size):
            token = other.vocabulary.token(theirs)
            id = self.vocabulary.find(&token)
            sightings = max(other.ranks[theirs] - other.ranking.floor, 1) if other.limit else 1
            if id < 0:
                id = self.admit(&token)
                sightings -= 1
            if self.limit and sightings:
                self.ranks[id] = next_rank(&self.ranking, self.ranks[id], sightings)
            items = items_of(&other.postings[theirs])
            for i in range(other.postings[theirs].size):
                c = classes[items[i].c]
                self.cover(c + 1)
                posting_for(&self.postings[id], c).count += factor * items[i].count
        if is_copy and self.limit:
            self.ranking = other.ranking
            memcpy(self.ranks, other.ranks, self.vocabulary.size * sizeof(int64_t))
        if self.limit and self.vocabulary.size > self.limit:
            self.evict(self.limit)
        return self.rescale(1, 0)

    cdef int rescale(self, double factor, double faded) except -1:
        """Multiply every count, and drop the tokens that then weigh less than `faded`."""
        cdef int32_t i, id
        cdef Postings* postings
        cdef Posting* items
        for id in reversed(range(self.vocabulary.size)):
            postings = &self.postings[id]
            items = items_of(postings)
            for i in reversed(range(postings.size)):
                items[i].count *= factor
                if items[i].count <= faded * faded:
                    remove_posting(postings, i)
            if postings.size == 0 or sum_of(postings) < faded:
                self.discard(id)
        cdef Py_ssize_t capacity = self.vocabulary.capacity
        while capacity > 4 * max(self.vocabulary.size, 4):
            capacity //= 2
        if capacity < self.vocabulary.capacity:
            self.vocabulary.resize(capacity)
            self.resize(capacity)
        return self.recount()

    cdef int watch(self, double horizon) except -1:
        """Queue the tokens lighter than `horizon`, so that `fade` finds them without a search."""
        cdef int32_t id
        cdef double weight
        self.fading.clear()
        for id in range(self.vocabulary.size):
            weight = sum_of(&self.postings[id])
            if weight < horizon:
                self.fading.add_key(copy_key(self.vocabulary.keys[id]), weight)
        if self.fading.size:
            qsort(self.fading.tokens, self.fading.size, sizeof(Token), _heaviest_first)
        return 0

    cdef int fade(self, double faded) except -1:
        """Drop each queued token on the very row it fades, so that V never depends on epochs."""
        cdef Bag queue = self.fading
        cdef int32_t id
        if queue.size == 0 or queue.tokens[queue.size - 1].count >= faded:
            return 0
        cdef list gone = []
        while queue.size and queue.tokens[queue.size - 1].count < faded:
            id = self.vocabulary.find(&queue.tokens[queue.size - 1])
            if id >= 0 and sum_of(&self.postings[id]) < faded:
                gone.append(id)
            queue.size -= 1
            free_key(queue.tokens[queue.size].key)
        for id in sorted(set(gone), reverse=True):
            while self.postings[id].size:
                self.set_count(id, items_of(&self.postings[id])[self.postings[id].size - 1].c, 0)
            self.discard(id)
        return 0

    cdef int drop_class(self, int32_t c) except -1:
        """Remove a class; the later ones move down by one."""
        cdef int32_t i, id, at
        cdef Postings* postings
        if c >= self.n_classes:
            return 0
        for i in range(c, self.n_classes):
            if self.sums[i].pairs:
                break
        else:
            return 0
        for id in reversed(range(self.vocabulary.size)):
            postings = &self.postings[id]
            at = position_of(postings, c)
            if count_in(postings, c):
                remove_posting(postings, at)
            for i in range(at, postings.size):
                items_of(postings)[i].c -= 1
            if postings.size == 0:
                self.discard(id)
        close_gap(self.sums, c, self.n_classes, sizeof(ClassSums))
        return self.recount()

    cdef dict dump(self):
        cdef Py_ssize_t i, id, n_pairs = 0, at = 0, size = self.vocabulary.size
        cdef Posting* items
        tokens = pack_texts(self.vocabulary.keys, size) or [
            key_value(self.vocabulary.keys[id]) for id in range(size)]
        for id in range(size):
            n_pairs += self.postings[id].size
        cdef bytes sizes = PyBytes_FromStringAndSize(NULL, size * sizeof(int32_t))
        cdef bytes classes = PyBytes_FromStringAndSize(NULL, n_pairs * sizeof(int32_t))
        cdef bytes counts = PyBytes_FromStringAndSize(NULL, n_pairs * sizeof(double))
        for id in range(size):
            (<int32_t*><char*>sizes)[id] = self.postings[id].size
            items = items_of(&self.postings[id])
            for i in range(self.postings[id].size):
                (<int32_t*><char*>classes)[at] = items[i].c
                (<double*><char*>counts)[at] = items[i].count
                at += 1
        cdef Py_ssize_t used = self.n_classes
        while used and self.sums[used - 1].pairs == 0:
            used -= 1
        return {
            "tokens": tokens,
            "sizes": sizes,
            "classes": classes,
            "counts": counts,
            "totals": b"".join(
                [array_bytes(&self.sums[i].total, 1, sizeof(double)) for i in range(used)]),
            "eviction": {
                "ranks": array_bytes(self.ranks, size, sizeof(int64_t)),
                "admitted": self.ranking.admitted,
                "floor": self.ranking.floor,
            } if self.limit else None,
        }

    cdef int load(self, dict state, Py_ssize_t n_classes, bint skim) except -1:
        """Fill an empty table. To `skim` is to check every token, but keep only the first texts."""
        if not self.limit and state["eviction"] is not None:
            self.bound(LIFTED, 1)
        cdef Py_ssize_t size = _load_tokens(self, state["tokens"], skim)
        self.cover(n_classes)
        cdef Py_ssize_t used = _load_counts(self, state, size, n_classes)
        if self.limit:
            _load_ranks(self, state["eviction"], size)
        self.recount()
        _load_totals(self, state["totals"], used)
        return 0

    cdef int count_changed(self, int32_t c, double old, double new) except -1:
        return 0

    cdef int recount(self) except -1:
        """Rebuild the class sums after many counts have changed at once."""
        cdef int32_t i, id
        cdef Posting* items
        if self.n_classes:
            memset(self.sums, 0, self.n_classes * sizeof(ClassSums))
        for id in range(self.vocabulary.size):
            items = items_of(&self.postings[id])
            for i in range(self.postings[id].size):
                self.sums[items[i].c].total += items[i].count
                self.sums[items[i].c].pairs += 1
        return 0

    cdef int32_t admit(self, const Token* token) except -1:
        if self.vocabulary.size == self.capacity:
            self.resize(2 * self.capacity)
        cdef int32_t id = self.vocabulary.insert(token)
        self.postings[id].size = self.postings[id].heap_capacity = 0
        if self.limit:
            self.ranks[id] = first_rank(&self.ranking)
        return id

    cdef int set_count(self, int32_t id, int32_t c, double count) except -1:
        """Lower a count, perhaps to zero."""
        cdef Postings* postings = &self.postings[id]
        cdef double old = count_in(postings, c)
        if old == 0:
            return 0
        if count:
            posting_for(postings, c).count = count
        else:
            remove_posting(postings, position_of(postings, c))
            self.sums[c].pairs -= 1
        self.sums[c].total = max(self.sums[c].total - (old - count), 0) * (self.sums[c].pairs > 0)
        return self.count_changed(c, old, count)

    cdef void discard(self, int32_t id) noexcept:
        """Remove a token, leaving the class sums to the caller. The last token takes its id."""
        cdef int32_t last = self.vocabulary.size - 1
        free_postings(&self.postings[id])
        self.postings[id] = self.postings[last]
        if self.limit:
            self.ranks[id] = self.ranks[last]
        self.vocabulary.remove(id)

    cdef int evict(self, Py_ssize_t keep) except -1:
        cdef int32_t id
        mark_leavers(&self.ranking, self.ranks, self.vocabulary.size, keep, self.limit)
        for id in reversed(range(self.vocabulary.size)):
            if self.ranks[id] == 0:
                self.discard(id)
        return self.recount()

    cdef int resize(self, Py_ssize_t capacity) except -1:
        self.capacity = min(self.capacity, capacity)
        self.postings = <Postings*>resized(self.postings, capacity, sizeof(Postings))
        if self.limit:
            self.ranks = <int64_t*>resized(self.ranks, capacity, sizeof(int64_t))
        self.capacity = capacity
        return 0


cdef inline int _learn_plainly(CountTable table, Bag bag, int32_t c, double w) except -1:
    """With no limit and no subclass, there is less to do for each token."""
    cdef Py_ssize_t i
    cdef int32_t at
    cdef Token* token
    cdef Postings* postings
    cdef Posting* posting
    cdef double amount, total = table.sums[c].total
    for i in range(bag.size):
        token = &bag.tokens[i]
        if (amount := w * token.count) == 0:
            continue
        if token.id < 0 and not bag.distinct:
            token.id = table.vocabulary.find(token)
        if token.id < 0:
            token.id = table.admit(token)
        postings = &table.postings[token.id]
        at = position_of(postings, c)
        posting = items_of(postings) + at
        if at == postings.size or posting.c != c:
            posting = posting_for(postings, c)
            table.sums[c].pairs += 1
        posting.count += amount
        table.sums[c].total = total = total + amount
    return 0


cdef Py_ssize_t _load_tokens(CountTable table, object tokens, bint skim) except -1:
    """Return how many are stored."""
    cdef Bag bag = Bag()
    cdef Py_ssize_t offset = 0, size = 0
    if type(tokens) is bytes:
        while offset < len(<bytes>tokens):
            # Texts that differed when they were stored still do, unlike other objects.
            _load_token(table, bag, next_text(tokens, &offset), not skim or size < SKIMMED)
            size += 1
    else:
        require(type(tokens) is list, "the tokens are not a list")
        for token in tokens:
            require(not is_missing(token), "a token is missing")
            _load_token(table, bag, token, True)
            size += 1
    require(not 0 < table.limit < size, "more tokens than max_vocabulary")
    return size


cdef int _load_token(CountTable table, Bag bag, object token, bint keep) except -1:
    bag.clear()
    bag.add(token, 1)
    require(table.vocabulary.find(bag.tokens) < 0, "a token is repeated")
    return table.admit(bag.tokens) if keep else 0


cdef Py_ssize_t _load_counts(CountTable table, dict state, Py_ssize_t size,
                             Py_ssize_t n_classes) except -1:
    """Return the number of classes up to the last that has a count."""
    cdef Py_ssize_t i, id, at = 0, used = 0
    cdef Py_ssize_t n_pairs = stored_length(state["counts"], sizeof(double))
    cdef int32_t* sizes = NULL
    cdef int32_t* classes = NULL
    cdef double* counts = NULL
    try:
        sizes = <int32_t*>stored_array(state["sizes"], size, sizeof(int32_t))
        classes = <int32_t*>stored_array(state["classes"], n_pairs, sizeof(int32_t))
        counts = stored_weights(state["counts"], n_pairs)
        for id in range(size):
            require(0 < sizes[id] <= n_pairs - at, "a token has a wrong number of counts")
            for i in range(at, at + sizes[id]):
                require((classes[i - 1] if i > at else -1) < classes[i] < n_classes,
                        "a count has a wrong class index")
                require(counts[i] > 0, "a count is zero")
                used = max(used, classes[i] + 1)
                if id < table.vocabulary.size:
                    posting_for(&table.postings[id], classes[i]).count = counts[i]
            at += sizes[id]
        require(at == n_pairs, "some counts belong to no token")
    finally:
        PyMem_Free(sizes)
        PyMem_Free(classes)
        PyMem_Free(counts)
    return used


cdef int _load_ranks(CountTable table, object state, Py_ssize_t size) except -1:
    cdef Py_ssize_t id
    cdef bint sound = True
    table.ranking = Ranking(state["admitted"], state["floor"])
    require(0 <= table.ranking.admitted < rank_limit() // 2
            and 0 <= table.ranking.floor <= rank_limit(), "the eviction state is out of range")
    cdef int64_t* ranks = <int64_t*>stored_array(state["ranks"], size, sizeof(int64_t))
    for id in range(size):
        sound &= ranks[id] != 0 and -rank_limit() <= ranks[id] <= rank_limit()
    memcpy(table.ranks, ranks, table.vocabulary.size * sizeof(int64_t))
    PyMem_Free(ranks)
    return require(sound, "an eviction rank is out of range")


cdef int _load_totals(CountTable table, object data, Py_ssize_t used) except -1:
    """The stored totals replace the recounted ones, so that a run continues to the last bit."""
    cdef Py_ssize_t c
    cdef double* totals = stored_weights(data, used)
    for c in range(used):
        if abs(totals[c] - table.sums[c].total) <= 1e-6 * table.sums[c].total:
            table.sums[c].total = totals[c]
    PyMem_Free(totals)
    return 0
