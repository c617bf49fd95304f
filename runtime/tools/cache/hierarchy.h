// A thread's simulated caches, and the exact rules for one reference. blocks.c has the fast path for hits.
#pragma once

#include "runtime/core/thread.h"
#include "runtime/services/costs/cost_table.h"
#include "runtime/tools/cache/data_map.h"
#include "runtime/tools/cache/paged_level.h"
#include "runtime/tools/cache/plan.h"

// The costs that an event adds to.
struct charge {
    uint64_t *context, *instruction, *data;
};

static inline void charge_event(const struct charge *charge, size_t event, uint64_t amount)
{
    charge->context[event] += amount;
    charge->instruction[event] += amount;
    charge->data[event] += amount;
}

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

// What is known of a page, as long as the map's entry for it stays the same.
struct known_page {
    _Alignas(64) uint64_t number;
    uint64_t whole_number; // the same if it has a cost and is not the first, and otherwise that of no page
    struct data_stamp stamp;
    uint64_t *cost;          // NULL if the page is divided
    struct page_place in_ll; // in a usual model
};

// The memory for a simulator's routines. It is used afresh once they are all gone.
struct routine_store {
    uint8_t *start, *next, *end;
    size_t count;
};

// Goes to the plan's code, and returns the event at which that leaves.
typedef const uint64_t *routine_entry(struct cache_thread *cache, const uint64_t *event,
                                      const struct replay_plan *plan);

// Lines are followed in 64 units at most: bytes, or more in a longer line.
static inline unsigned unit_bits(unsigned line_bits)
{
    return line_bits > 6 ? line_bits - 6 : 0;
}

enum { FIRST_TIME = 1, KNOWN_PAGES = 512, CONDITIONAL_COUNTERS = 16384, INDIRECT_TARGETS = 512 };

_Static_assert(PAGE_LINES << USUAL_LINE_BITS == 1 << DATA_PAGE_BITS, "a known page has one place in LL");

struct predictor {
    uint64_t history;
    uint8_t counters[CONDITIONAL_COUNTERS];
    uint64_t targets[INDIRECT_TARGETS];
};

struct cache_thread {
    uint64_t now;
    uint64_t references;                         // as in a plan, and not yet in `cost`
    uint64_t *cost;                              // of the context that is being replayed
    const struct replay_plan *running;           // its routine has called hierarchy_access()...
    const struct planned_access *running_access; // ...for this, if a watch is being reviewed
    const struct planned_access *interrupted;    // the last that was done of a run which a routine had to give up
    routine_entry *enter;
    const uint8_t *way_out, *unsettled_fetch, *unsettled_access; // code that the routines share
    struct routine_store routines;

    struct first_level i1, d1, tlb;
    struct lower_level l2, ll;
    struct paged_level paged_ll; // in a usual model, and `ll` then has only its shape
    uint64_t tlb_time;
    uint64_t plain_size;     // the shortest line, or 0 if no reference is plain
    uint64_t lowest_address; // outside every level's line 0
    const uint64_t *(*replay)(struct cache_thread *cache, const uint64_t *next);
    // No option is on, lines are of the usual size, I1 and D1 have a power of two of sets and more than one, and LL can
    // be a paged level.
    bool has_usual_model;
    bool is_simulating, is_charging, l2_is_exclusive;
    uint64_t *late_cost;

    uint64_t **slot_data;                      // for each open slot of D1: the cost of its data structure
    struct line_use *i1_use, *d1_use, *ll_use; // in step with their lines; NULL without --cacheuse

    struct shared_line *shared_lines; // for each slot of D1
    uint32_t *ways_done;              // for each set of D1, while a sweep refills it
    struct known_page *pages;         // by the low bits of their numbers

    struct cost_table *instructions;
    VECTOR(uint64_t *) data; // by data_id; NULL if not touched yet
    struct arena arena;
    uint64_t ignored[MAX_EVENTS]; // takes the costs that nobody wants
    struct data_memo *memo;
    struct predictor *predictor;
};

struct cache_model {
    struct cache_geometry i1, d1, l2, ll, tlb;
    bool l2_is_exclusive;
};

// The geometry in the options, with defaults.
struct cache_model cache_model(void);

void hierarchy_init(struct cache_thread *cache);
void hierarchy_settle(struct cache_thread *cache);
void hierarchy_empty(struct cache_thread *cache);

// These count misses and cache use for cache->cost and the instruction, and an access for its data structure. The
// caller counts the reference for its context and instruction, even if it did not happen.
void hierarchy_access(struct cache_thread *cache, const struct planned_access *access, uint64_t address);
void hierarchy_fetch(struct cache_thread *cache, const struct replay_plan *plan);

static inline uint64_t *instruction_cost(struct cache_thread *cache, uint64_t *cost)
{
    return cache->is_charging ? cost : cache->ignored;
}
