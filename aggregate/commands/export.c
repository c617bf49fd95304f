// `mpigrind export`: a run in another tool's format.
#include "aggregate/commands/command.h"

#define FORMAT_NAMES "callgrind, folded, hatchet, csv, xml or junit"

static const struct format {
    const char *name;
    format_writer *write;
    bool is_profile;
} formats[] = {
    {"callgrind", write_callgrind, true}, {"folded", write_folded, true},
    {"hatchet", write_hatchet, true},     {"csv", write_csv, true},
    {"xml", write_valgrind_xml, false},   {"junit", write_junit, false},
};

static const struct format *find_format(const char *name, char **error)
{
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (equal(name, formats[i].name))
            return &formats[i];
    fail(error, "--format must be " FORMAT_NAMES);
    return NULL;
}

int export_main(int argc, char **argv)
{
    const char *format_name = NULL;
    const char *output = NULL;
    const char *ranks = NULL;
    const char *event_name = NULL;
    const struct flag flags[] = {
        {"--format", "=FORMAT", &format_name, FORMAT_NAMES},
        {"--output", "=FILE", &output, "the file to write (default: standard output)"},
        {"--rank", "=SET", &ranks, "only these ranks, such as 3 or 0,4-7"},
        {"--event", "=EVENT", &event_name, "what folded stacks count (default Ir)"},
        {0},
    };
    const struct command command = {"export RUN --format=FORMAT [--rank=SET] [-o FILE]",
                                    "Writes a run's profile (callgrind, folded, hatchet, csv) or its findings (xml,\n"
                                    "junit) for other tools. Ranks are summed, except in csv.",
                                    1, 1, flags};
    int status = command_parse(&command, &argc, argv);
    if (status != KEEP_GOING)
        return status;
    char *error = NULL;
    struct run run;
    const struct format *format = find_format(format_name, &error);
    if (format && command_open_run(&run, argv[0], ranks, &error)) {
        size_t event = 0;
        if (!format->is_profile || command_find_event(&run, event_name, &event, &error))
            command_write(&run, format->write, event, output, &error);
        command_close_run(&run, &error);
    }
    return command_status(error);
}
