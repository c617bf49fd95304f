// `mpigrind diff`: changes in cost and in findings between two runs. Causes are matched as a baseline matches them.
#include <stdlib.h>

#include "aggregate/causes/baseline.h"
#include "aggregate/commands/command.h"
#include "aggregate/query/efficiency.h"
#include "aggregate/report/changes.h"

enum { EXIT_GATE_FAILED = 1 };
enum { OLD, NEW, RUNS };

struct comparison {
    struct run runs[RUNS];
    struct report report; // of the new run
    struct baseline old_causes;
    bool has_profile, gates_path;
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

static uint64_t gated_cost(const struct comparison *comparison, struct run *run)
{
    if (comparison->gates_path)
        return run_efficiency(run).critical_path;
    return comparison->has_profile ? run_event_total(run, run_event(run, event_name(&comparison->report))) : 0;
}

static bool passes_gate(struct comparison *comparison, size_t new_errors, const double *limit)
{
    struct report *report = &comparison->report;
    struct run_outcome outcome = run_outcome(report->run);
    bool incomplete = outcome.incomplete_ranks || outcome.losses;
    uint64_t before = gated_cost(comparison, &comparison->runs[OLD]), after = gated_cost(comparison, report->run);
    bool costs_more = limit && after > before && 100.0L * (after - before) > (long double)*limit * before;
    terminal_gap(&report->terminal);
    if (costs_more)
        print_text(&report->terminal, STYLE_ERROR, 0, "Failed: %s rose by more than %g%%.",
                   comparison->gates_path ? "the critical path" : event_name(report), *limit);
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
        print_total_changes(&comparison->report, &comparison->runs[OLD]);
        print_parallel_changes(&comparison->report, &comparison->runs[OLD]);
        print_function_changes(&comparison->report, &comparison->runs[OLD]);
    }
    return passes_gate(comparison, print_new_causes(comparison), limit);
}

static bool choose_cost(struct comparison *comparison, const char *event, char **error)
{
    comparison->has_profile = comparison->runs[NEW].event_count || event;
    comparison->gates_path = event && equal(event, "critical-path");
    for (const struct run *run = comparison->runs; comparison->gates_path && run < comparison->runs + RUNS; run++)
        if (!run_efficiency(run).critical_path)
            return fail(error, "%s has no critical path, which needs every rank of an MPI job to be counted",
                        run->path);
    return !comparison->has_profile || command_find_event(&comparison->runs[NEW], comparison->gates_path ? NULL : event,
                                                          &comparison->report.event, error);
}

int diff_main(int argc, char **argv)
{
    const char *limit_text = NULL;
    const char *event = NULL;
    const char *top_text = NULL;
    const struct flag flags[] = {
        {"--fail-above", "=PERCENT", &limit_text, "also exit 1 if the total rose by more"},
        {"--event", "=EVENT", &event, "the cost to compare (default Ir), or critical-path"},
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
        comparison.report.top = top >= 1 && top < UINT32_MAX ? (size_t)top : SIZE_MAX;
        if (check_models(runs, &error) && choose_cost(&comparison, event, &error))
            passes = compare(&comparison, limit_text ? &limit : NULL);
        report_close(&comparison.report);
        command_close_run(&runs[NEW], &error);
    }
    command_close_run(&runs[OLD], &error);
    baseline_free(&comparison.old_causes);
    status = command_status(error);
    return status ? status : passes ? 0 : EXIT_GATE_FAILED;
}
