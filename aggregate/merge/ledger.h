// Writing one ledger as the ranks go by. Only the totals stay in memory; each rank's entries stream to the file.
#pragma once

#include "aggregate/merge/row_set.h"
#include "aggregate/store/store.h"

struct ledger {
    const struct ledger_layout *layout;
    size_t columns;
    struct row_set keys; // the rows themselves

    size_t rows, row_capacity;
    uint64_t *totals[MAX_COLUMNS]; // by row, over the ranks that have ended
    uint64_t *entries_after;       // by row: 1 + the number of its latest entry

    // An entry is one row's numbers on one rank. These are the ones that are not yet in the file.
    size_t pending, pending_capacity;
    uint64_t *entry_rows, *entry_values[MAX_COLUMNS];
    uint64_t written;
    VECTOR(uint64_t) rank_starts; // entry numbers; the last is that of the present rank
};

void ledger_start(struct ledger *ledger, enum ledger_id id);
// Makes room for more events. Their earlier values are 0.
void ledger_widen(struct ledger *ledger, size_t events);
void ledger_free(struct ledger *ledger);

// The number of a row, which is added if it is new. Its texts must be interned.
static inline size_t ledger_row(struct ledger *ledger, const void *row)
{
    return row_set_add(&ledger->keys, row);
}

// For ledger_entry().
void ledger_make_room(struct ledger *ledger, size_t row);

// The present rank's entry for a row, valid until the rank ends.
static inline size_t ledger_entry(struct ledger *ledger, size_t row)
{
    if (row >= ledger->rows || ledger->pending == ledger->pending_capacity)
        ledger_make_room(ledger, row);
    if (ledger->entries_after[row] > ledger->rank_starts.items[ledger->rank_starts.count - 1])
        return ledger->entries_after[row] - 1 - ledger->written;
    size_t entry = ledger->pending++;
    ledger->entry_rows[entry] = row;
    ledger->entries_after[row] = ledger->written + entry + 1;
    return entry;
}

static inline void ledger_add(struct ledger *ledger, size_t entry, size_t column, uint64_t value)
{
    ledger->entry_values[column][entry] += value;
}

// The first pending entry of a rank.
static inline size_t ledger_rank_start(const struct ledger *ledger, size_t rank)
{
    return ledger->rank_starts.items[rank] - ledger->written;
}

void ledger_end_rank(struct ledger *ledger);
// Between ranks: forgets the first pending entries.
void ledger_drop(struct ledger *ledger, size_t count);
// Between ranks: writes as many whole chunks of entries as are pending.
void ledger_flush(struct ledger *ledger, struct store *store);
// Writes GROUP/columns and GROUP/total.
void ledger_write_totals(struct ledger *ledger, struct store *store, size_t rows, const char *const *events);
// Writes one value for each row and column, as GROUP/name.
void ledger_write_matrix(const struct ledger *ledger, struct store *store, const char *name, uint64_t *const *columns);
// Writes all that is left of the group, unless it has no rows and a file may lack it.
void ledger_finish(struct ledger *ledger, struct store *store, const char *const *events);
