// How a failing rank gets the others to save their counts. It makes the folder records/failing, and each rank adds
// a file to that folder once its results are safe.
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/formats/record.h"
#include "common/summary_marks.h"
#include "runtime/control/internal.h"
#include "runtime/core/process.h"

#define IN_RECORDS(name) "/" RECORD_FOLDER "/" name

enum { WAIT_STEP_MS = 25 };

static char *run_path(const char *name)
{
    return xasprintf("%s%s", process.options.out_dir, name);
}

void failure_announce(void)
{
    char *folder = run_path(IN_RECORDS(FAILING_FOLDER));
    if (!mkdir(folder, 0777))
        doorbell_ring();
    free(folder);
}

static bool exists(const char *name)
{
    char *path = run_path(name);
    bool answer = !access(path, F_OK);
    free(path);
    return answer;
}

bool failure_is_announced(void)
{
    return exists(IN_RECORDS(FAILING_FOLDER));
}

// Unlike open(), mknod() takes no descriptor from under the guest.
void failure_acknowledge(void)
{
    char *path = xasprintf("%s" IN_RECORDS(FAILING_FOLDER) "/%ld", process.options.out_dir, process.options.rank);
    mknod(path, S_IFREG | 0666, 0);
    free(path);
}

// Returns -1 if the folder cannot be read.
static long count_files(const char *name, const char *suffix)
{
    char *path = run_path(name);
    DIR *folder = opendir(path);
    free(path);
    if (!folder)
        return -1;
    long count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.' && strstr(entry->d_name, suffix);
    closedir(folder);
    return count;
}

void failure_wait(void)
{
    long expected = process.options.world_size - count_files("/" RECORD_FOLDER, UNCHECKED_SUFFIX);
    uint64_t deadline = monotonic_ms() + FAILURE_WAIT_MS;
    for (long safe;
         (safe = count_files(IN_RECORDS(FAILING_FOLDER), "")) >= 0 && safe < expected && monotonic_ms() < deadline;)
        usleep(WAIT_STEP_MS * 1000);
}

// On a full disk the summary never begins.
void failure_await_summary(void)
{
    pid_t supervisor = (pid_t)process.options.supervisor;
    if (!supervisor || !failure_is_announced() || kill(supervisor, SUMMARY_SIGNAL) != 0)
        return;
    for (uint64_t start = monotonic_ms(); !exists(IN_RECORDS(MARK_SUMMARY_DONE)); usleep(4 * WAIT_STEP_MS * 1000)) {
        uint64_t limit = exists(IN_RECORDS(MARK_SUMMARY_BEGUN)) ? SUMMARY_SECONDS * 1000ULL : FAILURE_WAIT_MS;
        if (monotonic_ms() - start > limit)
            return;
    }
}
