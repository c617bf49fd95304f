// `mpigrind report --html`: the page's files, built into the program, around one JSON value. Ranks are binned and
// cheap contexts dropped, so the size of the page does not grow with the job.
#include <stdlib.h>

#include "aggregate/export/formats.h"
#include "aggregate/html/page_data.h"
#include "aggregate/report/report.h"

#define FILE_OF(name) ".incbin \"" PAGE_FOLDER "/" name "\"\n"
#define EMBED(name, files)                                                                                             \
    extern const char name[] __attribute__((visibility("hidden"))); /* NOLINT(bugprone-macro-parentheses) */           \
    __asm__(".pushsection .rodata\n" #name ": " files ".byte 0\n.popsection")

EMBED(page_markup, FILE_OF("page.html"));
EMBED(page_style, FILE_OF("page.css"));
// clang-format off
EMBED(page_script, FILE_OF("base.js") FILE_OF("address.js") FILE_OF("tables.js") FILE_OF("findings.js")
    FILE_OF("costs.js") FILE_OF("function.js") FILE_OF("flames.js") FILE_OF("maps.js") FILE_OF("heap.js")
    FILE_OF("timeline.js") FILE_OF("main.js"));
// clang-format on

enum {
    MAX_BINS = 128,
    HEAT_ROWS = 20,
    TABLE_ROWS_PER_COLUMN = 1000,
    SMALLEST_CONTEXT_SHARE = 4000,
    MAX_FLAME_DEPTH = 200
};

struct page {
    struct run *run;
    struct json json;
    size_t ranks_per_bin, bin_count; // over all of the run's ranks
    bool *is_function_listed;
};

static void write_section_text(struct page *page, const char *key, void (*print)(struct report *report))
{
    struct text text;
    struct report report = report_open(page->run, text_open(&text));
    print(&report);
    report_close(&report);
    json_text(&page->json, key, text_close(&text));
    free(text.bytes);
}

static void write_events(struct page *page)
{
    struct json *json = &page->json;
    json_open(json, "events", '[');
    for (size_t event = 0; event < page->run->event_count; event++) {
        json_open(json, NULL, '{');
        json_text(json, "name", page->run->events[event]);
        json_text(json, "meaning", event_meaning(page->run->events[event]));
        json_count(json, "total", run_event_total(page->run, event));
        json_close(json, '}');
    }
    json_close(json, ']');
}

// The rows that are among the greatest in any column.
static bool *leading_rows(struct run *run, enum ledger_id id)
{
    size_t row_count = run_row_count(run, id);
    bool *is_leading = run_allocate(run, row_count, sizeof *is_leading);
    for (size_t column = 0; column < event_column(id, run->event_count); column++) {
        size_t count = 0;
        const size_t *order = run_ranking(run, run_totals(run, id, column), row_count, &count);
        for (size_t i = 0; i < min_u64(count, TABLE_ROWS_PER_COLUMN); i++)
            is_leading[order[i]] = true;
    }
    return is_leading;
}

static void write_row_totals(struct page *page, enum ledger_id id, size_t row)
{
    json_open(&page->json, "totals", '[');
    for (size_t column = 0; column < event_column(id, page->run->event_count); column++)
        json_count(&page->json, NULL, run_totals(page->run, id, column)[row]);
    json_close(&page->json, ']');
}

// In depth-first order: [depth, function, inclusive cost of each event...].
static void write_contexts(struct page *page)
{
    struct run *run = page->run;
    struct call_tree tree = run_call_tree(run, 0);
    const uint64_t *inclusive[MAX_EVENTS];
    uint64_t smallest[MAX_EVENTS];
    for (size_t event = 0; event < run->event_count; event++) {
        inclusive[event] = run_context_inclusive(run, event);
        smallest[event] = run_event_total(run, event) / SMALLEST_CONTEXT_SHARE;
    }
    size_t depth = 0;
    bool is_kept = false;
    for (int64_t node = tree.first_root; node != NO_ROW; node = call_tree_next(&tree, node, is_kept, &depth)) {
        uint64_t values[2 + MAX_EVENTS] = {depth, tree.contexts[node].function};
        is_kept = false;
        for (size_t event = 0; event < run->event_count; event++) {
            values[2 + event] = inclusive[event][node];
            is_kept |= inclusive[event][node] > smallest[event] && depth < MAX_FLAME_DEPTH;
        }
        if (is_kept) {
            page->is_function_listed[tree.contexts[node].function] = true;
            json_counts(&page->json, NULL, values, 2 + run->event_count);
        }
    }
}

// What each function has, which may be more than the page holds.
struct function_facts {
    size_t callers, callees;
    bool has_lines;
};

// Those between listed functions: [caller, callee, calls, inclusive cost of each event...].
static void write_edges(struct page *page, struct function_facts *facts)
{
    struct run *run = page->run;
    size_t count = 0;
    const struct edge_row *edges = run_rows(run, LEDGER_EDGES, &count);
    size_t columns = event_column(LEDGER_EDGES, run->event_count);
    json_open(&page->json, "edges", '[');
    for (size_t row = 0; row < count; row++) {
        uint64_t values[2 + MAX_COLUMNS] = {edges[row].caller, edges[row].callee};
        bool is_used = false;
        for (size_t column = 0; column < columns; column++) {
            values[2 + column] = run_totals(run, LEDGER_EDGES, column)[row];
            is_used |= values[2 + column] != 0;
        }
        facts[edges[row].caller].callees += is_used;
        facts[edges[row].callee].callers += is_used;
        if (is_used && page->is_function_listed[edges[row].caller] && page->is_function_listed[edges[row].callee])
            json_counts(&page->json, NULL, values, 2 + columns);
    }
    json_close(&page->json, ']');
}

static void write_functions(struct page *page)
{
    struct run *run = page->run;
    struct json *json = &page->json;
    struct function_facts *facts = run_allocate(run, run->function_count, sizeof *facts);
    write_edges(page, facts);
    size_t line_count = 0;
    const struct line_row *lines = run_rows(run, LEDGER_LINES, &line_count);
    for (size_t i = 0; i < line_count; i++)
        if (lines[i].function != NO_ROW)
            facts[lines[i].function].has_lines = true;
    json_open(json, "functions", '[');
    for (size_t function = 0; function < run->function_count; function++) {
        const struct function_row *row = &run->functions[function];
        if (!page->is_function_listed[function])
            continue;
        json_open(json, NULL, '{');
        json_count(json, "id", function);
        json_text(json, "name", row->name);
        json_text(json, "home", base_name(row->file[0] ? row->file : row->object));
        json_text(json, "object", base_name(row->object));
        json_count(json, "callerCount", facts[function].callers);
        json_count(json, "calleeCount", facts[function].callees);
        json_bool(json, "hasLines", facts[function].has_lines);
        write_row_totals(page, LEDGER_FUNCTIONS, function);
        json_open(json, "spreads", '[');
        for (size_t event = 0; event < run->event_count; event++) {
            struct spread spread = run_spread(run, LEDGER_FUNCTIONS, self_column(event));
            json_counts(json, NULL, (uint64_t[]){spread.min[function], spread.max[function], spread.max_rank[function]},
                        3);
        }
        json_close(json, ']');
        json_close(json, '}');
    }
    json_close(json, ']');
}

struct binning {
    const struct page *page;
    const size_t *functions;
    size_t function_count;
    const struct message_row *targets;
    uint64_t *cells;
};

// A bin shows its busiest rank, so that one straggler is not averaged away.
static void bin_functions(const struct rank_values *rank, void *context)
{
    struct binning *binning = context;
    for (size_t i = 0; i < binning->function_count; i++) {
        uint64_t *cell = &binning->cells[i * binning->page->bin_count + rank->rank / binning->page->ranks_per_bin];
        *cell = max_u64(*cell, rank->values[binning->functions[i]]);
    }
}

static void write_heat_map(struct page *page, size_t event)
{
    struct run *run = page->run;
    struct binning binning = {.page = page, .cells = run_allocate(run, HEAT_ROWS * page->bin_count, sizeof(uint64_t))};
    binning.functions = run_ranking(run, run_totals(run, LEDGER_FUNCTIONS, self_column(event)), run->function_count,
                                    &binning.function_count);
    binning.function_count = min_u64(binning.function_count, HEAT_ROWS);
    run_visit(run, LEDGER_FUNCTIONS, self_column(event), bin_functions, &binning);
    json_open(&page->json, NULL, '[');
    for (size_t i = 0; i < binning.function_count; i++) {
        json_open(&page->json, NULL, '{');
        json_count(&page->json, "function", binning.functions[i]);
        json_counts(&page->json, "bins", binning.cells + i * page->bin_count, page->bin_count);
        json_close(&page->json, '}');
    }
    json_close(&page->json, ']');
}

static void bin_messages(const struct rank_values *rank, void *context)
{
    struct binning *binning = context;
    const struct page *page = binning->page;
    for (size_t i = 0; i < rank->count; i++) {
        uint64_t to = binning->targets[rank->rows[i]].to;
        if (to < page->run->rank_count)
            binning->cells[rank->rank / page->ranks_per_bin * page->bin_count + to / page->ranks_per_bin] +=
                rank->values[i];
    }
}

static void write_matrix(struct page *page, const char *key, size_t column)
{
    size_t count = 0;
    size_t cell_count = page->bin_count * page->bin_count;
    struct binning binning = {.page = page,
                              .targets = run_rows(page->run, LEDGER_MESSAGES, &count),
                              .cells = run_allocate(page->run, cell_count, sizeof(uint64_t))};
    run_visit(page->run, LEDGER_MESSAGES, column, bin_messages, &binning);
    json_counts(&page->json, key, binning.cells, count ? cell_count : 0);
}

static void write_labelled_rows(struct page *page, const char *key, enum ledger_id id)
{
    struct run *run = page->run;
    size_t count = 0;
    const void *rows = run_rows(run, id, &count);
    const bool *is_leading = leading_rows(run, id);
    json_open(&page->json, key, '[');
    for (size_t row = 0; row < count; row++) {
        if (!is_leading[row])
            continue;
        json_open(&page->json, NULL, '{');
        if (id == LEDGER_DATA) {
            const struct data_row *data = (const struct data_row *)rows + row;
            json_text(&page->json, "name", data->name);
            json_text(&page->json, "home", data->kind);
        } else {
            const struct mpi_call_row *call = (const struct mpi_call_row *)rows + row;
            json_text(&page->json, "name", run->functions[call->function].name);
            json_text(&page->json, "home",
                      call->line ? intern_format(&run->texts, "%s:%ld", base_name(call->file), call->line)
                                 : call->caller);
        }
        write_row_totals(page, id, row);
        json_close(&page->json, '}');
    }
    json_close(&page->json, ']');
}

static void write_data(struct run *run, size_t event, FILE *stream)
{
    struct page page = {.run = run, .json.stream = stream, .is_function_listed = leading_rows(run, LEDGER_FUNCTIONS)};
    struct json *json = &page.json;
    page.ranks_per_bin = (run->rank_count + MAX_BINS - 1) / MAX_BINS;
    page.bin_count = (run->rank_count + page.ranks_per_bin - 1) / page.ranks_per_bin;
    json_open(json, NULL, '{');
    json_text(json, "tool", run->tool);
    json_count(json, "event", event);
    json_count(json, "rankCount", run->rank_count);
    json_count(json, "countedRanks", run->counted);
    json_count(json, "ranksPerBin", page.ranks_per_bin);
    json_count(json, "binCount", page.bin_count);
    write_section_text(&page, "overview", print_overview);
    write_section_text(&page, "endings", print_endings);
    write_section_text(&page, "notes", print_notes);
    write_section_text(&page, "rates", print_rates_and_cache_use);
    write_section_text(&page, "parts", print_parts);
    write_section_text(&page, "legend", print_legend);
    write_events(&page);
    write_section_text(&page, "goneEntries", print_gone_entries);
    write_section_text(&page, "noFindings", print_lack_of_findings);
    write_section_text(&page, "efficiency", print_efficiency);
    write_section_text(&page, "elapsedTime", print_elapsed_time);
    write_section_text(&page, "waits", print_waits);
    write_section_text(&page, "criticalPath", print_critical_path);
    write_section_text(&page, "heapTables", print_heap);
    write_page_heap(json, run);
    write_page_timeline(json, run);
    write_page_causes(json, run);
    json_open(json, "contexts", '[');
    if (run->event_count)
        write_contexts(&page);
    json_close(json, ']');
    write_functions(&page);
    write_page_sources(json, run, page.is_function_listed);
    json_open(json, "heat", '[');
    for (size_t i = 0; i < run->event_count; i++)
        write_heat_map(&page, i);
    json_close(json, ']');
    json_count(json, "bytesSent", run_sum(run, LEDGER_MPI_CALLS, COLUMN_BYTES_SENT));
    write_matrix(&page, "messageCounts", COLUMN_COUNT);
    write_matrix(&page, "messageBytes", COLUMN_BYTES);
    write_labelled_rows(&page, "data", LEDGER_DATA);
    write_labelled_rows(&page, "mpiCalls", LEDGER_MPI_CALLS);
    json_close(json, '}');
}

void write_html_report(struct run *run, size_t event, FILE *stream)
{
    fprintf(stream, "%s<style>\n%s</style>\n<script id=\"run\" type=\"application/json\">", page_markup, page_style);
    write_data(run, event, stream);
    fprintf(stream, "</script>\n<script>\n\"use strict\";\n%s</script>\n", page_script);
}
