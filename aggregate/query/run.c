// Opening a run, checking its tables, and choosing what to count.
#include "aggregate/query/run.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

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

static void read_tables(struct run *run, int64_t version)
{
    struct store *store = &run->store;
    run->tool = store_read_text(store, "tool");
    run->events = store_read_texts(store, "events", &run->event_count);
    run->ranks = store_read_table(store, &rank_table, &run->rank_count);
    run->properties = store_read_table(store, &property_table, &run->property_count);
    run->objects = store_read_table(store, &object_table, &run->object_count);
    run->functions = store_read_table(store, &function_table, &run->function_count);
    run->frames = store_read_table(store, &frame_table, &run->frame_count);
    struct related_row *related = store_read_table(store, &related_table, &run->related_count);
    // Version 1 has no such column, since all its stacks are the finding's own rank's.
    for (size_t i = 0; version == 1 && i < run->related_count; i++)
        related[i].rank = NO_ROW;
    run->related = related;
    if (store_has(store, input_table.path))
        run->inputs = store_read_table(store, &input_table, &run->input_count);
    if (store_has(store, job_table.path))
        run->jobs = store_read_table(store, &job_table, &run->job_count);
    for (enum ledger_id id = LEDGER_WAITS; id < LEDGER_COUNT; id++)
        run->sheets[id].has_rows = !store_has(store, ledger_layouts[id].group);
    run->sheets[LEDGER_FUNCTIONS] =
        (struct sheet){.has_rows = true, .rows = run->functions, .row_count = run->function_count};
    store->failed |= !run->rank_count || run->event_count > MAX_EVENTS;
    for (size_t i = 0; i < run->rank_count; i++)
        store->failed |= !is_stack(run, run->ranks[i].first_frame, run->ranks[i].frame_count);
    for (size_t i = 0; i < run->related_count; i++)
        store->failed |= !is_stack(run, run->related[i].first_frame, run->related[i].frame_count);
    for (size_t i = 0; i < run->property_count; i++)
        store->failed |= (uint64_t)run->properties[i].rank >= run->rank_count;
    for (size_t i = 0; i < run->input_count; i++)
        store->failed |= (uint64_t)run->inputs[i].rank >= run->rank_count;
    for (size_t i = 0; i < run->job_count; i++)
        store->failed |= (uint64_t)run->jobs[i].rank >= run->rank_count || run->jobs[i].job < 0;
    run->is_chosen = run_allocate(run, run->rank_count, sizeof(bool));
    run_choose_all_ranks(run);
}

static enum run_opening open_file(struct run *run, const char *path, char **error)
{
    if (!store_open(&run->store, path)) {
        fail(error, "%s is damaged or cut short; merge the run directory again", path);
        return RUN_DAMAGED;
    }
    int64_t version = store_read_number(&run->store, VERSION_ATTRIBUTE);
    if (version < 1 || version > FORMAT_VERSION) {
        store_close(&run->store);
        if (version < 1)
            fail(error, "%s is an HDF5 file, but not one that mpigrind wrote", path);
        else
            fail(error, "%s has format_version %ld, and this mpigrind reads up to %d; use a newer mpigrind", path,
                 version, FORMAT_VERSION);
        return version < 1 ? RUN_DAMAGED : RUN_REFUSED;
    }
    run->path = intern_text(&run->texts, path);
    read_tables(run, version);
    return !run->store.failed || run_close(run, error) ? RUN_OPENED : RUN_DAMAGED;
}

enum run_opening run_try_open(struct run *run, const char *path, char **error)
{
    *run = (struct run){0};
    if (access(path, R_OK) != 0) {
        fail(error, "cannot read %s: %s", path, strerror(errno));
        return RUN_REFUSED;
    }
    if (!is_hdf5_file(path))
        fail(error, "%s is not an HDF5 file, or is damaged; merge the run directory again", path);
    else if (!store_is_sound(path))
        fail(error, "%s is damaged or cut short; merge the run directory again", path);
    else
        return open_file(run, path, error);
    return RUN_DAMAGED;
}

bool run_open(struct run *run, const char *path, char **error)
{
    return run_try_open(run, path, error) == RUN_OPENED;
}

bool run_open_unchecked(struct run *run, const char *path, char **error)
{
    *run = (struct run){0};
    return open_file(run, path, error) == RUN_OPENED;
}

bool run_close(struct run *run, char **error)
{
    bool is_sound = store_close(&run->store) || fail(error, "%s is damaged; merge the run directory again", run->path);
    interner_clear(&run->texts);
    free(run->chosen.items);
    return is_sound;
}

const struct object_row *run_find_object(const struct run *run, const char *path, const char *build_id)
{
    for (size_t i = 0; i < run->object_count; i++)
        if (is_object(&run->objects[i], path, build_id))
            return &run->objects[i];
    return NULL;
}

void run_choose_all_ranks(struct run *run)
{
    memset(run->is_chosen, true, run->rank_count);
    list_chosen(run);
}

void run_choose_these_ranks(struct run *run, const bool *is_chosen)
{
    memcpy(run->is_chosen, is_chosen, run->rank_count);
    list_chosen(run);
}

void run_choose_one_rank(struct run *run, size_t rank)
{
    for (size_t i = 0; i < run->chosen.count; i++)
        run->is_chosen[run->chosen.items[i]] = false;
    run->is_chosen[rank] = true;
    run->chosen.count = 0;
    *VECTOR_PUSH(&run->chosen) = rank;
    run->counted = run->ranks[rank].has_counts != 0;
}

bool run_choose_ranks(struct run *run, const char *set, char **error)
{
    memset(run->is_chosen, false, run->rank_count);
    bool is_valid = rank_set_parse(set, run->is_chosen, run->rank_count, error);
    list_chosen(run);
    return is_valid;
}

void run_omit(struct run *run, struct omissions omitted)
{
    run->omitted = omitted;
    for (size_t i = 0; i < run->rank_count; i++)
        ((struct rank_row *)run->ranks)[i].command = shared_command(&omitted, &run->texts, run->ranks[i].command);
    for (size_t i = 0; i < run->job_count; i++)
        ((struct job_row *)run->jobs)[i].command = shared_command(&omitted, &run->texts, run->jobs[i].command);
    size_t count = 0;
    struct finding_row *findings = omitted.source ? (struct finding_row *)run_rows(run, LEDGER_FINDINGS, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        findings[i].excerpt = "";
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
