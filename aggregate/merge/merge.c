// Takes the ranks through their readers in order, holding one input in memory at a time.
#include "aggregate/merge/merge.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "aggregate/merge/carry_over.h"
#include "aggregate/merge/jobs.h"
#include "aggregate/support/files.h"
#include "aggregate/support/text.h"
#include "common/run_directory/names.h"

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
            store_write_bytes(&merger->store, intern_format(&merger->texts, TOPOLOGY_GROUP "/%.*s", length, host), xml,
                              size);
        free(xml);
    }
    interner_clear(&hosts);
}

// Returns the first input of the next rank.
static size_t add_rank(const struct merge_plan *plan, struct carry_over *carry, struct places *places, size_t next)
{
    struct merger *merger = carry->merger;
    int64_t rank = merger->rank->rank;
    enum rank_source source = plan->sources ? plan->sources[rank] : FROM_INPUTS;
    size_t first = next;
    for (; next < plan->rows->count && plan->rows->items[next].rank == rank; next++)
        if (source != FROM_EARLIER)
            *VECTOR_PUSH(&merger->inputs) = plan->rows->items[next];
    if (source == FROM_EARLIER)
        carry_over_rank(carry);
    else
        read_rank(merger, places, plan->inputs, plan->inputs->files.items + first, plan->inputs->files.items + next);
    if (source == FROM_BOTH)
        carry_over_findings(carry);
    merger_end_rank(merger);
    return next;
}

bool merge_write(const struct merge_plan *plan, const char *path)
{
    const struct inputs *inputs = plan->inputs;
    struct merger *merger = merger_start(path, inputs->rank_count);
    struct places *places = places_new(merger, inputs->sysroot);
    struct carry_over carry = {.merger = merger, .earlier = plan->earlier};
    for (size_t i = 0; i < plan->rows->count; i++)
        places_look_beside(places, inputs->files.items[i].path);
    merger->omitted = inputs->omitted;
    merger->has_jobs = inputs_have_jobs(inputs);
    merger->joins_functions = plan->sources;
    if (plan->earlier) {
        places_borrow_names(places, plan->earlier);
        carry_over_excerpts(&carry);
    }
    struct progress progress = {.due = time(NULL) + SECONDS_BEFORE_PROGRESS};
    for (size_t rank = 0, next = 0; rank < inputs->rank_count && !merger->store.failed; rank++) {
        next = add_rank(plan, &carry, places, next);
        if (plan->show_progress)
            show(&progress, rank + 1, inputs->rank_count);
    }
    if (progress.is_on_screen)
        fputs("\033[K", stderr);
    if (!merger->store.failed)
        store_topologies(merger, inputs->files.items + plan->rows->count, inputs->files.items + inputs->files.count);
    store_write_number(&merger->store, DIGEST_ATTRIBUTE, inputs->digest);
    places_finish(places);
    if (plan->earlier && plan->sources) {
        carry_over_rest(&carry);
        merger->store.failed |= plan->earlier->store.failed;
    }
    carry_over_free(&carry);
    return merger_finish(merger);
}
