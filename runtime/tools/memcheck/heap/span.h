// The guest memory under the checked heap. A *span* is a run of pages that is cut into equal *slots*, each of which
// holds one block and its red zones. A *slab* is a span with many slots, for blocks of one size class, and a large span
// has a single slot:
//
//     slab        | red zone, block, red zone | red zone, block, red zone | free slot | ...
//     large span  | red zone, block ................................................ red zone |
//
// Equal slots let any address be traced to its block by one multiplication, which every finding and the leak search
// need. What is known of a slot lies in its span's record, in the runtime's memory, where an overrun cannot damage it.
// Span records are reused but never freed, so a lookup takes no lock.
#pragma once

#include "runtime/tools/memcheck/heap/heap.h"

enum {
    LARGEST_SLAB_SLOT = 128 << 10,
    SMALLEST_LONE_SLOT = 32 << 10, // a larger one may have a span to itself: see span_take_slab()
    LARGEST_KEPT_SPAN = 32 << 20,  // beyond this a span goes back to the kernel as soon as it is unused
    HUGE_SPAN = 2 << 20,           // from here on, shadow that has become zero is given back
    SMALLEST_SLOT = 48,
    RECIPROCAL_BITS = 40,
};

enum slot_state { SLOT_FREE, SLOT_LIVE, SLOT_QUARANTINED };

struct slot {
    uint64_t size : 48; // of the block; in a free slot, 1 + the index of the next free one
    uint64_t alignment_bits : 6;
    uint64_t state : 2, family : 5, is_library : 1, is_inherited : 1;
    stack_id allocated, freed;
};

struct span {
    uint64_t start, size, slot_size;
    uint64_t slot_reciprocal; // in fixed point, so that finding a slot takes no division; 0 in a large span
    uint32_t id;
    uint32_t slot_count, slots_carved, slots_in_use;
    uint32_t first_free; // 1 + its index, or 0
    uint16_t size_class;
    uint16_t moves;            // of a large block, by realloc
    uint16_t shift;            // of a large block, beyond its red zone
    bool is_large, is_fresh;   // a fresh span has the shadow that was asked for, and zeros past `inherited_size`
    bool was_mostly_unused;    // by the last large block in it
    bool is_decommitted;       // its freed block has given its pages to another span, or to the kernel
    bool has_anonymous_shadow; // surely so: see shadow_relocate()
    bool is_exposed;           // see exposure.h
    uint64_t inherited_size;   // of the exposed pages that a large span starts with, which earlier spans had
    uint64_t busy_size;        // of a large span, what it adds to the bytes that are not idle
    uint64_t looked_at;        // the last round of purging that looked at its slots
    uint32_t *nonzero_hints;   // for each MiB of shadow, where to look first: see shadow_sweep.c; may be NULL
    struct heap_arena *arena;  // whose lock guards it
    struct span *previous, *next;
    struct slot slots[];
};

// Both return NULL if there is no memory. All shadow in a span that is not fresh is SHADOW_NO_ACCESS.
// A slab's blocks cost all their shadow even if they are barely used. So a program that keeps many blocks over
// SMALLEST_LONE_SLOT is refused more slabs for them, until it frees one that it has used.
struct span *span_take_slab(uint64_t slot_size);
struct span *span_take_large(uint64_t size, uint8_t fresh_shadow);
// The block of a large span has been freed, and its shadow is all SHADOW_NO_ACCESS. Its addresses must stay unused,
// but its pages may go to the next block of that size, unless they are exposed.
void span_offer_pages(struct span *span);
// No slot is in use.
void span_give_back(struct span *span);

// From the service thread, now and then.
void span_purge(void);

bool span_has_been_huge(void);
// These two are lean.
struct span *span_at(uint64_t address);
// Ids count from 1. NULL past the last; a span that is not in use has no slots carved.
struct span *span_by_id(uint32_t id);
