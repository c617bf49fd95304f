// `mpigrind report`: chooses the sections, or the JSON or HTML form.
#include "aggregate/report/report.h"

#include <stdlib.h>

#include "aggregate/commands/command.h"
#include "common/formats/number.h"

struct request {
    struct run_choice choice;
    const char *json, *html, *cause, *sort, *event, *top, *function, *phase, *thread;
    const char *callers, *callees, *by_rank, *tree, *annotate, *threshold;
};

static bool asks_for_details(const struct request *request)
{
    return request->callers || request->callees || request->by_rank || request->tree || request->annotate;
}

static bool check_request(const struct request *request, char **error)
{
    if ((request->phase || request->thread) &&
        (request->callers || request->callees || request->tree || request->annotate || request->json || request->html))
        return fail(error, "--phase and --thread work with the function table and --by-rank only");
    if ((request->json || request->html) && (asks_for_details(request) || request->function))
        return fail(
            error,
            "--json and --html hold the whole run, and can be narrowed only by --rank and the filters on findings");
    return true;
}

static bool choose_order(struct report *report, const struct request *request, char **error)
{
    static const char *const orders[] = {[ORDER_SELF] = "self",
                                         [ORDER_INCLUSIVE] = "inclusive",
                                         [ORDER_CALLS] = "calls",
                                         [ORDER_IMBALANCE] = "imbalance"};
    const char *event = request->event ? request->event : request->sort;
    for (size_t order = 0; request->sort && order < COUNT_OF(orders); order++) {
        if (equal(request->sort, orders[order])) {
            report->order = order;
            event = request->event;
        }
    }
    if (request->event && request->sort && event == request->event && !equal(request->sort, orders[report->order]))
        return fail(error, "with --event, --sort is self, inclusive, calls or imbalance");
    bool needs_profile = event || request->function || asks_for_details(request);
    return !needs_profile || command_find_event(report->run, event, &report->event, error);
}

static bool no_function(const char *pattern, char **error)
{
    return fail(error, "no function that ran is named '%s'; wildcards such as '*%s*' work", pattern, pattern);
}

static bool print_details(struct report *report, const struct request *request, char **error)
{
    double threshold = 1;
    if (!command_number("--threshold", request->threshold, &threshold, error))
        return false;
    if (request->callers && !print_neighbours(report, request->callers, true))
        return no_function(request->callers, error);
    if (request->callees && !print_neighbours(report, request->callees, false))
        return no_function(request->callees, error);
    if (request->by_rank && !print_by_rank(report, request->by_rank))
        return no_function(request->by_rank, error);
    if (request->tree && !print_call_tree(report, *request->tree ? request->tree : NULL, threshold / 100))
        return *request->tree ? no_function(request->tree, error) : fail(error, "the run has no call tree");
    if (request->annotate && !print_annotated_sources(report, *request->annotate ? request->annotate : NULL,
                                                      request->choice.source_folder, threshold / 100))
        return fail(error, "no source line%s%s has any %s; lines need code that was compiled with -g",
                    *request->annotate ? " in " : "", request->annotate, event_name(report));
    return true;
}

static bool has_function(const struct run *run, const char *pattern)
{
    for (size_t function = 0; function < run->function_count; function++)
        if (function_matches(pattern, run->functions[function].name))
            return true;
    return false;
}

static bool print_sections(struct report *report, const struct request *request, char **error)
{
    if (asks_for_details(request))
        return print_details(report, request, error);
    if (request->function && !has_function(report->run, request->function))
        return no_function(request->function, error);
    bool is_whole = !request->function && !request->phase && !request->thread;
    print_overview(report);
    if (request->phase)
        print_text(&report->terminal, STYLE_PLAIN, 0, "Showing only phase %s.", request->phase);
    if (request->thread)
        print_text(&report->terminal, STYLE_PLAIN, 0, "Showing only thread %s.", request->thread);
    print_endings(report);
    if (is_whole)
        print_findings(report);
    if (is_whole && run_is_filtered(report->run))
        return true;
    print_notes(report);
    if (is_whole) {
        print_efficiency(report);
        print_elapsed_time(report);
    }
    print_functions(report);
    if (!request->function)
        print_events(report);
    if (is_whole) {
        print_parts(report);
        print_heap(report);
        print_waits(report);
        print_critical_path(report);
        print_traffic(report);
    }
    print_legend(report);
    return true;
}

static bool choose_cause(struct report *report, const char *text, char **error)
{
    size_t count = 0;
    long number = 0;
    const char *rest = text + (*text == '#');
    run_all_causes(report->run, &count);
    if (!take_number(&rest, &number) || *rest || number < 1 || (size_t)number > count)
        return fail(error, "there is no cause '%s'; the run has %zu, numbered from 1", text, count);
    report->run->filter.cause = number;
    report->is_unfolded = true;
    return true;
}

static bool answer(struct report *report, const struct request *request, char **error)
{
    struct run *run = report->run;
    double top = report->top;
    if (!command_number("--top", request->top, &top, error) || !choose_order(report, request, error) ||
        (request->cause && !choose_cause(report, request->cause, error)) ||
        ((request->phase || request->thread) && !run_choose_parts(run, request->phase, request->thread, error)))
        return false;
    report->top = top >= 1 && top < UINT32_MAX ? (size_t)top : SIZE_MAX;
    report->pattern = request->function;
    if (request->html && !command_write(run, write_html_report, report->event, request->html, error))
        return false;
    if (request->json)
        return command_write(run, write_json_report, report->event, NULL, error);
    return request->html || print_sections(report, request, error);
}

static bool report_on(struct run *run, const void *request, char **error)
{
    struct report report = report_open(run, stdout);
    bool is_answered = answer(&report, request, error);
    report_close(&report);
    return is_answered;
}

int report_main(int argc, char **argv)
{
    struct request request = {0};
    const struct flag flags[] = {
        {"--json", "", &request.json, "print everything as JSON"},
        {"--html", "=FILE", &request.html, "write one self-contained web page"},
        RUN_CHOICE_FLAGS(request.choice),
        {"--cause", "=NUMBER", &request.cause, "show every call path and frame of one cause"},
        {"--sort", "=KEY", &request.sort, "an event such as D1mr, or inclusive, calls or imbalance"},
        {"--event", "=EVENT", &request.event, "the event that tables show (default Ir)"},
        {"--top", "=N", &request.top, "rows in each table (default 20; 0 is all)"},
        {"--function", "=NAME", &request.function, "list only these functions; NAME may hold wildcards"},
        {"--phase", "=PHASE", &request.phase, "count only one dump, by its number or name"},
        {"--thread", "=N", &request.thread, "count only one thread of --separate-threads=yes"},
        {"--callers", "=NAME", &request.callers, "show who calls a function"},
        {"--callees", "=NAME", &request.callees, "show what a function calls"},
        {"--by-rank", "=NAME", &request.by_rank, "show a function's cost on each rank"},
        {"--tree", "[=NAME]", &request.tree, "show the call tree, or the part below a function"},
        {"--annotate", "[=FILE]", &request.annotate, "show source files with the cost of each line"},
        {"--threshold", "=PERCENT", &request.threshold, "the least that --tree and --annotate show (default 1)"},
        {0},
    };
    const struct command command = {"report RUN [options]",
                                    "Shows a run's findings and profile. RUN is an .h5 file, or a run directory,\n"
                                    "which is merged if need be.",
                                    1, 1, flags};
    int status = command_parse(&command, &argc, argv);
    if (status != KEEP_GOING)
        return status;
    char *error = NULL;
    return check_request(&request, &error) ? command_answer(argv[0], &request.choice, report_on, &request)
                                           : command_status(error);
}
