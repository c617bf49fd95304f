// Reading a run's numbers. Sums and extremes over all ranks are stored; any other choice is worked out rank by rank.
#include <stdlib.h>
#include <string.h>

#include "aggregate/query/run.h"

enum { RANKS_PER_READ = 32, ENTRIES_PER_READ = 8 * CHUNK_VALUES, MAX_SLICE_VALUES = 1 << 25 };

static const char *sheet_path(struct run *run, enum ledger_id id, const char *name)
{
    return store_path(&run->store, ledger_layouts[id].group, name);
}

const uint64_t *run_rank_starts(struct run *run, enum ledger_id id)
{
    struct sheet *sheet = &run->sheets[id];
    if (sheet->rank_starts)
        return sheet->rank_starts;
    uint64_t *starts = run_allocate(run, run->rank_count + 1, sizeof *starts);
    size_t row_count = run_row_count(run, id);
    if (row_count)
        store_read_block(&run->store, sheet_path(run, id, "rank_start"), (struct block){.size = {run->rank_count + 1}},
                         starts);
    for (size_t rank = 0; rank < run->rank_count; rank++)
        run->store.failed |= starts[rank + 1] < starts[rank] || starts[rank + 1] - starts[rank] > row_count;
    if (run->store.failed)
        memset(starts, 0, (run->rank_count + 1) * sizeof *starts);
    return sheet->rank_starts = starts;
}

static void visit_entries(struct run *run, enum ledger_id id, size_t column, rank_visitor *visit, void *context)
{
    const uint64_t *starts = run_rank_starts(run, id);
    size_t row_count = run_row_count(run, id);
    size_t capacity = max_u64(row_count, ENTRIES_PER_READ);
    uint64_t *rows = xcalloc(capacity, sizeof *rows);
    uint64_t *values = xcalloc(capacity, sizeof *values);
    size_t first = 0;
    size_t end = 0;
    for (size_t position = 0; position < run->chosen.count; position++) {
        size_t rank = run->chosen.items[position];
        if (starts[rank + 1] > end) {
            first = starts[rank];
            end = min_u64(first + capacity, starts[run->chosen.items[run->chosen.count - 1] + 1]);
            struct block block = {{first, column}, {end - first, 1}};
            store_read_block(&run->store, sheet_path(run, id, "entry_row"), block, rows);
            store_read_block(&run->store, sheet_path(run, id, "entry_value"), block, values);
            for (size_t i = 0; i < end - first; i++)
                run->store.failed |= rows[i] >= row_count;
        }
        size_t count = run->store.failed ? 0 : starts[rank + 1] - starts[rank];
        size_t offset = count ? starts[rank] - first : 0;
        visit(&(struct rank_values){rank, position, count, rows + offset, values + offset}, context);
    }
    free(rows);
    free(values);
}

// Hands on one value for every function.
struct function_visit {
    struct run *run;
    uint64_t *rows, *values;
    rank_visitor *visit;
    void *context;
};

static void pass_on(const struct function_visit *visit, size_t position)
{
    const struct run *run = visit->run;
    visit->visit(
        &(struct rank_values){run->chosen.items[position], position, run->function_count, visit->rows, visit->values},
        visit->context);
}

static void sum_parts(const struct rank_values *parts, void *context)
{
    struct function_visit *visit = context;
    const struct part_row *rows = visit->run->sheets[LEDGER_PARTS].rows;
    memset(visit->values, 0, visit->run->function_count * sizeof *visit->values);
    for (size_t i = 0; i < parts->count; i++)
        if (visit->run->is_part_chosen[parts->rows[i]])
            visit->values[rows[parts->rows[i]].function] += parts->values[i];
    pass_on(visit, parts->position);
}

static void visit_array(struct function_visit *visit, size_t column)
{
    struct run *run = visit->run;
    size_t event = 0;
    const char *path = function_array(column, &event);
    uint64_t *block = xcalloc(run->function_count * RANKS_PER_READ, sizeof *block);
    size_t first = 0;
    size_t width = 0;
    for (size_t position = 0; position < run->chosen.count; position++) {
        size_t rank = run->chosen.items[position];
        if (rank >= first + width) {
            first = align_down(rank, RANKS_PER_READ);
            width = min_u64(RANKS_PER_READ, run->rank_count - first);
            store_read_block(&run->store, path, (struct block){{0, first, event}, {run->function_count, width, 1}},
                             block);
        }
        for (size_t function = 0; function < run->function_count; function++)
            visit->values[function] = block[function * width + rank - first];
        pass_on(visit, position);
    }
    free(block);
}

void run_visit(struct run *run, enum ledger_id id, size_t column, rank_visitor *visit, void *context)
{
    if (id != LEDGER_FUNCTIONS) {
        visit_entries(run, id, column, visit, context);
        return;
    }
    struct function_visit functions = {run, xcalloc(run->function_count, sizeof(uint64_t)),
                                       xcalloc(run->function_count, sizeof(uint64_t)), visit, context};
    for (size_t function = 0; function < run->function_count; function++)
        functions.rows[function] = function;
    if (run->is_part_chosen)
        visit_entries(run, LEDGER_PARTS, column, sum_parts, &functions);
    else
        visit_array(&functions, column);
    free(functions.rows);
    free(functions.values);
}

struct one_function {
    size_t function;
    uint64_t *by_rank;
};

static void pick_function(const struct rank_values *rank, void *context)
{
    struct one_function *one = context;
    one->by_rank[rank->position] = rank->values[one->function];
}

const uint64_t *run_function_by_rank(struct run *run, size_t function, size_t column)
{
    size_t first = run->chosen.items[0];
    size_t span = run->chosen.items[run->chosen.count - 1] + 1 - first;
    uint64_t *values = run_allocate(run, span, sizeof *values);
    if (run->is_part_chosen) {
        run_visit(run, LEDGER_FUNCTIONS, column, pick_function, &(struct one_function){function, values});
        return values;
    }
    size_t event = 0;
    const char *path = function_array(column, &event);
    store_read_block(&run->store, path, (struct block){{function, first, event}, {1, span, 1}}, values);
    for (size_t position = 0; position < run->chosen.count; position++)
        values[position] = values[run->chosen.items[position] - first];
    return values;
}

static bool is_stored(const struct run *run, enum ledger_id id)
{
    return run->chosen.count == run->rank_count && !(id == LEDGER_FUNCTIONS && run->is_part_chosen);
}

static uint64_t *new_column(struct run *run, enum ledger_id id)
{
    return run_allocate(run, run_row_count(run, id), sizeof(uint64_t));
}

static const uint64_t *stored_column(struct run *run, enum ledger_id id, const char *name, size_t column)
{
    uint64_t *values = new_column(run, id);
    if (run_row_count(run, id))
        store_read_block(&run->store, sheet_path(run, id, name),
                         (struct block){{0, column}, {run_row_count(run, id), 1}}, values);
    return values;
}

static void add_to_totals(const struct rank_values *rank, void *context)
{
    for (size_t i = 0; i < rank->count; i++)
        ((uint64_t *)context)[rank->rows[i]] += rank->values[i];
}

const uint64_t *run_totals(struct run *run, enum ledger_id id, size_t column)
{
    const uint64_t **totals = &run->sheets[id].totals[column];
    if (!*totals && is_stored(run, id)) {
        *totals = stored_column(run, id, "total", column);
    } else if (!*totals) {
        uint64_t *sums = new_column(run, id);
        run_visit(run, id, column, add_to_totals, sums);
        *totals = sums;
    }
    return *totals;
}

uint64_t run_sum(struct run *run, enum ledger_id id, size_t column)
{
    const uint64_t *totals = run_totals(run, id, column);
    uint64_t sum = 0;
    for (size_t row = 0, count = run_row_count(run, id); row < count; row++)
        sum += totals[row];
    return sum;
}

struct extremes {
    const struct run *run;
    uint64_t *min, *max, *max_rank, *ranks_seen;
};

static void note_extremes(const struct rank_values *rank, void *context)
{
    struct extremes *extremes = context;
    for (size_t i = 0; extremes->run->ranks[rank->rank].has_counts && i < rank->count; i++) {
        size_t row = rank->rows[i];
        bool is_first = !extremes->ranks_seen[row]++;
        if (is_first || rank->values[i] < extremes->min[row])
            extremes->min[row] = rank->values[i];
        if (is_first || rank->values[i] > extremes->max[row]) {
            extremes->max[row] = rank->values[i];
            extremes->max_rank[row] = rank->rank;
        }
    }
}

struct spread run_spread(struct run *run, enum ledger_id id, size_t column)
{
    struct spread *spread = &run->sheets[id].spreads[column];
    if (!spread->min && id == LEDGER_FUNCTIONS && is_stored(run, id)) {
        *spread = (struct spread){stored_column(run, id, "min", column), stored_column(run, id, "max", column),
                                  stored_column(run, id, "max_rank", column)};
    } else if (!spread->min) {
        struct extremes extremes = {run, new_column(run, id), new_column(run, id), new_column(run, id),
                                    new_column(run, id)};
        run_visit(run, id, column, note_extremes, &extremes);
        for (size_t row = 0; row < run_row_count(run, id); row++)
            if (extremes.ranks_seen[row] < run->counted)
                extremes.min[row] = 0;
        *spread = (struct spread){extremes.min, extremes.max, extremes.max_rank};
    }
    return *spread;
}

static uint64_t *slice_values(const struct row_reader *reader, size_t row, size_t column)
{
    return reader->values + ((row - reader->first_row) * reader->columns + column) * reader->run->chosen.count;
}

static void fill_slice(const struct rank_values *rank, void *context)
{
    const struct row_reader *reader = context;
    for (size_t i = 0; i < rank->count; i++)
        if (rank->rows[i] - reader->first_row < reader->row_count)
            slice_values(reader, rank->rows[i], reader->column)[rank->position] = rank->values[i];
}

const uint64_t *row_reader_get(struct row_reader *reader, size_t row, size_t column)
{
    if (row - reader->first_row >= reader->row_count) {
        size_t row_values = reader->columns * reader->run->chosen.count;
        reader->first_row = row;
        reader->row_count = min_u64(MAX_SLICE_VALUES / row_values + 1, run_row_count(reader->run, reader->id) - row);
        free(reader->values);
        reader->values = xcalloc(reader->row_count * row_values, sizeof *reader->values);
        for (reader->column = 0; reader->column < reader->columns; reader->column++)
            run_visit(reader->run, reader->id, reader->column, fill_slice, reader);
    }
    return slice_values(reader, row, column);
}
