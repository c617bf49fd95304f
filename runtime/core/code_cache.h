// A thread's code cache and the index of what is in it. It is written only by that thread, or by another while the
// world is stopped. Private, as engine.h is.
#pragma once

#include "common/containers/arena.h"
#include "common/containers/map.h"
#include "runtime/core/code_block.h"

struct engine;

enum { LOOKUP_TABLE_SIZE = 1 << 16, FEWEST_BLOCKS_GIVEN_BACK = 8000 };

// The translation of one destination.
struct fragment {
    struct destination destination;
    bool needs_flags; // the guest's flags are live on entry
    bool is_dead;
    uint16_t before, after; // the guest bytes that it was made from, around the destination
    uint8_t *code;
    union {
        uint8_t *landing;         // of an ENTRY_CALL_SITE: where the processor predicts that the call returns
        struct code_block *block; // otherwise; NULL for a prefix, a hook or a gate
    };
    struct fragment *next_on_page;
};

static inline uint64_t fragment_start(const struct fragment *fragment)
{
    return fragment->destination.pc - fragment->before;
}

static inline uint64_t fragment_end(const struct fragment *fragment)
{
    return fragment->destination.pc + fragment->after;
}

struct code_cache {
    uint8_t *base; // of the engine's mapping, whose first page is the poll page
    size_t size;
    struct area data, hot, cold;
    uint8_t *last_entry; // the latest place in `hot` that anything may jump to
    uint8_t *pause_page; // like the poll page, for blocks that pause: see struct block_source
    uint8_t **lookup_table;
    uint8_t *lookup_miss; // what its empty slots hold
    struct map fragments, pages;
    VECTOR(struct code_block *) blocks; // in order of their code
    struct arena arena;
    bool wants_flush;
    // For adaptation.h. Emptying the cache leaves the cells alone.
    struct area cell_area;
    struct map cells;
    VECTOR(struct outdated_code {
        uint64_t start;
        uint64_t end;
    })
    outdated;
};

// When to empty the cache: see cache_should_empty().
struct cache_budget {
    size_t most_blocks;
    uint64_t *once_dropped; // a bit for each hash of a block that was dropped for that reason; NULL before the first
    struct settling {
        size_t blocks;
        uint64_t instructions;
        bool is_over;
    } settling;                 // see caches_trim()
    size_t blocks_when_dropped; // the guest's pages of code
    bool will_refill; // the next emptying is in the midst of start-up, so its code's memory will soon be used again
    bool has_settled; // since cache_should_empty() last asked
};

struct fragment *fragment_add(struct engine *engine, struct destination destination, uint8_t *code, uint64_t start,
                              uint64_t end);
void fragment_kill(struct engine *engine, struct fragment *fragment);
// Zeroed memory that translated code can address.
void *cache_data(struct engine *engine, size_t size);
// Whether there is room for any one translation and the precise versions that may follow before the next poll.
bool cache_has_room(const struct engine *engine);
// With its thread stopped: gives back the memory beyond what the area holds now.
void area_give_back_unused(const struct area *area);
void cache_flush(struct engine *engine);
// For the probes as they now are. Translations depend on it.
void cache_set_trace_limit(struct engine *engine);
// Carries out code_retranslate().
void cache_drop_outdated(struct engine *engine);
// With the world stopped for good and every cache harvested: frees them all, to make room for the tools' last work.
void caches_discard(void);
// With the world stopped: drops every thread's translations of those guest bytes. Returns false if there were none.
bool cache_invalidate(uint64_t start, uint64_t end);
// The block whose code holds the address, or NULL. Safe in a signal handler that interrupted translated code.
struct code_block *cache_block_at(const struct engine *engine, const uint8_t *address);

// ---- cache_budget.c

struct cache_budget cache_first_budget(void);
// After a yes, call cache_flush().
bool cache_should_empty(struct engine *engine);
