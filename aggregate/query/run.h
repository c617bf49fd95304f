// A merged run, open for reading. The small tables are read at once and the numbers a column at a time, so a report
// reads only what it shows. All results last until run_close(), which also reports any damage met on the way.
#pragma once

#include "aggregate/store/store.h"
#include "aggregate/support/omissions.h"
#include "aggregate/support/rank_set.h"

// Of one row and column, over the chosen ranks that have counts.
struct spread {
    const uint64_t *min, *max, *max_rank;
};

struct sheet {
    bool has_rows;
    const void *rows;
    size_t row_count;
    const uint64_t *rank_starts, *totals[MAX_COLUMNS];
    struct spread spreads[MAX_COLUMNS];
};

// Which findings count. A member that is NULL or 0 lets all pass.
struct finding_filter {
    const char *kinds, *libraries; // shell patterns between commas
    const char *severity;
    size_t cause;
};

struct run {
    struct store store;
    struct interner texts;
    const char *path, *tool;
    const char **events;
    const struct rank_row *ranks;
    const struct property_row *properties;
    const struct object_row *objects;
    const struct function_row *functions;
    const struct frame_row *frames;
    const struct related_row *related;
    size_t event_count, rank_count, property_count, object_count, function_count, frame_count, related_count;
    const struct input_row *inputs; // NULL in version 1
    const struct job_row *jobs;     // by rank and then job; none unless jobs were launched below mpigrind
    size_t input_count, job_count;
    const char *storage_failure; // for the summary: why this result is in a scratch file; or NULL

    // Every number is over the chosen ranks, which at first are all. Choose before asking for any.
    bool *is_chosen;
    number_list chosen;
    size_t counted;       // those of them that have counts
    bool *is_part_chosen; // by row of LEDGER_PARTS, or NULL for all; it bears on LEDGER_FUNCTIONS alone
    struct sheet sheets[LEDGER_COUNT];

    struct finding_filter filter;
    struct omissions omitted;
    const char *source_folder;       // where the sources are now, or NULL
    const struct baseline *baseline; // that has been applied, or NULL
    struct cause_index *cause_index;
    const struct timeline *timeline;
    struct sample_lane *sample_lanes; // by rank
};

static inline bool run_is_filtered(const struct run *run)
{
    return run->filter.kinds || run->filter.libraries || run->filter.severity || run->filter.cause;
}

// Opens an HDF5 file. On failure nothing is left to close.
bool run_open(struct run *run, const char *path, char **error);
// The same, but it tells a file that is of no use from one that this process may not or cannot read.
enum run_opening { RUN_OPENED, RUN_DAMAGED, RUN_REFUSED };
enum run_opening run_try_open(struct run *run, const char *path, char **error);
// For a file that this process has just written or tested.
bool run_open_unchecked(struct run *run, const char *path, char **error);
// Also takes a run directory or any input of a merge, and brings run.h5 up to date first: see merge/update.h.
bool run_open_or_merge(struct run *run, const char *path, char **error);
bool run_close(struct run *run, char **error);

bool run_choose_ranks(struct run *run, const char *set, char **error);
// Totals and spreads are cached, so after these only run_visit() follows the choice.
void run_choose_all_ranks(struct run *run);
void run_choose_these_ranks(struct run *run, const bool *is_chosen);
void run_choose_one_rank(struct run *run, size_t rank);
// A phase by its name or number, and a thread by its number. Either may be NULL.
bool run_choose_parts(struct run *run, const char *phase, const char *thread, char **error);

// Takes source lines or arguments out of the rows. A baseline needs the former, so apply that first.
void run_omit(struct run *run, struct omissions omitted);

// Zeroed memory that lasts until run_close().
void *run_allocate(struct run *run, size_t count, size_t size) __attribute__((returns_nonnull));
// NULL if the run has no such object.
const struct object_row *run_find_object(const struct run *run, const char *path, const char *build_id);
// NO_ROW if the run did not count it.
int64_t run_event(const struct run *run, const char *name);

// Indexes in the rows have been checked, and a context comes after its parent.
const void *run_rows(struct run *run, enum ledger_id id, size_t *count);
size_t run_row_count(struct run *run, enum ledger_id id);
// The number of each rank's first entry, and then how many there are.
const uint64_t *run_rank_starts(struct run *run, enum ledger_id id);
const uint64_t *run_totals(struct run *run, enum ledger_id id, size_t column);
struct spread run_spread(struct run *run, enum ledger_id id, size_t column);
// The sum of a column over all rows.
uint64_t run_sum(struct run *run, enum ledger_id id, size_t column);

static inline uint64_t run_event_total(struct run *run, size_t event)
{
    return run_sum(run, LEDGER_FUNCTIONS, self_column(event));
}

// One rank's values in one column. No row comes twice, and those left out are 0.
struct rank_values {
    size_t rank, position; // the latter among the chosen ranks
    size_t count;
    const uint64_t *rows, *values;
};

typedef void rank_visitor(const struct rank_values *values, void *context);
// Visits the chosen ranks in order.
void run_visit(struct run *run, enum ledger_id id, size_t column, rank_visitor *visit, void *context);

// One function's value on each chosen rank.
const uint64_t *run_function_by_rank(struct run *run, size_t function, size_t column);

// Every number of a ledger, row by row, read in slices of bounded size. Zero the rest, and free `values`.
struct row_reader {
    struct run *run;
    enum ledger_id id;
    size_t columns; // how many are wanted, from the first
    size_t first_row, row_count, column;
    uint64_t *values;
};

// One value for each chosen rank, valid until another row is asked for. Rows should be asked for in order.
const uint64_t *row_reader_get(struct row_reader *reader, size_t row, size_t column);
