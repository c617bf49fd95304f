// The asker's side of common/live.h.
#include "launcher/commands/live_request.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/formats/record_file.h"
#include "common/live.h"
#include "launcher/job/run_directory.h"
#include "launcher/support/files.h"
#include "launcher/support/message.h"

enum { STEP_MS = 50 };

static volatile sig_atomic_t interruption;

static void note_interruption(int number)
{
    interruption = number;
}

long live_timeout_in(const char *word)
{
    long seconds = number_in(strchr(word, '=') + 1);
    if (seconds < 1)
        refuse(EXIT_OWN_FAILURE, "%s: expected a number of seconds, from 1", word);
    return seconds;
}

// Spawned ranks are numbered after the first world's, so the highest rank knows best.
long live_rank_count(const char *directory)
{
    const char *path = run_directory_file(directory, "");
    struct stat status;
    if (stat(path, &status) != 0)
        refuse(EXIT_OWN_FAILURE, "%s is not a run directory that you can read: %s", directory, strerror(errno));
    if (status.st_uid != geteuid())
        refuse(EXIT_OWN_FAILURE, "%s belongs to user %u, and only a job's owner can command it", directory,
               status.st_uid);
    long highest = -1;
    DIR *records = opendir(path);
    for (const struct dirent *entry; records && (entry = readdir(records));) {
        char *end = NULL;
        long rank = has_prefix(entry->d_name, "rank-") ? strtol(entry->d_name + strlen("rank-"), &end, 10) : -1;
        if (end && rank > highest && equal(end, RECORD_SUFFIX))
            highest = rank;
    }
    if (records)
        closedir(records);
    if (highest < 0)
        refuse(EXIT_OWN_FAILURE, "no rank has started in %s", directory);
    struct record_process head = {0};
    record_read_process(text_of("%srank-%ld" RECORD_SUFFIX, path, highest), &head);
    return head.world_size > highest ? head.world_size : highest + 1;
}

// Finds out whether the rank can answer at all.
static struct rank_reply look_at_rank(const char *directory, long rank, long timeout_seconds)
{
    const char *stem = run_directory_file(directory, text_of("rank-%ld", rank));
    const char *record = text_of("%s" RECORD_SUFFIX, stem);
    struct record_end end;
    if (record_read_end(record, &end))
        return (struct rank_reply){rank, RANK_ENDED,
                                   end.signal ? text_of("ended by signal %d", end.signal)
                                              : text_of("ended with status %d", end.exit_status)};
    if (file_exists(record))
        return (struct rank_reply){rank, RANK_SILENT,
                                   text_of("no answer in %ld s: it was killed or stopped", timeout_seconds)};
    if (file_exists(text_of("%s" UNCHECKED_SUFFIX, stem)))
        return (struct rank_reply){rank, RANK_UNCHECKED, "running natively, outside --ranks"};
    return (struct rank_reply){rank, RANK_NOT_STARTED, "not started"};
}

static void remove_request(const char *folder)
{
    // Under another name, no rank can add a late answer.
    const char *hidden = text_of("%s/.%s", path_folder(folder), base_name(folder));
    if (!rename(folder, hidden))
        folder = hidden;
    DIR *files = opendir(folder);
    for (const struct dirent *entry; files && (entry = readdir(files));)
        unlinkat(dirfd(files), entry->d_name, 0);
    if (files)
        closedir(files);
    rmdir(folder);
}

// Names sort by time, so that ranks obey in the order of asking.
static const char *post_request(const char *directory, const char *command, const char *ranks)
{
    const char *requests = text_of("%s" LIVE_REQUESTS, directory);
    char *draft = (char *)text_of("%s/.%016llx-XXXXXX", requests, (unsigned long long)epoch_ns());
    if (!make_folders(requests) || !mkdtemp(draft))
        refuse(EXIT_OWN_FAILURE, "cannot write in %s: %s", requests, strerror(errno));
    const char *folder = text_of("%s/%s", requests, base_name(draft) + 1);
    if (!create_once(text_of("%s/" LIVE_COMMAND, draft), text_of("%s\n%s\n", command, ranks ? ranks : "")) ||
        rename(draft, folder) != 0 || !run_directory_ring(directory)) {
        int error = errno;
        remove_request(draft);
        remove_request(folder);
        refuse(EXIT_OWN_FAILURE, "cannot write in %s: %s", requests, strerror(error));
    }
    return folder;
}

// Reads the answers that are there, and returns how many were new. Listing costs one operation for all ranks.
static size_t collect(const char *folder, struct rank_reply **by_rank, long size)
{
    size_t count = 0;
    DIR *files = opendir(folder);
    for (const struct dirent *entry; files && (entry = readdir(files));) {
        long rank = number_in(entry->d_name);
        struct rank_reply *reply = rank >= 0 && rank < size ? by_rank[rank] : NULL;
        const char *answer = reply ? file_text(text_of("%s/%ld", folder, rank), NULL) : NULL;
        if (answer && *answer) {
            *reply = (struct rank_reply){rank, *answer == LIVE_DONE ? RANK_ANSWERED : RANK_REFUSED, answer + 1};
            by_rank[rank] = NULL;
            count++;
        }
    }
    if (files)
        closedir(files);
    return count;
}

static void await_answers(const char *folder, rank_replies *replies, long size, long timeout_seconds)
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
    while ((left -= collect(folder, awaited, size)) && !interruption && monotonic_ms() < deadline)
        usleep(STEP_MS * 1000);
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
    const char *folder = post_request(directory, command, ranks);
    await_answers(folder, &replies, size, timeout_seconds);
    remove_request(folder);
    if (interruption)
        exit(128 + interruption);
    // One may have ended meanwhile.
    for (size_t i = 0; i < replies.count; i++)
        if (replies.items[i].state == RANK_SILENT)
            replies.items[i] = look_at_rank(directory, replies.items[i].rank, timeout_seconds);
    return replies;
}
