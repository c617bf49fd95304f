// Starts one rank. Where the site's launcher came first, no mpigrind stands above the job, so one stays beside each
// rank and they agree through the run directory on which of them merges.
#include "launcher/rank/rank.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/summary_marks.h"
#include "launcher/job/finish.h"
#include "launcher/job/progress.h"
#include "launcher/job/run_directory.h"
#include "launcher/rank/survivor.h"
#include "launcher/rank/unchecked.h"
#include "launcher/site/program.h"
#include "launcher/site/topology.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

// In the records folder.
#define MARK_ALL_ENDED "all-ended"

enum { STRAGGLER_SECONDS = 3, SURVIVOR_SECONDS = 1 };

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

// Replaces this process with the runtime; or with the program itself, for a rank that --ranks leaves out.
// `supervisor` is the mpigrind that stays beside the rank under the site's launcher, or 0.
static _Noreturn void rank_exec(const struct command_line *line, const struct placement *placement,
                                const char *directory, pid_t supervisor)
{
    const struct options *options = &line->options;
    string_list command = line->parts.items[0].command;
    program_choose_runtime(options);
    struct program program = program_require(command.items[0], NULL);
    // An emulator does not search PATH.
    command.items[0] = options->emulator ? program.path : program.command;
    string_list words = program_emulator(options);

    // On a host that does not share the launcher's file system, the folder is not there yet.
    if (!make_folders(run_directory_file(directory, "")))
        say("cannot make %s for rank %ld: %s", directory, placement->rank, strerror(errno));
    if (is_unchecked(options, placement->rank)) {
        unchecked_prepare((struct unchecked_rank){options, placement, directory}, getppid());
        words_add_all(&words, &command);
        char *const *unchecked = words_argv(&words);
        execvp(unchecked[0], unchecked);
        refuse(EXIT_CANNOT_RUN, "cannot run %s: %s", unchecked[0], strerror(errno));
    }
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, HOST_NAME_MAX);
    topology_save(run_directory_file(directory, text_of("topology-%s.xml", host)));

    words_add(&words, options->runtime ? options->runtime : own_part("runtime"));
    words_add_all(&words, &line->option_words);
    words_add(&words, text_of("--out-dir=%s", directory));
    words_add(&words, text_of("--rank=%ld", placement->rank));
    words_add(&words, text_of("--world-size=%ld", placement->size ? placement->size : placement->rank + 1));
    words_add(&words, text_of("--supervisor=%d", supervisor));
    if (options_simulate_cache(options))
        add_cache_options(&words, *options, placement->local_ranks);
    words_add(&words, "--");
    words_add_all(&words, &command);
    char *const *arguments = words_argv(&words);
    execve(arguments[0], arguments, environment_hide(environ));
    refuse(EXIT_OWN_FAILURE, "cannot run %s: %s", arguments[0], strerror(errno));
}

static int end_as(const struct child *child, int status)
{
    if (WIFSIGNALED(child->wait_status) && status != EXIT_DEADLOCK)
        die_by_signal(WTERMSIG(child->wait_status));
    return status;
}

int rank_run(const struct command_line *line, const struct placement *placement)
{
    struct unchecked_rank rank = {&line->options, placement, line->options.out_dir};
    struct child child = is_unchecked(rank.options, placement->rank) ? child_fork(CHILD_RANK) : (struct child){0};
    if (!child.pid)
        rank_exec(line, placement, rank.directory, 0);
    while (!progress_wait(&child, rank.directory, false)) {
        if (child.wants_summary) {
            unchecked_warn_others(rank);
            unchecked_release(rank);
        }
    }
    unchecked_ended(rank, &child);
    return end_as(&child, child_exit_status(&child));
}

static bool await_mark(const char *directory, const char *name, int seconds)
{
    enum { POLLS_A_SECOND = 10 };
    const char *mark = run_directory_file(directory, name);
    for (int polls = 0; polls < seconds * POLLS_A_SECOND && !file_exists(mark); polls++)
        usleep(1000000 / POLLS_A_SECOND);
    return file_exists(mark);
}

static int summarise(const struct options *options, struct job_end end)
{
    int status = finish_job(options, end);
    create_once(run_directory_file(end.directory, MARK_SUMMARY_DONE), "");
    return status;
}

// Returns the status that this rank exits with.
static int leave_job(const struct options *options, const struct placement *placement, const char *directory,
                     const struct child *child)
{
    struct job_end end = {.directory = directory,
                          .world_size = placement->size,
                          .status = child_exit_status(child),
                          .awaits_sigkill = placement->is_rank && child->ending_signal};
    if (placement->size == 1 && !end.awaits_sigkill) {
        end.is_summarised = file_exists(run_directory_file(directory, MARK_SUMMARY_DONE));
        return finish_job(options, end);
    }
    if (!placement->size && placement->rank == 0)
        say("this launcher does not tell how many ranks there are; when all have ended, run: mpigrind report %s",
            directory);

    const char *begun = run_directory_file(directory, MARK_SUMMARY_BEGUN);
    if (run_directory_arrive(directory, placement->rank, placement->size)) {
        create_once(run_directory_file(directory, MARK_ALL_ENDED), "");
        if (end.awaits_sigkill)
            await_mark(directory, MARK_SUMMARY_BEGUN, SURVIVOR_SECONDS);
        if (create_once(begun, "") || errno != EEXIST)
            return summarise(options, end);
        await_mark(directory, MARK_SUMMARY_DONE, SUMMARY_SECONDS);
        end.is_summarised = true;
        return end.awaits_sigkill && end.status ? end.status : finish_job(options, end);
    }
    if (end.status == 0)
        return 0;
    // A launcher kills the job when one rank fails, so that rank holds its failure back until there is a summary.
    // If the others are waiting for it, there will be no last rank, and it summarises what there is.
    if (!await_mark(directory, MARK_SUMMARY_BEGUN, STRAGGLER_SECONDS) && create_once(begun, ""))
        return summarise(options, end);
    await_mark(directory, MARK_SUMMARY_DONE, SUMMARY_SECONDS);
    return end.status;
}

// MPICH's mpiexec kills the other ranks when one ends without saying goodbye, and may then report their SIGKILL in
// place of the status that they were all about to exit with.
static void say_goodbye_to_launcher(void)
{
    static const char goodbye[] = "cmd=finalize\n";
    const char *number = getenv("PMI_FD");
    struct pollfd connection = {.fd = number ? (int)strtol(number, NULL, 10) : -1, .events = POLLIN};
    char answer[64];
    if (number && send(connection.fd, goodbye, sizeof goodbye - 1, MSG_NOSIGNAL) > 0 && poll(&connection, 1, 1000) > 0)
        recv(connection.fd, answer, sizeof answer, 0);
}

static void summarise_unless_begun(const struct options *options, const struct placement *placement,
                                   const char *directory)
{
    if (create_once(run_directory_file(directory, MARK_SUMMARY_BEGUN), ""))
        summarise(options, (struct job_end){directory, placement->size, .awaits_sigkill = true});
}

static void attend_to_abort(const struct options *options, const struct placement *placement, const char *directory)
{
    struct unchecked_rank rank = {options, placement, directory};
    if (is_unchecked(options, placement->rank))
        unchecked_warn_others(rank);
    if (placement->is_rank && file_exists(run_directory_file(directory, FAILING_FOLDER)))
        summarise_unless_begun(options, placement, directory);
    if (!is_unchecked(options, placement->rank))
        return;
    if (file_exists(run_directory_file(directory, MARK_SUMMARY_BEGUN)))
        await_mark(directory, MARK_SUMMARY_DONE, SUMMARY_SECONDS);
    unchecked_release(rank);
}

int rank_supervise(const struct command_line *line, const struct placement *placement)
{
    const struct options *options = &line->options;
    struct run_directory directory =
        run_directory_open(options->out_dir, placement_identity(placement), placement->rank);
    // Some endings kill every mpigrind at once, and then this line is all that leads to the results.
    if (placement->size != 1 && placement->rank == 0 && !options->quiet)
        say("results go to %s", directory.path);

    struct child child = child_fork(placement->is_rank ? CHILD_RANK : CHILD_PROCESS);
    if (!child.pid)
        rank_exec(line, placement, directory.path, placement->is_rank ? getppid() : 0);
    while (!progress_wait(&child, directory.path, !placement->is_rank && !options->quiet)) {
        if (child.wants_summary) {
            attend_to_abort(options, placement, directory.path);
        } else if (placement->is_rank && placement->rank == 0 && placement->size &&
                   survivor_fork(run_directory_file(directory.path, MARK_ALL_ENDED))) {
            summarise_unless_begun(options, placement, directory.path);
            _exit(EXIT_SUCCESS);
        }
    }
    if (is_unchecked(options, placement->rank))
        unchecked_ended((struct unchecked_rank){options, placement, directory.path}, &child);
    int status = leave_job(options, placement, directory.path, &child);
    survivor_dismiss();
    if (status == EXIT_DEADLOCK && file_exists(run_directory_file(directory.path, MARK_ALL_ENDED)))
        say_goodbye_to_launcher();
    return end_as(&child, status);
}
