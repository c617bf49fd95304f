// Massif's format, for ms_print and its viewers: the chosen rank with the greatest peak, and the tree of that peak.
#include <stdlib.h>

#include "aggregate/export/formats.h"
#include "aggregate/query/heap.h"
#include "aggregate/query/series.h"
#include "aggregate/support/text.h"

// Deeper frames stay together as the text of one node.
enum { MAX_TREE_DEPTH = 200 };

// A stack, from the frame that the tree has reached.
struct branch {
    const char *rest;
    uint64_t bytes;
};

struct node {
    const char *frame;
    uint64_t bytes;
    VECTOR(struct branch) callers;
};

static int by_falling_bytes(const void *left, const void *right)
{
    const struct node *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes) - (a->bytes > b->bytes) : strcmp(a->frame, b->frame);
}

static void put_tree(struct run *run, struct node *node, int depth, FILE *stream)
{
    VECTOR(struct node) children = {0};
    struct interner frames = {0};
    for (size_t i = 0; i < node->callers.count; i++) {
        const struct branch *branch = &node->callers.items[i];
        const char *end = depth < MAX_TREE_DEPTH ? strstr(branch->rest, PATH_SEPARATOR) : NULL;
        size_t length = end ? (size_t)(end - branch->rest) : strlen(branch->rest);
        size_t child = intern(&frames, branch->rest, length);
        if (child >= children.count)
            *VECTOR_PUSH(&children) =
                (struct node){.frame = intern_format(&run->texts, "0x0: %.*s", (int)length, branch->rest)};
        children.items[child].bytes += branch->bytes;
        if (end)
            *VECTOR_PUSH(&children.items[child].callers) = (struct branch){end + strlen(PATH_SEPARATOR), branch->bytes};
    }
    interner_clear(&frames);
    free(node->callers.items);
    fprintf(stream, "%*sn%zu: %lu ", depth, "", children.count, node->bytes);
    put_escaped(stream, node->frame, ESCAPE_LINE);
    fputc('\n', stream);
    if (children.count)
        qsort(children.items, children.count, sizeof *children.items, by_falling_bytes);
    for (size_t i = 0; i < children.count; i++)
        put_tree(run, &children.items[i], depth + 1, stream);
    free(children.items);
}

static void put_snapshot(size_t number, uint64_t time, uint64_t bytes, const char *tree, FILE *stream)
{
    fprintf(stream, "#-----------\nsnapshot=%zu\n#-----------\ntime=%lu\n", number, time);
    fprintf(stream, "mem_heap_B=%lu\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=%s\n", bytes, tree);
}

static void put_peak(struct run *run, size_t rank, size_t number, FILE *stream)
{
    size_t count = 0;
    const struct heap_stack_row *stacks = run_rows(run, LEDGER_HEAP_STACKS, &count);
    const uint64_t *at_peak = run_heap_at_peak(run, LEDGER_HEAP_STACKS, rank);
    struct node root = {.frame = "(heap allocation functions)", .bytes = run->ranks[rank].heap_peak};
    for (size_t i = 0; i < count; i++)
        if (at_peak[i])
            *VECTOR_PUSH(&root.callers) = (struct branch){stacks[i].path, at_peak[i]};
    put_snapshot(number, run->ranks[rank].heap_peak_instructions, root.bytes, "peak", stream);
    put_tree(run, &root, 0, stream);
}

void write_massif(struct run *run, size_t event, FILE *stream)
{
    (void)event;
    size_t rank = run_rank_with_greatest_heap(run);
    fprintf(stream, "desc: rank %zu\ncmd: ", rank);
    put_escaped(stream, run->ranks[rank].command, ESCAPE_LINE);
    fputs("\ntime_unit: i\n", stream);
    struct series steps = run_series(run, LEDGER_HEAP_STEPS)[rank];
    uint64_t start = 0, peak_time = run->ranks[rank].heap_peak_instructions;
    for (size_t i = 0; i < steps.count; start = steps.items[i++].values[COLUMN_STEP_END]) {
        if (start <= peak_time && peak_time < steps.items[i].values[COLUMN_STEP_END])
            put_peak(run, rank, i, stream);
        else
            put_snapshot(i, start, steps.items[i].values[COLUMN_LEVEL], "empty", stream);
    }
}
