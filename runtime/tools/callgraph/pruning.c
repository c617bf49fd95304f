// Keeps a context tree within its cap, by folding its lightest subtrees into their callers.
//
// What a folded subtree counted moves to tree->folded, so counts by function and by edge stay exact. In the tree it
// becomes self cost of the context above it. A path that is taken again gets new contexts, so the paths in use always
// have them, and every call takes the fast path however many paths the program has been through.
//
// Only a NODE_FIRST is ever chosen. The contexts and links for recursion below it refer to one another, and go with it.
#include <stdlib.h>

#include "runtime/tools/callgraph/profile.h"

// A call weighs as much as this many instructions, since it costs a new context if its own has gone.
enum { CALL_WEIGHT = 16, GRADE_BITS = 3, GRADES = 64 << GRADE_BITS, LEAST_GROWTH = 16 };

struct pruning {
    struct context_tree *tree;
    uint16_t *grades;   // by node: of its weight; GRADES if it must stay
    unsigned threshold; // the lowest grade that stays
};

// A logarithmic scale, with 2^GRADE_BITS steps to each doubling.
static unsigned grade_of(uint64_t weight)
{
    unsigned leading_zeros = __builtin_clzl(weight | 1);
    return (63 - leading_zeros) << GRADE_BITS | (weight << leading_zeros << 1) >> (64 - GRADE_BITS);
}

static void pin(struct pruning *pruning, const struct node *node)
{
    for (; node && pruning->grades[node->index] != GRADES; node = node->caller)
        pruning->grades[node->index] = GRADES;
}

static void pin_frame(const struct node *context, void *pruning)
{
    pin(pruning, context);
}

// A subtree never outweighs the one that holds it, so what stays is a tree.
static void grade_nodes(struct pruning *pruning, struct thread *thread)
{
    const struct context_tree *tree = pruning->tree;
    uint64_t *weights = xcalloc(tree->nodes.count, sizeof *weights);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        const struct node *node = tree_node(tree, i, -1);
        weights[i] += node->cost[EVENT_IR] + CALL_WEIGHT * node->calls;
        if (node->caller)
            weights[node->caller->index] += weights[i];
        pruning->grades[i] = grade_of(weights[i]);
    }
    free(weights);

    observer_visit_contexts(thread, pin_frame, pruning);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct node *node = tree_node(tree, i, 1);
        // The root has no function that could take a cost.
        if (!node->caller || node->caller == tree->root)
            pruning->grades[i] = GRADES;
        else if (node->kind != NODE_FIRST)
            pruning->grades[i] = pruning->grades[node->caller->index];
    }
}

static void choose_threshold(struct pruning *pruning, size_t most_kept)
{
    size_t counts[GRADES + 1] = {0};
    for (size_t i = 0; i < pruning->tree->nodes.count; i++)
        counts[pruning->grades[i]]++;
    size_t kept = counts[GRADES];
    for (pruning->threshold = GRADES; pruning->threshold; pruning->threshold--)
        if ((kept += counts[pruning->threshold - 1]) > most_kept)
            break;
}

static bool stays(const struct node *node, void *context)
{
    const struct pruning *pruning = context;
    return pruning->grades[node->index] >= pruning->threshold;
}

static uint64_t *surviving_cost(uint64_t *cost, void *pruning)
{
    struct node *node = (struct node *)((char *)cost - offsetof(struct node, cost));
    while (!stays(node, pruning))
        node = node->caller;
    return node->cost;
}

static void fold(struct pruning *pruning)
{
    struct context_tree *tree = pruning->tree;
    uint64_t *subtrees = tree_sum_subtrees(tree);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct node *node = tree_node(tree, i, 1);
        if (stays(node, pruning))
            continue;
        const uint64_t *subtree = subtrees + i * events.count;
        totals_add_node(&tree->folded, node, subtree);
        if (stays(node->caller, pruning)) {
            cost_add(node->caller->cost, subtree);
            cost_subtract(totals_of(&tree->folded, node->caller->function).self, subtree);
        }
        tree->reached_cap = true;
    }
    free(subtrees);
}

void profile_prune(struct thread *thread)
{
    struct callgraph_thread *profile = profile_of(thread);
    struct context_tree *tree = &profile->tree;
    struct pruning pruning = {tree, xmalloc(tree->nodes.count * sizeof *pruning.grades), 0};
    grade_nodes(&pruning, thread);
    choose_threshold(&pruning, tree->cap / 2);
    fold(&pruning);
    cache_move_late_costs(profile->cache, surviving_cost, &pruning);
    tree_keep_only(tree, stays, &pruning);
    // The calls under way may alone be more than the cap, and pruning must stay rare even then.
    tree->limit = max_u64(tree->cap, tree->nodes.count + max_u64(tree->nodes.count / 2, LEAST_GROWTH));
    free(pruning.grades);
}
