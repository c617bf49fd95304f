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
    struct totals totals;
};

// From the last node to the first, so that all below a context has been seen when it is reached.
static void sum_tree(struct sums *sums)
{
    uint64_t *subtrees = tree_sum_subtrees(sums->tree);
    for (size_t i = sums->tree->nodes.count; i-- > 0;) {
        const struct node *node = tree_node(sums->tree, i, -1);
        if (!node->caller)
            continue;
        totals_add_node(&sums->totals, node, subtrees + i * events.count);
        struct context_sum *context = &sums->contexts[node->context->index];
        context->calls += node->calls;
        if (node->kind == NODE_LINK)
            continue;
        context->is_used |= context->calls || !cost_is_zero(node->cost);
        sums->contexts[node->caller->index].is_used |= context->is_used;
    }
    free(subtrees);
}

static void write_tree(struct rows *rows, struct sums *sums)
{
    const struct context_tree *tree = sums->tree;
    rows_flush(rows, RECORD_FUNCTIONS);
    for (size_t i = 0; i < tree->functions.count; i++) {
        struct function_total total = totals_of(&sums->totals, tree->functions.items[i]);
        struct record_function row = {.function = tree->functions.items[i]->ref, .calls = *total.calls};
        if (row.calls || !cost_is_zero(total.inclusive))
            rows_add(rows, &row, sizeof row, total.self, 2);
    }

    rows_flush(rows, RECORD_EDGES);
    for (size_t i = 0; i < sums->totals.edges.capacity; i++) {
        const struct record_edge *edge = (const struct record_edge *)sums->totals.edges.entries[i].value;
        if (edge)
            rows_add(rows, edge, sizeof *edge, edge->cost, 1);
    }

    rows_flush(rows, RECORD_CONTEXTS);
    uint32_t count = 0;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct node *node = tree_node(tree, i, 1);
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
        .totals = totals_copy(&tree->folded),
    };
    sum_tree(&sums);
    // A phase in which nothing was counted still has its name.
    if (sums.contexts[tree->root->index].is_used || sums.totals.edges.count || (*phase_name && profile->thread)) {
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
    totals_clear(&sums.totals);
}
