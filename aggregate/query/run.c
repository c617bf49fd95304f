// Opening a run, checking its tables, and choosing what to count.
#include "aggregate/query/run.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "aggregate/aggregate.h"
#include "aggregate/merge/merge.h"
#include "aggregate/support/text.h"

void *run_allocate(struct run *run, size_t count, size_t size)
{
    return arena_alloc(&run->store.arena, (count + 1) * size);
}

static bool is_stack(const struct run *run, uint64_t first_frame, uint64_t frame_count)
{
    return first_frame <= run->frame_count && frame_count <= run->frame_count - first_frame;
}

static bool is_valid_row(const struct run *run, enum ledger_id id, const char *row, size_t number)
{
    for (const struct field *field = ledger_layouts[id].rows.fields; field->name; field++) {
        int64_t value = 0;
        memcpy(&value, row + field->offset, sizeof value);
        if ((field->type == FIELD_FUNCTION || (field->type == FIELD_FUNCTION_OR_NONE && value != NO_ROW)) &&
            (uint64_t)value >= run->function_count)
            return false;
    }
    const struct context_row *context = (const void *)row;
    const struct finding_row *finding = (const void *)row;
    if (id == LEDGER_CONTEXTS)
        return context->parent >= NO_ROW && context->parent < (int64_t)number;
    return id != LEDGER_FINDINGS ||
           (is_stack(run, finding->first_frame, finding->frame_count) && finding->own_frame >= NO_ROW &&
            finding->own_frame < (int64_t)finding->frame_count);
}

const void *run_rows(struct run *run, enum ledger_id id, size_t *count)
{
    struct sheet *sheet = &run->sheets[id];
    if (!sheet->has_rows) {
        const struct table_layout *layout = &ledger_layouts[id].rows;
        sheet->rows = store_read_table(&run->store, layout, &sheet->row_count);
        for (size_t i = 0; i < sheet->row_count; i++)
            run->store.failed |= !is_valid_row(run, id, (const char *)sheet->rows + i * layout->row_size, i);
        sheet->row_count = run->store.failed ? 0 : sheet->row_count;
        sheet->has_rows = true;
    }
    *count = sheet->row_count;
    return sheet->rows;
}

size_t run_row_count(struct run *run, enum ledger_id id)
{
    size_t count = 0;
    run_rows(run, id, &count);
    return count;
}

static void list_chosen(struct run *run)
{
    run->chosen.count = run->counted = 0;
    for (size_t rank = 0; rank < run->rank_count; rank++) {
        if (run->is_chosen[rank]) {
            *VECTOR_PUSH(&run->chosen) = rank;
            run->counted += run->ranks[rank].has_counts != 0;
        }
    }
}

static void read_tables(struct run *run)
{
    struct store *store = &run->store;
    run->tool = store_read_text(store, "tool");
    run->events = store_read_texts(store, "events", &run->event_count);
    run->ranks = store_read_table(store, &rank_table, &run->rank_count);
    run->properties = store_read_table(store, &property_table, &run->property_count);
    run->objects = store_read_table(store, &object_table, &run->object_count);
    run->functions = store_read_table(store, &function_table, &run->function_count);
    run->frames = store_read_table(store, &frame_table, &run->frame_count);
    run->related = store_read_table(store, &related_table, &run->related_count);
    run->sheets[LEDGER_FUNCTIONS] =
        (struct sheet){.has_rows = true, .rows = run->functions, .row_count = run->function_count};
    store->failed |= !run->rank_count || run->event_count > MAX_EVENTS;
    for (size_t i = 0; i < run->rank_count; i++)
        store->failed |= !is_stack(run, run->ranks[i].first_frame, run->ranks[i].frame_count);
    for (size_t i = 0; i < run->related_count; i++)
        store->failed |= !is_stack(run, run->related[i].first_frame, run->related[i].frame_count);
    for (size_t i = 0; i < run->property_count; i++)
        store->failed |= (uint64_t)run->properties[i].rank >= run->rank_count;
    run->is_chosen = memset(run_allocate(run, run->rank_count, sizeof(bool)), true, run->rank_count);
    list_chosen(run);
}

bool run_open(struct run *run, const char *path, char **error)
{
    *run = (struct run){0};
    if (access(path, R_OK) != 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));
    if (!is_hdf5_file(path))
        return fail(error, "%s is not an HDF5 file, or is damaged; merge the run directory again", path);
    if (!store_is_sound(path) || !store_open(&run->store, path))
        return fail(error, "%s is damaged or cut short; merge the run directory again", path);
    int64_t version = store_read_number(&run->store, VERSION_ATTRIBUTE);
    if (version < 1 || version > FORMAT_VERSION) {
        store_close(&run->store);
        if (version < 1)
            return fail(error, "%s is an HDF5 file, but not one that mpigrind wrote", path);
        return fail(error, "%s has format_version %ld, and this mpigrind reads up to %d; use a newer mpigrind", path,
                    version, FORMAT_VERSION);
    }
    run->path = intern_text(&run->texts, path);
    read_tables(run);
    return !run->store.failed || run_close(run, error);
}

bool run_close(struct run *run, char **error)
{
    bool is_sound = store_close(&run->store) || fail(error, "%s is damaged; merge the run directory again", run->path);
    interner_clear(&run->texts);
    free(run->chosen.items);
    return is_sound;
}

// A file from a newer mpigrind counts as fresh, so that it is refused rather than replaced.
static bool is_fresh(const char *path, const struct inputs *inputs)
{
    struct store store;
    if (!store_is_sound(path))
        return false;
    bool fresh = store_open(&store, path) && (store_read_number(&store, "format_version") > FORMAT_VERSION ||
                                              (uint64_t)store_read_number(&store, DIGEST_ATTRIBUTE) == inputs->digest);
    store_close(&store);
    return fresh;
}

static bool open_through_temporary(struct run *run, struct inputs *inputs, const char *name, char **error)
{
    const char *parent = getenv("TMPDIR");
    char *path = xasprintf("%s/mpigrind.XXXXXX", parent && *parent ? parent : "/tmp");
    int descriptor = mkstemp(path);
    bool is_open = (descriptor >= 0 || fail(error, "cannot write %s: %s", path, strerror(errno))) &&
                   merge_inputs(inputs, 0, path, true, error) && run_open(run, path, error);
    if (descriptor >= 0) {
        unlink(path);
        close(descriptor);
    }
    free(path);
    if (is_open)
        run->path = intern_text(&run->texts, name);
    return is_open;
}

static bool open_inputs(struct run *run, struct inputs *inputs, const char *path, char **error)
{
    const char *merged = intern_format(&inputs->texts, "%s%s" RUN_FILE_NAME, path, ends_with(path, "/") ? "" : "/");
    if (!inputs_have_ranks(inputs) && access(merged, F_OK) != 0)
        return fail(error, "%s holds neither " RUN_FILE_NAME " nor any rank record", path);
    if (!inputs_have_ranks(inputs) || is_fresh(merged, inputs))
        return run_open(run, merged, error);
    const char *folder = intern_format(&inputs->texts, "%s/.", path);
    if (access(folder, W_OK) == 0) {
        if (merge_inputs(inputs, 0, merged, true, error))
            return run_open(run, merged, error);
        // Its disk may be full.
        free(*error);
        *error = NULL;
    }
    return open_through_temporary(run, inputs, path, error);
}

bool run_open_or_merge(struct run *run, const char *path, char **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (ends_with(path, ".h5") || is_hdf5_file(path)))
        return run_open(run, path, error);
    struct inputs inputs = {0};
    bool is_open = inputs_add(&inputs, path, error) && open_inputs(run, &inputs, path, error);
    inputs_free(&inputs);
    return is_open;
}

bool run_choose_ranks(struct run *run, const char *set, char **error)
{
    memset(run->is_chosen, false, run->rank_count);
    bool is_valid = rank_set_parse(set, run->is_chosen, run->rank_count, error);
    list_chosen(run);
    return is_valid;
}

static bool is_number(const char *text, int64_t number)
{
    char *end = NULL;
    return strtol(text, &end, 10) == number && end != text && !*end;
}

bool run_choose_parts(struct run *run, const char *phase, const char *thread, char **error)
{
    size_t count = 0;
    const struct part_row *parts = run_rows(run, LEDGER_PARTS, &count);
    run->is_part_chosen = run_allocate(run, count, sizeof(bool));
    bool has_phase = false;
    bool has_both = false;
    for (size_t i = 0; i < count; i++) {
        bool is_phase = !phase || is_number(phase, parts[i].phase) || equal(phase, parts[i].phase_name);
        run->is_part_chosen[i] = is_phase && (!thread || is_number(thread, parts[i].thread));
        has_phase |= is_phase;
        has_both |= run->is_part_chosen[i];
    }
    if (phase && !has_phase)
        return fail(error, "there is no phase '%s'; the plain report lists the phases", phase);
    return has_both || fail(error, "there is no thread '%s'; threads are kept apart by --separate-threads=yes", thread);
}

int64_t run_event(const struct run *run, const char *name)
{
    for (size_t event = 0; event < run->event_count; event++)
        if (equal(run->events[event], name))
            return event;
    return NO_ROW;
}
