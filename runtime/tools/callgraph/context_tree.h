// A thread's calling contexts, from which every count by function and by edge is summed at the end. It takes no lock.
//
// A context is the running function together with the distinct functions on the path to it, in order. Calling one
// that is already on the path adds nothing to the path, so recursion of any depth and shape needs few contexts. A
// function's inclusive cost is that of the subtrees which put it on the path, and so counts once.
//
// A tree that reaches its cap loses its lightest subtrees: see pruning.c.
#pragma once

#include "common/containers/arena.h"
#include "common/containers/map.h"
#include "common/formats/record.h"
#include "runtime/services/costs/events.h"
#include "runtime/tools/callgraph/totals.h"

struct function {
    code_ref ref;
    uint64_t address; // at run time; 0 while its module is unloaded
    uint64_t key;     // of the calls to it: its address, unless they must stay off the fast path
    uint32_t index;
    uint32_t triggers;     // enum trigger
    bool has_triggered;    // its outermost call is under way
    bool on_path;          // of tree->marked
    uint64_t told, summed; // self instructions, for recent_costs.c
};

enum node_kind {
    NODE_ROOT,
    NODE_HIDDEN, // the lazy resolver and all that it calls
    NODE_FIRST,  // a context that adds its function to the path
    NODE_AGAIN,  // a context whose function is on the path already
    NODE_LINK,   // a call that leads to a context made earlier
};

// A call from one context. Most are also the context that the call leads to, and hold its self cost.
struct node {
    struct function *function;
    uint32_t index; // higher than its caller's
    uint32_t kind;  // enum node_kind
    struct node *same_bucket;
    // Replay touches only the rest.
    uint64_t key;
    struct node *caller;
    struct node *context;
    uint64_t calls;
    uint64_t cost[];
};

struct context_tree {
    struct node **buckets;
    size_t bucket_mask;
    struct node *root, *hidden;
    struct node *marked; // the context whose path's functions are on_path
    size_t cap;
    size_t limit; // the number of nodes at which it is next pruned
    bool reached_cap;
    struct totals folded; // of the nodes that were pruned
    struct node *spare;   // their memory, linked by same_bucket
    VECTOR(struct node *) nodes;
    VECTOR(struct function *) functions;
    struct map function_at;
    struct map unloaded_functions; // by code_ref
    struct arena arena;
};

void tree_init(struct context_tree *tree, size_t cap);

enum { TREE_KEY_FACTOR = 0x61c88647, TREE_WINDOW_BITS = 7, TREE_CALLER_SHIFT = 5 };

// The calls from one context share a small window of buckets, which overlaps those of the nodes beside it. Nodes lie in
// the order of their first use, so a path that is taken again reads both tables in order, and seldom waits for memory.
static inline size_t tree_bucket(const struct context_tree *tree, const struct node *caller, uint64_t key)
{
    uint32_t in_window = (uint32_t)key * TREE_KEY_FACTOR >> (32 - TREE_WINDOW_BITS - TREE_CALLER_SHIFT);
    return ((uint64_t)caller + in_window) >> TREE_CALLER_SHIFT & tree->bucket_mask;
}

// The node with that index, for a loop over them all that goes by `step`. It prefetches a later one.
static inline struct node *tree_node(const struct context_tree *tree, size_t index, int step)
{
    const ptrdiff_t lookahead = 24;
    size_t later = index + lookahead * step;
    if (later < tree->nodes.count)
        __builtin_prefetch(tree->nodes.items[later]);
    return tree->nodes.items[index];
}

// NULL if `caller` has made no such call yet.
static inline struct node *tree_find(const struct context_tree *tree, const struct node *caller, uint64_t key)
{
    struct node *node = tree->buckets[tree_bucket(tree, caller, key)];
    while (node && UNLIKELY(node->key != key || node->caller != caller))
        node = node->same_bucket;
    return node;
}

// NULL if it has not been added.
static inline struct function *tree_function(const struct context_tree *tree, uint64_t address)
{
    return map_get_pointer(&tree->function_at, address);
}

// tree_find() by address never finds a call of a function that has triggers.
struct function *tree_add_function(struct context_tree *tree, uint64_t address, code_ref ref, uint32_t triggers);

// The call of `function` from a context, made if need be. It is not counted.
struct node *tree_call(struct context_tree *tree, struct node *caller, struct function *function);

// A cost for each node, by index: its own and that of all below it. The caller frees them.
uint64_t *tree_sum_subtrees(const struct context_tree *tree);
// Drops the other nodes, to which none that stays may refer. Indexes change.
void tree_keep_only(struct context_tree *tree, bool (*stays)(const struct node *node, void *context), void *context);

// Other code may come to these addresses. The costs so far stay.
void tree_forget_code(struct context_tree *tree, uint64_t start, uint64_t end);
void tree_zero(struct context_tree *tree);
