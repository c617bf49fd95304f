// A thread's calling contexts, from which every count by function and by edge is summed at the end. It takes no lock.
//
// A context is the running function together with the distinct functions on the path to it, in order. Calling one
// that is already on the path adds nothing to the path, so recursion of any depth and shape needs few contexts. A
// function's inclusive cost is that of the subtrees which put it on the path, and so counts once.
//
// Past the cap, new calls lead to flat contexts, one a function, and inclusive costs are kept as they run instead.
// That is slow, so the last contexts are given out sparingly, which leaves them to the busiest paths.
#pragma once

#include "common/containers/arena.h"
#include "common/containers/map.h"
#include "common/formats/record.h"
#include "runtime/services/costs/events.h"

struct function {
    code_ref ref;
    uint64_t address; // at run time; 0 while its module is unloaded
    uint64_t key;     // of the calls to it: its address, unless they must stay off the fast path
    uint32_t index;
    uint32_t triggers;  // enum trigger
    bool has_triggered; // its outermost call is under way
    bool on_path;       // of tree->marked
    uint32_t open_flat_calls;
    struct node *outermost_flat_call, *flat;
    uint64_t told, summed; // self instructions, for recent_costs.c
};

enum node_kind {
    NODE_ROOT,
    NODE_HIDDEN,    // the lazy resolver and all that it calls
    NODE_FIRST,     // a context that adds its function to the path
    NODE_AGAIN,     // a context whose function is on the path already
    NODE_LINK,      // a call that leads to a context made earlier
    NODE_FLAT,      // a context past the cap
    NODE_FLAT_CALL, // a call from one flat context to another; its cost is inclusive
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
    size_t cap, reserve; // the reserve is the last part of the cap
    size_t refusals;     // since a context was last made from the reserve
    bool reached_cap;
    uint64_t flat_total[MAX_EVENTS];
    VECTOR(struct node *) nodes;
    VECTOR(struct function *) functions;
    struct map function_at;
    struct map unloaded_functions; // by code_ref
    struct arena arena;
};

void tree_init(struct context_tree *tree, size_t cap);

// Nodes lie side by side, so they need no mixing, and a chain of nested calls does not wait for the multiplication.
static inline size_t tree_bucket(const struct context_tree *tree, const struct node *caller, uint64_t key)
{
    return ((uint64_t)caller / 64 + (key * 0x9e3779b97f4a7c15 >> 32)) & tree->bucket_mask;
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

// A NODE_FLAT_CALL must be open just while it is on the running stack. Calls close in the reverse of their order.
void tree_open_flat_call(struct context_tree *tree, struct node *caller, struct node *call);
void tree_close_flat_call(struct context_tree *tree, const struct node *call);
void tree_charge_flat(struct context_tree *tree, struct node *context, const uint64_t *cost);
// The inclusive cost of a NODE_FLAT_CALL so far, whether or not it is open.
void tree_flat_call_cost(const struct context_tree *tree, const struct node *call, uint64_t *cost);
void tree_abandon_flat_calls(struct context_tree *tree);

// Other code may come to these addresses. The costs so far stay.
void tree_forget_code(struct context_tree *tree, uint64_t start, uint64_t end);
void tree_zero(struct context_tree *tree);
