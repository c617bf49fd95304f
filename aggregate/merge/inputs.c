// Our own files are known by their names, so that even a ruined one has a rank. Valgrind's are known by their first
// lines, and take ranks in the order of their names.
#include "aggregate/merge/inputs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "aggregate/store/schema.h"
#include "aggregate/support/files.h"
#include "aggregate/support/text.h"
#include "common/formats/record_file.h"
#include "common/run_directory/claim.h"
#include "common/run_directory/members.h"
#include "common/run_directory/names.h"

enum { HEAD_SIZE = 1 << 16 };

static bool classify_by_name(struct input *input)
{
    const char *name = base_name(input->path);
    if (after_prefix(name, TOPOLOGY_PREFIX) && has_suffix(name, ".xml")) {
        input->kind = INPUT_TOPOLOGY;
        return true;
    }
    const char *digits = after_prefix(name, RANK_PREFIX);
    if (!digits || !isdigit((unsigned char)*digits))
        return false;
    char *rest = NULL;
    input->rank = strtoul(digits, &rest, 10);
    input->kind = equal(rest, RECORD_SUFFIX)      ? INPUT_RECORD
                  : equal(rest, UNCHECKED_SUFFIX) ? INPUT_UNCHECKED
                  : equal(rest, OTHERS_SUFFIX)    ? INPUT_OTHERS
                                                  : INPUT_OTHER_PROCESS;
    return input->rank < MAX_RANKS && (input->kind != INPUT_OTHER_PROCESS || has_suffix(rest, RECORD_SUFFIX));
}

// What follows `key` on the first line that starts with it, or NULL.
static const char *after_line_start(const char *head, const char *key)
{
    head += byte_order_mark_size(head);
    for (const char *found = head; (found = strstr(found, key)); found++)
        if (found == head || found[-1] == '\n')
            return found + strlen(key);
    return NULL;
}

static bool classify_by_content(struct input *input)
{
    struct record_process process;
    if (record_read_process(input->path, &process)) {
        input->kind = INPUT_RECORD;
        input->rank = process.rank;
        return input->rank < MAX_RANKS;
    }
    size_t size = 0;
    char *head = read_file(input->path, HEAD_SIZE, &size);
    if (!head)
        return false;
    bool is_xml = after_line_start(head, "<?xml") && strstr(head, "<valgrindoutput>");
    // Valgrind leaves an empty file when it is killed.
    bool is_profile = after_line_start(head, "events:") || after_line_start(head, "# callgrind format") ||
                      after_line_start(head, "desc: I1 cache:") ||
                      (!size && strstr(base_name(input->path), "grind.out"));
    free(head);
    input->kind = is_xml ? INPUT_MEMCHECK_XML : INPUT_CALLGRIND;
    return is_xml || is_profile;
}

static void add_to_digest(struct inputs *inputs, const char *path, const struct stat *status)
{
    // A record only grows, so a copy of the directory keeps its digest. A checkpoint is rewritten in place.
    uint64_t time = has_suffix(path, CHECKPOINT_SUFFIX) ? status->st_mtim.tv_sec ^ status->st_mtim.tv_nsec : 0;
    uint64_t facts[] = {hash_bytes(base_name(path), strlen(base_name(path))), status->st_size, time};
    inputs->digest += hash_bytes(facts, sizeof facts);
}

// Where a file was found.
struct source {
    long job;
    bool is_spare;
    bool look_inside; // it is in no records folder, so its name need not tell what it is
};

static bool is_replaced_by_spare(struct inputs *inputs, const struct input *input, struct source source)
{
    if (!has_suffix(input->path, RECORD_SUFFIX))
        return false;
    const char *name = intern_format(&inputs->texts, "%ld/%s", input->job, base_name(input->path));
    if (source.is_spare)
        map_put(&inputs->spared, (uintptr_t)name, true);
    return !source.is_spare && map_get(&inputs->spared, (uintptr_t)name);
}

static bool is_wanted(const struct inputs *inputs, const char *path)
{
    struct input input = {.path = path};
    return !inputs->only_ranks.end ||
           (classify_by_name(&input) && input.kind != INPUT_TOPOLOGY && (long)input.rank >= inputs->only_ranks.first &&
            (long)input.rank < inputs->only_ranks.end);
}

// Returns false for a file that is of no use.
static bool add_file(struct inputs *inputs, const char *path, struct source source)
{
    struct input input = {.path = intern_text(&inputs->texts, path), .job = source.job};
    struct stat status;
    if (!is_wanted(inputs, path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (has_suffix(path, CHECKPOINT_SUFFIX)) {
        add_to_digest(inputs, path, &status);
        return true;
    }
    if (!classify_by_name(&input) && !(source.look_inside && classify_by_content(&input)))
        return false;
    if (is_replaced_by_spare(inputs, &input, source))
        return true;
    size_t known = inputs->identities.entries.count;
    uint64_t identity[] = {status.st_dev, status.st_ino, hash_bytes(base_name(path), strlen(base_name(path)))};
    if (intern(&inputs->identities, identity, sizeof identity) == known) {
        add_to_digest(inputs, path, &status);
        *VECTOR_PUSH(&inputs->files) = input;
    }
    return true;
}

static bool add_folder(struct inputs *inputs, const char *path, struct source source)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            add_file(inputs, intern_format(&inputs->texts, "%s/%s", path, entry->d_name), source);
    closedir(folder);
    return true;
}

static struct input_job *job_numbered(struct inputs *inputs, long number)
{
    for (size_t i = inputs->jobs.count; i-- > 0;)
        if (inputs->jobs.items[i].number == number)
            return &inputs->jobs.items[i];
    inputs->digest += number ? hash_bytes(&number, sizeof number) : 0;
    *VECTOR_PUSH(&inputs->jobs) = (struct input_job){.number = number, .command = ""};
    return &inputs->jobs.items[inputs->jobs.count - 1];
}

// On failure it returns false and sets errno.
static bool add_job(struct inputs *inputs, const char *directory, struct source source)
{
    if (!add_folder(inputs, records_folder(directory).text, source))
        return false;
    struct input_job *job = job_numbered(inputs, source.job);
    char *command = source.job ? run_directory_job_command(directory) : NULL;
    job->command = command ? intern_text(&inputs->texts, command) : job->command;
    free(command);
    job->mpi_size = max_u64(job->mpi_size, min_u64(members_world_size(directory), MAX_RANKS));
    // A nested job's ranks all have a mpigrind, wherever their records went.
    job->may_be_few |= !source.job && members_may_be_few(directory);
    name_list ended = members_ended(directory);
    for (size_t i = 0; i < ended.count; i++)
        map_put(&job->members, strtoul(ended.items[i], NULL, 10) % MAX_RANKS + 1, true);
    name_list_free(&ended);
    return true;
}

static bool add_run_directory(struct inputs *inputs, const char *directory, bool is_spare)
{
    job_list jobs = run_directory_jobs(directory);
    for (size_t i = 0; i < jobs.count; i++)
        add_job(inputs, job_path(directory, jobs.items[i]).text, (struct source){jobs.items[i], is_spare, false});
    free(jobs.items);
    return add_job(inputs, directory, (struct source){.is_spare = is_spare}) || jobs.count;
}

void inputs_add_spare(struct inputs *inputs, const char *spare)
{
    if (run_directory_is_ours(spare))
        add_run_directory(inputs, spare, true);
}

bool inputs_add(struct inputs *inputs, const char *path, char **error)
{
    const struct source loose = {.look_inside = true};
    if (add_run_directory(inputs, path, false))
        return true;
    if (errno == EACCES)
        return fail(error, "cannot read %s: %s", records_folder(path).text, strerror(errno));
    if (add_folder(inputs, path, loose))
        return true;
    if (errno != ENOTDIR)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    errno = 0;
    if (add_file(inputs, path, loose))
        return true;
    if (errno == EACCES)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    return fail(error, "%s is not a rank record, nor a Callgrind, Cachegrind or Memcheck XML file", path);
}

bool inputs_have_jobs(const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->jobs.count; i++)
        if (inputs->jobs.items[i].number)
            return true;
    return false;
}

bool inputs_have_ranks(const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->files.count; i++)
        if (inputs->files.items[i].kind != INPUT_TOPOLOGY)
            return true;
    return inputs_have_jobs(inputs);
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(((const struct input *)left)->path, ((const struct input *)right)->path);
}

static int compare_ranks(const void *left, const void *right)
{
    const struct input *a = left;
    const struct input *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : compare_names(a, b);
}

static uint64_t header_number(const char *head, const char *key)
{
    const char *value = after_line_start(head, key);
    return value ? strtoull(value, NULL, 10) : 0;
}

// With --separate-threads=yes, Callgrind leaves the file with the plain name empty.
static bool is_unused_stem(const struct inputs *inputs, size_t index)
{
    const char *rest = index + 1 < inputs->files.count
                           ? after_prefix(inputs->files.items[index + 1].path, inputs->files.items[index].path)
                           : NULL;
    return rest && (*rest == '-' || *rest == '.');
}

// The parts and threads of one process share a rank. A part that comes again is another host's process.
static void rank_valgrind_files(struct inputs *inputs)
{
    struct map rank_of_pid = {0};
    struct interner parts = {0};
    size_t profiles = 0;
    size_t xml_files = 0;
    size_t kept = 0;
    qsort(inputs->files.items, inputs->files.count, sizeof(struct input), compare_names);
    for (size_t i = 0; i < inputs->files.count; i++) {
        struct input input = inputs->files.items[i];
        size_t size = 0;
        char *head = input.kind == INPUT_CALLGRIND ? read_file(input.path, HEAD_SIZE, &size) : NULL;
        bool is_unused = head && !size && is_unused_stem(inputs, i);
        uint64_t pid = head ? header_number(head, "pid:") : 0;
        if (pid) {
            uint64_t part[] = {map_get(&rank_of_pid, pid), header_number(head, "part:"),
                               header_number(head, "thread:")};
            size_t known = parts.entries.count;
            if (!part[0] || intern(&parts, part, sizeof part) < known) {
                map_put(&rank_of_pid, pid, part[0] = ++profiles);
                intern(&parts, part, sizeof part);
            }
            input.rank = part[0] - 1;
        } else if (!is_unused && input.kind != INPUT_TOPOLOGY) {
            input.rank = input.kind == INPUT_CALLGRIND ? profiles++ : xml_files++;
        }
        if (!is_unused)
            inputs->files.items[kept++] = input;
        free(head);
    }
    inputs->files.count = kept;
    map_clear(&rank_of_pid);
    interner_clear(&parts);
}

// What most records say, so that one damaged number does no harm.
static size_t agreed_world_size(const struct inputs *inputs, long job)
{
    struct map votes = {0};
    size_t agreed = 0;
    for (size_t i = 0; i < inputs->files.count; i++) {
        struct record_process process;
        if (inputs->files.items[i].kind != INPUT_RECORD || inputs->files.items[i].job != job ||
            !record_read_process(inputs->files.items[i].path, &process) || process.world_size < 1 ||
            process.world_size > MAX_RANKS)
            continue;
        size_t size = process.world_size;
        map_put(&votes, size, map_get(&votes, size) + 1);
        if (map_get(&votes, size) > map_get(&votes, agreed) ||
            (map_get(&votes, size) == map_get(&votes, agreed) && size < agreed))
            agreed = size;
    }
    map_clear(&votes);
    return agreed;
}

static int compare_jobs(const void *left, const void *right)
{
    return ((const struct input_job *)left)->number < ((const struct input_job *)right)->number ? -1 : 1;
}

// Spawned ranks come after the world's own, so the highest rank counts too.
static void size_jobs(struct inputs *inputs, size_t world_size)
{
    job_numbered(inputs, 0);
    qsort(inputs->jobs.items, inputs->jobs.count, sizeof(struct input_job), compare_jobs);
    for (size_t i = 0; i < inputs->files.count && inputs->files.items[i].kind != INPUT_TOPOLOGY; i++)
        job_numbered(inputs, inputs->files.items[i].job)->size = inputs->files.items[i].rank + 1;
    for (struct input_job *job = inputs->jobs.items; job < inputs->jobs.items + inputs->jobs.count; job++) {
        // With `mpigrind -- mpiexec`, nothing runs under mpigrind but job 1.
        if (!job->number && !job->size && inputs_have_jobs(inputs))
            continue;
        size_t told = max_u64(job->mpi_size, job->number ? 0 : min_u64(world_size, MAX_RANKS));
        job->size = max_u64(max_u64(job->size, 1), told ? told : agreed_world_size(inputs, job->number));
        inputs->rank_count = max_u64(inputs->rank_count, job->size);
    }
}

bool inputs_assign_ranks(struct inputs *inputs, size_t world_size, char **error)
{
    const char *ours = NULL;
    const char *valgrinds = NULL;
    for (struct input *input = inputs->files.items; input < inputs->files.items + inputs->files.count; input++) {
        if (input->kind == INPUT_TOPOLOGY)
            input->rank = SIZE_MAX;
        else if (input->kind == INPUT_CALLGRIND || input->kind == INPUT_MEMCHECK_XML)
            valgrinds = input->path;
        else
            ours = input->path;
    }
    if (ours && valgrinds)
        return fail(error, "%s is mpigrind's and %s is Valgrind's; merge each run by itself", ours, valgrinds);
    if (valgrinds)
        rank_valgrind_files(inputs);
    if (inputs->files.count)
        qsort(inputs->files.items, inputs->files.count, sizeof(struct input), compare_ranks);
    size_jobs(inputs, world_size);
    for (size_t i = 0; i < inputs->files.count && inputs->files.items[i].kind != INPUT_TOPOLOGY; i++) {
        const struct input *input = &inputs->files.items[i];
        if (i && input->kind == INPUT_RECORD && input[-1].rank == input->rank && input[-1].job == input->job)
            return fail(error, "%s and %s are both rank %zu; merge one run at a time", input[-1].path, input->path,
                        input->rank);
    }
    return true;
}

void inputs_free(struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->jobs.count; i++)
        map_clear(&inputs->jobs.items[i].members);
    map_clear(&inputs->spared);
    free(inputs->jobs.items);
    free(inputs->files.items);
    interner_clear(&inputs->texts);
    interner_clear(&inputs->identities);
}
