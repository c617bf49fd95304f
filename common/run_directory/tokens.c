// A token is an empty file in records/names, named by a hash.
#include "common/run_directory/tokens.h"

#include <errno.h>
#include <string.h>

#include "common/clock.h"
#include "common/containers/map.h"

#define NAMES "names"

enum { LOCK_WAIT_MS = 10000, POLL_MS = 10 };

static struct run_path token_path(const char *directory, const char *name)
{
    return RECORDS_PATH(directory, NAMES "/%016lx", hash_bytes(name, strlen(name)));
}

static bool take(const char *directory, struct run_path token)
{
    if (run_file_create(token, ""))
        return true;
    if (errno == ENOENT) {
        run_folder_make(RECORDS_PATH(directory, NAMES));
        if (run_file_create(token, ""))
            return true;
    }
    return errno != EEXIST;
}

bool token_take(const char *directory, const char *name)
{
    return take(directory, token_path(directory, name));
}

bool token_is_taken(const char *directory, const char *name)
{
    return run_file_exists(token_path(directory, name));
}

static struct run_path lock_path(const char *directory, long rank)
{
    return RECORDS_PATH(directory, NAMES "/lock-%ld", rank);
}

void rank_files_lock(const char *directory, long rank)
{
    uint64_t deadline = monotonic_ms() + LOCK_WAIT_MS;
    while (!take(directory, lock_path(directory, rank)) && monotonic_ms() < deadline)
        sleep_ms(POLL_MS);
}

void rank_files_unlock(const char *directory, long rank)
{
    run_file_remove(lock_path(directory, rank));
}
