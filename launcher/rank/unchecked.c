// Keeps the short record of a rank that runs natively, and passes its failure on as runtime/control/failure.c does.
#include "launcher/rank/unchecked.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/formats/record_file.h"
#include "common/live.h"
#include "common/summary_marks.h"
#include "launcher/abort_watch/abort_watch.h"
#include "launcher/job/run_directory.h"
#include "launcher/support/files.h"

bool is_unchecked(const struct options *options, long rank)
{
    return options->ranks && !rank_set_contains(options->ranks, rank);
}

static const char *record_path(struct unchecked_rank rank)
{
    return run_directory_unchecked_record(rank.directory, rank.placement->rank);
}

static void append(struct unchecked_rank rank, enum record_type type, const void *payload, size_t size)
{
    int record = open(record_path(rank), O_RDWR | O_APPEND | O_CLOEXEC);
    if (record < 0)
        return;
    record_append_to(record, type, payload, size, NULL);
    close(record);
}

static void set_property(struct unchecked_rank rank, const char *key, const char *value)
{
    char *pair = (char *)text_of("%s %s", key, value);
    pair[strlen(key)] = '\0';
    append(rank, RECORD_PROPERTY, pair, strlen(key) + strlen(value) + 2);
}

void unchecked_prepare(struct unchecked_rank rank, pid_t supervisor)
{
    if (!create_once(record_path(rank), RECORD_MAGIC))
        return;
    struct record_process process = {(int32_t)rank.placement->rank, (int32_t)rank.placement->size, getpid(), supervisor,
                                     epoch_ns()};
    append(rank, RECORD_PROCESS, &process, sizeof process);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    set_property(rank, PROPERTY_HOST, host);

    // The loader splits its list at these characters, and an emulated program could not load the library.
    const char *library = own_part(ABORT_WATCH_LIBRARY), *earlier = getenv("LD_PRELOAD");
    if (rank.options->emulator || strpbrk(library, " :"))
        return;
    setenv("LD_PRELOAD", earlier && *earlier ? text_of("%s:%s", earlier, library) : library, 1);
    setenv(ABORT_WATCH_VARIABLE, text_of("%d:%s", supervisor, record_path(rank)), 1);
}

static bool is_safe(struct unchecked_rank rank, long other)
{
    return is_unchecked(rank.options, other) ||
           file_exists(run_directory_file(rank.directory, text_of(FAILING_FOLDER "/%ld", other))) ||
           record_read_end(run_directory_file(rank.directory, text_of("rank-%ld" RECORD_SUFFIX, other)),
                           &(struct record_end){0});
}

void unchecked_warn_others(struct unchecked_rank rank)
{
    enum { STEP_MS = 50 };
    if (mkdir(run_directory_file(rank.directory, FAILING_FOLDER), 0777) == 0)
        run_directory_ring(rank.directory);
    for (long other = 0, waited_ms = 0; other < rank.placement->size && waited_ms < FAILURE_WAIT_MS;) {
        if (is_safe(rank, other)) {
            other++;
        } else {
            usleep(STEP_MS * 1000);
            waited_ms += STEP_MS;
        }
    }
}

void unchecked_release(struct unchecked_rank rank)
{
    append(rank, RECORD_END, &(struct record_end){.end_ns = epoch_ns()}, sizeof(struct record_end));
}

void unchecked_ended(struct unchecked_rank rank, const struct child *child)
{
    int status = child->wait_status;
    struct record_end end = {.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                             .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                             .end_ns = epoch_ns()};
    append(rank, RECORD_END, &end, sizeof end);
    if (child_exit_status(child) && !child->ending_signal)
        unchecked_warn_others(rank);
}
