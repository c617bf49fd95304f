// A thread's simulated caches, and the exact rules for one reference. blocks.c has the fast path for hits.
#pragma once

#include "runtime/core/thread.h"
#include "runtime/tools/cache/data_map.h"
#include "runtime/tools/cache/levels.h"
#include "runtime/tools/costs/cost_table.h"

// The costs that an event adds to.
struct charge {
    uint64_t *context, *instruction, *data;
};

// For --cacheuse: what has become of a line since it was loaded.
struct line_use {
    uint64_t touched; // a bit for each unit
    uint64_t accesses;
    struct charge loader; // its context is NULL once there is nothing to charge
};

// The fast path's accesses to a SLOT_SHARED line, by where they start.
struct shared_line {
    uint64_t starts; // a bit for each unit that has any
    uint64_t accesses[64][2];
};

// A reference that has missed the first level. LL is too large for the host's own caches, so its set is fetched
// while the replay goes on.
struct waiting_miss {
    uint64_t *set, line;
    struct charge charge;
    enum reference reference;
};

// Lines are followed in 64 units at most: bytes, or more in a longer line.
static inline unsigned unit_bits(unsigned line_bits)
{
    return line_bits > 6 ? line_bits - 6 : 0;
}

// I1 keeps finer times, to order the lines of a block.
static inline uint64_t fetch_time(uint64_t now, unsigned line)
{
    return now << 8 | line;
}

enum { CONDITIONAL_COUNTERS = 16384, INDIRECT_TARGETS = 512 };

struct predictor {
    uint64_t history;
    uint8_t counters[CONDITIONAL_COUNTERS];
    uint64_t targets[INDIRECT_TARGETS];
};

// A call of an allocator that has not returned yet.
struct allocation {
    uint64_t size;
    uint64_t result; // where it will put the block's address, or 0 if it returns that
    data_id site;
};

struct cache_thread {
    struct first_level i1, d1, tlb;
    struct lower_level l2, ll;
    uint64_t now;
    uint64_t spell;          // of hits in I1, counting from 1: see blocks.c
    struct plan *residents;  // in this spell
    uint64_t plain_size;     // the shortest line, or 0 if no reference is plain
    uint64_t lowest_address; // outside every level's line 0
    const uint64_t *(*replay)(struct cache_thread *cache, const uint64_t *next, const uint64_t *end, uint64_t *cost);
    bool is_simulating, is_charging, l2_is_exclusive;
    uint64_t *late_cost;

    uint64_t **slot_data;                      // for each open slot of D1: the cost of its data structure
    struct line_use *i1_use, *d1_use, *ll_use; // in step with their lines; NULL without --cacheuse

    struct shared_line *shared_lines; // for each slot of D1
    size_t waiting_count;
    struct waiting_miss waiting[32];

    struct cost_table *instructions;
    VECTOR(uint64_t *) data; // by data_id; NULL if not touched yet
    struct arena arena;
    uint64_t ignored[MAX_EVENTS]; // takes the costs that nobody wants
    struct data_memo *memo;
    struct predictor *predictor;
    struct allocation allocations[16];
    size_t allocation_count;
};

struct cache_model {
    struct cache_geometry i1, d1, l2, ll, tlb;
    bool l2_is_exclusive;
};

// The geometry in the options, with defaults.
struct cache_model cache_model(void);

// As data_map_set(), but the thread's accesses so far go to what was there before. `thread` may be NULL.
void cache_give_range(struct thread *thread, uint64_t start, uint64_t size, data_id id);

void hierarchy_init(struct cache_thread *cache);
// Sends the waiting misses to LL.
void hierarchy_catch_up(struct cache_thread *cache);
void hierarchy_settle(struct cache_thread *cache);
void hierarchy_empty(struct cache_thread *cache);

// These count misses and cache use, and an access for its data structure. The caller counts the reference for its
// context and instruction.
void hierarchy_access(struct cache_thread *cache, uint64_t address, uint64_t size, enum reference reference,
                      uint64_t *context, uint64_t *instruction);
// A run of instructions, of which all but the first lie in the last line.
void hierarchy_fetch(struct cache_thread *cache, uint64_t address, uint64_t size, unsigned count, uint64_t *context,
                     uint64_t *instruction);

// These bytes are about to belong to another data structure.
void hierarchy_close_lines(struct cache_thread *cache, uint64_t start, uint64_t size);
