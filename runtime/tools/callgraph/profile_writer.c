// Sums a profile by function and by edge, and writes it to the rank record. Rows that hold nothing are left out.
#include <stdlib.h>
#include <string.h>

#include "runtime/findings/output.h"
#include "runtime/tools/callgraph/profile.h"

enum { CHUNK_WORDS = 1 << 15 };

// Rows on their way to chunks of one type.
struct rows {
    enum record_type type;
    size_t used;
    uint64_t words[CHUNK_WORDS];
};

// Writes what is waiting, and goes on with another type.
static void rows_flush(struct rows *rows, enum record_type next_type)
{
    if (rows->used)
        record_append(rows->type, rows->words, rows->used * sizeof *rows->words);
    rows->used = 0;
    rows->type = next_type;
}

static void rows_add(struct rows *rows, const void *head, size_t head_size, const uint64_t *cost, unsigned costs)
{
    size_t cost_words = (size_t)costs * events.count, words = head_size / sizeof *rows->words + cost_words;
    if (rows->used + words > CHUNK_WORDS)
        rows_flush(rows, rows->type);
    memcpy(mempcpy(rows->words + rows->used, head, head_size), cost, cost_words * sizeof *cost);
    rows->used += words;
}

struct context_sum {
    uint64_t calls;  // by any link
    uint32_t number; // in the record
    bool is_used;    // it or something below it was called or has a cost
};

struct sums {
    const struct context_tree *tree;
    struct context_sum *contexts; // by node
    uint64_t *subtrees;           // a cost by node
    uint64_t *functions;          // by function: calls, then self and inclusive cost
    struct map edges;             // to struct record_edge
    struct arena arena;
};

static uint64_t *subtree_of(const struct sums *sums, const struct node *node)
{
    return sums->subtrees + (size_t)node->index * events.count;
}

static uint64_t *sum_of(const struct sums *sums, const struct function *function)
{
    return sums->functions + (size_t)function->index * (1 + 2 * events.count);
}

// `inclusive` is NULL for a recursive call.
static void add_call(struct sums *sums, const struct node *call, const uint64_t *inclusive)
{
    if (!call->calls && (!inclusive || cost_is_zero(inclusive)))
        return;
    uint64_t *function = sum_of(sums, call->function);
    function[0] += call->calls;
    if (inclusive)
        cost_add(function + 1 + events.count, inclusive);

    const struct function *caller = call->caller->function;
    if (!caller)
        return;
    uint64_t key = (uint64_t)caller->index << 32 | call->function->index;
    struct record_edge *edge = map_get_pointer(&sums->edges, key);
    if (!edge) {
        edge = arena_alloc(&sums->arena, sizeof *edge + events.count * sizeof *edge->cost);
        *edge = (struct record_edge){.caller = caller->ref, .callee = call->function->ref};
        map_put(&sums->edges, key, (uint64_t)edge);
    }
    edge->calls += call->calls;
    if (inclusive)
        cost_add(edge->cost, inclusive);
}

// From the last node to the first, so that a subtree is complete when its root is reached.
static void sum_tree(struct sums *sums)
{
    for (size_t i = sums->tree->nodes.count; i-- > 0;) {
        const struct node *node = sums->tree->nodes.items[i];
        if (node->kind == NODE_FLAT) {
            cost_add(sum_of(sums, node->function) + 1, node->cost);
        } else if (node->kind == NODE_FLAT_CALL) {
            uint64_t inclusive[MAX_EVENTS];
            tree_flat_call_cost(sums->tree, node, inclusive);
            add_call(sums, node, inclusive);
        } else if (node->kind == NODE_LINK) {
            sums->contexts[node->context->index].calls += node->calls;
            add_call(sums, node, NULL);
        } else if (node->kind == NODE_FIRST || node->kind == NODE_AGAIN) {
            struct context_sum *context = &sums->contexts[i];
            context->calls += node->calls;
            context->is_used |= context->calls || !cost_is_zero(node->cost);
            if (!context->is_used)
                continue;
            sums->contexts[node->caller->index].is_used = true;
            uint64_t *subtree = subtree_of(sums, node);
            cost_add(subtree, node->cost);
            cost_add(subtree_of(sums, node->caller), subtree);
            cost_add(sum_of(sums, node->function) + 1, node->cost);
            add_call(sums, node, node->kind == NODE_FIRST ? subtree : NULL);
        }
    }
}

static void write_tree(struct rows *rows, struct sums *sums)
{
    const struct context_tree *tree = sums->tree;
    rows_flush(rows, RECORD_FUNCTIONS);
    for (size_t i = 0; i < tree->functions.count; i++) {
        const uint64_t *sum = sum_of(sums, tree->functions.items[i]);
        struct record_function row = {.function = tree->functions.items[i]->ref, .calls = sum[0]};
        if (row.calls || !cost_is_zero(sum + 1 + events.count))
            rows_add(rows, &row, sizeof row, sum + 1, 2);
    }

    rows_flush(rows, RECORD_EDGES);
    for (size_t i = 0; i < sums->edges.capacity; i++) {
        const struct record_edge *edge = (const struct record_edge *)sums->edges.entries[i].value;
        if (edge)
            rows_add(rows, edge, sizeof *edge, edge->cost, 1);
    }

    rows_flush(rows, RECORD_CONTEXTS);
    uint32_t count = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct node *node = tree->nodes.items[i];
        if (!sums->contexts[i].is_used || node == tree->root)
            continue;
        sums->contexts[i].number = ++count;
        struct record_context row = {sums->contexts[node->caller->index].number, node->function->ref,
                                     sums->contexts[i].calls};
        rows_add(rows, &row, sizeof row, node->cost, 1);
    }
}

static void write_instructions(struct rows *rows, const struct map *instructions)
{
    rows_flush(rows, RECORD_INSTRUCTIONS);
    for (size_t i = 0; i < instructions->capacity; i++) {
        const uint64_t *cost = (const uint64_t *)instructions->entries[i].value;
        struct record_instruction row = {.address = instructions->entries[i].key};
        if (cost && !cost_is_zero(cost))
            rows_add(rows, &row, sizeof row, cost, 1);
    }
}

static void write_data(const struct record_data *row, const uint64_t *cost, void *rows)
{
    rows_add(rows, row, sizeof *row, cost, 1);
}

static void write_heading(const struct callgraph_thread *profile, uint32_t phase, const char *name)
{
    size_t size = sizeof(struct record_profile) + strlen(name) + 1;
    struct record_profile *heading = xmalloc(size);
    *heading = (struct record_profile){process.options.separate_threads ? profile->thread_number : 0, phase};
    memcpy(heading->phase_name, name, size - sizeof *heading);
    record_append(RECORD_PROFILE, heading, size);
    free(heading);
}

void profile_write(struct callgraph_thread *profile, uint32_t phase, const char *phase_name)
{
    const struct context_tree *tree = &profile->tree;
    struct sums sums = {
        .tree = tree,
        .contexts = xcalloc(tree->nodes.count, sizeof *sums.contexts),
        .subtrees = xcalloc(tree->nodes.count, events.count * sizeof *sums.subtrees),
        .functions = xcalloc(tree->functions.count, (1 + 2 * events.count) * sizeof *sums.functions),
    };
    sum_tree(&sums);
    // A phase in which nothing was counted still has its name.
    if (sums.contexts[tree->root->index].is_used || sums.edges.count || (*phase_name && profile->thread)) {
        if (tree->reached_cap) {
            char *cap = xasprintf("%ld", process.options.max_contexts);
            record_property(PROPERTY_CONTEXT_CAP, cap);
            free(cap);
        }
        write_heading(profile, phase, phase_name);
        struct rows *rows = xmalloc(sizeof *rows);
        rows->used = 0;
        write_tree(rows, &sums);
        write_instructions(rows, &profile->instructions.rows);
        rows_flush(rows, RECORD_DATA);
        cache_visit_data(profile->cache, write_data, rows);
        rows_flush(rows, RECORD_DATA);
        free(rows);
    }
    free(sums.contexts);
    free(sums.subtrees);
    free(sums.functions);
    map_clear(&sums.edges);
    arena_clear(&sums.arena);
}
