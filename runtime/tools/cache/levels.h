// Set-associative LRU caches, in two forms: one whose hits are cheap, and one that is compact.
#pragma once

#include "common/options.h"

struct level_shape {
    uint64_t sets, ways, line_size;
    uint64_t reciprocal; // of `sets`, times 2^64
    unsigned line_bits;
};

struct level_shape level_shape_of(struct cache_geometry geometry);

static inline uint64_t level_set(const struct level_shape *shape, uint64_t line)
{
    // The estimate of the quotient is right or 1 too low.
    uint64_t rest = line - (uint64_t)((unsigned __int128)line * shape->reciprocal >> 64) * shape->sets;
    return rest >= shape->sets ? rest - shape->sets : rest;
}

// Zeroed memory for a large level, and its return to that state.
void *level_memory_map(size_t size);
void level_memory_clear(void *memory, size_t size);

// Lines are numbered by their address over the line size. Line 0 stands for none: no program can map it.

// ---- The first level. Lines stay in their slots and carry the time of their last use, and a table remembers where
// each was last found. A hit in any way is then one comparison and one store, with no set to compute or search.

// Flags in a slot's base. Either puts it out of reach of the fast path.
#define SLOT_CLOSED (1ULL << 63) // empty, or not yet known to belong to a data structure
#define SLOT_SHARED (1ULL << 62) // several data structures have parts of the line

struct cache_slot {
    uint64_t base; // the line's address
    uint64_t used; // when
    union {
        uint64_t accesses[2]; // reads and writes by the fast path, not yet given to a data structure
        uint64_t
            shared_counts; // under SLOT_SHARED, for inline probes: a quarter of the address of the line's own counts
    };
};

enum { HINT_COUNT = 1 << 14 };

struct first_level {
    struct level_shape shape;
    struct cache_slot *slots;  // set by set
    uint64_t *lines;           // in each slot
    struct cache_slot **hints; // by the low bits of a line
};

// `hints` is the memory for those, or NULL.
void first_level_init(struct first_level *level, struct cache_geometry geometry, struct cache_slot **hints);
void first_level_empty(struct first_level *level);
// Every hint then leads to slot 0.
void first_level_forget_hints(struct first_level *level);

static inline struct cache_slot *first_level_guess(const struct first_level *level, uint64_t line)
{
    return level->hints[line % HINT_COUNT];
}

// The least recently used slot of the set that starts at `first`.
static inline size_t first_level_oldest(const struct first_level *level, size_t first, size_t ways)
{
    // With the way in the low bits of its time, a chain of minimums needs no branch.
    const uint64_t scale = 2ULL << (63 - __builtin_clzl((ways - 1) | 1));
    const struct cache_slot *set = level->slots + first;
    int64_t oldest = (int64_t)(set[0].used * scale);
#pragma GCC unroll 16
    for (size_t way = 1; way < ways; way++) {
        int64_t key = (int64_t)(set[way].used * scale + way);
        oldest = key < oldest ? key : oldest;
    }
    return first + (uint64_t)oldest % scale;
}

// The slot that holds the line, or else the least recently used one of its set.
static inline size_t first_level_find(const struct first_level *level, uint64_t line)
{
    size_t guess = first_level_guess(level, line) - level->slots;
    if (level->lines[guess] == line)
        return guess;
    size_t first = level_set(&level->shape, line) * level->shape.ways;
    for (size_t slot = first; slot < first + level->shape.ways; slot++)
        if (UNLIKELY(level->lines[slot] == line))
            return slot;
    return first_level_oldest(level, first, level->shape.ways);
}

// The slot that holds the line, or SIZE_MAX. For a power of two of sets; a constant number of ways makes it quick.
static inline size_t first_level_search(const struct first_level *level, uint64_t line, size_t ways)
{
    size_t first = (line & (level->shape.sets - 1)) * ways;
    const uint64_t *lines = level->lines + first;
#pragma GCC unroll 16
    for (size_t way = 0; way < ways; way++)
        if (UNLIKELY(lines[way] == line))
            return first + way;
    return SIZE_MAX;
}

// The slot that a missing line takes, under the same terms.
static inline size_t first_level_victim(const struct first_level *level, uint64_t line, size_t ways)
{
    return first_level_oldest(level, (line & (level->shape.sets - 1)) * ways, ways);
}

static inline void first_level_place(struct first_level *level, size_t slot, uint64_t line, uint64_t now)
{
    level->lines[slot] = line;
    level->slots[slot].used = now;
    level->hints[line % HINT_COUNT] = &level->slots[slot];
}

// ---- Lower levels. Each set lists its lines from the most recently used one. They are too large for the host's own
// caches, and most searches end early, so the lists of neighbouring sets are interleaved: their fronts lie together.

enum { INTERLEAVED_SETS = 4 };

struct lower_level {
    struct level_shape shape;
    uint64_t *lines;
};

void lower_level_init(struct lower_level *level, struct cache_geometry geometry);
void lower_level_empty(struct lower_level *level);

// The set's line in way i is at i * INTERLEAVED_SETS from there.
static inline uint64_t *lower_level_list(const struct lower_level *level, uint64_t set)
{
    return level->lines + align_down(set, INTERLEAVED_SETS) * level->shape.ways + set % INTERLEAVED_SETS;
}

// Puts the line at the front of its list, and returns what it displaced: itself, the oldest line, or 0. *way is the
// place that was given up.
static inline uint64_t lower_level_touch(const struct lower_level *level, uint64_t *list, uint64_t line, size_t *way)
{
    uint64_t carried = line, *place = list;
    for (size_t left = level->shape.ways;; place += INTERLEAVED_SETS) {
        uint64_t found = *place;
        *place = carried;
        carried = found;
        if (LIKELY(found == line) || UNLIKELY(!found) || !--left)
            break;
    }
    *way = (place - list) / INTERLEAVED_SETS;
    return carried;
}

// Returns whether the line was there.
static inline bool lower_level_use(const struct lower_level *level, uint64_t line)
{
    size_t way;
    return lower_level_touch(level, lower_level_list(level, level_set(&level->shape, line)), line, &way) == line;
}

// The line's set times the number of ways, plus its way; or -1.
ptrdiff_t lower_level_find(const struct lower_level *level, uint64_t line);
// Returns whether it was there.
bool lower_level_remove(struct lower_level *level, uint64_t line);
