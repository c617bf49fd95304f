// The program behind report, merge, export and diff, and behind the summary at the end of a job.
#include "launcher/results/results.h"

#include <malloc.h>

#include "aggregate/aggregate.h"
#include "common/symbolizer/symbolizer.h"
#include "launcher/support/message.h"
#include "launcher/support/words.h"

// What follows the last word that starts so, or NULL.
static const char *value_of(char **words, const char *start)
{
    const char *value = NULL;
    for (; *words; words++)
        if (has_prefix(*words, start))
            value = *words + strlen(start);
    return value;
}

static int descriptor_of(char **words, const char *start)
{
    long descriptor = number_in(value_of(words, start));
    return descriptor < 0 ? 0 : (int)descriptor;
}

static int finish_main(int argc, char **argv)
{
    if (argc < 4 || number_in(argv[3]) < 0)
        refuse(EXIT_OWN_FAILURE, "usage: results finish DIRECTORY SPARE WORLD_SIZE [WORD...]");
    struct finish_request request = {.directory = argv[1], .spare = argv[2], .world_size = number_in(argv[3])};
    for (int i = 4; i < argc; i++) {
        request.is_quiet |= equal(argv[i], FINISH_QUIET);
        request.is_verbose |= equal(argv[i], FINISH_VERBOSE);
        request.wants_news_only |= equal(argv[i], FINISH_NEWS_ONLY);
        request.is_spare_only |= equal(argv[i], FINISH_SPARE_ONLY);
    }
    request.group_size = number_in(value_of(argv + 4, FINISH_GROUP_SIZE));
    request.baseline = value_of(argv + 4, FINISH_BASELINE);
    request.log_file = value_of(argv + 4, FINISH_LOG_FILE);
    request.log_fd = descriptor_of(argv + 4, FINISH_LOG_FD);
    request.xml_file = value_of(argv + 4, FINISH_XML_FILE);
    request.xml_fd = descriptor_of(argv + 4, FINISH_XML_FD);
    symbolizers_add_debug_folder(value_of(argv + 4, FINISH_DEBUG_FOLDER));
    struct run_outcome outcome = {0};
    char *error = NULL;
    if (!aggregate_finish(&request, stderr, &outcome, &error))
        refuse(EXIT_OWN_FAILURE, "%s", error);
    return (outcome.errors ? FINISH_ERRORS : 0) | (outcome.deadlocks ? FINISH_DEADLOCK : 0) |
           (outcome.losses ? FINISH_LOSS : 0);
}

static int merge_group_main(int argc, char **argv)
{
    if (argc < 5 || number_in(argv[3]) < 1 || number_in(argv[4]) < 0 || number_in(argv[4]) >= number_in(argv[2]))
        refuse(EXIT_OWN_FAILURE, "usage: results " MERGE_GROUP " DIRECTORY WORLD_SIZE GROUP_SIZE RANK [DEBUG_FOLDER]");
    symbolizers_add_debug_folder(argv[5]);
    char *error = NULL;
    if (!aggregate_group(argv[1], number_in(argv[2]), number_in(argv[3]), number_in(argv[4]), &error))
        refuse(EXIT_OWN_FAILURE, "%s", error);
    return 0;
}

// A merge frees and allocates megabytes for each record, and every page that went back to the system would fault again.
static void keep_freed_memory(void)
{
    enum { LARGEST_IN_HEAP = 32 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
    mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_IN_HEAP);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(int argc, char **argv);
    } commands[] = {
        {"finish", finish_main},         {"report", report_main}, {"merge", merge_main},
        {"export", export_main},         {"diff", diff_main},     {CHECK_BASELINE, check_baseline_main},
        {MERGE_GROUP, merge_group_main},
    };
    keep_freed_memory();
    for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++)
        if (equal(argv[1], commands[i].name))
            return commands[i].run(argc - 1, argv + 1);
    refuse(EXIT_OWN_FAILURE, "this is a part of the mpigrind command; see mpigrind --help");
}
