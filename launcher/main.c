// The mpigrind command: decides whether it is a launcher, a rank or one of the other commands.
#include <errno.h>
#include <unistd.h>

#include "common/suggestion.h"
#include "launcher/command_line/preflight.h"
#include "launcher/commands/doctor.h"
#include "launcher/commands/gdb.h"
#include "launcher/commands/live.h"
#include "launcher/job/job.h"
#include "launcher/job/orted.h"
#include "launcher/job/run_directory.h"
#include "launcher/rank/rank.h"
#include "launcher/results/results.h"
#include "launcher/site/program.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

static bool is_results_command(const char *word)
{
    return equal(word, "report") || equal(word, "merge") || equal(word, "export") || equal(word, "diff");
}

static void refuse_mistyped_command(const char *word)
{
    static const char *const commands[] = {"report", "merge",   "export", "diff",
                                           "status", "control", "doctor", "--help"};
    struct suggestion suggestion = {.typed = word};
    for (size_t i = 0; i < COUNT_OF(commands) && word[0] != '-' && !strchr(word, '/'); i++)
        suggestion_consider(&suggestion, commands[i]);
    if (suggestion.nearest && program_find(word, NULL).problem_status == EXIT_NOT_FOUND)
        refuse(EXIT_NOT_FOUND, "'%s' is not found; did you mean mpigrind %s?", word, suggestion.nearest);
}

// A spawned process has an MPI_COMM_WORLD of its own, but joins its parent's results.
static void number_after_parents(struct placement *placement, const struct options *parent)
{
    long size = placement->size ? placement->size : placement->rank + 1;
    long first =
        run_directory_number_group(parent->out_dir, parent->world_size, placement_identity(placement).token, size);
    placement->rank += first;
    placement->size = first + size;
}

static int run(char *const *words)
{
    struct placement placement = placement_find();
    if (placement.rank > 0)
        message_defer_refusals();
    struct command_line line = command_line_parse(words);
    if (line.wants_mpiexec && placement.size > 1)
        refuse(EXIT_OWN_FAILURE, "this is already one of %ld ranks, so leave out -np and mpiexec's other options",
               placement.size);
    if (!line.wants_mpiexec && !placement.is_rank && in_allocation() && allocation_ranks() != 1) {
        line.wants_mpiexec = true;
        line.parts.items[0].rank_count = allocation_ranks();
    }
    preflight_check(&line);
    return line.wants_mpiexec ? job_run(&line) : rank_supervise(&line, &placement);
}

int main(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : "";
    if (is_results_command(first)) {
        execv(own_part(RESULTS_PROGRAM), argv);
        refuse(EXIT_OWN_FAILURE, "cannot run %s: %s", own_part(RESULTS_PROGRAM), strerror(errno));
    }
    if (equal(first, "status"))
        return status_main(argv + 2);
    if (equal(first, "control"))
        return control_main(argv + 2);
    if (equal(first, "gdb"))
        return gdb_main(argv + 2);
    if (equal(first, "doctor"))
        return doctor_main(argv + 2);
    if (equal(first, AS_ORTED_OPTION))
        orted_exec(argv + 2);
    if (equal(first, AS_RANK_OPTION) || equal(first, AS_SPAWNED_OPTION)) {
        struct command_line line = command_line_parse_for_rank(argv + 2);
        struct placement placement = placement_find();
        if (equal(first, AS_SPAWNED_OPTION))
            number_after_parents(&placement, &line.options);
        return rank_run(&line, &placement);
    }
    refuse_mistyped_command(first);
    return run(argv + 1);
}
