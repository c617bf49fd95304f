// What a thread has run since it was last asked. The replay marks nothing, so this sums the whole tree.
#include "runtime/core/trace.h"
#include "runtime/tools/callgraph/profile.h"

size_t recent_costs_visit(struct thread *thread, cost_visitor *visit, void *context)
{
    trace_drain(thread);
    struct context_tree *tree = &profile_of(thread)->tree;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct node *node = tree_node(tree, i, 1);
        if (node->kind == NODE_FIRST || node->kind == NODE_AGAIN)
            node->function->summed += node->cost[EVENT_IR];
    }
    for (size_t i = 0; i < tree->functions.count; i++) {
        struct function *function = tree->functions.items[i];
        function->summed += totals_of(&tree->folded, function).self[EVENT_IR];
        if (function->summed > function->told)
            visit(function->ref, function->summed - function->told, context);
        function->told = function->summed;
        function->summed = 0;
    }
    return tree->nodes.count;
}
