// `mpigrind diff`: changes in cost and in findings between two runs. Edits move addresses and lines, so functions
// are matched by name, and causes as a baseline matches them.
#include <stdlib.h>

#include "aggregate/causes/baseline.h"
#include "aggregate/commands/command.h"
#include "aggregate/report/report.h"

enum { EXIT_GATE_FAILED = 1 };
enum { OLD, NEW, RUNS };

struct comparison {
    struct run runs[RUNS];
    struct report report; // of the new run
    struct baseline old_causes;
    bool has_profile;
};

static const char *cache_model(const struct run *run, size_t rank)
{
    return run->ranks[rank].has_counts ? run->ranks[rank].cache_model : NULL;
}

// A model that `run` has and `other` lacks, or NULL.
static const char *unshared_cache_model(const struct run *run, const struct run *other)
{
    struct interner models = {0};
    for (size_t rank = 0; rank < other->rank_count; rank++)
        if (cache_model(other, rank))
            intern_text(&models, cache_model(other, rank));
    size_t known = models.entries.count;
    const char *unshared = NULL;
    for (size_t rank = 0; known && !unshared && rank < run->rank_count; rank++)
        if (cache_model(run, rank) && intern(&models, cache_model(run, rank), strlen(cache_model(run, rank))) >= known)
            unshared = cache_model(run, rank);
    interner_clear(&models);
    return unshared;
}

static bool check_models(const struct run runs[RUNS], char **error)
{
    // Those two differ only in their events, which are checked next.
    const char *tools[RUNS];
    for (int i = OLD; i < RUNS; i++)
        tools[i] = equal(runs[i].tool, "cachegrind") ? "callgrind" : runs[i].tool;
    if (!equal(tools[OLD], tools[NEW]))
        return fail(error, "cannot compare runs made with different tools, %s and %s", runs[OLD].tool, runs[NEW].tool);
    for (int i = OLD; i < RUNS; i++)
        for (size_t event = 0; event < runs[i].event_count; event++)
            if (run_event(&runs[!i], runs[i].events[event]) == NO_ROW)
                return fail(error, "cannot compare runs made with different models: only %s counts %s", runs[i].path,
                            runs[i].events[event]);
    for (int i = OLD; i < RUNS; i++) {
        const char *model = unshared_cache_model(&runs[i], &runs[!i]);
        if (model)
            return fail(error,
                        "cannot compare runs made with different cache models: only %s has '%s'; give both the same "
                        "--I1, --D1 and --LL",
                        runs[i].path, model);
    }
    return true;
}

static void add_change_cells(struct table *table, uint64_t before, uint64_t after)
{
    table_number(table, before);
    table_number(table, after);
    table_cell(table, "%s%s",
               after > before   ? "+"
               : after < before ? "-"
                                : "",
               with_commas(after > before ? after - before : before - after).text);
    if (before)
        table_cell(table, "%+.2f%%", 100 * ((double)after - (double)before) / before);
    else
        table_cell(table, "%s", after ? "new" : "-");
}

static struct table start_change_table(struct report *report, const char *subject)
{
    struct table table = {.terminal = &report->terminal};
    table_column(&table, 2, "Before");
    table_column(&table, 1, "After");
    table_column(&table, 0, "Change");
    table_column(&table, 0, "%%");
    table_column(&table, 0, "<%s", subject);
    return table;
}

static uint64_t total_of(struct run *run, const char *event)
{
    return run_event_total(run, run_event(run, event));
}

static void print_totals(struct comparison *comparison)
{
    struct run *runs = comparison->runs;
    print_heading(&comparison->report.terminal, "Totals over all ranks");
    struct table table = start_change_table(&comparison->report, "Event");
    for (size_t i = 0; i < runs[NEW].event_count; i++) {
        const char *event = runs[NEW].events[i];
        add_change_cells(&table, total_of(&runs[OLD], event), total_of(&runs[NEW], event));
        table_cell(&table, "%s (%s)", event, event_meaning(event));
    }
    table_print(&table);
}

static void print_function_changes(struct comparison *comparison)
{
    struct report *report = &comparison->report;
    size_t limit = comparison->runs[OLD].function_count + comparison->runs[NEW].function_count;
    struct interner names = {0};
    uint64_t *costs[RUNS];
    for (int i = OLD; i < RUNS; i++) {
        struct run *run = &comparison->runs[i];
        costs[i] = run_allocate(run, limit, sizeof(uint64_t));
        const uint64_t *self = run_totals(run, LEDGER_FUNCTIONS, self_column(run_event(run, event_name(report))));
        for (size_t function = 0; function < run->function_count; function++)
            costs[i][intern(&names, run->functions[function].name, strlen(run->functions[function].name))] +=
                self[function];
    }
    uint64_t *changes = run_allocate(report->run, limit, sizeof *changes);
    for (size_t i = 0; i < limit; i++)
        changes[i] = max_u64(costs[OLD][i], costs[NEW][i]) - min_u64(costs[OLD][i], costs[NEW][i]);
    size_t count = 0;
    const size_t *order = run_ranking(report->run, changes, names.entries.count, &count);
    print_heading(&report->terminal, "Functions whose self %s changed%s", event_name(report), count ? "" : ": none");
    if (count) {
        struct table table = start_change_table(report, "Function");
        for (size_t i = 0; i < rows_shown(report, count); i++) {
            add_change_cells(&table, costs[OLD][order[i]], costs[NEW][order[i]]);
            table_cell(&table, "%s", short_name(&report->terminal, interned_text(&names, order[i])));
        }
        table_print(&table);
        print_rows_left_out(report, count);
    }
    interner_clear(&names);
}

// Returns how many new errors there are.
static size_t print_new_causes(struct comparison *comparison)
{
    struct report *report = &comparison->report;
    struct baseline *old = &comparison->old_causes;
    old->path = comparison->runs[OLD].path;
    baseline_add_run(old, &comparison->runs[OLD]);
    baseline_apply(old, report->run);
    struct causes causes = run_causes(report->run);
    size_t new_count = count_new_causes(&causes), in_both = causes.count - new_count;
    print_heading(&report->terminal, "Findings by cause: %zu new, %zu gone, %zu in both", new_count,
                  old->entries.count - in_both, in_both);
    for (size_t i = 0; i < new_count; i++)
        print_cause(report, &causes, &causes.items[i]);
    print_gone_entries(report);
    return run_outcome(report->run).errors;
}

static bool passes_gate(struct comparison *comparison, size_t new_errors, const double *limit)
{
    struct report *report = &comparison->report;
    struct run_outcome outcome = run_outcome(report->run);
    bool incomplete = outcome.incomplete_ranks || outcome.losses;
    uint64_t before = comparison->has_profile ? total_of(&comparison->runs[OLD], event_name(report)) : 0;
    uint64_t after = comparison->has_profile ? total_of(&comparison->runs[NEW], event_name(report)) : 0;
    bool costs_more = limit && after > before && 100.0L * (after - before) > (long double)*limit * before;
    terminal_gap(&report->terminal);
    if (costs_more)
        print_text(&report->terminal, STYLE_ERROR, 0, "Failed: %s rose by more than %g%%.", event_name(report), *limit);
    if (new_errors)
        print_text(&report->terminal, STYLE_ERROR, 0, "Failed: %zu new error%s.", new_errors, plural(new_errors));
    if (incomplete)
        print_text(&report->terminal, STYLE_ERROR, 0,
                   "Failed: the new run is incomplete, so its numbers prove nothing.");
    bool passes = !costs_more && !new_errors && !incomplete;
    if (passes)
        print_text(&report->terminal, STYLE_BOLD, 0, "Passed.");
    return passes;
}

// Returns false if the gate fails. `limit` may be NULL for any rise in cost.
static bool compare(struct comparison *comparison, const double *limit)
{
    struct terminal *terminal = &comparison->report.terminal;
    for (int i = OLD; i < RUNS; i++) {
        struct run_outcome outcome = run_outcome(&comparison->runs[i]);
        print_text(terminal, STYLE_PLAIN, 0, "%s %s, %zu rank%s%s",
                   i == OLD ? "Before:" : "After: ", comparison->runs[i].path, outcome.ranks, plural(outcome.ranks),
                   outcome.incomplete_ranks ? ", incomplete" : "");
    }
    if (comparison->has_profile) {
        print_totals(comparison);
        print_function_changes(comparison);
    }
    return passes_gate(comparison, print_new_causes(comparison), limit);
}

int diff_main(int argc, char **argv)
{
    const char *limit_text = NULL;
    const char *event = NULL;
    const char *top_text = NULL;
    const struct flag flags[] = {
        {"--fail-above", "=PERCENT", &limit_text, "also exit 1 if the total rose by more"},
        {"--event", "=EVENT", &event, "the cost to compare (default Ir)"},
        {"--top", "=N", &top_text, "functions to list (default 20; 0 is all)"},
        {0},
    };
    const struct command command = {"diff RUN_A RUN_B [--fail-above=PERCENT]",
                                    "Shows how cost changed from RUN_A to RUN_B, and the causes that are new.\n"
                                    "It exits with 1 on a new error, or if RUN_B is incomplete.\n"
                                    "Both must have been made with the same tool, events and cache model.",
                                    RUNS, RUNS, flags};
    int status = command_parse(&command, &argc, argv);
    if (status != KEEP_GOING)
        return status;
    char *error = NULL;
    struct comparison comparison = {0};
    struct run *runs = comparison.runs;
    comparison.report = report_open(&runs[NEW], stdout);
    double limit = 0;
    double top = comparison.report.top;
    if (!command_number("--fail-above", limit_text, &limit, &error) ||
        !command_number("--top", top_text, &top, &error) || !command_open_run(&runs[OLD], argv[OLD], NULL, &error))
        return command_status(error);
    bool passes = true;
    if (command_open_run(&runs[NEW], argv[NEW], NULL, &error)) {
        comparison.has_profile = runs[NEW].event_count || event;
        comparison.report.top = top >= 1 && top < UINT32_MAX ? (size_t)top : SIZE_MAX;
        if (check_models(runs, &error) &&
            (!comparison.has_profile || command_find_event(&runs[NEW], event, &comparison.report.event, &error)))
            passes = compare(&comparison, limit_text ? &limit : NULL);
        report_close(&comparison.report);
        command_close_run(&runs[NEW], &error);
    }
    command_close_run(&runs[OLD], &error);
    baseline_free(&comparison.old_causes);
    status = command_status(error);
    return status ? status : passes ? 0 : EXIT_GATE_FAILED;
}
