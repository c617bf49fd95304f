// The files by which the ranks' supervisors find the last of them. members.h has the protocol.
#include "common/run_directory/members.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RUNNING "running"
#define ENDED "ended"
#define ALL_EXPECTED "all-ranks-expected"
#define WORLD_SIZE "world-size"

bool members_join(const char *directory, const char *member)
{
    if (!run_folder_make(RECORDS_PATH(directory, ENDED)) && errno != EEXIST)
        return false;
    // A member that is leaving may remove the folder between the two steps.
    do {
        if (!run_folder_make(RECORDS_PATH(directory, RUNNING)) && errno != EEXIST)
            return false;
        if (run_file_create(RECORDS_PATH(directory, RUNNING "/%s", member), ""))
            return true;
    } while (errno == ENOENT || errno == ESTALE);
    return false;
}

void members_correct(const char *directory, const char *member, struct rank_identity identity)
{
    int file = run_file_open(RECORDS_PATH(directory, RUNNING "/%s", member), O_WRONLY | O_TRUNC);
    if (file < 0)
        return;
    dprintf(file, "%ld %ld", identity.rank, identity.size);
    close(file);
}

void members_read_correction(const char *directory, const char *member, struct rank_identity *identity)
{
    char *text = run_file_read(RECORDS_PATH(directory, RUNNING "/%s", member), NULL);
    if (text && *text) {
        char *rest = NULL;
        identity->rank = strtol(text, &rest, 10);
        identity->size = strtol(rest, NULL, 10);
    }
    free(text);
}

enum departure members_leave(const char *directory, const char *member, long rank)
{
    struct run_path own = RECORDS_PATH(directory, RUNNING "/%s", member);
    if (!run_file_rename(own, RECORDS_PATH(directory, ENDED "/%ld", rank))) {
        run_file_remove(own);
        return DEPARTURE_FAILED;
    }
    // ENOENT means that another member, which left at the same moment, has removed it and is the last.
    return run_folder_remove(RECORDS_PATH(directory, RUNNING)) ? DEPARTURE_LAST : DEPARTURE_OTHERS_REMAIN;
}

bool members_are_running(const char *directory)
{
    return run_file_exists(RECORDS_PATH(directory, RUNNING));
}

bool members_has_ended(const char *directory, long rank)
{
    return run_file_exists(RECORDS_PATH(directory, ENDED "/%ld", rank));
}

name_list members_ended(const char *directory)
{
    return run_folder_list(RECORDS_PATH(directory, ENDED));
}

bool members_may_be_few(const char *directory)
{
    return run_file_exists(RECORDS_PATH(directory, ENDED)) && !run_file_exists(RECORDS_PATH(directory, ALL_EXPECTED));
}

void members_expect_all_ranks(const char *directory)
{
    run_file_create(RECORDS_PATH(directory, ALL_EXPECTED), "");
}

void members_note_world_size(const char *directory, long size)
{
    char text[24];
    if (members_world_size(directory) < size)
        run_file_replace(RECORDS_PATH(directory, WORLD_SIZE), text, snprintf(text, sizeof text, "%ld", size));
}

long members_world_size(const char *directory)
{
    char *text = run_file_read(RECORDS_PATH(directory, WORLD_SIZE), NULL);
    long size = text ? strtol(text, NULL, 10) : 0;
    free(text);
    return size > 0 ? size : 0;
}

static struct run_path mark_path(const char *directory, enum summary_mark mark)
{
    static const char *const names[] = {
        [MARK_ALL_ENDED] = "all-ended", [MARK_SUMMARY_BEGUN] = "summary-begun", [MARK_SUMMARY_DONE] = "summary-done"};
    return RECORDS_PATH(directory, "%s", names[mark]);
}

bool summary_mark_set(const char *directory, enum summary_mark mark)
{
    return run_file_create(mark_path(directory, mark), "");
}

bool summary_mark_await(const char *directory, enum summary_mark mark, uint64_t limit_ms)
{
    return run_file_await(mark_path(directory, mark), limit_ms);
}
