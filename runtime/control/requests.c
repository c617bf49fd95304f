// Finds the requests that wait for this rank, and leaves its answers. common/live.h has the protocol.
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers/map.h"
#include "common/formats/line_reader.h"
#include "common/live.h"
#include "runtime/control/internal.h"
#include "runtime/findings/output.h"

static struct map seen;

static void leave_answer(const char *folder, const char *answer)
{
    char *path = xasprintf("%s/%ld", folder, process.options.rank);
    char *draft = xasprintf("%s.new", path);
    FILE *file = fopen(draft, "wxe");
    bool is_written = file && fputs(answer, file) >= 0;
    if (file && (fclose(file) != 0 || !is_written || rename(draft, path) != 0))
        unlink(draft);
    free(draft);
    free(path);
}

// Another user may be able to write to the run directory, and must not get to command the job.
bool is_from_owner(const char *folder)
{
    struct stat status;
    return !lstat(folder, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static void serve_request(const char *folder)
{
    char *path = xasprintf("%s/" LIVE_COMMAND, folder);
    struct line_reader reader;
    free(line_reader_open(&reader, path, "request"));
    const char *command = line_reader_next(&reader);
    const char *ranks = line_reader_next(&reader);
    if (command && (!ranks || rank_set_contains(ranks, process.options.rank)) && output_holds_rank()) {
        char *answer = command_run(command);
        leave_answer(folder, answer);
        free(answer);
    }
    line_reader_close(&reader);
    free(path);
}

static void visit_new_requests(bool serves)
{
    char *requests = xasprintf("%s" LIVE_REQUESTS, process.options.out_dir);
    struct dirent **entries = NULL;
    int count = scandir(requests, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        uint64_t key = hash_bytes(name, strlen(name));
        char *folder = xasprintf("%s/%s", requests, name);
        if (*name != '.' && !map_get(&seen, key)) {
            map_put(&seen, key, 1);
            if (serves && is_from_owner(folder))
                serve_request(folder);
        }
        free(folder);
        free(entries[i]);
    }
    free((void *)entries);
    free(requests);
}

void requests_serve(void)
{
    visit_new_requests(true);
}

void requests_skip(void)
{
    visit_new_requests(false);
}
