// Lays the samples of two ranks side by side on the instruction clock.
#include "aggregate/query/delays.h"

#include <stdlib.h>

#include "aggregate/support/text.h"
#include "common/search.h"

#define LEAST_SHARE 0.1

enum {
    STEP_TOLERANCE = 8,  // ranks are in step if their samples start within this part of the wait
    MOST_WAITING = 4,    // times the wait; with more, a stretch is an average over many steps
    LEAST_FOLLOWED = 16, // the part of a wait that is worth following to the next rank
    LONGEST_CHAIN = 64,
    MOST_WAITERS = 16, // of a large job, so many stand for all
};

// The first of a sample's entries is its head, and its functions follow.
struct entry {
    const struct sample_row *row;
    uint64_t values[MAX_FIXED_COLUMNS];
};

struct sample {
    uint64_t start, work_end, end; // its last call waited from `work_end`
    uint64_t late_rank;
    const struct entry *head;
    size_t function_count;
};

struct sample_lane {
    struct entry *entries;
    struct sample *samples; // NULL until the rank is read
    size_t entry_count, count;
};

// ---- Reading

struct gathering {
    struct run *run;
    struct sample_lane *lane;
    const struct sample_row *rows;
    size_t column;
};

static void gather(const struct rank_values *rank, void *context)
{
    const struct gathering *gathering = context;
    struct sample_lane *lane = gathering->lane;
    if (!lane->entries)
        lane->entries = run_allocate(gathering->run, lane->entry_count = rank->count, sizeof *lane->entries);
    for (size_t i = 0; i < min_u64(rank->count, lane->entry_count); i++) {
        lane->entries[i].row = &gathering->rows[rank->rows[i]];
        lane->entries[i].values[gathering->column] = rank->values[i];
    }
}

// Samples that are out of order, as those of a damaged record may be, end the lane.
static void index_lane(struct run *run, struct sample_lane *lane)
{
    size_t heads = 0;
    for (size_t i = 0; i < lane->entry_count; i++)
        heads += lane->entries[i].values[COLUMN_SAMPLE_END] != 0;
    lane->samples = run_allocate(run, heads, sizeof *lane->samples);
    struct sample *last = NULL;
    for (const struct entry *entry = lane->entries; entry < lane->entries + lane->entry_count; entry++) {
        const uint64_t *values = entry->values;
        uint64_t start = values[COLUMN_SAMPLE_START], end = values[COLUMN_SAMPLE_END];
        if (!end && last && entry->row->function != NO_ROW) {
            last->function_count++;
            continue;
        }
        if (start >= end || values[COLUMN_SAMPLE_WAITED] > end - start || (last && start < last->end))
            break;
        last = &lane->samples[lane->count++];
        *last = (struct sample){start, end - values[COLUMN_SAMPLE_WAITED], end, values[COLUMN_SAMPLE_RANK], entry, 0};
    }
}

// A late rank need not be among the chosen ones.
static const struct sample_lane *lane_of(struct run *run, size_t rank)
{
    if (!run->sample_lanes)
        run->sample_lanes = run_allocate(run, run->rank_count, sizeof *run->sample_lanes);
    struct sample_lane *lane = &run->sample_lanes[rank];
    if (lane->samples)
        return lane;
    size_t row_count = 0;
    struct gathering gathering = {run, lane, run_rows(run, LEDGER_SAMPLES, &row_count), 0};
    bool *was_chosen = memcpy(xmalloc(run->rank_count), run->is_chosen, run->rank_count);
    run_choose_one_rank(run, rank);
    for (; row_count && gathering.column < ledger_layouts[LEDGER_SAMPLES].fixed; gathering.column++)
        run_visit(run, LEDGER_SAMPLES, gathering.column, gather, &gathering);
    run_choose_these_ranks(run, was_chosen);
    free(was_chosen);
    index_lane(run, lane);
    return lane;
}

// ---- Explaining one wait

// The samples of both ranks since they were in step, up to the end of the wait.
struct comparison {
    const struct sample *first, *last, *late_first, *late_last;
};

static uint64_t wait_of(const struct sample *sample)
{
    return sample->end - sample->work_end;
}

static uint64_t work_of(const struct sample *sample)
{
    return sample->head->values[COLUMN_SAMPLE_INSTRUCTIONS];
}

static double part_before(uint64_t time, uint64_t start, uint64_t end)
{
    return time >= end ? 1 : time <= start ? 0 : (double)(time - start) / (double)(end - start);
}

static bool step_back(const struct sample_lane *lane, const struct sample **sample)
{
    if (*sample == lane->samples || (*sample)[-1].end != (*sample)->start)
        return false;
    --*sample;
    return true;
}

static bool find_comparison(const struct sample_lane *own, const struct sample *sample, const struct sample_lane *late,
                            struct comparison *found)
{
    uint64_t wait = wait_of(sample), slack = wait / STEP_TOLERANCE, waiting = 0;
    size_t last = 0;
    LOWER_BOUND(last, late->count, late->samples[last].end + slack < sample->end);
    if (last == late->count)
        return false;
    *found = (struct comparison){sample, sample, &late->samples[last], &late->samples[last]};
    // A sample does not tell when its functions ran, so the end of the wait must not cut much off one.
    double part = part_before(sample->end, found->late_last->start, found->late_last->work_end);
    if ((part < 0.5 ? part : 1 - part) * (double)work_of(found->late_last) > (double)wait / 2)
        return false;
    while (max_u64(found->first->start, found->late_first->start) >
           min_u64(found->first->start, found->late_first->start) + slack)
        if (found->first->start > found->late_first->start ? !step_back(own, &found->first)
                                                           : !step_back(late, &found->late_first))
            return false;
    for (const struct sample *earlier = found->first; earlier <= sample; earlier++)
        waiting += earlier->end - earlier->start - work_of(earlier);
    return waiting / MOST_WAITING <= wait;
}

struct excess {
    size_t function;
    double instructions;
};

typedef VECTOR(struct excess) excess_list;

static void add_functions(excess_list *list, const struct sample *sample, double factor)
{
    for (const struct entry *entry = sample->head + 1; entry <= sample->head + sample->function_count; entry++) {
        size_t i = 0;
        while (i < list->count && list->items[i].function != (size_t)entry->row->function)
            i++;
        if (i == list->count)
            *VECTOR_PUSH(list) = (struct excess){entry->row->function, 0};
        list->items[i].instructions += factor * (double)entry->values[COLUMN_SAMPLE_INSTRUCTIONS];
    }
}

struct blame {
    struct run *run;
    double *by_function;
    double least_followed;
};

// Shares `weight` among the causes. Returns false if the samples do not tell them.
// NOLINTNEXTLINE(misc-no-recursion)
static bool explain(struct blame *blame, size_t rank, const struct sample *sample, double weight, int depth)
{
    struct comparison both;
    if (sample->late_rank >= blame->run->rank_count || depth > LONGEST_CHAIN || weight < blame->least_followed ||
        !find_comparison(lane_of(blame->run, rank), sample, lane_of(blame->run, sample->late_rank), &both))
        return false;
    excess_list excess = {0};
    double total = 0;
    for (const struct sample *own = both.first; own <= both.last; own++)
        add_functions(&excess, own, -1);
    for (const struct sample *late = both.late_first; late <= both.late_last; late++) {
        add_functions(&excess, late, part_before(sample->end, late->start, late->work_end));
        total += late->end <= sample->end ? (double)wait_of(late) : 0;
    }
    for (size_t i = 0; i < excess.count; i++)
        total += excess.items[i].instructions > 0 ? excess.items[i].instructions : 0;
    // What the leading functions do not account for stays unexplained.
    weight /= total > (double)wait_of(sample) ? total : (double)wait_of(sample);
    for (size_t i = 0; i < excess.count; i++)
        if (excess.items[i].instructions > 0)
            blame->by_function[excess.items[i].function] += weight * excess.items[i].instructions;
    free(excess.items);
    for (const struct sample *late = both.late_first; late <= both.late_last; late++)
        if (late->end <= sample->end && wait_of(late))
            explain(blame, sample->late_rank, late, weight * (double)wait_of(late), depth + 1);
    return true;
}

static struct delays greatest(double *by_function, size_t function_count, double total)
{
    struct delays delays = {0};
    while (delays.count < MAX_DELAYS) {
        size_t most = 0;
        for (size_t function = 0; function < function_count; function++)
            most = by_function[function] > by_function[most] ? function : most;
        if (by_function[most] < LEAST_SHARE * total)
            break;
        delays.items[delays.count++] = (struct delay){most, by_function[most] / total};
        by_function[most] = 0;
    }
    return delays;
}

// Returns the instructions that it could explain.
static double explain_rank(struct blame *blame, size_t rank, const struct wait_row *wait)
{
    const struct sample_lane *lane = lane_of(blame->run, rank);
    double total = 0;
    for (const struct sample *sample = lane->samples; sample < lane->samples + lane->count; sample++) {
        const struct sample_row *row = sample->head->row;
        double weight = (double)wait_of(sample);
        blame->least_followed = weight / LEAST_FOLLOWED;
        if (weight && row->function == wait->function && equal(row->path, wait->path) &&
            explain(blame, rank, sample, weight, 0))
            total += weight;
    }
    return total;
}

struct delays run_delays(struct run *run, const struct wait_row *wait, const uint64_t *waited)
{
    uint64_t longest = 0;
    for (size_t i = 0; i < run->chosen.count; i++)
        longest = max_u64(longest, waited[i]);
    if (!longest)
        return (struct delays){0};
    number_list ranks = {0};
    for (size_t i = 0; i < run->chosen.count; i++)
        if (waited[i] > longest / MOST_WAITERS)
            *VECTOR_PUSH(&ranks) = run->chosen.items[i];
    struct blame blame = {run, xcalloc(run->function_count, sizeof(double)), 0};
    double total = 0;
    for (size_t i = 0, count = min_u64(ranks.count, MOST_WAITERS); i < count; i++)
        total += explain_rank(&blame, ranks.items[i * ranks.count / count], wait);
    struct delays delays = total ? greatest(blame.by_function, run->function_count, total) : (struct delays){0};
    free(blame.by_function);
    free(ranks.items);
    return delays;
}
