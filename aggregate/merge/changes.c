// A record only grows, so its size tells whether it has lost or gained. That fails for a damaged record, and for an
// earlier run of version 1, which has no sizes. Then the figures decide that only grow as a rank runs.
//
// No file's time is used, so a copy of a directory is the same as the directory.
#include "aggregate/merge/changes.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "aggregate/merge/record_chunks.h"
#include "aggregate/support/files.h"
#include "aggregate/support/text.h"
#include "common/formats/record_file.h"
#include "common/run_directory/names.h"

static const char *below(const char *directory, const char *path)
{
    const char *rest = directory && path ? after_prefix(path, directory) : NULL;
    return rest && (*rest == '/' || has_suffix(directory, "/")) ? rest + strspn(rest, "/") : NULL;
}

const char *path_from(struct interner *texts, const char *directory, const char *path)
{
    if (below(directory, path))
        return intern_text(texts, below(directory, path));
    char *real_directory = realpath(directory, NULL);
    char *real_path = realpath(path, NULL);
    const char *rest = below(real_directory, real_path);
    rest = rest ? intern_text(texts, rest) : NULL;
    free(real_directory);
    free(real_path);
    return rest;
}

static bool has_ended(const char *record)
{
    return record_read_end(record, &(struct record_end){0});
}

static uint64_t hash_checkpoint(const char *record)
{
    if (!has_suffix(record, RECORD_SUFFIX) || has_ended(record))
        return 0;
    char *path = checkpoint_path(record);
    size_t size = 0;
    char *bytes = read_file(path, SIZE_MAX, &size);
    uint64_t hash = bytes ? hash_bytes(bytes, size) | 1 : 0;
    free(bytes);
    free(path);
    return hash;
}

input_row_list describe_inputs(struct inputs *inputs, const char *directory)
{
    input_row_list rows = {0};
    for (size_t i = 0; i < inputs->files.count && inputs->files.items[i].kind != INPUT_TOPOLOGY; i++) {
        const struct input *input = &inputs->files.items[i];
        const char *relative = path_from(&inputs->texts, directory, input->path);
        struct stat status;
        struct record_process process = {0};
        record_read_process(input->path, &process);
        *VECTOR_PUSH(&rows) = (struct input_row){.path = relative ? relative : input->path,
                                                 .rank = (int64_t)input->rank,
                                                 .size = stat(input->path, &status) == 0 ? status.st_size : 0,
                                                 .start_ns = process.start_ns,
                                                 .checkpoint = hash_checkpoint(input->path)};
    }
    return rows;
}

static void add_change(struct change *sum, struct change change)
{
    sum->has_lost |= change.has_lost;
    sum->has_gained |= change.has_gained;
}

static struct change compare_numbers(uint64_t earlier, uint64_t present)
{
    return (struct change){.has_lost = (present < earlier), .has_gained = (present > earlier)};
}

static void sum_ranks(struct changes *changes)
{
    changes->all = changes->names;
    for (size_t rank = 0; rank < changes->rank_count; rank++)
        add_change(&changes->all, changes->ranks[rank]);
}

static struct change compare_input(const struct input_row *earlier, const struct input_row *row,
                                   const struct input *input)
{
    // Valgrind writes a file anew for each run, and the process that calls MPI_Init replaces its wrapper's record.
    if (is_valgrinds(input))
        return (struct change){.has_gained = earlier->size != row->size};
    if (earlier->start_ns && row->start_ns && earlier->start_ns != row->start_ns)
        return (struct change){.has_gained = true};
    struct change change = compare_numbers(earlier->size, row->size);
    change.has_gained |= row->checkpoint && row->checkpoint != earlier->checkpoint;
    change.has_lost |= earlier->checkpoint && !row->checkpoint && !has_ended(input->path);
    return change;
}

// Counts the records that the same process wrote, and those that another did.
struct identity {
    size_t same, different;
};

static void compare_starts(struct identity *identity, uint64_t earlier_ns, uint64_t present_ns)
{
    if (earlier_ns && present_ns)
        ++*(earlier_ns == present_ns ? &identity->same : &identity->different);
}

static void compare_with_table(struct changes *changes, struct run *earlier, const struct inputs *inputs,
                               const input_row_list *rows, struct identity *identity)
{
    struct interner paths = {0};
    struct map unmatched = {0}; // the earlier rows, by interned path
    struct map newcomers = {0}; // the records that are new at their paths, by their start
    for (size_t i = 0; i < earlier->input_count; i++)
        map_put(&unmatched, (uintptr_t)intern_text(&paths, earlier->inputs[i].path), (uintptr_t)&earlier->inputs[i]);
    for (size_t i = 0; i < rows->count; i++) {
        const struct input_row *row = &rows->items[i];
        uint64_t key = (uintptr_t)intern_text(&paths, row->path);
        const struct input_row *match = map_get_pointer(&unmatched, key);
        add_change(&changes->ranks[row->rank],
                   match ? compare_input(match, row, &inputs->files.items[i]) : (struct change){.has_gained = true});
        if (row->start_ns && (!match || match->start_ns != row->start_ns))
            map_put(&newcomers, row->start_ns, (uintptr_t)row);
        if (match) {
            compare_starts(identity, match->start_ns, row->start_ns);
            map_remove(&unmatched, key);
        }
    }
    for (size_t i = 0; i < unmatched.capacity; i++) {
        const struct input_row *gone = (const void *)unmatched.entries[i].value;
        // A record is renamed when its process turns out to be the rank's main one.
        const struct input_row *renamed = gone ? map_get_pointer(&newcomers, gone->start_ns) : NULL;
        if (renamed && renamed->rank == gone->rank && renamed->size >= gone->size)
            identity->same++;
        else if (gone)
            changes->ranks[gone->rank].has_lost = true;
    }
    map_clear(&newcomers);
    map_clear(&unmatched);
    interner_clear(&paths);
}

bool changes_from_inputs(struct changes *changes, struct run *earlier, const struct inputs *inputs,
                         const input_row_list *rows)
{
    *changes = (struct changes){.rank_count = max_u64(earlier->rank_count, inputs->rank_count)};
    changes->ranks = xcalloc(changes->rank_count, sizeof *changes->ranks);
    struct identity identity = {0};
    bool has_table = earlier->inputs;
    if (has_table)
        compare_with_table(changes, earlier, inputs, rows, &identity);
    for (size_t i = 0; i < rows->count && !has_table; i++)
        if (inputs->files.items[i].kind == INPUT_RECORD && (size_t)rows->items[i].rank < earlier->rank_count)
            compare_starts(&identity, earlier->ranks[rows->items[i].rank].start_ns, rows->items[i].start_ns);
    changes->is_other_run = identity.different && !identity.same;
    sum_ranks(changes);
    return has_table;
}

enum figure { FIGURE_FINDINGS, FIGURE_PRESENCE, FIGURE_ENDED, FIGURE_FAILED, FIGURE_COST, FIGURE_COUNT };

struct rank_figures {
    uint64_t figures[FIGURE_COUNT], damaged_files;
    bool has_holes; // some damage is not just a missing end
};

struct summing {
    struct rank_figures *ranks;
    enum figure figure;
};

static void sum_values(const struct rank_values *rank, void *context)
{
    const struct summing *summing = context;
    for (size_t i = 0; i < rank->count; i++)
        summing->ranks[rank->rank].figures[summing->figure] += rank->values[i];
}

// `count` is at least the run's number of ranks. The caller frees the result.
static struct rank_figures *measure_ranks(struct run *run, size_t count)
{
    struct rank_figures *ranks = xcalloc(count, sizeof *ranks);
    for (size_t rank = 0; rank < run->rank_count; rank++) {
        ranks[rank].figures[FIGURE_PRESENCE] = 1 + !equal(run->ranks[rank].state, RANK_MISSING);
        ranks[rank].figures[FIGURE_ENDED] = run->ranks[rank].end_ns || run->ranks[rank].complete;
        ranks[rank].figures[FIGURE_FAILED] = run->ranks[rank].failure[0] != '\0';
    }
    run_visit(run, LEDGER_FINDINGS, COLUMN_COUNT, sum_values, &(struct summing){ranks, FIGURE_FINDINGS});
    if (run->event_count)
        run_visit(run, LEDGER_PARTS, self_column(0), sum_values, &(struct summing){ranks, FIGURE_COST});
    for (const struct property_row *row = run->properties; row < run->properties + run->property_count; row++) {
        if (equal(row->key, PROPERTY_DAMAGE)) {
            ranks[row->rank].damaged_files++;
            ranks[row->rank].has_holes |= !strstr(row->value, PROBLEM_CUT_SHORT);
        }
    }
    return ranks;
}

static struct change compare_figures(const struct rank_figures *earlier, const struct rank_figures *present)
{
    struct change change = {0};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++)
        add_change(&change, compare_numbers(earlier->figures[figure], present->figures[figure]));
    // In these sums a gain can hide what a hole has cost. A missing end is then no loss: the rank is in mid-write.
    bool had_results = earlier->figures[FIGURE_FINDINGS] || earlier->figures[FIGURE_COST];
    change.has_lost |=
        change.has_gained ? present->has_holes && had_results : present->damaged_files > earlier->damaged_files;
    return change;
}

void changes_from_merge(struct changes *changes, struct run *earlier, struct run *merged)
{
    struct rank_figures *before = measure_ranks(earlier, changes->rank_count);
    struct rank_figures *after = measure_ranks(merged, changes->rank_count);
    for (size_t rank = 0; rank < changes->rank_count; rank++) {
        struct change *change = &changes->ranks[rank];
        struct change by_figures = compare_figures(&before[rank], &after[rank]);
        if (!earlier->inputs || after[rank].damaged_files)
            *change = (struct change){change->has_lost || by_figures.has_lost, by_figures.has_gained};
        else if (before[rank].damaged_files && !by_figures.has_lost)
            *change = (struct change){.has_gained = true}; // the files were mended
        change->has_gained |= rank >= earlier->rank_count;
    }
    free(before);
    free(after);
    for (size_t i = 0; i < merged->object_count; i++) {
        const struct object_row *object = &merged->objects[i];
        const struct object_row *known = run_find_object(earlier, object->path, object->build_id);
        if (known)
            add_change(&changes->names, compare_numbers(object_detail(known->state), object_detail(object->state)));
    }
    sum_ranks(changes);
    changes->all.has_lost |=
        store_group_size(&merged->store, TOPOLOGY_GROUP) < store_group_size(&earlier->store, TOPOLOGY_GROUP);
}
