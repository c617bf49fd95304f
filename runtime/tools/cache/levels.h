// Set-associative LRU caches, in two forms: one whose hits are cheap, and one that is compact.
#pragma once

#include "common/options.h"

struct level_shape {
    uint64_t sets, ways, line_size;
    uint64_t reciprocal; // of `sets`, times 2^64
    unsigned line_bits;
};

static inline uint64_t level_set(const struct level_shape *shape, uint64_t line)
{
    // The estimate of the quotient is right or 1 too low.
    uint64_t rest = line - (uint64_t)((unsigned __int128)line * shape->reciprocal >> 64) * shape->sets;
    return rest >= shape->sets ? rest - shape->sets : rest;
}

// Lines are numbered by their address over the line size. Line 0 stands for none: no program can map it.

// ---- The first level. Lines stay in their slots and carry the time of their last use, and a table remembers where
// each was last found. A hit in any way is then one comparison and one store, with no set to compute or search.

// Flags in a slot's base. Either puts it out of reach of the fast path.
#define SLOT_CLOSED (1ULL << 63) // empty, or not yet known to belong to a data structure
#define SLOT_SHARED (1ULL << 62) // several data structures have parts of the line

struct slot {
    uint64_t base;        // the line's address
    uint64_t used;        // when
    uint64_t accesses[2]; // reads and writes by the fast path, not yet given to a data structure
};

struct first_level {
    struct level_shape shape;
    struct slot *slots; // set by set
    uint64_t *lines;    // in each slot
    uint32_t *hints;    // by the low 16 bits of a line: the offset in bytes of a slot
};

void first_level_init(struct first_level *level, struct cache_geometry geometry);
void first_level_empty(struct first_level *level);

static inline struct slot *first_level_guess(struct slot *slots, const uint32_t *hints, uint64_t line)
{
    return (struct slot *)((char *)slots + hints[(uint16_t)line]);
}

// The slot that holds the line, or else the least recently used one of its set.
static inline size_t first_level_find(const struct first_level *level, uint64_t line)
{
    size_t guess = level->hints[(uint16_t)line] / sizeof(struct slot);
    if (level->lines[guess] == line)
        return guess;
    size_t first = level_set(&level->shape, line) * level->shape.ways, oldest = first;
    uint64_t oldest_use = UINT64_MAX;
    for (size_t slot = first, end = first + level->shape.ways; slot < end; slot++) {
        if (UNLIKELY(level->lines[slot] == line))
            return slot;
        uint64_t used = level->slots[slot].used;
        oldest = used < oldest_use ? slot : oldest;
        oldest_use = used < oldest_use ? used : oldest_use;
    }
    return oldest;
}

static inline void first_level_place(struct first_level *level, size_t slot, uint64_t line, uint64_t now)
{
    level->lines[slot] = line;
    level->slots[slot].used = now;
    level->hints[(uint16_t)line] = slot * sizeof(struct slot);
}

// ---- Lower levels. Each set lists its lines from the most recently used one.

struct lower_level {
    struct level_shape shape;
    uint64_t *lines;
};

void lower_level_init(struct lower_level *level, struct cache_geometry geometry);
void lower_level_empty(struct lower_level *level);

static inline uint64_t *lower_level_set(const struct lower_level *level, uint64_t line)
{
    return level->lines + level_set(&level->shape, line) * level->shape.ways;
}

// Puts the line at the front of its set, and returns whether it was there. *way is the place that was given up.
static inline bool lower_level_touch(const struct lower_level *level, uint64_t *set, uint64_t line, size_t *way)
{
    uint64_t carried = line;
    for (size_t i = 0, last = level->shape.ways - 1;; i++) {
        uint64_t found = set[i];
        set[i] = carried;
        if (found == line || !found || i == last) {
            *way = i;
            return found == line;
        }
        carried = found;
    }
}

// The line's index in `lines`, or -1.
ptrdiff_t lower_level_find(const struct lower_level *level, uint64_t line);
// Returns whether it was there.
bool lower_level_remove(struct lower_level *level, uint64_t line);
