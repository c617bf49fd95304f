// Grows the tree of calling contexts.
#include "runtime/tools/callgraph/context_tree.h"

#include <stdlib.h>

// Above any address, in a node's key.
#define KEY_SLOW (1ULL << 56)
#define KEY_AGAIN (1ULL << 57)
#define KEY_UNLOADED (1ULL << 58) // hides a call from tree_find(), and leaves it in its bucket

enum { FIRST_BUCKETS = 512, NODES_AT_ONCE = 64, CACHE_LINE = 64 };

// Without cache simulation a node fills one cache line.
static void add_spare_nodes(struct context_tree *tree)
{
    size_t size = sizeof(struct node) + events.count * sizeof(uint64_t);
    uint64_t first = align_up((uint64_t)arena_alloc(&tree->arena, NODES_AT_ONCE * size + CACHE_LINE), CACHE_LINE);
    for (size_t i = NODES_AT_ONCE; i-- > 0;) {
        struct node *node = (struct node *)(first + i * size);
        node->same_bucket = tree->spare;
        tree->spare = node;
    }
}

static struct node *new_node(struct context_tree *tree, enum node_kind kind, struct function *function)
{
    if (!tree->spare)
        add_spare_nodes(tree);
    struct node *node = tree->spare;
    tree->spare = node->same_bucket;
    __builtin_prefetch(tree->spare, 1);
    *node = (struct node){.context = node, .function = function, .index = tree->nodes.count, .kind = kind};
    cost_clear(node->cost);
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
    tree->buckets = xcalloc_table(count, sizeof(struct node *));
    tree->bucket_mask = count - 1;
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (tree_node(tree, i, 1)->key)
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
    *tree = (struct context_tree){.arena.wants_huge_pages = true};
    rehash(tree, FIRST_BUCKETS);
    tree->marked = tree->root = new_node(tree, NODE_ROOT, NULL);
    tree->hidden = new_node(tree, NODE_HIDDEN, NULL);
    tree->limit = tree->cap = cap + tree->nodes.count;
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

struct node *tree_call(struct context_tree *tree, struct node *caller, struct function *function)
{
    struct node *call = find_call(tree, caller, function, function->key);
    if (call)
        return call;
    mark_path(tree, caller);
    return function->on_path ? recursive_call(tree, caller, function)
                             : new_call(tree, NODE_FIRST, caller, function, function->key);
}

// From the last node to the first, so that a subtree is complete when its root is reached.
uint64_t *tree_sum_subtrees(const struct context_tree *tree)
{
    uint64_t *subtrees = xcalloc(tree->nodes.count, events.count * sizeof *subtrees);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        const struct node *node = tree_node(tree, i, -1);
        cost_add(subtrees + i * events.count, node->cost);
        if (node->caller)
            cost_add(subtrees + (size_t)node->caller->index * events.count, subtrees + i * events.count);
    }
    return subtrees;
}

void tree_keep_only(struct context_tree *tree, bool (*stays)(const struct node *node, void *context), void *context)
{
    mark_path(tree, tree->root);
    size_t kept = 0;
    struct node *older_spare = tree->spare, **last_spare = &tree->spare;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct node *node = tree_node(tree, i, 1);
        if (stays(node, context)) {
            node->index = kept;
            tree->nodes.items[kept++] = node;
        } else {
            *last_spare = node;
            last_spare = &node->same_bucket;
        }
    }
    *last_spare = older_spare;
    tree->nodes.count = kept;
    rehash(tree, tree->bucket_mask + 1);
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
        if (tree_node(tree, i, 1)->key && !tree->nodes.items[i]->function->address)
            tree->nodes.items[i]->key |= KEY_UNLOADED;
}

void tree_zero(struct context_tree *tree)
{
    for (size_t i = 0; i < tree->functions.count; i++)
        tree->functions.items[i]->told = 0;
    totals_clear(&tree->folded);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        tree->nodes.items[i]->calls = 0;
        cost_clear(tree->nodes.items[i]->cost);
    }
}
