// Findings with their rank sets, rankings, the call tree, and what events mean.
#include "aggregate/query/views.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "aggregate/causes/causes.h"
#include "aggregate/query/losses.h"
#include "aggregate/support/text.h"
#include "common/formats/finding_kind.h"

static void count_ranks(const struct rank_values *rank, void *context)
{
    for (size_t i = 0; i < rank->count; i++)
        ((struct finding_view *)context)[rank->rows[i]].ranks.capacity++;
}

static void list_ranks(const struct rank_values *rank, void *context)
{
    for (size_t i = 0; i < rank->count; i++) {
        number_list *ranks = &((struct finding_view *)context)[rank->rows[i]].ranks;
        if (ranks->count < ranks->capacity)
            ranks->items[ranks->count++] = rank->rank;
    }
}

// The related stacks of one finding are adjacent.
static void attach_related(struct run *run, struct finding_view *views, size_t count)
{
    struct stack_view *stacks = run_allocate(run, run->related_count, sizeof *stacks);
    for (size_t i = 0; i < run->related_count; i++) {
        const struct related_row *row = &run->related[i];
        stacks[i] = (struct stack_view){row->what, run->frames + row->first_frame, row->frame_count, row->rank};
        if ((uint64_t)row->finding < count && !views[row->finding].related_count++)
            views[row->finding].related = &stacks[i];
    }
}

const struct finding_view *run_findings(struct run *run, size_t *count)
{
    size_t row_count = 0;
    const struct finding_row *rows = run_rows(run, LEDGER_FINDINGS, &row_count);
    struct finding_view *views = run_allocate(run, row_count, sizeof *views);
    run_visit(run, LEDGER_FINDINGS, COLUMN_COUNT, count_ranks, views);
    for (size_t i = 0; i < row_count; i++) {
        views[i].row = &rows[i];
        views[i].is_error = equal(rows[i].severity, "error");
        views[i].ranks.items = run_allocate(run, views[i].ranks.capacity, sizeof(uint64_t));
        views[i].count = run_totals(run, LEDGER_FINDINGS, COLUMN_COUNT)[i];
        views[i].leaked_bytes = run_totals(run, LEDGER_FINDINGS, COLUMN_BYTES)[i];
        views[i].leaked_blocks = run_totals(run, LEDGER_FINDINGS, COLUMN_BLOCKS)[i];
        views[i].stack = (struct stack_view){NULL, run->frames + rows[i].first_frame, rows[i].frame_count, NO_ROW};
    }
    run_visit(run, LEDGER_FINDINGS, COLUMN_COUNT, list_ranks, views);
    attach_related(run, views, row_count);

    struct finding_view *ordered = run_allocate(run, row_count, sizeof *ordered);
    *count = 0;
    for (int errors = 1; errors >= 0; errors--)
        for (size_t i = 0; i < row_count; i++)
            if (views[i].ranks.count && views[i].is_error == errors && run_filter_keeps(run, i))
                ordered[(*count)++] = views[i];
    return ordered;
}

struct run_outcome run_outcome(struct run *run)
{
    struct run_outcome outcome = {.ranks = run->chosen.count};
    struct causes causes = run_causes(run);
    outcome.findings = causes.finding_count;
    for (const struct cause *cause = causes.items; cause < causes.items + causes.count; cause++) {
        *(cause->is_known ? &outcome.known : cause->is_error ? &outcome.errors : &outcome.warnings) += 1;
        outcome.deadlocks += equal(cause->kind, finding_kind_name(FINDING_MPI_DEADLOCK));
    }
    for (size_t i = 0; i < run->chosen.count; i++) {
        const struct rank_row *rank = &run->ranks[run->chosen.items[i]];
        outcome.unchecked_ranks += equal(rank->state, RANK_UNCHECKED);
        outcome.incomplete_ranks += !rank->complete && !equal(rank->state, RANK_UNCHECKED);
    }
    run_losses(run, &outcome.losses);
    return outcome;
}

static int compare_falling(const void *left, const void *right, void *context)
{
    const uint64_t *values = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    return values[a] != values[b] ? (values[a] < values[b]) - (values[a] > values[b]) : (a > b) - (a < b);
}

const size_t *run_ranking(struct run *run, const uint64_t *values, size_t row_count, size_t *count)
{
    size_t *order = run_allocate(run, row_count, sizeof *order);
    *count = 0;
    for (size_t row = 0; row < row_count; row++)
        if (values[row])
            order[(*count)++] = row;
    qsort_r(order, *count, sizeof *order, compare_falling, (void *)values);
    return order;
}

static uint64_t *with_descendants(struct run *run, const uint64_t *own)
{
    size_t count = 0;
    const struct context_row *contexts = run_rows(run, LEDGER_CONTEXTS, &count);
    uint64_t *sums = memcpy(run_allocate(run, count, sizeof *sums), own, count * sizeof *sums);
    for (size_t row = count; row-- > 0;)
        if (contexts[row].parent != NO_ROW)
            sums[contexts[row].parent] += sums[row];
    return sums;
}

const uint64_t *run_context_inclusive(struct run *run, size_t event)
{
    return with_descendants(run, run_totals(run, LEDGER_CONTEXTS, event_column(LEDGER_CONTEXTS, event)));
}

struct call_tree run_call_tree(struct run *run, size_t event)
{
    struct call_tree tree = {.first_root = NO_ROW, .inclusive = run_context_inclusive(run, event)};
    tree.contexts = run_rows(run, LEDGER_CONTEXTS, &tree.count);
    int64_t *first_child = run_allocate(run, tree.count, sizeof *first_child);
    int64_t *next_sibling = run_allocate(run, tree.count, sizeof *next_sibling);
    uint64_t *weights = with_descendants(run, run_totals(run, LEDGER_CONTEXTS, COLUMN_CALLS));
    const uint64_t *first_event = event ? run_context_inclusive(run, 0) : tree.inclusive;
    for (size_t row = 0; row < tree.count; row++) {
        first_child[row] = next_sibling[row] = NO_ROW;
        weights[row] = tree.inclusive[row] + (weights[row] || first_event[row]);
    }
    size_t count = 0;
    const size_t *order = run_ranking(run, weights, tree.count, &count);
    while (count-- > 0) {
        size_t row = order[count];
        int64_t *first =
            tree.contexts[row].parent == NO_ROW ? &tree.first_root : &first_child[tree.contexts[row].parent];
        next_sibling[row] = *first;
        *first = row;
    }
    tree.first_child = first_child;
    tree.next_sibling = next_sibling;
    return tree;
}

int64_t call_tree_next(const struct call_tree *tree, int64_t node, bool enter_children, size_t *depth)
{
    if (enter_children && tree->first_child[node] != NO_ROW) {
        ++*depth;
        return tree->first_child[node];
    }
    for (; tree->next_sibling[node] == NO_ROW && tree->contexts[node].parent != NO_ROW; --*depth)
        node = tree->contexts[node].parent;
    return tree->next_sibling[node];
}

bool function_matches(const char *pattern, const char *name)
{
    char *with_parameters = xasprintf("%s(*", pattern);
    bool matches = equal(pattern, name) || fnmatch(pattern, name, 0) == 0 || fnmatch(with_parameters, name, 0) == 0;
    free(with_parameters);
    return matches;
}

const char *event_meaning(const char *name)
{
    static const struct {
        const char *name, *meaning;
    } meanings[] = {
        {"Ir", "instructions executed"},
        {"Dr", "data reads"},
        {"Dw", "data writes"},
        {"I1mr", "instruction fetches that missed the first-level cache"},
        {"D1mr", "data reads that missed the first-level cache"},
        {"D1mw", "data writes that missed the first-level cache"},
        {"I2mr", "instruction fetches that missed the second-level cache"},
        {"D2mr", "data reads that missed the second-level cache"},
        {"D2mw", "data writes that missed the second-level cache"},
        {"ILmr", "instruction fetches that missed the last-level cache"},
        {"DLmr", "data reads that missed the last-level cache, and so went to memory"},
        {"DLmw", "data writes that missed the last-level cache, and so went to memory"},
        {"DTLBmr", "data reads that missed the TLB"},
        {"DTLBmw", "data writes that missed the TLB"},
        {"Bc", "conditional branches"},
        {"Bcm", "conditional branches that were mispredicted"},
        {"Bi", "indirect branches"},
        {"Bim", "indirect branches that were mispredicted"},
        {"AcCost1", "poor reuse in the first-level cache: 1000 / accesses, summed over the lines loaded"},
        {"SpLoss1", "bytes loaded into the first-level cache and never used"},
        {"AcCost2", "poor reuse in the last-level cache: 1000 / accesses, summed over the lines loaded"},
        {"SpLoss2", "bytes loaded into the last-level cache and never used"},
    };
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (equal(name, meanings[i].name))
            return meanings[i].meaning;
    return "an event of the tool that wrote the input";
}

uint64_t run_line_size(const struct run *run, const char *cache)
{
    for (size_t i = 0; i < run->chosen.count; i++) {
        // NAME SIZE,WAYS,LINE
        const char *field = strstr(run->ranks[run->chosen.items[i]].cache_model, cache);
        for (int commas = 0; field && commas < 2; commas++)
            field = strchr(field + 1, ',');
        if (field)
            return strtoul(field + 1, NULL, 10);
    }
    return 0;
}
