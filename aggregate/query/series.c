// Gathers each rank's entries, a column at a time.
#include "aggregate/query/series.h"

struct gathering {
    struct run *run;
    enum ledger_id id;
    const struct numbered_row *rows;
    struct series *by_rank;
    size_t column;
};

static const struct numbered_row *row_at(const struct gathering *gathering, const struct rank_values *rank, size_t i)
{
    const struct numbered_row *row = &gathering->rows[rank->rows[i]];
    bool is_wanted = gathering->id != LEDGER_TIMELINE_SLICES || row->function == NO_ROW;
    return rank->values[i] && is_wanted && row->number < MAX_TIMELINE_EVENTS ? row : NULL;
}

static void measure(const struct rank_values *rank, void *context)
{
    struct gathering *gathering = context;
    struct series *series = &gathering->by_rank[rank->rank];
    for (size_t i = 0; i < rank->count; i++)
        if (row_at(gathering, rank, i))
            series->count = max_u64(series->count, row_at(gathering, rank, i)->number + 1);
}

static void fill(const struct rank_values *rank, void *context)
{
    struct gathering *gathering = context;
    struct series *series = &gathering->by_rank[rank->rank];
    if (!series->items)
        series->items = run_allocate(gathering->run, series->count, sizeof *series->items);
    for (size_t i = 0; i < rank->count; i++) {
        const struct numbered_row *row = row_at(gathering, rank, i);
        if (!row || row->number >= series->count)
            continue;
        struct series_item *item = (struct series_item *)&series->items[row->number];
        item->function = row->function;
        item->values[gathering->column] = rank->values[i];
    }
}

const struct series *run_series(struct run *run, enum ledger_id id)
{
    size_t row_count = 0;
    struct gathering gathering = {run, id, run_rows(run, id, &row_count),
                                  run_allocate(run, run->rank_count, sizeof(struct series)), 0};
    for (size_t column = 0; row_count && column < ledger_layouts[id].fixed; column++)
        run_visit(run, id, column, measure, &gathering);
    for (; row_count && gathering.column < ledger_layouts[id].fixed; gathering.column++)
        run_visit(run, id, gathering.column, fill, &gathering);
    return gathering.by_rank;
}
