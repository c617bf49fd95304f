// Keeps the short record of a rank that runs natively, and passes its failure on as the runtime would.
#include "launcher/rank/unchecked.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/formats/rank_set.h"
#include "common/formats/record_file.h"
#include "common/host.h"
#include "common/run_directory/failure.h"
#include "launcher/abort_watch/abort_watch.h"
#include "launcher/support/files.h"

// A process that no launcher started may be a script, whose jobs have the ranks that the user means.
bool is_unchecked(struct rank rank)
{
    const char *chosen = rank.line->options.ranks;
    return chosen && rank.placement->is_rank && !rank_set_contains(chosen, rank.placement->rank);
}

static struct run_path record_path(struct rank rank)
{
    return rank_path(rank_directory(rank), rank.placement->rank, UNCHECKED_SUFFIX);
}

static void append(struct rank rank, enum record_type type, const void *payload, size_t size)
{
    int record = run_file_open(record_path(rank), O_RDWR | O_APPEND);
    if (record < 0)
        return;
    record_append_to(record, type, payload, size, NULL);
    close(record);
}

static void set_property(struct rank rank, const char *key, const char *value)
{
    char *pair = (char *)text_of("%s %s", key, value);
    pair[strlen(key)] = '\0';
    append(rank, RECORD_PROPERTY, pair, strlen(key) + strlen(value) + 2);
}

void unchecked_prepare(struct rank rank, pid_t supervisor)
{
    if (!run_file_create(record_path(rank), RECORD_MAGIC))
        return;
    struct record_process process = {(int32_t)rank.placement->rank, (int32_t)rank.placement->size, getpid(), supervisor,
                                     epoch_ns()};
    append(rank, RECORD_PROCESS, &process, sizeof process);
    set_property(rank, PROPERTY_HOST, host_name().text);

    // The loader splits its list at these characters, and an emulated program could not load the library.
    const char *library = own_part(ABORT_WATCH_LIBRARY), *earlier = getenv("LD_PRELOAD");
    if (rank.line->options.emulator || strpbrk(library, " :"))
        return;
    setenv("LD_PRELOAD", earlier && *earlier ? text_of("%s:%s", earlier, library) : library, 1);
    setenv(ABORT_WATCH_VARIABLE, text_of("%d:%s", supervisor, record_path(rank).text), 1);
}

void unchecked_warn_others(struct rank rank)
{
    failure_warn_others(rank_directory(rank), rank.placement->rank, rank.placement->size);
}

void unchecked_release(struct rank rank)
{
    append(rank, RECORD_END, &(struct record_end){.end_ns = epoch_ns()}, sizeof(struct record_end));
}

void unchecked_ended(struct rank rank, const struct child *child)
{
    int status = child->wait_status;
    struct record_end end = {.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                             .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                             .end_ns = epoch_ns()};
    append(rank, RECORD_END, &end, sizeof end);
    if (child_exit_status(child) && !child->ending_signal)
        unchecked_warn_others(rank);
}
