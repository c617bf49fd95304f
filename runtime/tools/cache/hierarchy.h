// A thread's simulated caches, and the exact rules for one reference. blocks.c and inline.h have the fast paths.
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
    struct data_stamp stamp;
    uint64_t *cost;          // NULL if the page is divided
    uint64_t *line_cost;     // the same, or else that of the line which an inline probe is loading
    struct page_place in_ll; // in a usual model
};

struct first_level_hints {
    struct cache_slot *i1[HINT_COUNT], *d1[HINT_COUNT];
};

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
    uint64_t references; // as in a plan, and not yet in `cost`
    uint64_t *cost;      // of the context that is being replayed

    struct first_level i1, d1, tlb;
    struct lower_level l2, ll;
    struct paged_level paged_ll; // in a usual model, and `ll` then has only its shape
    uint64_t tlb_time;
    uint64_t plain_size;     // the shortest line, or 0 if no reference is plain
    uint64_t lowest_address; // outside every level's line 0
    const uint64_t *(*replay)(struct cache_thread *cache, const uint64_t *next);
    bool has_usual_model; // see cache_model_is_usual()
    bool is_simulating, is_charging, l2_is_exclusive;
    bool discards_hits; // inline probes count them even while the simulator is not charging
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
// Its lines are of the usual size, and it has a power of two of sets and more than one.
bool first_level_is_usual(struct cache_geometry geometry);
// No option is on, I1 and D1 are usual, and LL can be a paged level.
bool cache_model_is_usual(void);

// `hints` may be NULL.
void hierarchy_init(struct cache_thread *cache, struct first_level_hints *hints);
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
