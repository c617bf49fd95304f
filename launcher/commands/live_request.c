// The asker's side of common/run_directory/requests.h.
#include "launcher/commands/live_request.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/formats/rank_set.h"
#include "common/formats/record_file.h"
#include "common/run_directory/requests.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

enum { STEP_MS = 50, DEFAULT_TIMEOUT_SECONDS = 10 };

static volatile sig_atomic_t interruption;

static void note_interruption(int number)
{
    interruption = number;
}

long live_timeout_in(const char *value)
{
    long seconds = value ? number_in(value) : DEFAULT_TIMEOUT_SECONDS;
    if (seconds < 1)
        refuse(EXIT_OWN_FAILURE, "--timeout=%s: expected a number of seconds, from 1", value);
    return seconds;
}

// Spawned ranks are numbered after the first world's, so the highest rank knows best.
long live_rank_count(const char *directory)
{
    struct stat status;
    if (stat(records_folder(directory).text, &status) != 0)
        refuse(EXIT_OWN_FAILURE, "%s is not a run directory that you can read: %s", directory, strerror(errno));
    if (status.st_uid != geteuid())
        refuse(EXIT_OWN_FAILURE, "%s belongs to user %u, and only a job's owner can command it", directory,
               status.st_uid);
    long highest = -1;
    name_list names = run_folder_list(records_folder(directory));
    for (size_t i = 0; i < names.count; i++) {
        char *end = NULL;
        long rank =
            has_prefix(names.items[i], RANK_PREFIX) ? strtol(names.items[i] + strlen(RANK_PREFIX), &end, 10) : -1;
        if (end && rank > highest && equal(end, RECORD_SUFFIX))
            highest = rank;
    }
    name_list_free(&names);
    if (highest < 0)
        refuse(EXIT_OWN_FAILURE, "no rank has started in %s", directory);
    struct record_process head = {0};
    record_read_process(rank_path(directory, highest, RECORD_SUFFIX).text, &head);
    return head.world_size > highest ? head.world_size : highest + 1;
}

// Finds out whether the rank can answer at all.
static struct rank_reply look_at_rank(const char *directory, long rank, long timeout_seconds)
{
    struct run_path record = rank_path(directory, rank, RECORD_SUFFIX);
    struct record_end end;
    if (record_read_end(record.text, &end))
        return (struct rank_reply){rank, RANK_ENDED,
                                   end.signal ? text_of("ended by signal %d", end.signal)
                                              : text_of("ended with status %d", end.exit_status)};
    if (run_file_exists(record))
        return (struct rank_reply){rank, RANK_SILENT,
                                   text_of("no answer in %ld s: it was killed or stopped", timeout_seconds)};
    if (run_file_exists(rank_path(directory, rank, UNCHECKED_SUFFIX)))
        return (struct rank_reply){rank, RANK_UNCHECKED, "running natively, outside --ranks"};
    return (struct rank_reply){rank, RANK_NOT_STARTED, "not started"};
}

// Reads the answers that are there, and returns how many were new.
static size_t collect(struct run_path request, struct rank_reply **by_rank, long size)
{
    size_t count = 0;
    name_list answerers = request_answerers(request);
    for (size_t i = 0; i < answerers.count; i++) {
        long rank = number_in(answerers.items[i]);
        struct rank_reply *reply = rank >= 0 && rank < size ? by_rank[rank] : NULL;
        const char *answer = reply ? text_keep(request_read_answer(request, rank)) : NULL;
        if (answer && *answer) {
            *reply = (struct rank_reply){rank, *answer == LIVE_DONE ? RANK_ANSWERED : RANK_REFUSED, answer + 1};
            by_rank[rank] = NULL;
            count++;
        }
    }
    name_list_free(&answerers);
    return count;
}

static void await_answers(struct run_path request, rank_replies *replies, long size, long timeout_seconds)
{
    struct rank_reply **awaited = (struct rank_reply **)xcalloc(size, sizeof(void *));
    size_t left = 0;
    for (struct rank_reply *reply = replies->items; reply < replies->items + replies->count; reply++) {
        if (reply->state == RANK_SILENT) {
            awaited[reply->rank] = reply;
            left++;
        }
    }
    uint64_t deadline = monotonic_ms() + timeout_seconds * 1000ULL;
    while ((left -= collect(request, awaited, size)) && !interruption && monotonic_ms() < deadline)
        sleep_ms(STEP_MS);
    free((void *)awaited);
}

rank_replies live_request(const char *directory, const char *command, const char *ranks, long timeout_seconds)
{
    long size = live_rank_count(directory);
    rank_replies replies = {0};
    bool any_is_live = false;
    for (long rank = 0; rank < size; rank++) {
        if (!ranks || rank_set_contains(ranks, rank)) {
            *VECTOR_PUSH(&replies) = look_at_rank(directory, rank, timeout_seconds);
            any_is_live |= replies.items[replies.count - 1].state == RANK_SILENT;
        }
    }
    if (!replies.count)
        refuse(EXIT_OWN_FAILURE, "--ranks=%s names none of the job's %ld ranks", ranks, size);
    if (!any_is_live)
        return replies;

    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        signal(endings[i], note_interruption);
    struct run_path request;
    if (!request_post(directory, command, ranks, &request))
        refuse(EXIT_OWN_FAILURE, "cannot write in %s: %s", records_folder(directory).text, strerror(errno));
    await_answers(request, &replies, size, timeout_seconds);
    request_withdraw(request);
    if (interruption)
        exit(128 + interruption);
    // One may have ended meanwhile.
    for (size_t i = 0; i < replies.count; i++)
        if (replies.items[i].state == RANK_SILENT)
            replies.items[i] = look_at_rank(directory, replies.items[i].rank, timeout_seconds);
    return replies;
}
