// Builds the mpiexec command that starts mpigrind in each rank, and sees the job through.
#include "launcher/job/job.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/run_directory/claim.h"
#include "common/run_directory/spare.h"
#include "launcher/job/directory.h"
#include "launcher/job/finish.h"
#include "launcher/job/orted.h"
#include "launcher/job/progress.h"
#include "launcher/job/records.h"
#include "launcher/rank/rank.h"
#include "launcher/site/mpiexec.h"
#include "launcher/site/topology.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

static struct mpi_file choose_mpiexec(const struct command_line *line)
{
    if (line->mpiexec.count) {
        struct mpi_file named = mpiexec_named(line->mpiexec.items[0]);
        if (!named.path)
            refuse(EXIT_OWN_FAILURE, "cannot find the launcher %s", line->mpiexec.items[0]);
        return named;
    }
    struct mpi_file library = {0};
    for (size_t i = 0; i < line->parts.count && !library.path && !library.family; i++)
        library = mpi_library_of(&line->parts.items[i]);
    struct mpi_file mpiexec = mpiexec_for(library);
    if (!mpiexec.path)
        refuse(EXIT_OWN_FAILURE, "no mpiexec%s on PATH; install or load that MPI, or name one with --mpiexec=COMMAND",
               library.family ? text_of(" for %s, which the program uses,", mpi_family_name(library.family)) : "");
    return mpiexec;
}

static void oversubscribe_if_needed(string_list *command, const struct command_line *line, struct mpi_file mpiexec)
{
    long ranks = command_line_rank_count(line);
    if (ranks < 2 || !mpiexec.family || in_allocation() || command_line_passes(line, MEANS_HOSTS) ||
        command_line_passes(line, MEANS_NO_OVERSUBSCRIBE))
        return;
    long cores = topology_core_count();
    if (ranks <= cores)
        return;
    bool can_yield = mpiexec.family == MPI_OPEN_MPI;
    if (can_yield) {
        if (!command_line_passes(line, MEANS_OVERSUBSCRIBE))
            words_add(command, "--oversubscribe");
        setenv("OMPI_MCA_mpi_yield_when_idle", "1", 0);
    }
    if (!line->options.quiet)
        say("oversubscribing: %ld ranks on %ld core%s%s", ranks, cores, cores == 1 ? "" : "s",
            can_yield ? ", so waiting ranks yield theirs" : "");
}

static void add_part(string_list *command, const struct command_line *line, const struct job_part *part,
                     struct mpi_file mpiexec)
{
    for (const struct passed_option *option = part->passed.items; option < part->passed.items + part->passed.count;
         option++) {
        // MPICH always allows both, and knows neither option.
        bool is_permission = option->meaning == MEANS_OVERSUBSCRIBE || option->meaning == MEANS_ALLOW_ROOT;
        if (option->meaning != MEANS_RANK_COUNT && !(is_permission && mpiexec.family == MPI_MPICH))
            words_add_all(command, &option->words);
    }
    if (part->rank_count) {
        words_add(command, "-n");
        words_add(command, text_of("%ld", part->rank_count));
    }
    rank_add_prefix(command, line);
    words_add_all(command, &part->command);
}

static string_list mpiexec_command(const struct command_line *line, struct mpi_file mpiexec)
{
    string_list command = {0};
    // Open MPI takes an absolute path as a request to set PATH and LD_LIBRARY_PATH in the ranks.
    const char *name = base_name(mpiexec.path), *on_path = path_search(name, is_executable_file);
    words_add(&command, on_path && equal(on_path, mpiexec.path) ? name : mpiexec.path);
    for (size_t i = 1; i < line->mpiexec.count; i++)
        words_add(&command, line->mpiexec.items[i]);
    oversubscribe_if_needed(&command, line, mpiexec);
    for (size_t i = 0; i < line->parts.count; i++) {
        if (i > 0)
            words_add(&command, ":");
        add_part(&command, line, &line->parts.items[i], mpiexec);
    }
    return command;
}

static bool is_refused_as_root(const struct command_line *line, struct mpi_file mpiexec)
{
    return mpiexec.family == MPI_OPEN_MPI && geteuid() == 0 && !command_line_passes(line, MEANS_ALLOW_ROOT) &&
           !(getenv("OMPI_ALLOW_RUN_AS_ROOT") && getenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"));
}

static int explain_empty_run(const struct command_line *line, struct mpi_file mpiexec, const struct child *child,
                             int status)
{
    if (is_refused_as_root(line, mpiexec))
        say("Open MPI does not run as root unless you add --allow-run-as-root");
    else if (!child->ending_signal)
        say("no rank left anything in %s%s", line->options.out_dir,
            status ? "" : "; do the other hosts share that folder?");
    return status ? status : EXIT_OWN_FAILURE;
}

int job_run(struct command_line *line)
{
    struct options *options = &line->options;
    struct mpi_file mpiexec = choose_mpiexec(line);
    bool is_new = directory_claim(options, placement_identity(&(struct placement){.size = 1}), 0);
    string_list command = mpiexec_command(line, mpiexec);
    orted_interpose(mpiexec);
    if (options->verbose)
        say("running %s", words_joined(&command));

    struct child child = child_fork(CHILD_MPIEXEC);
    if (!child.pid) {
        execv(mpiexec.path, words_argv(&command));
        refuse(EXIT_OWN_FAILURE, "cannot run %s: %s", mpiexec.path, strerror(errno));
    }
    free(command.items);
    while (!progress_wait(&child, options->out_dir, !options->quiet))
        continue;
    // A batch system signals mpiexec as well as us, and at a second signal Open MPI's exits while the ranks are still
    // saving their counts.
    if (child.ending_signal || WIFSIGNALED(child.wait_status))
        records_await(options->out_dir);

    // MPICH's mpiexec exits 0 after some interruptions.
    int status = child_exit_status(&child);
    if (!status && child.ending_signal)
        status = 128 + child.ending_signal;
    if (!spare_is_used(options->spare) && run_directory_is_claimed_by(options->out_dir, options->token) &&
        run_directory_release_if_unused(options->out_dir)) {
        if (is_new)
            rmdir(options->out_dir);
        return explain_empty_run(line, mpiexec, &child, status);
    }
    status = finish_job(options, (struct job_end){.world_size = command_line_rank_count(line), .status = status});
    spare_remove(options->spare);
    return status;
}
