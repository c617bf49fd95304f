// What was run, how each rank ended, and all that the reader should know before trusting the numbers.
#include <stdlib.h>

#include "aggregate/query/losses.h"
#include "aggregate/report/report.h"
#include "aggregate/support/rank_groups.h"
#include "common/formats/record.h"

enum { MAX_GROUPS = 8 };

// Also frees them. A group that holds every rank is printed without its ranks, unless `always_name_ranks`.
static void print_groups(struct report *report, struct rank_groups *groups, enum style style, const char *prefix,
                         bool always_name_ranks)
{
    size_t limit = report->top == SIZE_MAX ? SIZE_MAX : MAX_GROUPS;
    for (size_t i = 0; i < groups->groups.count; i++) {
        struct rank_group *group = &groups->groups.items[i];
        if (i < limit && group->ranks.count == report->run->chosen.count && !always_name_ranks)
            print_text(&report->terminal, style, 0, "%s: %s", prefix, group->text);
        else if (i < limit)
            print_text(&report->terminal, style, 0, "%s on %s: %s", prefix, ranks_label(report, &group->ranks),
                       group->text);
    }
    if (groups->groups.count > limit)
        print_text(&report->terminal, STYLE_FAINT, 2, "%zu more like these; report --top=0 shows all.",
                   groups->groups.count - limit);
    rank_groups_free(groups);
}

static void print_rank_text(struct report *report, const char *title, size_t offset)
{
    struct rank_groups groups = {0};
    for (size_t i = 0; i < report->run->chosen.count; i++) {
        const struct rank_row *rank = &report->run->ranks[report->run->chosen.items[i]];
        const char *text = *(const char *const *)((const char *)rank + offset);
        if (text[0])
            join_group(&groups, text, text, rank->rank);
    }
    print_groups(report, &groups, STYLE_PLAIN, title, false);
}

static void print_cache_model(struct report *report)
{
    print_rank_text(report, "Cache model (bytes,ways,line)", offsetof(struct rank_row, cache_model));
    if (equal(report->run->tool, "memcheck") && run_event(report->run, "D1mr") != NO_ROW)
        print_text(
            &report->terminal, STYLE_PLAIN, 0,
            "Memory checking puts red zones round heap blocks, which shifts their addresses and so their misses. "
            "--tool=cachegrind keeps the program's own heap layout.");
}

void print_overview(struct report *report)
{
    struct run *run = report->run;
    struct interner hosts = {0};
    for (size_t rank = 0; rank < run->rank_count; rank++)
        if (run->ranks[rank].host[0])
            intern_text(&hosts, run->ranks[rank].host);
    size_t host_count = hosts.entries.count;
    interner_clear(&hosts);
    print_heading(&report->terminal, "%s: %zu rank%s%s%s%s", run->path, run->rank_count, plural(run->rank_count),
                  host_count ? intern_format(&run->texts, " on %zu host%s", host_count, plural(host_count)) : "",
                  run->tool[0] ? ", by " : "", run->tool);
    if (run->chosen.count < run->rank_count)
        print_text(&report->terminal, STYLE_PLAIN, 0, "Showing only %s.", ranks_label(report, &run->chosen));
    if (run->job_count)
        print_jobs(report);
    else
        print_rank_text(report, "Command", offsetof(struct rank_row, command));
}

static const char *ending(struct report *report, const struct rank_row *rank)
{
    struct interner *texts = &report->terminal.texts;
    if (rank->failure[0])
        return rank->failure;
    if (rank->signal)
        return intern_format(texts, "ended by signal %ld (%s)", rank->signal, strsignal(rank->signal));
    if (rank_has_exited(rank))
        return intern_format(texts, "exit status %ld", rank->exit_status);
    if (equal(rank->state, RANK_MISSING))
        return "nothing was recorded";
    if (rank->end_ns)
        return "ended early; findings and counts go up to that moment";
    return rank->has_counts ? "killed, or still running; findings are kept, and counts are the last that were saved"
                            : "killed, or still running; findings are kept, but no counts were saved";
}

void print_endings(struct report *report)
{
    const struct run *run = report->run;
    const struct rank_row *first = NULL;
    struct rank_groups incomplete = {0};
    struct rank_groups failed = {0};
    struct rank_groups unchecked = {0};
    for (size_t i = 0; i < run->chosen.count; i++) {
        const struct rank_row *rank = &run->ranks[run->chosen.items[i]];
        if (rank_failure_time(rank) && (!first || rank_failure_time(rank) < rank_failure_time(first)))
            first = rank;
        const char *why_unchecked =
            rank->pid ? "left out by --ranks" : "not run under mpigrind, or with its results elsewhere";
        if (equal(rank->state, RANK_UNCHECKED))
            join_group(&unchecked, why_unchecked, why_unchecked, rank->rank);
        else if (!rank->complete || rank_failure_time(rank))
            join_group(rank->complete ? &failed : &incomplete, ending(report, rank), ending(report, rank), rank->rank);
    }
    terminal_gap(&report->terminal);
    if (first && (incomplete.groups.count || first->failure[0])) {
        print_text(&report->terminal, STYLE_ERROR, 0, "Rank %ld failed%s: %s (pid %ld on %s)", first->rank,
                   run->chosen.count > 1 ? " first" : "", ending(report, first), first->pid, first->host);
        print_stack(report, &(struct stack_view){NULL, run->frames + first->first_frame, first->frame_count, NO_ROW});
    }
    print_groups(report, &failed, STYLE_PLAIN, "Failed", true);
    print_groups(report, &incomplete, STYLE_WARNING, "Incomplete", true);
    print_groups(report, &unchecked, STYLE_PLAIN, "Not checked", true);
    // The summary names them in its last line.
    size_t count = 0;
    const char **losses = report->is_summary ? NULL : run_losses(report->run, &count);
    for (size_t i = 0; i < count; i++)
        print_text(&report->terminal, STYLE_ERROR, 0, "Not fully checked: %s", losses[i]);
}

void print_jobs(struct report *report)
{
    const struct run *run = report->run;
    size_t count = 0;
    for (const struct job_row *row = run->jobs; row < run->jobs + run->job_count; row++)
        if (row->job && row->rank == 0 && count++ < report->top)
            print_text(&report->terminal, STYLE_PLAIN, 0, "Job %ld: %s", row->job, row->command);
    print_rows_left_out(report, count);
}

void print_checks_that_were_off(struct report *report)
{
    const struct run *run = report->run;
    struct rank_groups notes = {0};
    for (const struct property_row *row = run->properties; row < run->properties + run->property_count; row++)
        if (run->is_chosen[row->rank] && after_prefix(row->key, PROPERTY_OFF_PREFIX))
            join_group(&notes, row->key, row->value, row->rank);
    print_groups(report, &notes, STYLE_PLAIN, "Note", false);
}

static void print_helpers(struct report *report)
{
    const struct run *run = report->run;
    struct interner names = {0};
    const char *list = "";
    uint64_t runs = 0;
    for (const struct property_row *row = run->properties; row < run->properties + run->property_count; row++) {
        const char *name = run->is_chosen[row->rank] ? after_prefix(row->key, PROPERTY_HELPER_PREFIX) : NULL;
        size_t known = names.entries.count;
        if (name && intern(&names, name, strlen(name)) == known && known <= MAX_GROUPS)
            list = intern_format(&report->terminal.texts, "%s%s%s", list, known ? ", " : "",
                                 known < MAX_GROUPS ? name : "...");
        runs += name ? strtoull(row->value, NULL, 10) : 0;
    }
    if (runs)
        print_text(&report->terminal, STYLE_PLAIN, 0, "Left out: %s run%s of the distribution's helper programs (%s).",
                   with_commas(runs).text, plural(runs), list);
    interner_clear(&names);
}

static void print_properties(struct report *report)
{
    const struct run *run = report->run;
    struct rank_groups problems = {0};
    struct rank_groups notes = {0};
    for (const struct property_row *row = run->properties; row < run->properties + run->property_count; row++) {
        if (!run->is_chosen[row->rank])
            continue;
        // The merge has just named the damage itself.
        if (equal(row->key, PROPERTY_OUTPUT_ERROR) || (equal(row->key, PROPERTY_DAMAGE) && !report->is_summary))
            join_group(&problems, row->value, row->value, row->rank);
        else if (after_prefix(row->key, PROPERTY_NOTE_PREFIX))
            join_group(&notes, row->key, row->value, row->rank);
        else if (equal(row->key, PROPERTY_CONTEXT_CAP))
            join_group(&notes, row->key,
                       intern_format(&report->terminal.texts,
                                     "the cap of %s calling contexts was reached, so the call tree leaves out its "
                                     "lightest paths; --max-contexts raises it",
                                     row->value),
                       row->rank);
    }
    print_groups(report, &problems, STYLE_WARNING, "Problem", true);
    print_groups(report, &notes, STYLE_PLAIN, "Note", false);
}

static void print_suppressions(struct report *report)
{
    const struct run *run = report->run;
    struct interner names = {0};
    number_list counts = {0};
    for (const struct property_row *row = run->properties; row < run->properties + run->property_count; row++) {
        if (!run->is_chosen[row->rank] || !equal(row->key, PROPERTY_SUPPRESSIONS_USED))
            continue;
        for (const char *line = row->value; *line; line += strspn(line, "\n")) {
            char *name = NULL;
            uint64_t count = strtoull(line, &name, 10);
            name += *name == '\t';
            line = name + strcspn(name, "\n");
            size_t number = intern(&names, name, line - name);
            while (counts.count <= number)
                *VECTOR_PUSH(&counts) = 0;
            counts.items[number] += count;
        }
    }
    if (counts.count)
        print_text(&report->terminal, STYLE_PLAIN, 0, "Suppressions used:");
    size_t shown = report->is_summary && counts.count > MAX_GROUPS ? MAX_GROUPS - 1 : counts.count;
    for (size_t i = 0; i < shown; i++)
        print_line(&report->terminal, STYLE_PLAIN, "%10s  %s", with_commas(counts.items[i]).text,
                   interned_text(&names, i));
    if (shown < counts.count)
        print_text(&report->terminal, STYLE_FAINT, 12, "%zu more are in the report.", counts.count - shown);
    free(counts.items);
    interner_clear(&names);
}

// Those that are in a finding's stack, or that hold a costly function.
static void list_objects_of_interest(struct report *report, struct interner *paths)
{
    struct run *run = report->run;
    size_t count = 0;
    const struct finding_view *findings = run_findings(run, &count);
    for (size_t i = 0; i < count; i++)
        for (size_t frame = 0; frame < findings[i].stack.count; frame++)
            if (!after_prefix(findings[i].stack.frames[frame].function, "MPI_"))
                intern_text(paths, findings[i].stack.frames[frame].object);
    if (!run->event_count || report->is_summary)
        return;
    const uint64_t *costs = run_totals(run, LEDGER_FUNCTIONS, self_column(0));
    uint64_t total = run_event_total(run, 0);
    for (size_t function = 0; function < run->function_count; function++)
        if (costs[function] > total / 100)
            intern_text(paths, run->functions[function].object);
}

static void print_objects(struct report *report)
{
    const struct run *run = report->run;
    struct interner interesting = {0};
    list_objects_of_interest(report, &interesting);
    size_t interesting_count = interesting.entries.count;
    const char *without_lines = NULL;
    for (const struct object_row *object = run->objects; object < run->objects + run->object_count; object++) {
        bool is_changed = equal(object->state, OBJECT_IS_CHANGED);
        if (is_changed || (equal(object->state, OBJECT_IS_MISSING) && strchr(object->path, '/')))
            print_text(&report->terminal, STYLE_WARNING, 0,
                       "%s %s, so offsets stand in for some names and lines. Put back the file that ran and use "
                       "mpigrind merge, or give that a copy with --sysroot.",
                       object->path, is_changed ? "has changed since the run" : "could not be read");
        else if (equal(object->state, OBJECT_WITHOUT_LINES) && !strstr(object->path, "/lib/mpigrind/") &&
                 intern(&interesting, object->path, strlen(object->path)) < interesting_count)
            without_lines = intern_format(&report->terminal.texts, "%s%s%s", without_lines ? without_lines : "",
                                          without_lines ? ", " : "", base_name(object->path));
    }
    if (without_lines)
        print_text(&report->terminal, STYLE_PLAIN, 0,
                   "No debug information in %s. For files and lines, compile with -g and do not strip, or install the "
                   "package's debug symbols.",
                   without_lines);
    interner_clear(&interesting);
}

void print_notes(struct report *report)
{
    terminal_gap(&report->terminal);
    print_checks_that_were_off(report);
    print_properties(report);
    print_helpers(report);
    print_objects(report);
    print_suppressions(report);
    print_cache_model(report);
}
