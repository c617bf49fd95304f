// Counts by function and by edge, summed from the nodes of a context tree. Empty when zeroed.
#pragma once

#include "common/containers/arena.h"
#include "common/containers/map.h"
#include "common/formats/record.h"

struct function;
struct node;

struct totals {
    VECTOR(uint64_t) functions; // by function: its calls, and then its self and inclusive cost
    struct map edges;           // to struct record_edge
    struct arena arena;
};

// A function's row, valid until the next one is asked for.
struct function_total {
    uint64_t *calls, *self, *inclusive;
};
struct function_total totals_of(struct totals *totals, const struct function *function);

// `subtree` is the cost of the node and of all below it.
void totals_add_node(struct totals *totals, const struct node *node, const uint64_t *subtree);
struct totals totals_copy(const struct totals *totals);
void totals_clear(struct totals *totals);
