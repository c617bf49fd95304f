// Builds the runtime's command for one rank, and runs it.
#include "launcher/rank/rank.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/launchers.h"
#include "common/run_directory/others.h"
#include "common/run_directory/spare.h"
#include "launcher/job/nested.h"
#include "launcher/job/progress.h"
#include "launcher/rank/group_merge.h"
#include "launcher/rank/unchecked.h"
#include "launcher/site/program.h"
#include "launcher/site/scripts.h"
#include "launcher/site/topology.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

void rank_add_prefix(string_list *command, const struct command_line *line)
{
    words_add(command, own_command());
    words_add(command, AS_RANK_OPTION);
    command_line_write_for_rank(command, line);
    words_add(command, "--");
}

static void add_cache_options(string_list *words, struct options options, long local_ranks)
{
    topology_fill_caches(&options, local_ranks);
    const struct {
        const char *name;
        struct cache_geometry is;
    } caches[] = {{"I1", options.i1}, {"D1", options.d1}, {"LL", options.ll}};
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        words_add(words, text_of("--%s=%ld,%ld,%ld", caches[i].name, caches[i].is.size, caches[i].is.ways,
                                 caches[i].is.line_size));
}

static void add_runtime(string_list *words, struct rank rank, pid_t supervisor)
{
    struct command_line line = *rank.line;
    struct options *options = &line.options;
    const struct placement *placement = rank.placement;
    options->token = NULL;
    if (options->spare && !spare_is_local(options->spare))
        options->spare = NULL;
    words_add(words, options->runtime ? options->runtime : own_part("runtime"));
    command_line_write_for_rank(words, &line);
    words_add(words, text_of("--command=%s", own_command()));
    words_add(words, text_of("--rank=%ld", placement->rank));
    words_add(words, text_of("--world-size=%ld", placement->size ? placement->size : placement->rank + 1));
    words_add(words, text_of("--supervisor=%d", supervisor));
    if (options_simulate_cache(options))
        add_cache_options(words, *options, placement->local_ranks);
    words_add(words, "--");
}

// A script may well run a job of helper programs, such as `srun ./setup.sh`. But where the user has put mpigrind before
// a script on every rank, it wraps the program that they mean.
static void note_wrapper(struct rank rank)
{
    const struct options *options = &rank.line->options;
    bool is_users_job = rank.placement->size != 1 && !options->job && options->tool != TOOL_NONE;
    const char *script = is_users_job ? shell_script_of(&rank.line->parts.items[0].command) : NULL;
    if (script)
        others_add(options->out_dir, rank.placement->rank, OTHER_WRAPPER, script);
}

static void raise_stack_limit(rlim_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || size <= limit.rlim_cur)
        return;
    limit.rlim_cur = size;
    if (setrlimit(RLIMIT_STACK, &limit) != 0)
        refuse(EXIT_OWN_FAILURE, "--main-stacksize=%lu is above the hard limit on the stack, %lu bytes", size,
               limit.rlim_max);
}

void rank_exec(struct rank rank, pid_t supervisor)
{
    const struct options *options = &rank.line->options;
    string_list command = rank.line->parts.items[0].command;
    program_choose_runtime(options);
    struct program program = program_require(command.items[0], NULL);
    if (!rank.placement->is_rank && is_launcher(program.path, command.count > 1 ? command.items[1] : NULL))
        nested_job_exec(rank.line, program.path, words_argv(&command));
    raise_stack_limit(options->main_stack_size);
    // An emulator does not search PATH.
    command.items[0] = options->emulator ? program.path : program.command;
    string_list words = program_emulator(options);

    // A spawned rank may be the first on a host that does not share the launcher's file system.
    struct run_path records = records_folder(options->out_dir);
    if (!run_file_exists(records) && run_directory_make(options->out_dir))
        run_folder_make(records);
    if (is_unchecked(rank)) {
        unchecked_prepare(rank, getppid());
        words_add_all(&words, &command);
        char *const *unchecked = words_argv(&words);
        execvp(unchecked[0], unchecked);
        refuse(EXIT_CANNOT_RUN, "cannot run %s: %s", unchecked[0], strerror(errno));
    }
    note_wrapper(rank);
    topology_save(options->out_dir);
    add_runtime(&words, rank, supervisor);
    words_add_all(&words, &command);
    char *const *arguments = words_argv(&words);
    execve(arguments[0], arguments, environment_hide(environ));
    refuse(EXIT_OWN_FAILURE, "cannot run %s: %s", arguments[0], strerror(errno));
}

int rank_end_as(const struct child *child, int status)
{
    if (WIFSIGNALED(child->wait_status) && status != EXIT_DEADLOCK)
        die_by_signal(WTERMSIG(child->wait_status));
    return status;
}

int rank_run(struct rank rank)
{
    struct child child = is_unchecked(rank) || merges_in_groups(rank) ? child_fork(CHILD_RANK) : (struct child){0};
    if (!child.pid)
        rank_exec(rank, 0);
    while (!progress_wait(&child, rank_directory(rank), false)) {
        if (child.wants_summary && is_unchecked(rank)) {
            unchecked_warn_others(rank);
            unchecked_release(rank);
        }
    }
    if (is_unchecked(rank))
        unchecked_ended(rank, &child);
    group_merge_if_last(rank, &child);
    return rank_end_as(&child, child_exit_status(&child));
}
