// The program behind report, merge, export and diff, and behind the summary at the end of a job.
#include "launcher/results/results.h"

#include <stdlib.h>
#include <unistd.h>

#include "aggregate/aggregate.h"
#include "launcher/support/message.h"
#include "launcher/support/words.h"

static int finish_main(int argc, char **argv)
{
    if (argc != 4 || number_in(argv[2]) < 0)
        refuse(EXIT_OWN_FAILURE, "usage: results finish DIRECTORY WORLD_SIZE full|findings|none");
    const char *directory = argv[1];
    bool is_quiet = !equal(argv[3], "full");
    // Other ranks' lines may arrive at any time, so the summary goes out in as few writes as it can.
    FILE *stream = equal(argv[3], "none") ? fopen("/dev/null", "w") : fdopen(dup(STDERR_FILENO), "w");
    if (!stream)
        stream = stderr;
    struct run_outcome outcome = {0};
    char *error = NULL;
    if (!aggregate_merge_directory(directory, number_in(argv[2]), is_quiet, &error)) {
        // The findings may still be readable, as on a full disk.
        aggregate_print_summary(directory, stream, true, &outcome, &(char *){NULL});
        refuse(EXIT_OWN_FAILURE, "%s", error);
    }
    if (!aggregate_print_summary(directory, stream, is_quiet, &outcome, &error))
        refuse(EXIT_OWN_FAILURE, "%s", error);
    fclose(stream);
    return outcome.deadlocks ? EXIT_DEADLOCK : outcome.errors ? FINISH_FOUND_ERRORS : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
    } commands[] = {
        {"finish", finish_main}, {"report", report_main}, {"merge", merge_main},
        {"export", export_main}, {"diff", diff_main},
    };
    for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++)
        if (equal(argv[1], commands[i].name))
            return commands[i].run(argc - 1, argv + 1);
    refuse(EXIT_OWN_FAILURE, "this is a part of the mpigrind command; see mpigrind --help");
}
