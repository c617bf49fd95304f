// Lists records, and waits for them to end.
#include "launcher/job/records.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/compare.h"
#include "common/formats/record_file.h"
#include "common/run_directory/claim.h"
#include "common/run_directory/failure.h"

enum { POLL_MS = 50 };

static void add_records(name_list *paths, const char *directory)
{
    name_list names = run_folder_list(records_folder(directory));
    for (size_t i = 0; i < names.count; i++)
        if (has_suffix(names.items[i], RECORD_SUFFIX))
            *VECTOR_PUSH(paths) = xstrdup(RECORDS_PATH(directory, "%s", names.items[i]).text);
    name_list_free(&names);
}

name_list records_list(const char *directory)
{
    name_list paths = {0};
    add_records(&paths, directory);
    job_list jobs = run_directory_jobs(directory);
    for (size_t i = 0; i < jobs.count; i++)
        add_records(&paths, job_path(directory, jobs.items[i]).text);
    free(jobs.items);
    return paths;
}

void records_await(const char *directory)
{
    uint64_t deadline = monotonic_ms() + FAILURE_WAIT_MS;
    name_list paths = records_list(directory);
    for (size_t i = 0; i < paths.count; i++)
        while (monotonic_ms() < deadline && !record_read_end(paths.items[i], &(struct record_end){0}))
            sleep_ms(POLL_MS);
    name_list_free(&paths);
}
