// Who calls whom: a function's callers and callees, and the call tree.
#include "aggregate/report/report.h"

enum { MAX_INDENTED_DEPTH = 24 };

static void start_call_table(struct report *report, struct table *table, bool has_self)
{
    *table = (struct table){.terminal = &report->terminal};
    table_column(table, 0, "Inclusive %s", event_name(report));
    table_column(table, 1, "%%");
    if (has_self)
        table_column(table, 3, "Self");
    table_column(table, 2, "Calls");
    table_column(table, 0, "<Function");
}

static void print_neighbours_of(struct report *report, int64_t function, bool callers)
{
    struct run *run = report->run;
    size_t edge_count = 0;
    const struct edge_row *edges = run_rows(run, LEDGER_EDGES, &edge_count);
    const uint64_t *calls = run_totals(run, LEDGER_EDGES, COLUMN_CALLS);
    const uint64_t *costs = run_totals(run, LEDGER_EDGES, event_column(LEDGER_EDGES, report->event));
    uint64_t *weights = run_allocate(run, edge_count, sizeof *weights);
    for (size_t i = 0; i < edge_count; i++)
        if ((callers ? edges[i].callee : edges[i].caller) == function)
            weights[i] = costs[i] + (calls[i] > 0);
    size_t count = 0;
    const size_t *order = run_ranking(run, weights, edge_count, &count);
    uint64_t inclusive = run_totals(run, LEDGER_FUNCTIONS, inclusive_column(report->event))[function];
    print_heading(&report->terminal, "%s of %s, which has %s self and %s inclusive %s%s",
                  callers ? "Callers" : "Callees", function_label(report, function),
                  with_commas(run_totals(run, LEDGER_FUNCTIONS, self_column(report->event))[function]).text,
                  with_commas(inclusive).text, event_name(report), count ? "" : ": none");
    if (!count)
        return;
    struct table table;
    start_call_table(report, &table, false);
    for (size_t i = 0; i < rows_shown(report, count); i++) {
        table_number(&table, costs[order[i]]);
        table_share(&table, costs[order[i]], inclusive);
        table_number(&table, calls[order[i]]);
        table_cell(&table, "%s", function_label(report, callers ? edges[order[i]].caller : edges[order[i]].callee));
    }
    table_print(&table);
    print_rows_left_out(report, count);
}

bool print_neighbours(struct report *report, const char *pattern, bool callers)
{
    struct run *run = report->run;
    const uint64_t *inclusive = run_totals(run, LEDGER_FUNCTIONS, inclusive_column(report->event));
    uint64_t *weights = run_allocate(run, run->function_count, sizeof *weights);
    for (size_t function = 0; function < run->function_count; function++)
        if (function_matches(pattern, run->functions[function].name))
            weights[function] = inclusive[function] + 1;
    size_t count = 0;
    const size_t *order = run_ranking(run, weights, run->function_count, &count);
    for (size_t i = 0; i < rows_shown(report, count); i++)
        print_neighbours_of(report, order[i], callers);
    print_rows_left_out(report, count);
    return count > 0;
}

// `root` and what lies below it, as far as the cost is at least `smallest`.
static void add_subtree(struct report *report, struct table *table, const struct call_tree *tree, int64_t root,
                        uint64_t total, double smallest)
{
    struct run *run = report->run;
    const uint64_t *self = run_totals(run, LEDGER_CONTEXTS, event_column(LEDGER_CONTEXTS, report->event));
    const uint64_t *calls = run_totals(run, LEDGER_CONTEXTS, COLUMN_CALLS);
    size_t depth = 1;
    int64_t node = root;
    do {
        bool is_shown = node == root || tree->inclusive[node] >= smallest;
        if (is_shown) {
            table_number(table, tree->inclusive[node]);
            table_share(table, tree->inclusive[node], total);
            table_number(table, self[node]);
            table_number(table, calls[node]);
            table_cell(table, "%*s%s%s", (int)min_u64(depth - 1, MAX_INDENTED_DEPTH), "",
                       depth - 1 > MAX_INDENTED_DEPTH ? intern_format(&run->texts, "[%zu] ", depth - 1) : "",
                       function_label(report, tree->contexts[node].function));
        }
        node = call_tree_next(tree, node, is_shown, &depth);
    } while (node != NO_ROW && depth != 1 && tree->contexts[node].parent >= root);
}

bool print_call_tree(struct report *report, const char *pattern, double threshold)
{
    struct run *run = report->run;
    struct call_tree tree = run_call_tree(run, report->event);
    bool *is_wanted = run_allocate(run, run->function_count, sizeof *is_wanted);
    for (size_t function = 0; function < run->function_count; function++)
        is_wanted[function] = !pattern || function_matches(pattern, run->functions[function].name);
    uint64_t *weights = run_allocate(run, tree.count, sizeof *weights);
    uint64_t shown_total = 0;
    size_t depth = 0;
    for (int64_t node = tree.first_root; node != NO_ROW; node = call_tree_next(&tree, node, !weights[node], &depth)) {
        if (is_wanted[tree.contexts[node].function]) {
            weights[node] = tree.inclusive[node] + 1;
            shown_total += tree.inclusive[node];
        }
    }
    size_t count = 0;
    const size_t *roots = run_ranking(run, weights, tree.count, &count);
    if (!count)
        return false;
    print_heading(&report->terminal, "Call tree by %s (%s), down to %g%% of its cost", event_name(report),
                  event_meaning(event_name(report)), 100 * threshold);
    struct table table;
    start_call_table(report, &table, true);
    uint64_t total = run_event_total(run, report->event);
    for (size_t i = 0; i < count && (!i || tree.inclusive[roots[i]] >= threshold * shown_total); i++)
        add_subtree(report, &table, &tree, roots[i], total, threshold * shown_total);
    table_print(&table);
    return true;
}
