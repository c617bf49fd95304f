// Follows the waits back from the rank that ends last, and shares each stretch of that path among its slices'
// functions.
#include "aggregate/query/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "aggregate/query/efficiency.h"
#include "aggregate/query/views.h"
#include "common/search.h"

const char *timeline_function_name(const struct run *run, int64_t function)
{
    return function == NO_ROW ? OTHER_FUNCTIONS : run->functions[function].name;
}

static void *keep(struct run *run, void *items, size_t count, size_t size)
{
    void *kept = run_allocate(run, count, size);
    if (items)
        memcpy(kept, items, count * size);
    free(items);
    return kept;
}

// Each step uses up a wait, so it ends on any input.
static void walk_back(struct run *run, struct timeline *timeline)
{
    size_t *unused = run_allocate(run, run->rank_count, sizeof *unused), rank = 0;
    for (size_t other = 0; other < run->rank_count; other++) {
        unused[other] = timeline->waits[other].count;
        if (timeline->slices[other].count) {
            uint64_t end = timeline->slices[other].items[timeline->slices[other].count - 1].values[AT_END];
            rank = end > timeline->length ? other : rank;
            timeline->length = max_u64(timeline->length, end);
        }
    }
    VECTOR(struct stretch) path = {0};
    for (uint64_t now = timeline->length; now && rank < run->rank_count;) {
        const struct series_item *waits = timeline->waits[rank].items;
        while (unused[rank] && waits[unused[rank] - 1].values[AT_END] > now)
            unused[rank]--;
        const uint64_t *wait = unused[rank] ? waits[--unused[rank]].values : NULL;
        *VECTOR_PUSH(&path) = (struct stretch){rank, wait ? wait[AT_END] : 0, now};
        now = wait ? wait[AT_END] : 0;
        rank = wait ? wait[AT_RANK] : rank;
    }
    timeline->stretch_count = path.count;
    timeline->path = keep(run, path.items, path.count, sizeof *path.items);
}

struct slice_sum {
    uint64_t on_path, instructions, most;
};

struct sharing {
    const struct timeline *timeline;
    const struct numbered_row *rows;
    struct slice_sum **sums; // by rank and slice
    VECTOR(struct path_cost) costs;
};

static void lay_path_over_slices(struct run *run, struct sharing *sharing)
{
    const struct timeline *timeline = sharing->timeline;
    size_t *passed = run_allocate(run, run->rank_count, sizeof *passed);
    for (size_t rank = 0; rank < run->rank_count; rank++)
        sharing->sums[rank] = run_allocate(run, timeline->slices[rank].count, sizeof(struct slice_sum));
    for (size_t i = timeline->stretch_count; i-- > 0;) {
        const struct stretch *stretch = &timeline->path[i];
        const struct series *slices = &timeline->slices[stretch->rank];
        for (size_t *slice = &passed[stretch->rank]; *slice < slices->count; ++*slice) {
            const uint64_t *times = slices->items[*slice].values;
            uint64_t start = max_u64(times[AT_START], stretch->start), end = min_u64(times[AT_END], stretch->end);
            sharing->sums[stretch->rank][*slice].on_path += end - min_u64(start, end);
            if (times[AT_END] > stretch->end)
                break;
        }
    }
}

static void share_out(const struct rank_values *rank, void *context)
{
    struct sharing *sharing = context;
    const struct series *slices = &sharing->timeline->slices[rank->rank];
    struct slice_sum *sums = sharing->sums[rank->rank];
    for (size_t i = 0; i < rank->count; i++) {
        const struct numbered_row *row = &sharing->rows[rank->rows[i]];
        if (row->number >= slices->count)
            continue;
        sums[row->number].instructions += rank->values[i];
        if (row->function != NO_ROW && rank->values[i] > sums[row->number].most) {
            sums[row->number].most = rank->values[i];
            ((struct series_item *)slices->items)[row->number].function = row->function;
        }
    }
    for (size_t i = 0; i < rank->count; i++) {
        const struct numbered_row *row = &sharing->rows[rank->rows[i]];
        const struct slice_sum *sum = row->number < slices->count ? &sums[row->number] : NULL;
        uint64_t part = sum && sum->instructions
                            ? (uint64_t)((unsigned __int128)sum->on_path * rank->values[i] / sum->instructions)
                            : 0;
        if (part)
            *VECTOR_PUSH(&sharing->costs) = (struct path_cost){row->function, rank->rank, part};
    }
}

static int by_function_and_rank(const void *left, const void *right)
{
    const struct path_cost *a = left, *b = right;
    return a->function != b->function ? (a->function > b->function) - (a->function < b->function)
                                      : (a->rank > b->rank) - (a->rank < b->rank);
}

static void find_costs(struct run *run, struct timeline *timeline)
{
    size_t row_count = 0;
    struct sharing sharing = {.timeline = timeline,
                              .rows = run_rows(run, LEDGER_TIMELINE_SLICES, &row_count),
                              .sums = run_allocate(run, run->rank_count, sizeof(struct slice_sum *))};
    lay_path_over_slices(run, &sharing);
    run_visit(run, LEDGER_TIMELINE_SLICES, AT_INSTRUCTIONS, share_out, &sharing);
    struct path_cost *costs = sharing.costs.items;
    if (costs)
        qsort(costs, sharing.costs.count, sizeof *costs, by_function_and_rank);
    for (size_t i = 0; costs && i < sharing.costs.count; i++) {
        if (timeline->cost_count && !by_function_and_rank(&costs[timeline->cost_count - 1], &costs[i]))
            costs[timeline->cost_count - 1].instructions += costs[i].instructions;
        else
            costs[timeline->cost_count++] = costs[i];
    }
    timeline->costs = keep(run, costs, timeline->cost_count, sizeof *costs);
}

const struct timeline *run_timeline(struct run *run)
{
    if (run->timeline)
        return run->timeline;
    struct timeline *timeline = run_allocate(run, 1, sizeof *timeline);
    run->timeline = timeline;
    if (!run_row_count(run, LEDGER_TIMELINE_SLICES) || !run_efficiency(run).critical_path)
        return timeline;
    bool *was_chosen = memcpy(run_allocate(run, run->rank_count, 1), run->is_chosen, run->rank_count);
    run_choose_all_ranks(run);
    timeline->waits = run_series(run, LEDGER_TIMELINE_WAITS);
    timeline->messages = run_series(run, LEDGER_TIMELINE_MESSAGES);
    timeline->slices = run_series(run, LEDGER_TIMELINE_SLICES);
    walk_back(run, timeline);
    find_costs(run, timeline);
    run_choose_these_ranks(run, was_chosen);
    return timeline;
}

// The first that ends after `time`.
static size_t slice_at(const struct series *slices, uint64_t time)
{
    size_t first = 0;
    LOWER_BOUND(first, slices->count, slices->items[first].values[AT_END] <= time);
    return first;
}

static void add_overlaps(const struct series *slices, const uint64_t *wait, uint64_t *by_function)
{
    for (size_t i = slice_at(slices, wait[AT_START]); i < slices->count; i++) {
        const struct series_item *slice = &slices->items[i];
        if (slice->values[AT_START] >= wait[AT_END])
            return;
        if (slice->function != NO_ROW)
            by_function[slice->function] +=
                min_u64(slice->values[AT_END], wait[AT_END]) - max_u64(slice->values[AT_START], wait[AT_START]);
    }
}

int64_t timeline_function_behind_waits(struct run *run, int64_t mpi_function)
{
    const struct timeline *timeline = run_timeline(run);
    uint64_t *by_function = run_allocate(run, run->function_count, sizeof *by_function);
    for (size_t rank = 0; timeline->length && rank < run->rank_count; rank++) {
        for (size_t i = 0; i < timeline->waits[rank].count; i++) {
            const struct series_item *wait = &timeline->waits[rank].items[i];
            if (wait->function == mpi_function && wait->values[AT_RANK] < run->rank_count)
                add_overlaps(&timeline->slices[wait->values[AT_RANK]], wait->values, by_function);
        }
    }
    size_t count = 0;
    const size_t *order = run_ranking(run, by_function, run->function_count, &count);
    return count ? (int64_t)order[0] : NO_ROW;
}
