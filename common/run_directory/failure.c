// The files by which a failing rank warns the others. failure.h has the protocol.
#include "common/run_directory/failure.h"

#include <errno.h>

#include "common/clock.h"
#include "common/formats/record_file.h"
#include "common/run_directory/doorbell.h"

#define FAILING "failing"
#define ALL_SAFE FAILING "/all"

enum { POLL_MS = 25 };

bool failure_is_announced(const char *directory)
{
    return run_file_exists(RECORDS_PATH(directory, FAILING));
}

void failure_acknowledge(const char *directory, long rank)
{
    run_file_create(RECORDS_PATH(directory, FAILING "/%ld", rank), "");
}

// A rank with no record here is unchecked or uses another directory, and will never answer.
static bool is_safe(const char *directory, long rank)
{
    struct run_path record = rank_path(directory, rank, RECORD_SUFFIX);
    return run_file_exists(RECORDS_PATH(directory, FAILING "/%ld", rank)) || !run_file_exists(record) ||
           record_read_end(record.text, &(struct record_end){0});
}

static void await_every_rank(const char *directory, long size)
{
    uint64_t deadline = monotonic_ms() + FAILURE_WAIT_MS;
    for (long rank = 0; rank < size && monotonic_ms() < deadline;) {
        if (is_safe(directory, rank))
            rank++;
        else
            sleep_ms(POLL_MS);
    }
}

void failure_warn_others(const char *directory, long rank, long size)
{
    bool is_first = run_folder_make(RECORDS_PATH(directory, FAILING));
    if (!is_first && errno != EEXIST)
        return;
    failure_acknowledge(directory, rank);
    if (is_first) {
        doorbell_press(directory);
        await_every_rank(directory, size);
        run_file_create(RECORDS_PATH(directory, ALL_SAFE), "");
    } else {
        run_file_await(RECORDS_PATH(directory, ALL_SAFE), FAILURE_WAIT_MS);
    }
}
