// The mpigrind command: decides whether it is a launcher, a rank or one of the other commands.
#include <errno.h>
#include <unistd.h>

#include "common/run_directory/claim.h"
#include "common/suggestion.h"
#include "launcher/command_line/preflight.h"
#include "launcher/commands/doctor.h"
#include "launcher/commands/gdb.h"
#include "launcher/commands/live.h"
#include "launcher/job/directory.h"
#include "launcher/job/job.h"
#include "launcher/job/nested.h"
#include "launcher/job/orted.h"
#include "launcher/rank/supervisor.h"
#include "launcher/results/results.h"
#include "launcher/site/program.h"
#include "launcher/site/scripts.h"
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
    placement->is_spawned = true;
    placement->rank += first;
    placement->size = first + size;
}

// `folders` is the value of MPI_Comm_spawn's `path` key.
static const char *spawned_command(const char *command, const char *folders)
{
    for (size_t length; *command != '/' && *folders; folders += length + (folders[length] == ':')) {
        length = strcspn(folders, ":");
        const char *path = text_of("%.*s/%s", (int)length, folders, command);
        if (length && is_executable_file(path))
            return path;
    }
    return command;
}

// `spawn_path` is NULL unless the rank was spawned.
static int run_as_rank(char *const *words, const char *spawn_path)
{
    struct command_line line = command_line_parse_for_rank(words);
    struct placement placement = placement_find();
    if (spawn_path) {
        const char **command = line.parts.items[0].command.items;
        *command = spawned_command(*command, spawn_path);
        number_after_parents(&placement, &line.options);
        line.options.member = NULL;
    } else if (line.options.token && !run_directory_is_claimed_by(line.options.out_dir, line.options.token)) {
        // The mpigrind above will never see this rank's record, so the rank must report for itself.
        directory_claim_on_this_host(&line.options, placement.rank);
        return supervisor_run(&line, &placement);
    }
    return rank_run((struct rank){&line, &placement});
}

// In an allocation, a command with no -np runs on all its ranks, unless it is there to start them itself.
static bool fills_allocation(const struct command_line *line, const struct placement *placement)
{
    return !placement->is_rank && in_allocation() && allocation_ranks() != 1 &&
           !may_start_launcher(&line->parts.items[0].command);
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
    if (!line.wants_mpiexec && fills_allocation(&line, &placement)) {
        line.wants_mpiexec = true;
        line.parts.items[0].rank_count = allocation_ranks();
    }
    preflight_check(&line);
    if (line.wants_mpiexec)
        return job_run(&line);
    directory_claim(&line.options, placement_identity(&placement), placement.rank);
    return supervisor_run(&line, &placement);
}

int main(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : "";
    if (is_results_command(first)) {
        execv(own_part(RESULTS_PROGRAM), argv);
        refuse(EXIT_OWN_FAILURE, "cannot run %s: %s", own_part(RESULTS_PROGRAM), strerror(errno));
    }
    if (equal(first, "status"))
        return status_main(argc - 1, argv + 1);
    if (equal(first, "control"))
        return control_main(argc - 1, argv + 1);
    if (equal(first, "gdb"))
        return gdb_main(argc - 1, argv + 1);
    if (equal(first, "doctor"))
        return doctor_main(argc - 1, argv + 1);
    if (equal(first, AS_ORTED_OPTION))
        orted_exec(argv + 2);
    if (equal(first, AS_RANK_OPTION) || equal(first, AS_SPAWNED_OPTION))
        return run_as_rank(argv + 2, equal(first, AS_SPAWNED_OPTION) ? "" : NULL);
    if (has_prefix(first, AS_SPAWNED_OPTION "="))
        return run_as_rank(argv + 2, strchr(first, '=') + 1);
    if (equal(first, AS_LAUNCHER_OPTION)) {
        struct command_line line = command_line_parse_for_rank(argv + 2);
        string_list *command = &line.parts.items[0].command;
        nested_job_exec(&line, command->items[0], words_argv(command) + 1);
    }
    refuse_mistyped_command(first);
    return run(argv + 1);
}
