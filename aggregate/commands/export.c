// `mpigrind export`: a run in another tool's format.
#include "aggregate/commands/command.h"

#define FORMAT_NAMES "callgrind, cachegrind, folded, hatchet, csv, xml or junit"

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
    const char *ranks = NULL;
    const struct flag flags[] = {
        {"--format", "=FORMAT", &format_name, FORMAT_NAMES},
        {"--output", "=FILE", &request.output, "the file to write (default: standard output)"},
        {"--rank", "=SET", &ranks, "only these ranks, such as 3 or 0,4-7"},
        {"--event", "=EVENT", &request.event, "what folded stacks count (default Ir)"},
        {0},
    };
    const struct command command = {"export RUN --format=FORMAT [--rank=SET] [-o FILE]",
                                    "Writes a run's profile (callgrind, cachegrind, folded, hatchet, csv) or its\n"
                                    "findings (xml, junit) for other tools. Ranks are summed, except in csv.",
                                    1, 1, flags};
    int status = command_parse(&command, &argc, argv);
    if (status != KEEP_GOING)
        return status;
    request.format = find_format(format_name);
    return request.format ? command_answer(argv[0], ranks, write_format, &request)
                          : command_status(xstrdup("--format must be " FORMAT_NAMES));
}
