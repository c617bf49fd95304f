// Takes the ranks through their readers in order, holding one input in memory at a time. Where a group of ranks has
// been merged elsewhere, it takes that result instead.
#include "aggregate/merge/merge.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "aggregate/merge/carry_over.h"
#include "aggregate/merge/group_result.h"
#include "aggregate/merge/jobs.h"
#include "aggregate/merge/tree.h"
#include "aggregate/support/files.h"
#include "aggregate/support/tasks.h"
#include "aggregate/support/text.h"
#include "common/run_directory/names.h"
#include "common/search.h"

enum { MAX_TOPOLOGY_SIZE = 64 << 20, SECONDS_BEFORE_PROGRESS = 2, SECONDS_BETWEEN_LOG_LINES = 15 };

struct progress {
    time_t due;
    bool is_on_screen;
};

struct merging {
    const struct merge_plan *plan;
    struct merger *merger;
    struct places *places;
    struct carry_over carry;
    struct progress progress;
};

// A terminal gets one line that is rewritten, and a batch log an occasional new one.
static void show(struct merging *merging)
{
    struct progress *progress = &merging->progress;
    size_t done = merging->merger->rank - merging->merger->ranks, count = merging->merger->rank_count;
    if (!merging->plan->show_progress || merging->merger->is_group || time(NULL) < progress->due)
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

size_t merge_first_input(const struct merge_plan *plan, long rank)
{
    size_t first = 0;
    LOWER_BOUND(first, plan->rows->count, plan->rows->items[first].rank < rank);
    return first;
}

// `log` is NULL but for a group.
static struct merging start_merging(const struct merge_plan *plan, struct rank_span ranks, number_list *log,
                                    const char *path)
{
    const struct inputs *inputs = plan->inputs;
    struct merger *merger = merger_start(path, ranks.end - ranks.first);
    struct merging merging = {plan, merger, places_new(merger, inputs->sysroot),
                              .carry = {.merger = merger, .earlier = plan->earlier},
                              .progress.due = time(NULL) + SECONDS_BEFORE_PROGRESS};
    for (size_t i = merge_first_input(plan, ranks.first), end = merge_first_input(plan, ranks.end); i < end; i++)
        places_look_beside(merging.places, inputs->files.items[i].path);
    places_keep_log(merging.places, log);
    merger->is_group = log;
    merger->first_rank = ranks.first;
    merger->omitted = inputs->omitted;
    merger->omitted.arguments &= !merger->is_group;
    merger->has_jobs = inputs_have_jobs(inputs);
    merger->joins_functions = plan->sources;
    if (plan->earlier) {
        places_borrow_names(merging.places, plan->earlier);
        carry_over_excerpts(&merging.carry);
    }
    return merging;
}

static void list_inputs(struct merging *merging, struct rank_span ranks)
{
    const struct merge_plan *plan = merging->plan;
    for (size_t i = merge_first_input(plan, ranks.first), end = merge_first_input(plan, ranks.end); i < end; i++)
        *VECTOR_PUSH(&merging->merger->inputs) = plan->rows->items[i];
}

static void add_rank(struct merging *merging, long rank)
{
    const struct merge_plan *plan = merging->plan;
    const struct input *files = plan->inputs->files.items;
    struct merger *merger = merging->merger;
    enum rank_source source = plan->sources ? plan->sources[rank] : FROM_INPUTS;
    if (source != FROM_EARLIER && !merger->is_group)
        list_inputs(merging, (struct rank_span){rank, rank + 1});
    if (source == FROM_EARLIER)
        carry_over_rank(&merging->carry);
    else
        read_rank(merger, merging->places, plan->inputs, files + merge_first_input(plan, rank),
                  files + merge_first_input(plan, rank + 1));
    if (source == FROM_BOTH)
        carry_over_findings(&merging->carry);
    merger_end_rank(merger);
}

static void add_ranks(struct merging *merging, struct rank_span ranks)
{
    for (long rank = ranks.first; rank < ranks.end && !merging->merger->store.failed; rank++) {
        add_rank(merging, rank);
        show(merging);
    }
}

bool merge_write_group(const struct merge_plan *plan, struct rank_span group, const char *path)
{
    number_list log = {0};
    struct merging merging = start_merging(plan, group, &log, path);
    add_ranks(&merging, group);
    store_write_bytes(&merging.merger->store, LOOKUPS_PATH, log.items, log.count * sizeof *log.items);
    places_finish(merging.places);
    free(log.items);
    return merger_finish(merging.merger);
}

// Returns false if the merge must start again.
static bool add_groups(struct merging *merging, struct tree *tree)
{
    struct merger *merger = merging->merger;
    size_t joined = 0, count = 0;
    for (struct rank_span group = {0}; (size_t)group.end < merger->rank_count && !merger->store.failed; count++) {
        const char *path = tree_await_group(tree, group.end, &group);
        enum group_outcome outcome = path ? group_result_take(merger, merging->places, group, path) : GROUP_REFUSED;
        if (outcome == GROUP_SPOILED)
            return false;
        if (outcome == GROUP_REFUSED) {
            add_ranks(merging, group);
            continue;
        }
        list_inputs(merging, group);
        show(merging);
        joined++;
    }
    if (merging->plan->inputs->is_verbose)
        complain("joined the results of %zu of %zu groups, of which the job's ranks had merged %zu", joined, count,
                 tree_results_of_job(tree));
    return true;
}

static bool finish_merging(struct merging *merging)
{
    const struct merge_plan *plan = merging->plan;
    const struct inputs *inputs = plan->inputs;
    struct merger *merger = merging->merger;
    if (merging->progress.is_on_screen)
        fputs("\033[K", stderr);
    if (!merger->store.failed)
        store_topologies(merger, inputs->files.items + plan->rows->count, inputs->files.items + inputs->files.count);
    store_write_number(&merger->store, DIGEST_ATTRIBUTE, inputs->digest);
    places_finish(merging->places);
    if (plan->earlier && plan->sources) {
        carry_over_rest(&merging->carry);
        merger->store.failed |= plan->earlier->store.failed;
    }
    carry_over_free(&merging->carry);
    return merger_finish(merger);
}

bool merge_write(const struct merge_plan *plan, const char *path)
{
    const struct rank_span all = {0, (long)plan->inputs->rank_count};
    struct merging merging = start_merging(plan, all, NULL, path);
    struct tree *tree = tree_start(plan);
    bool has_ranks = tree && add_groups(&merging, tree);
    if (tree && !has_ranks) {
        merging.merger->store.failed = true;
        finish_merging(&merging);
        merging = start_merging(plan, all, NULL, path);
    }
    tree_finish(tree);
    if (!has_ranks)
        add_ranks(&merging, all);
    bool is_written = finish_merging(&merging);
    if (is_written && plan->inputs->is_verbose && has_ranks)
        complain("the root's serial share of the merge was %.2f s", serial_seconds());
    return is_written;
}
