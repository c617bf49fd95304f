// Numbers are held and chunked by column: a new event then moves nothing, and like values compress together.
#include "aggregate/merge/ledger.h"

#include <stdlib.h>
#include <string.h>

static void resize(uint64_t **values, size_t old_count, size_t count)
{
    *values = xrealloc(*values, count * sizeof **values);
    memset(*values + old_count, 0, (count - old_count) * sizeof **values);
}

void ledger_start(struct ledger *ledger, enum ledger_id id)
{
    *ledger = (struct ledger){.layout = &ledger_layouts[id],
                              .keys.words = ledger_layouts[id].rows.row_size / sizeof(uint64_t)};
    *VECTOR_PUSH(&ledger->rank_starts) = 0;
    ledger_widen(ledger, 0);
}

void ledger_widen(struct ledger *ledger, size_t events)
{
    for (; ledger->columns < ledger->layout->fixed + events * ledger->layout->per_event; ledger->columns++) {
        resize(&ledger->totals[ledger->columns], 0, ledger->row_capacity);
        resize(&ledger->entry_values[ledger->columns], 0, ledger->pending_capacity);
    }
}

void ledger_free(struct ledger *ledger)
{
    for (size_t column = 0; column < ledger->columns; column++) {
        free(ledger->totals[column]);
        free(ledger->entry_values[column]);
    }
    free(ledger->entries_after);
    free(ledger->entry_rows);
    free(ledger->rank_starts.items);
    row_set_free(&ledger->keys);
}

static void reserve_rows(struct ledger *ledger, size_t rows)
{
    ledger->rows = max_u64(ledger->rows, rows);
    if (rows <= ledger->row_capacity)
        return;
    size_t capacity = rows + rows / 2;
    resize(&ledger->entries_after, ledger->row_capacity, capacity);
    for (size_t column = 0; column < ledger->columns; column++)
        resize(&ledger->totals[column], ledger->row_capacity, capacity);
    ledger->row_capacity = capacity;
}

void ledger_make_room(struct ledger *ledger, size_t row)
{
    reserve_rows(ledger, row + 1);
    if (ledger->pending < ledger->pending_capacity)
        return;
    ledger->pending_capacity += ledger->pending / 2 + 64;
    resize(&ledger->entry_rows, ledger->pending, ledger->pending_capacity);
    for (size_t column = 0; column < ledger->columns; column++)
        resize(&ledger->entry_values[column], ledger->pending, ledger->pending_capacity);
}

void ledger_end_rank(struct ledger *ledger)
{
    size_t first = ledger_rank_start(ledger, ledger->rank_starts.count - 1);
    for (size_t column = 0; column < ledger->columns; column++)
        for (size_t entry = first; entry < ledger->pending; entry++)
            ledger->totals[column][ledger->entry_rows[entry]] += ledger->entry_values[column][entry];
    *VECTOR_PUSH(&ledger->rank_starts) = ledger->written + ledger->pending;
}

static void shift_out(uint64_t *values, size_t count, size_t dropped)
{
    memmove(values, values + dropped, (count - dropped) * sizeof *values);
    memset(values + count - dropped, 0, dropped * sizeof *values);
}

void ledger_drop(struct ledger *ledger, size_t count)
{
    if (!count)
        return;
    shift_out(ledger->entry_rows, ledger->pending, count);
    for (size_t column = 0; column < ledger->columns; column++)
        shift_out(ledger->entry_values[column], ledger->pending, count);
    ledger->pending -= count;
    ledger->written += count;
}

// Writes rows [start, start + count) of a list, or of every column of a matrix.
static void write_columns(struct store *store, const char *path, int axes, size_t start, size_t count,
                          uint64_t *const *columns, size_t column_count)
{
    store_make_array(store, path, axes, (size_t[]){min_u64(count, CHUNK_VALUES), 1});
    store_write_block(store, path, (struct block){{start, 0}, {count, column_count}}, NULL);
    for (size_t column = 0; column < column_count; column++)
        store_write_block(store, path, (struct block){{start, column}, {count, 1}}, columns[column]);
}

static void write_entries(struct ledger *ledger, struct store *store, size_t count)
{
    const char *group = ledger->layout->group;
    write_columns(store, store_path(store, group, "entry_row"), 1, ledger->written, count, &ledger->entry_rows, 1);
    write_columns(store, store_path(store, group, "entry_value"), 2, ledger->written, count, ledger->entry_values,
                  ledger->columns);
    ledger_drop(ledger, count);
}

void ledger_flush(struct ledger *ledger, struct store *store)
{
    if (ledger->pending >= CHUNK_VALUES)
        write_entries(ledger, store, align_down(ledger->pending, CHUNK_VALUES));
}

void ledger_write_matrix(const struct ledger *ledger, struct store *store, const char *name, uint64_t *const *columns)
{
    write_columns(store, store_path(store, ledger->layout->group, name), 2, 0, ledger->rows, columns, ledger->columns);
}

void ledger_write_totals(struct ledger *ledger, struct store *store, size_t rows, const char *const *events)
{
    const struct ledger_layout *layout = ledger->layout;
    struct interner texts = {0};
    const char *names[MAX_COLUMNS];
    memcpy(names, layout->fixed_names, sizeof layout->fixed_names);
    for (size_t i = 0; i < ledger->columns - layout->fixed; i++) {
        const char *scope = layout->per_event == 1 ? "" : i % 2 ? "inclusive " : "self ";
        names[layout->fixed + i] = intern_format(&texts, "%s%s", scope, events[i / layout->per_event]);
    }
    store_write_texts(store, store_path(store, layout->group, "columns"), names, ledger->columns);
    interner_clear(&texts);
    reserve_rows(ledger, rows);
    ledger_write_matrix(ledger, store, "total", ledger->totals);
}

void ledger_finish(struct ledger *ledger, struct store *store, const char *const *events)
{
    size_t count = ledger->keys.count;
    if (!count && ledger->layout >= &ledger_layouts[LEDGER_WAITS])
        return;
    store_write_table(store, &ledger->layout->rows, ledger->keys.rows, count);
    ledger_write_totals(ledger, store, count, events);
    write_entries(ledger, store, ledger->pending);
    write_columns(store, store_path(store, ledger->layout->group, "rank_start"), 1, 0, ledger->rank_starts.count,
                  &ledger->rank_starts.items, 1);
}
