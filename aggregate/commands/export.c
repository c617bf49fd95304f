// `mpigrind export`: a run in another tool's format.
#include "aggregate/commands/command.h"
#include "aggregate/query/timeline.h"

#define FORMAT_NAMES                                                                                                   \
    "callgrind, cachegrind, folded, hatchet, csv, massif, perfetto, otf2, xml, junit, sarif, baseline or suppressions"

static const struct format {
    const char *name;
    format_writer *write;
    enum { NEEDS_NOTHING, NEEDS_PROFILE, NEEDS_HEAP, NEEDS_TIMELINE } need;
} formats[] = {
    {"callgrind", write_callgrind, NEEDS_PROFILE},
    {"cachegrind", write_cachegrind, NEEDS_PROFILE},
    {"folded", write_folded, NEEDS_PROFILE},
    {"hatchet", write_hatchet, NEEDS_PROFILE},
    {"csv", write_csv, NEEDS_PROFILE},
    {"massif", write_massif, NEEDS_HEAP},
    {"perfetto", write_perfetto, NEEDS_TIMELINE},
    {"otf2", NULL, NEEDS_TIMELINE},
    {"xml", write_valgrind_xml, NEEDS_NOTHING},
    {"junit", write_junit, NEEDS_NOTHING},
    {"sarif", write_sarif, NEEDS_NOTHING},
    {"baseline", write_baseline, NEEDS_NOTHING},
    {"suppressions", write_suppressions, NEEDS_NOTHING},
};

struct request {
    const struct format *format;
    const char *output, *event;
};

static const struct format *find_format(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (equal(name, formats[i].name))
            return &formats[i];
    return NULL;
}

static bool write_format(struct run *run, const void *context, char **error)
{
    const struct request *request = context;
    size_t event = 0;
    if (request->format->need == NEEDS_HEAP && !run_sum(run, LEDGER_HEAP_STEPS, COLUMN_STEP_END))
        return fail(error, "%s has no heap profile; run with --tool=massif or memory checking", run->path);
    if (request->format->need == NEEDS_TIMELINE && !run_timeline(run)->length)
        return fail(error, "%s has no timeline; run all ranks of an MPI job with --timeline=yes", run->path);
    if (!request->format->write)
        return request->output ? write_otf2(run, request->output, error) : fail(error, "otf2 needs -o DIRECTORY");
    return (request->format->need != NEEDS_PROFILE || command_find_event(run, request->event, &event, error)) &&
           command_write(run, request->format->write, event, request->output, error);
}

int export_main(int argc, char **argv)
{
    struct request request = {0};
    const char *format_name = NULL;
    struct run_choice choice = {0};
    const struct flag flags[] = {
        {"--format", "=FORMAT", &format_name, "one of those above"},
        {"--output", "=FILE", &request.output, "the file to write (default: standard output)"},
        RUN_CHOICE_FLAGS(choice),
        {"--event", "=EVENT", &request.event, "what folded stacks count (default Ir)"},
        {0},
    };
    const struct command command = {
        "export RUN --format=FORMAT [--rank=SET] [-o FILE]",
        "Writes a run's profile (callgrind, cachegrind, folded, hatchet, csv), heap (massif),\n"
        "timeline (perfetto, otf2) or findings (xml, junit, sarif, baseline, suppressions).\n"
        "A profile sums the ranks, except in csv.",
        1, 1, flags};
    int status = command_parse(&command, &argc, argv);
    if (status != KEEP_GOING)
        return status;
    request.format = find_format(format_name);
    return request.format ? command_answer(argv[0], &choice, write_format, &request)
                          : command_status(xstrdup("--format must be " FORMAT_NAMES));
}
