// `mpigrind export`: a run in another tool's format.
#include "aggregate/commands/command.h"

#define FORMAT_NAMES "callgrind, cachegrind, folded, hatchet, csv, xml, junit, sarif, baseline or suppressions"

static const struct format {
    const char *name;
    format_writer *write;
    bool is_profile;
} formats[] = {
    {"callgrind", write_callgrind, true},
    {"cachegrind", write_cachegrind, true},
    {"folded", write_folded, true},
    {"hatchet", write_hatchet, true},
    {"csv", write_csv, true},
    {"xml", write_valgrind_xml, false},
    {"junit", write_junit, false},
    {"sarif", write_sarif, false},
    {"baseline", write_baseline, false},
    {"suppressions", write_suppressions, false},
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
    return (!request->format->is_profile || command_find_event(run, request->event, &event, error)) &&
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
        "Writes a run's profile (callgrind, cachegrind, folded, hatchet, csv) or its\n"
        "findings (xml, junit, sarif, baseline, suppressions). Ranks are summed, except in csv.",
        1, 1, flags};
    int status = command_parse(&command, &argc, argv);
    if (status != KEEP_GOING)
        return status;
    request.format = find_format(format_name);
    return request.format ? command_answer(argv[0], &choice, write_format, &request)
                          : command_status(xstrdup("--format must be " FORMAT_NAMES));
}
