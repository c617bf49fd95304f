// MPI traffic: by function, by call site, between ranks, and by message size.
#include <stdlib.h>

#include "aggregate/report/report.h"

enum { CALL_COLUMNS = COLUMN_WALL_NS + 1, BAR_WIDTH = 30, SUMMARY_CALL_ROWS = 3 };

static const char *seconds(struct report *report, uint64_t ns)
{
    return intern_format(&report->terminal.texts, ns < 1000000 ? "%.6fs" : "%.3fs", ns / 1e9);
}

// The ledger's rows, summed by function or each by itself.
struct call_sums {
    const struct mpi_call_row *rows;
    bool by_function;
    size_t count;
    uint64_t *totals[CALL_COLUMNS], *rank_time, *max_time, *max_rank;
};

static size_t sum_index(const struct call_sums *sums, size_t row)
{
    return sums->by_function ? (size_t)sums->rows[row].function : row;
}

static void note_longest(const struct rank_values *rank, void *context)
{
    struct call_sums *sums = context;
    for (size_t i = 0; i < rank->count; i++)
        sums->rank_time[sum_index(sums, rank->rows[i])] += rank->values[i];
    for (size_t i = 0; i < rank->count; i++) {
        size_t index = sum_index(sums, rank->rows[i]);
        if (sums->rank_time[index] > sums->max_time[index]) {
            sums->max_time[index] = sums->rank_time[index];
            sums->max_rank[index] = rank->rank;
        }
        sums->rank_time[index] = 0;
    }
}

static struct call_sums sum_calls(struct run *run, bool by_function)
{
    size_t row_count = 0;
    struct call_sums sums = {.rows = run_rows(run, LEDGER_MPI_CALLS, &row_count), .by_function = by_function};
    sums.count = by_function ? run->function_count : row_count;
    for (size_t column = 0; column < CALL_COLUMNS; column++) {
        sums.totals[column] = run_allocate(run, sums.count, sizeof(uint64_t));
        for (size_t row = 0; row < row_count; row++)
            sums.totals[column][sum_index(&sums, row)] += run_totals(run, LEDGER_MPI_CALLS, column)[row];
    }
    sums.rank_time = run_allocate(run, sums.count, sizeof(uint64_t));
    sums.max_time = run_allocate(run, sums.count, sizeof(uint64_t));
    sums.max_rank = run_allocate(run, sums.count, sizeof(uint64_t));
    run_visit(run, LEDGER_MPI_CALLS, COLUMN_WALL_NS, note_longest, &sums);
    return sums;
}

static const char *site_label(struct report *report, const struct mpi_call_row *site)
{
    struct interner *texts = &report->terminal.texts;
    return intern_format(texts, "%s%s in %s", report->run->functions[site->function].name,
                         site->line ? intern_format(texts, " at %s:%ld", base_name(site->file), site->line) : "",
                         short_name(&report->terminal, site->caller));
}

static void print_calls(struct report *report, bool by_function)
{
    struct run *run = report->run;
    struct call_sums sums = sum_calls(run, by_function);
    uint64_t *weights = run_allocate(run, sums.count, sizeof *weights);
    for (size_t i = 0; i < sums.count; i++)
        weights[i] = sums.totals[COLUMN_WALL_NS][i] + (sums.totals[COLUMN_CALLS][i] > 0);
    size_t count = 0;
    const size_t *order = run_ranking(run, weights, sums.count, &count);
    if (!count)
        return;
    print_heading(&report->terminal, "MPI %s by wall time", by_function ? "functions" : "call sites");
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 0, "Time");
    table_column(&table, 4, "Max");
    table_column(&table, 3, "On");
    table_column(&table, 0, "Calls");
    table_column(&table, 1, "Sent");
    table_column(&table, 2, "Received");
    table_column(&table, 0, by_function ? "<Function" : "<Call");
    for (size_t i = 0; i < rows_shown(report, count) && (!report->is_summary || i < SUMMARY_CALL_ROWS); i++) {
        size_t index = order[i];
        table_cell(&table, "%s", seconds(report, sums.totals[COLUMN_WALL_NS][index]));
        table_cell(&table, "%s", seconds(report, sums.max_time[index]));
        table_cell(&table, "%s", sums.max_time[index] ? intern_format(&run->texts, "%lu", sums.max_rank[index]) : "-");
        for (size_t column = COLUMN_CALLS; column <= COLUMN_BYTES_RECEIVED; column++)
            table_number(&table, sums.totals[column][index]);
        table_cell(&table, "%s", by_function ? run->functions[index].name : site_label(report, &sums.rows[index]));
    }
    table_print(&table);
    print_rows_left_out(report, count);
}

void print_traffic_briefly(struct report *report)
{
    struct run *run = report->run;
    struct call_sums sums = sum_calls(run, true);
    size_t count = 0;
    const size_t *order = run_ranking(run, sums.totals[COLUMN_WALL_NS], sums.count, &count);
    if (count)
        print_line(&report->terminal, STYLE_PLAIN, "MPI: %s calls sent %sB and took %s on all ranks; most in %s",
                   with_commas(run_sum(run, LEDGER_MPI_CALLS, COLUMN_CALLS)).text,
                   abbreviated(run_sum(run, LEDGER_MPI_CALLS, COLUMN_BYTES_SENT)).text,
                   seconds(report, run_sum(run, LEDGER_MPI_CALLS, COLUMN_WALL_NS)), run->functions[order[0]].name);
}

struct pair {
    size_t from, row;
    uint64_t bytes, count;
};

// The pairs that carry most bytes, in falling order.
struct heaviest_pairs {
    size_t limit, seen;
    VECTOR(struct pair) pairs;
    struct map by_ranks; // 1 + an index of `pairs`
};

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *a = left;
    const struct pair *b = right;
    if (a->bytes != b->bytes)
        return a->bytes < b->bytes ? 1 : -1;
    return a->from != b->from ? (a->from > b->from) - (a->from < b->from) : (a->row > b->row) - (a->row < b->row);
}

static void trim_pairs(struct heaviest_pairs *heaviest)
{
    if (heaviest->pairs.count)
        qsort(heaviest->pairs.items, heaviest->pairs.count, sizeof(struct pair), compare_pairs);
    heaviest->pairs.count = min_u64(heaviest->pairs.count, heaviest->limit);
}

static void gather_pairs(const struct rank_values *rank, void *context)
{
    struct heaviest_pairs *heaviest = context;
    heaviest->seen += rank->count;
    for (size_t i = 0; i < rank->count; i++)
        *VECTOR_PUSH(&heaviest->pairs) = (struct pair){rank->rank, rank->rows[i], rank->values[i], 0};
    if (heaviest->pairs.count / 8 > heaviest->limit)
        trim_pairs(heaviest);
}

static void count_pairs(const struct rank_values *rank, void *context)
{
    struct heaviest_pairs *heaviest = context;
    for (size_t i = 0; i < rank->count; i++) {
        size_t number = map_get(&heaviest->by_ranks, rank->rank << 32 | rank->rows[i]);
        if (number)
            heaviest->pairs.items[number - 1].count = rank->values[i];
    }
}

static void print_pairs(struct report *report)
{
    struct run *run = report->run;
    size_t row_count = 0;
    const struct message_row *rows = run_rows(run, LEDGER_MESSAGES, &row_count);
    uint64_t messages = run_sum(run, LEDGER_MESSAGES, COLUMN_COUNT);
    if (!messages)
        return;
    struct heaviest_pairs heaviest = {.limit = report->top};
    run_visit(run, LEDGER_MESSAGES, COLUMN_BYTES, gather_pairs, &heaviest);
    trim_pairs(&heaviest);
    for (size_t i = 0; i < heaviest.pairs.count; i++)
        map_put(&heaviest.by_ranks, heaviest.pairs.items[i].from << 32 | heaviest.pairs.items[i].row, i + 1);
    run_visit(run, LEDGER_MESSAGES, COLUMN_COUNT, count_pairs, &heaviest);
    print_heading(&report->terminal, "Point-to-point messages between world ranks: %s, with %s bytes",
                  with_commas(messages).text, with_commas(run_sum(run, LEDGER_MESSAGES, COLUMN_BYTES)).text);
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 0, "From");
    table_column(&table, 0, "To");
    table_column(&table, 0, "Messages");
    table_column(&table, 0, "Bytes");
    for (const struct pair *pair = heaviest.pairs.items; pair < heaviest.pairs.items + heaviest.pairs.count; pair++) {
        table_cell(&table, "%zu", pair->from);
        table_cell(&table, "%ld", rows[pair->row].to);
        table_number(&table, pair->count);
        table_number(&table, pair->bytes);
    }
    table_print(&table);
    print_rows_left_out(report, heaviest.seen);
    free(heaviest.pairs.items);
    map_clear(&heaviest.by_ranks);
}

static void print_sizes(struct report *report)
{
    struct run *run = report->run;
    size_t row_count = 0;
    const struct message_size_row *rows = run_rows(run, LEDGER_MESSAGE_SIZES, &row_count);
    const uint64_t *counts = run_totals(run, LEDGER_MESSAGE_SIZES, COLUMN_COUNT);
    uint64_t *smallness = run_allocate(run, row_count, sizeof *smallness);
    uint64_t most = 0;
    for (size_t i = 0; i < row_count; i++) {
        smallness[i] = counts[i] ? UINT64_MAX - rows[i].min_bytes : 0;
        most = max_u64(most, counts[i]);
    }
    size_t count = 0;
    const size_t *order = run_ranking(run, smallness, row_count, &count);
    if (!most)
        return;
    print_heading(&report->terminal, "Message sizes");
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 0, "From bytes");
    table_column(&table, 0, "To bytes");
    table_column(&table, 0, "Messages");
    table_column(&table, 0, "<");
    char bar[BAR_WIDTH];
    memset(bar, '#', sizeof bar);
    for (size_t i = 0; i < count; i++) {
        table_number(&table, rows[order[i]].min_bytes);
        table_number(&table, rows[order[i]].max_bytes);
        table_number(&table, counts[order[i]]);
        table_cell(&table, "%.*s", 1 + (int)((BAR_WIDTH - 1.0) * counts[order[i]] / most), bar);
    }
    table_print(&table);
}

void print_traffic(struct report *report)
{
    print_calls(report, true);
    if (report->is_summary)
        return;
    print_calls(report, false);
    print_pairs(report);
    print_sizes(report);
}
