// Grows the tree of calling contexts, and keeps the costs of calls past its cap.
#include "runtime/tools/callgraph/context_tree.h"

#include <stdlib.h>

// Above any address, in a node's key.
#define KEY_SLOW (1ULL << 56)
#define KEY_AGAIN (1ULL << 57)
#define KEY_UNLOADED (1ULL << 58) // hides a call from tree_find(), and leaves it in its bucket

enum { FIRST_BUCKETS = 512, FIRST_REFUSALS = 64 };

static struct node *new_node(struct context_tree *tree, enum node_kind kind, struct function *function)
{
    struct node *node = arena_alloc(&tree->arena, sizeof *node + events.count * sizeof *node->cost);
    *node = (struct node){.context = node, .function = function, .index = tree->nodes.count, .kind = kind};
    *VECTOR_PUSH(&tree->nodes) = node;
    return node;
}

static void put_in_bucket(struct context_tree *tree, struct node *node)
{
    struct node **bucket = &tree->buckets[tree_bucket(tree, node->caller, node->key & ~KEY_UNLOADED)];
    node->same_bucket = *bucket;
    *bucket = node;
}

static void rehash(struct context_tree *tree, size_t count)
{
    free(tree->buckets);
    tree->buckets = xcalloc(count, sizeof(struct node *));
    tree->bucket_mask = count - 1;
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (tree->nodes.items[i]->key)
            put_in_bucket(tree, tree->nodes.items[i]);
}

static struct node *new_call(struct context_tree *tree, enum node_kind kind, struct node *caller,
                             struct function *function, uint64_t key)
{
    if (tree->nodes.count * 2 > tree->bucket_mask)
        rehash(tree, 2 * (tree->bucket_mask + 1));
    struct node *node = new_node(tree, kind, function);
    node->caller = caller;
    node->key = key;
    put_in_bucket(tree, node);
    return node;
}

// Also finds a call from before the function's module was unloaded and loaded again.
static struct node *find_call(struct context_tree *tree, const struct node *caller, const struct function *function,
                              uint64_t key)
{
    struct node *node = tree->buckets[tree_bucket(tree, caller, key)];
    while (node && (node->caller != caller || node->function != function || (node->key & ~KEY_UNLOADED) != key))
        node = node->same_bucket;
    if (node)
        node->key = key;
    return node;
}

void tree_init(struct context_tree *tree, size_t cap)
{
    *tree = (struct context_tree){.cap = cap, .reserve = cap / 4};
    rehash(tree, FIRST_BUCKETS);
    tree->marked = tree->root = new_node(tree, NODE_ROOT, NULL);
    tree->hidden = new_node(tree, NODE_HIDDEN, NULL);
    tree->cap += tree->nodes.count;
}

struct function *tree_add_function(struct context_tree *tree, uint64_t address, code_ref ref, uint32_t triggers)
{
    uint64_t key = triggers ? address | KEY_SLOW : address;
    struct function *function = map_get_pointer(&tree->unloaded_functions, ref);
    map_remove(&tree->unloaded_functions, ref);
    if (!function || function->key != key) {
        function = arena_alloc(&tree->arena, sizeof *function);
        *function = (struct function){.ref = ref, .key = key, .index = tree->functions.count};
        *VECTOR_PUSH(&tree->functions) = function;
    }
    function->address = address;
    function->triggers = triggers;
    map_put(&tree->function_at, address, (uint64_t)function);
    return function;
}

// Moves the marks by way of the common ancestor, which takes no more steps than the program took to get there.
static void mark_path(struct context_tree *tree, struct node *context)
{
    struct node *common = tree->marked;
    for (const struct node *other = context; common != other;) {
        if (other->index > common->index) {
            other = other->caller;
        } else {
            if (common->kind == NODE_FIRST)
                common->function->on_path = false;
            common = common->caller;
        }
    }
    for (const struct node *node = context; node != common; node = node->caller)
        node->function->on_path = true;
    tree->marked = context;
}

static struct node *flat_context(struct context_tree *tree, struct function *function)
{
    if (!function->flat)
        function->flat = new_node(tree, NODE_FLAT, function);
    return function->flat;
}

static struct node *flat_call(struct context_tree *tree, struct function *caller, struct function *function)
{
    struct node *from = flat_context(tree, caller);
    struct node *call = find_call(tree, from, function, function->key);
    if (!call) {
        call = new_call(tree, NODE_FLAT_CALL, from, function, function->key);
        call->context = flat_context(tree, function);
        tree->reached_cap = true;
    }
    return call;
}

static struct node *recursive_call(struct context_tree *tree, struct node *caller, struct function *function)
{
    // All the contexts with this path are the one that completed it, and NODE_AGAIN ones below that.
    struct node *path = caller;
    while (path->kind == NODE_AGAIN)
        path = path->caller;
    const struct node *known =
        path->function == function ? path : find_call(tree, path, function, function->key | KEY_AGAIN);
    struct node *call = new_call(tree, known ? NODE_LINK : NODE_AGAIN, caller, function, function->key);
    if (known)
        call->context = known->context;
    else
        new_call(tree, NODE_LINK, path, function, function->key | KEY_AGAIN)->context = call;
    return call;
}

static bool grants_context(struct context_tree *tree)
{
    size_t count = tree->nodes.count, plenty = tree->cap - tree->reserve;
    if (count < plenty)
        return true;
    if (count >= tree->cap || ++tree->refusals < FIRST_REFUSALS + (count - plenty) / FIRST_REFUSALS)
        return false;
    tree->refusals = 0;
    return true;
}

struct node *tree_call(struct context_tree *tree, struct node *caller, struct function *function)
{
    if (caller->kind == NODE_FLAT)
        return flat_call(tree, caller->function, function);
    struct node *call = find_call(tree, caller, function, function->key);
    if (call)
        return call;
    if (caller != tree->root && !grants_context(tree))
        return flat_call(tree, caller->function, function);
    mark_path(tree, caller);
    return function->on_path ? recursive_call(tree, caller, function)
                             : new_call(tree, NODE_FIRST, caller, function, function->key);
}

// While flat calls are open, the marked context is the last real one on the stack.
void tree_open_flat_call(struct context_tree *tree, struct node *caller, struct node *call)
{
    if (caller->kind != NODE_FLAT && caller != tree->marked)
        mark_path(tree, caller);
    struct function *function = call->function;
    if (!function->on_path && !function->open_flat_calls++) {
        function->outermost_flat_call = call;
        cost_subtract(call->cost, tree->flat_total);
    }
}

void tree_close_flat_call(struct context_tree *tree, const struct node *call)
{
    struct function *function = call->function;
    if (!function->on_path && !--function->open_flat_calls)
        cost_add(function->outermost_flat_call->cost, tree->flat_total);
}

// The tree shows the cost in the last real context, and flat contexts then move it to the right function.
void tree_charge_flat(struct context_tree *tree, struct node *context, const uint64_t *cost)
{
    uint64_t *real = tree->marked->cost, *moved_from = flat_context(tree, tree->marked->function)->cost;
    for (unsigned i = 0, count = events.count; i < count; i++) {
        uint64_t amount = cost[i];
        tree->flat_total[i] += amount;
        real[i] += amount;
        moved_from[i] -= amount;
        context->cost[i] += amount;
    }
}

void tree_flat_call_cost(const struct context_tree *tree, const struct node *call, uint64_t *cost)
{
    cost_clear(cost);
    cost_add(cost, call->cost);
    if (call->function->open_flat_calls && call->function->outermost_flat_call == call)
        cost_add(cost, tree->flat_total);
}

void tree_abandon_flat_calls(struct context_tree *tree)
{
    for (size_t i = 0; i < tree->functions.count; i++) {
        struct function *function = tree->functions.items[i];
        if (function->open_flat_calls)
            cost_add(function->outermost_flat_call->cost, tree->flat_total);
        function->open_flat_calls = 0;
    }
}

void tree_forget_code(struct context_tree *tree, uint64_t start, uint64_t end)
{
    bool had_any = false;
    for (size_t i = 0; i < tree->functions.count; i++) {
        struct function *function = tree->functions.items[i];
        if (function->address >= start && function->address < end) {
            map_remove(&tree->function_at, function->address);
            map_put(&tree->unloaded_functions, function->ref, (uint64_t)function);
            function->address = 0;
            had_any = true;
        }
    }
    for (size_t i = 0; had_any && i < tree->nodes.count; i++)
        if (tree->nodes.items[i]->key && !tree->nodes.items[i]->function->address)
            tree->nodes.items[i]->key |= KEY_UNLOADED;
}

void tree_zero(struct context_tree *tree)
{
    for (size_t i = 0; i < tree->functions.count; i++)
        tree->functions.items[i]->told = 0;
    cost_clear(tree->flat_total);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        tree->nodes.items[i]->calls = 0;
        cost_clear(tree->nodes.items[i]->cost);
    }
}
