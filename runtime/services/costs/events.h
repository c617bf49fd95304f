// The events that this run counts. A cost is an array with a number for each.
#pragma once

#include "common/options.h"

// Ir is always there, and the rest with cache simulation. Each group of misses is in the order of enum reference.
enum { EVENT_IR, EVENT_DR, EVENT_DW, EVENT_L1_MISSES, EVENT_LL_MISSES = EVENT_L1_MISSES + 3, MAX_EVENTS = 22 };

// EVENT_IR plus one of these counts the references themselves.
enum reference { REFERENCE_FETCH, REFERENCE_READ, REFERENCE_WRITE };

// Places within the optional groups.
enum { USE_ACCESS_COST, USE_SPATIAL_LOSS };
enum { BRANCH_CONDITIONAL, BRANCH_CONDITIONAL_MISS, BRANCH_INDIRECT, BRANCH_INDIRECT_MISS };

struct events {
    unsigned count;
    // Where each optional group starts, or 0. The TLB has no fetches.
    unsigned l2_misses, tlb_misses, l1_use, ll_use, branches;
    char names[MAX_EVENTS * 10]; // between spaces
};

// Read-only once the tools have started.
extern struct events events;

void events_choose(const struct options *options);

static inline void cost_add(uint64_t *to, const uint64_t *cost)
{
    for (unsigned i = 0, count = events.count; i < count; i++)
        to[i] += cost[i];
}

// Unsigned numbers wrap, so a cost may be taken away before it is added.
static inline void cost_subtract(uint64_t *from, const uint64_t *cost)
{
    for (unsigned i = 0, count = events.count; i < count; i++)
        from[i] -= cost[i];
}

static inline void cost_clear(uint64_t *cost)
{
    cost[EVENT_IR] = 0;
    for (unsigned i = 1, count = events.count; i < count; i++)
        cost[i] = 0;
}

static inline bool cost_is_zero(const uint64_t *cost)
{
    for (unsigned i = 0; i < events.count; i++)
        if (cost[i])
            return false;
    return true;
}
