// A worker writes to a file in memory, so nothing is left behind whatever is killed. The workers keep a few groups
// ahead of the root, which bounds that memory.
#include "aggregate/merge/tree.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "aggregate/support/new_file.h"
#include "aggregate/support/tasks.h"
#include "aggregate/support/text.h"

// With fewer, the root's threads keep them all busy, and a group's values would only be compressed twice.
enum { FEWEST_CORES_FOR_WORKERS = 4 };

struct branch {
    pid_t worker; // or 0
    int descriptor;
    char *path; // or NULL
};

struct tree {
    const struct merge_plan *plan;
    long size; // of a group
    size_t most_workers;
    struct branch *branches;
    size_t count, started, released, results_of_job;
};

static void digest_add(uint64_t *digest, const char *text, uint64_t a, uint64_t b, uint64_t c)
{
    const uint64_t facts[] = {hash_with_text(*digest, text), a, b, c};
    *digest = hash_bytes(facts, sizeof facts);
}

// Of all that read_rank() is given for these ranks.
static uint64_t digest_of(const struct merge_plan *plan, struct rank_span group)
{
    const struct inputs *inputs = plan->inputs;
    uint64_t digest = 0;
    digest_add(&digest, MPIGRIND_VERSION, group.first, group.end, inputs->omitted.source);
    size_t next = merge_first_input(plan, group.first);
    for (long rank = group.first; rank < group.end; rank++) {
        bool has_record = false;
        for (; next < plan->rows->count && plan->rows->items[next].rank == rank; next++) {
            const struct input_row *row = &plan->rows->items[next];
            digest_add(&digest, inputs->files.items[next].path, row->size, row->start_ns, row->checkpoint);
            has_record |= row->start_ns && inputs->files.items[next].kind <= INPUT_UNCHECKED;
        }
        for (const struct input_job *job = inputs->jobs.items; job < inputs->jobs.items + inputs->jobs.count; job++)
            digest_add(&digest, job->command, job->number, (size_t)rank < job->size,
                       !has_record && input_job_lacks(job, rank));
    }
    return digest;
}

static struct rank_span span_of(const struct tree *tree, size_t number)
{
    return group_of((long)number * tree->size, tree->size, (long)tree->plan->inputs->rank_count);
}

// An earlier result lends its excerpts, which the job's ranks did not have.
static char *find_jobs_result(const struct merge_plan *plan, struct rank_span group)
{
    if (!plan->inputs->grouped_directory || plan->earlier)
        return NULL;
    struct run_path path = group_result_path(plan->inputs->grouped_directory, digest_of(plan, group));
    return run_file_exists(path) ? xstrdup(path.text) : NULL;
}

// The root's signal handlers would remove its draft, and its messages are the root's to give.
static _Noreturn void work(const struct merge_plan *plan, struct rank_span group, const char *path, pid_t root)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    tasks_forget_threads();
    _exit(getppid() == root && merge_write_group(plan, group, path) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void start_branch(struct tree *tree)
{
    const struct merge_plan *plan = tree->plan;
    struct rank_span group = span_of(tree, tree->started);
    struct branch *branch = &tree->branches[tree->started++];
    *branch = (struct branch){.descriptor = -1, .path = find_jobs_result(plan, group)};
    tree->results_of_job += branch->path != NULL;
    if (branch->path || !tree->most_workers ||
        merge_first_input(plan, group.first) == merge_first_input(plan, group.end) ||
        (branch->descriptor = memfd_create("group", MFD_CLOEXEC)) < 0)
        return;
    branch->path = xasprintf("/proc/self/fd/%d", branch->descriptor);
    pid_t root = getpid();
    branch->worker = fork();
    if (!branch->worker)
        work(plan, group, branch->path, root);
}

static bool await_worker(struct branch *branch)
{
    pid_t worker = branch->worker;
    int status = 0;
    branch->worker = 0;
    return !worker || (worker > 0 && TEMP_FAILURE_RETRY(waitpid(worker, &status, 0)) == worker && !status);
}

static void release_up_to(struct tree *tree, size_t end)
{
    for (; tree->released < end; tree->released++) {
        struct branch *branch = &tree->branches[tree->released];
        if (branch->worker > 0)
            kill(branch->worker, SIGKILL);
        await_worker(branch);
        if (branch->descriptor >= 0)
            close(branch->descriptor);
        free(branch->path);
    }
}

struct tree *tree_start(const struct merge_plan *plan)
{
    const struct inputs *inputs = plan->inputs;
    long size = group_size(inputs->group_size, (long)inputs->rank_count);
    bool has_workers = usable_cores() >= FEWEST_CORES_FOR_WORKERS || inputs->group_size != GROUP_SIZE_BY_DEFAULT;
    // Valgrind's files name their own functions, with no lookups.
    if (!size || plan->sources || !inputs->files.count || is_valgrinds(inputs->files.items))
        return NULL;
    // If it was inherited as ignored, a worker's status would be lost.
    signal(SIGCHLD, SIG_DFL);
    struct tree *tree = xmalloc(sizeof *tree);
    *tree = (struct tree){plan, size, has_workers ? usable_cores() : 0, .count = (inputs->rank_count - 1) / size + 1};
    tree->branches = xcalloc(tree->count, sizeof *tree->branches);
    return tree;
}

const char *tree_await_group(struct tree *tree, long first, struct rank_span *group)
{
    size_t number = first / tree->size;
    release_up_to(tree, number);
    while (tree->started < min_u64(number + max_u64(tree->most_workers, 1), tree->count))
        start_branch(tree);
    *group = span_of(tree, number);
    return await_worker(&tree->branches[number]) ? tree->branches[number].path : NULL;
}

size_t tree_results_of_job(const struct tree *tree)
{
    return tree->results_of_job;
}

void tree_finish(struct tree *tree)
{
    if (!tree)
        return;
    release_up_to(tree, tree->started);
    free(tree->branches);
    free(tree);
}

static bool store_group(const struct merge_plan *plan, const char *directory, struct rank_span group, char **error)
{
    struct run_path path = group_result_path(directory, digest_of(plan, group));
    struct new_file file;
    if (!new_file_reserve_in_run(&file, directory, path.text + path.directory_length + 1, error))
        return false;
    if (merge_write_group(plan, group, file.draft))
        return new_file_commit(&file, error);
    fail(error, "cannot write %s: %s", path.text, strerror(errno));
    new_file_discard(&file);
    return false;
}

bool tree_merge_own_group(const char *directory, long world_size, struct rank_span group, char **error)
{
    struct inputs inputs = {.only_ranks = group};
    bool is_done = inputs_add(&inputs, directory, error) && inputs_assign_ranks(&inputs, world_size, error);
    if (is_done) {
        input_row_list rows = describe_inputs(&inputs, directory);
        is_done = store_group(&(struct merge_plan){.inputs = &inputs, .rows = &rows}, directory, group, error);
        free(rows.items);
    }
    inputs_free(&inputs);
    return is_done;
}
