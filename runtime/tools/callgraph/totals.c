// Sums calls and costs by function and by edge. See totals.h.
#include "runtime/tools/callgraph/totals.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/tools/callgraph/context_tree.h"

static void grow_to(struct totals *totals, size_t words)
{
    while (totals->functions.count < words)
        *VECTOR_PUSH(&totals->functions) = 0;
}

struct function_total totals_of(struct totals *totals, const struct function *function)
{
    size_t row_words = 1 + 2 * events.count;
    grow_to(totals, (function->index + 1) * row_words);
    uint64_t *row = totals->functions.items + function->index * row_words;
    return (struct function_total){row, row + 1, row + 1 + events.count};
}

static struct record_edge *edge_of(struct totals *totals, uint64_t key, code_ref caller, code_ref callee)
{
    struct record_edge *edge = map_get_pointer(&totals->edges, key);
    if (!edge) {
        edge = arena_alloc(&totals->arena, sizeof *edge + events.count * sizeof *edge->cost);
        *edge = (struct record_edge){.caller = caller, .callee = callee};
        map_put(&totals->edges, key, (uint64_t)edge);
    }
    return edge;
}

void totals_add_node(struct totals *totals, const struct node *node, const uint64_t *subtree)
{
    struct function_total total = totals_of(totals, node->function);
    // The cost of a recursive call is in that of the outermost one.
    bool is_outermost = node->kind == NODE_FIRST && !cost_is_zero(subtree);
    *total.calls += node->calls;
    cost_add(total.self, node->cost);
    if (is_outermost)
        cost_add(total.inclusive, subtree);

    const struct function *caller = node->caller->function;
    if (!caller || (!node->calls && !is_outermost))
        return;
    uint64_t key = (uint64_t)caller->index << 32 | node->function->index;
    struct record_edge *edge = edge_of(totals, key, caller->ref, node->function->ref);
    edge->calls += node->calls;
    if (is_outermost)
        cost_add(edge->cost, subtree);
}

struct totals totals_copy(const struct totals *totals)
{
    struct totals copy = {0};
    for (size_t i = 0; i < totals->functions.count; i++)
        *VECTOR_PUSH(&copy.functions) = totals->functions.items[i];
    for (size_t i = 0; i < totals->edges.capacity; i++) {
        const struct record_edge *edge = (const struct record_edge *)totals->edges.entries[i].value;
        if (edge)
            memcpy(edge_of(&copy, totals->edges.entries[i].key, edge->caller, edge->callee), edge,
                   sizeof *edge + events.count * sizeof *edge->cost);
    }
    return copy;
}

void totals_clear(struct totals *totals)
{
    free(totals->functions.items);
    map_clear(&totals->edges);
    arena_clear(&totals->arena);
    *totals = (struct totals){0};
}
