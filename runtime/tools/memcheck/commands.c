// The table of the memory checker's commands, and the live one.
#include "runtime/tools/memcheck/commands.h"

#include <inttypes.h>

#include "runtime/tools/memcheck/leaks.h"

// The scan may fault on the guest's memory, so it runs as a stopped thread would.
static void scan_for_leaks(struct thread *stopped)
{
    leak_check(stopped, true, DELTA_ANY);
}

static void check_leaks(FILE *answer)
{
    static const char *const names[] = {"definitely lost", "indirectly lost", "possibly lost", "still reachable"};
    signals_borrow_thread(world_threads(), scan_for_leaks);
    struct leak_summary summary = leak_last_summary();
    for (size_t i = 0; i < COUNT_OF(names); i++)
        fprintf(answer, "%s: %" PRIu64 " bytes in %" PRIu64 " blocks\n", names[i], summary.by_reach[i].bytes,
                summary.by_reach[i].blocks);
    fputs("The stacks are in the log.\n", answer);
}

static const struct live_command live[] = {{"leak-check", check_leaks, false}, {0}};

static const struct monitor_command monitor[] = {
    {"xb", "ADDRESS [LENGTH]", "bytes under their undefined bits; __ is not addressable", monitor_xb},
    {"get_vbits", "ADDRESS [LENGTH]", "the undefined bits alone", monitor_get_vbits},
    {"make_memory", "noaccess|undefined|defined|Definedifaddressable ADDRESS [LENGTH]", "marks the bytes so",
     monitor_make_memory},
    {"check_memory", "addressable|defined ADDRESS [LENGTH]", "whether they are so, and where they lie",
     monitor_check_memory},
    {"leak_check",
     "[full*|summary] [kinds KINDS|reachable|possibleleak*|definiteleak] [heuristics LIST] "
     "[new|increased*|changed|any] [unlimited*|limited COUNT]",
     "searches for leaks; * marks the defaults", monitor_leak_check},
    {"block_list", "RECORD|FIRST..LAST [unlimited*|limited COUNT] [heuristics LIST]",
     "the blocks of loss records of the last search", monitor_block_list},
    {"who_points_at", "ADDRESS [LENGTH]", "the places that hold pointers into the range", monitor_who_points_at},
    {0},
};

const struct tool_commands memcheck_commands = {"--tool=memcheck", live, monitor, monitor_location};
