// How a failing rank gets the others to save their counts. It makes the folder records/failing, and each rank adds
// a file to that folder once its results are safe.
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/record.h"
#include "runtime/control/internal.h"
#include "runtime/core/process.h"

#define FAILING_FOLDER "/" RECORD_FOLDER "/failing"

enum { WAIT_STEP_MS = 25 };

static char *run_path(const char *name)
{
    return xasprintf("%s%s", process.options.out_dir, name);
}

void failure_announce(void)
{
    char *folder = run_path(FAILING_FOLDER);
    if (!mkdir(folder, 0777))
        doorbell_ring();
    free(folder);
}

bool failure_is_announced(void)
{
    char *folder = run_path(FAILING_FOLDER);
    bool exists = !access(folder, F_OK);
    free(folder);
    return exists;
}

// Unlike open(), mknod() takes no descriptor from under the guest.
void failure_acknowledge(void)
{
    char *path = xasprintf("%s" FAILING_FOLDER "/%ld", process.options.out_dir, process.options.rank);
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
    uint64_t deadline = control_now_ms() + FAILURE_WAIT_MS;
    for (long safe; (safe = count_files(FAILING_FOLDER, "")) >= 0 && safe < expected && control_now_ms() < deadline;)
        usleep(WAIT_STEP_MS * 1000);
}
