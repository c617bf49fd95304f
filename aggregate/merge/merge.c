// Takes the ranks through their readers in order, holding one input in memory at a time.
#include "aggregate/merge/merge.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "aggregate/aggregate.h"
#include "aggregate/merge/readers.h"
#include "aggregate/support/files.h"

enum { MAX_TOPOLOGY_SIZE = 64 << 20, SECONDS_BEFORE_PROGRESS = 2, SECONDS_BETWEEN_LOG_LINES = 15 };

struct progress {
    time_t due;
    bool is_on_screen;
};

// A terminal gets one line that is rewritten, and a batch log an occasional new one.
static void show(struct progress *progress, size_t done, size_t count)
{
    if (time(NULL) < progress->due)
        return;
    progress->is_on_screen = isatty(STDERR_FILENO);
    progress->due = time(NULL) + (progress->is_on_screen ? 1 : SECONDS_BETWEEN_LOG_LINES);
    fprintf(stderr, "mpigrind: merged %zu of %zu ranks%c", done, count, progress->is_on_screen ? '\r' : '\n');
}

static void store_topologies(struct merger *merger, const struct input *input, const struct input *end)
{
    struct interner hosts = {0};
    for (; input < end; input++) {
        const char *host = after_prefix(base_name(input->path), TOPOLOGY_PREFIX);
        int length = (int)(strlen(host) - strlen(".xml"));
        size_t size = 0;
        char *xml = read_file(input->path, MAX_TOPOLOGY_SIZE, &size);
        size_t known = hosts.entries.count;
        if (xml && length > 0 && host[0] != '.' && intern(&hosts, host, length) == known)
            store_write_bytes(&merger->store, intern_format(&merger->texts, "topology/%.*s", length, host), xml, size);
        free(xml);
    }
    interner_clear(&hosts);
}

// A full disk may have left the record empty.
static void read_unchecked(struct merger *merger, struct places *places, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size)
        read_record(merger, places, path, true);
    merger->rank->state = RANK_UNCHECKED;
}

void read_input(struct merger *merger, struct places *places, const struct input *input)
{
    if (input->kind == INPUT_CALLGRIND)
        read_callgrind_file(merger, input->path);
    else if (input->kind == INPUT_MEMCHECK_XML)
        read_memcheck_xml(merger, input->path);
    else if (input->kind != INPUT_UNCHECKED)
        read_record(merger, places, input->path, input->kind == INPUT_RECORD);
    else if (equal(merger->rank->state, RANK_MISSING))
        read_unchecked(merger, places, input->path);
}

bool merge_inputs(struct inputs *inputs, size_t world_size, const char *path, bool show_progress, char **error)
{
    struct new_file file;
    if (!inputs_assign_ranks(inputs, world_size, error) || !new_file_reserve(&file, path, error))
        return false;
    struct merger *merger = merger_start(file.temporary_path, inputs->rank_count);
    struct places *places = places_new(merger, inputs->sysroot);
    struct progress progress = {.due = time(NULL) + SECONDS_BEFORE_PROGRESS};
    const struct input *input = inputs->files.items;
    const struct input *end = input + inputs->files.count;
    for (size_t rank = 0; rank < inputs->rank_count && !merger->store.failed; rank++) {
        for (; input < end && input->rank == rank; input++)
            read_input(merger, places, input);
        merger_end_rank(merger);
        if (show_progress)
            show(&progress, rank + 1, inputs->rank_count);
    }
    if (!merger->store.failed)
        store_topologies(merger, input, end);
    store_write_number(&merger->store, DIGEST_ATTRIBUTE, inputs->digest);
    places_finish(places);
    bool is_written = merger_finish(merger);
    if (!is_written)
        fail(error, "cannot write %s: %s", path, strerror(errno));
    if (progress.is_on_screen)
        fputs("\033[K", stderr);
    if (is_written)
        return new_file_commit(&file, error);
    new_file_discard(&file);
    return false;
}

bool aggregate_merge_directory(const char *directory, long world_size, bool quiet, char **error)
{
    struct inputs inputs = {0};
    char *path = xasprintf("%s/" RUN_FILE_NAME, directory);
    bool is_merged = inputs_add(&inputs, directory, error) &&
                     (inputs_have_ranks(&inputs) || fail(error, "no rank left a record in %s", directory)) &&
                     merge_inputs(&inputs, world_size > 0 ? world_size : 0, path, !quiet, error);
    free(path);
    inputs_free(&inputs);
    return is_merged;
}
