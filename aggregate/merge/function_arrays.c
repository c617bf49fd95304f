// A chunk spans a block of ranks, so entries wait until the block is whole. Functions and events that appear later
// only grow the arrays: chunks that were never written read as 0.
#include "aggregate/merge/function_arrays.h"

#include <stdlib.h>

enum { RANKS_PER_BLOCK = 32, MAX_CHUNK_ROWS = 1024 };

static void lengthen(number_list *list, size_t count, uint64_t value)
{
    while (list->count < count)
        *VECTOR_PUSH(list) = value;
}

static void cover_rows(struct function_arrays *arrays, size_t column, size_t rows)
{
    lengthen(&arrays->min[column], rows, UINT64_MAX);
    lengthen(&arrays->max[column], rows, 0);
    lengthen(&arrays->max_rank[column], rows, arrays->first_rank_with_counts);
    lengthen(&arrays->ranks_seen[column], rows, 0);
}

static void note_extremes(struct function_arrays *arrays, const struct ledger *ledger, size_t rank)
{
    for (size_t column = 0; column < ledger->columns; column++) {
        cover_rows(arrays, column, ledger->rows);
        for (size_t entry = ledger_rank_start(ledger, rank); entry < ledger->pending; entry++) {
            size_t row = ledger->entry_rows[entry];
            uint64_t value = ledger->entry_values[column][entry];
            arrays->ranks_seen[column].items[row]++;
            arrays->min[column].items[row] = min_u64(arrays->min[column].items[row], value);
            if (value > arrays->max[column].items[row]) {
                arrays->max[column].items[row] = value;
                arrays->max_rank[column].items[row] = rank;
            }
        }
    }
}

static void make_arrays(struct store *store, size_t rank_count)
{
    size_t ranks = min_u64(rank_count, RANKS_PER_BLOCK);
    size_t chunk[] = {min_u64(CHUNK_VALUES / ranks, MAX_CHUNK_ROWS), ranks, 1};
    store_make_array(store, "calls", 2, chunk);
    store_make_array(store, "self", 3, chunk);
    store_make_array(store, "inclusive", 3, chunk);
}

static void write_block(struct function_arrays *arrays, struct ledger *ledger, struct store *store, size_t end_rank)
{
    size_t first_rank = arrays->ranks_written;
    size_t ranks = end_rank - first_rank;
    uint64_t *values = xcalloc(ledger->rows * ranks, sizeof *values);
    for (size_t column = 0; ledger->pending && column < ledger->columns; column++) {
        // Every column fills the same cells, so the rest stay 0.
        for (size_t rank = first_rank; rank < end_rank; rank++)
            for (size_t entry = ledger_rank_start(ledger, rank); entry < ledger_rank_start(ledger, rank + 1); entry++)
                values[ledger->entry_rows[entry] * ranks + rank - first_rank] = ledger->entry_values[column][entry];
        size_t event = 0;
        const char *path = function_array(column, &event);
        store_write_block(store, path, (struct block){{0, first_rank, event}, {ledger->rows, ranks, 1}}, values);
    }
    free(values);
    ledger_drop(ledger, ledger->pending);
    arrays->ranks_written = end_rank;
}

void function_arrays_end_rank(struct function_arrays *arrays, struct ledger *ledger, struct store *store,
                              bool has_counts, size_t rank_count)
{
    size_t rank = ledger->rank_starts.count - 2;
    if (rank == 0)
        make_arrays(store, rank_count);
    if (has_counts && !arrays->ranks_with_counts++)
        arrays->first_rank_with_counts = rank;
    if (has_counts)
        note_extremes(arrays, ledger, rank);
    if ((rank + 1) % RANKS_PER_BLOCK == 0 || rank + 1 == rank_count)
        write_block(arrays, ledger, store, rank + 1);
}

static void write_summary(const struct ledger *ledger, struct store *store, const char *name, const number_list *lists)
{
    uint64_t *columns[MAX_COLUMNS];
    for (size_t column = 0; column < ledger->columns; column++)
        columns[column] = lists[column].items;
    ledger_write_matrix(ledger, store, name, columns);
}

void function_arrays_finish(struct function_arrays *arrays, struct ledger *ledger, struct store *store,
                            size_t function_count, const char *const *events)
{
    struct block whole = {.size = {function_count, arrays->ranks_written, ledger->columns / 2}};
    store_write_block(store, "calls", whole, NULL);
    store_write_block(store, "self", whole, NULL);
    store_write_block(store, "inclusive", whole, NULL);
    ledger_write_totals(ledger, store, function_count, events);
    for (size_t column = 0; column < ledger->columns; column++) {
        cover_rows(arrays, column, function_count);
        for (size_t row = 0; row < function_count; row++)
            if (arrays->ranks_seen[column].items[row] < max_u64(arrays->ranks_with_counts, 1))
                arrays->min[column].items[row] = 0;
    }
    write_summary(ledger, store, "min", arrays->min);
    write_summary(ledger, store, "max", arrays->max);
    write_summary(ledger, store, "max_rank", arrays->max_rank);
}

void function_arrays_free(struct function_arrays *arrays)
{
    for (size_t column = 0; column < MAX_COLUMNS; column++) {
        free(arrays->min[column].items);
        free(arrays->max[column].items);
        free(arrays->max_rank[column].items);
        free(arrays->ranks_seen[column].items);
    }
}
