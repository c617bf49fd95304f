// Holds what all ranks share, and writes it out at the end.
#include "aggregate/merge/merger.h"

#include <errno.h>
#include <stdlib.h>

#include "aggregate/support/text.h"

struct merger *merger_start(const char *path, size_t rank_count)
{
    struct merger *merger = xcalloc(1, sizeof *merger);
    store_create(&merger->store, path);
    merger->tool = "";
    merger->rank_count = rank_count;
    merger->rank = merger->ranks = xcalloc(rank_count, sizeof *merger->ranks);
    for (size_t rank = 0; rank < rank_count; rank++) {
        for (const struct field *field = rank_table.fields; field->name; field++)
            if (field->type == FIELD_TEXT)
                *(const char **)((char *)&merger->ranks[rank] + field->offset) = "";
        merger->ranks[rank].rank = rank;
        merger->ranks[rank].state = RANK_MISSING;
    }
    for (enum ledger_id id = 0; id < LEDGER_COUNT; id++)
        ledger_start(&merger->ledgers[id], id);
    return merger;
}

void merger_end_rank(struct merger *merger)
{
    merger->rank->complete = equal(merger->rank->state, RANK_COMPLETE);
    for (enum ledger_id id = 0; id < LEDGER_COUNT; id++) {
        ledger_end_rank(&merger->ledgers[id]);
        if (id != LEDGER_FUNCTIONS)
            ledger_flush(&merger->ledgers[id], &merger->store);
    }
    if (merger->is_group)
        ledger_drop(&merger->ledgers[LEDGER_FUNCTIONS], merger->ledgers[LEDGER_FUNCTIONS].pending);
    else
        function_arrays_end_rank(&merger->function_arrays, &merger->ledgers[LEDGER_FUNCTIONS], &merger->store,
                                 merger->rank->has_counts, merger->rank_count);
    merger->rank++;
}

static void write_tables(struct merger *merger)
{
    struct store *store = &merger->store;
    for (struct rank_row *rank = merger->ranks; rank < merger->ranks + merger->rank_count; rank++)
        rank->command = shared_command(&merger->omitted, &merger->texts, rank->command);
    for (struct job_row *job = merger->jobs.items; job < merger->jobs.items + merger->jobs.count; job++)
        job->command = shared_command(&merger->omitted, &merger->texts, job->command);
    // The numbers go first, so that other cores compress them while HDF5 stores the texts.
    if (!merger->is_group)
        function_arrays_finish(&merger->function_arrays, &merger->ledgers[LEDGER_FUNCTIONS], store,
                               merger->functions.count, merger->events);
    for (enum ledger_id id = LEDGER_FUNCTIONS + 1; id < LEDGER_COUNT; id++)
        ledger_finish(&merger->ledgers[id], store, merger->events);
    store_write_number(store, VERSION_ATTRIBUTE, FORMAT_VERSION);
    store_write_text(store, "mpigrind_version", MPIGRIND_VERSION);
    store_write_text(store, "tool", merger->tool);
    store_write_texts(store, "events", merger->events, merger->event_count);
    store_write_table(store, &rank_table, merger->ranks, merger->rank_count);
    store_write_table(store, &property_table, merger->properties.items, merger->properties.count);
    store_write_table(store, &object_table, merger->objects.items, merger->objects.count);
    store_write_table(store, &input_table, merger->inputs.items, merger->inputs.count);
    store_write_table(store, &job_table, merger->jobs.items, merger->jobs.count);
    store_write_table(store, &function_table, merger->functions.items, merger->functions.count);
    store_write_table(store, &frame_table, merger->frames.items, merger->frames.count);
    store_write_table(store, &related_table, merger->related.items, merger->related.count);
}

static void tell_of_damage(const struct merger *merger)
{
    for (size_t i = 0; i < merger->damage.count && !merger->is_group; i++) {
        const struct property_row *row = &merger->properties.items[merger->damage.items[i]];
        complain("rank %ld: %s", row->rank, row->value);
    }
}

bool merger_finish(struct merger *merger)
{
    if (!merger->store.failed) {
        tell_of_damage(merger);
        write_tables(merger);
    }
    bool is_written = store_close(&merger->store);
    int error_number = merger->store.error_number;
    for (enum ledger_id id = 0; id < LEDGER_COUNT; id++)
        ledger_free(&merger->ledgers[id]);
    function_arrays_free(&merger->function_arrays);
    interner_clear(&merger->texts);
    interner_clear(&merger->finding_keys);
    map_clear(&merger->object_times);
    map_clear(&merger->named_functions);
    map_clear(&merger->lent_excerpts);
    source_cache_clear(&merger->sources);
    interner_clear(&merger->function_keys);
    free(merger->inputs.items);
    free(merger->jobs.items);
    free(merger->ranks);
    free(merger->properties.items);
    free(merger->damage.items);
    free(merger->objects.items);
    free(merger->functions.items);
    free(merger->related.items);
    free(merger->frames.items);
    free(merger);
    errno = error_number ? error_number : EIO;
    return is_written;
}

static bool map_event(struct merger *merger, const char *name, struct event_map *map)
{
    size_t event = 0;
    while (event < merger->event_count && !equal(merger->events[event], name))
        event++;
    if (event == MAX_EVENTS || map->count == MAX_EVENTS)
        return false;
    if (event == merger->event_count) {
        merger->events[merger->event_count++] = merger_text(merger, name);
        for (enum ledger_id id = 0; id < LEDGER_COUNT; id++)
            ledger_widen(&merger->ledgers[id], merger->event_count);
    }
    map->events[map->count++] = event;
    return true;
}

bool merger_map_events(struct merger *merger, const char *names, struct event_map *map)
{
    char *copy = xstrdup(names);
    bool fits = true;
    map->count = 0;
    for (char *rest = copy, *name; fits && (name = strsep(&rest, " \t"));)
        fits = !*name || map_event(merger, name, map);
    free(copy);
    if (!fits)
        map->count = 0;
    return fits;
}

void merger_add_costs(struct merger *merger, enum ledger_id id, size_t entry, const struct event_map *map,
                      const uint64_t *costs, size_t shift)
{
    for (size_t i = 0; i < map->count; i++)
        ledger_add(&merger->ledgers[id], entry, event_column(id, map->events[i]) + shift, costs[i]);
}

size_t merger_entry(struct merger *merger, enum ledger_id id, const void *row)
{
    return ledger_entry(&merger->ledgers[id], ledger_row(&merger->ledgers[id], row));
}

void merger_add_function_costs(struct merger *merger, const struct part_row *part, const struct event_map *map,
                               uint64_t calls, const uint64_t *self, const uint64_t *inclusive)
{
    const enum ledger_id ids[] = {LEDGER_FUNCTIONS, LEDGER_PARTS};
    const size_t entries[] = {ledger_entry(&merger->ledgers[LEDGER_FUNCTIONS], part->function),
                              merger_entry(merger, LEDGER_PARTS, part)};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        ledger_add(&merger->ledgers[ids[i]], entries[i], COLUMN_CALLS, calls);
        if (self)
            merger_add_costs(merger, ids[i], entries[i], map, self, 0);
        if (inclusive)
            merger_add_costs(merger, ids[i], entries[i], map, inclusive, 1);
    }
}

size_t merger_add_function(struct merger *merger, struct function_row function)
{
    function.name = merger_text(merger, function.name);
    function.file = merger_text(merger, function.file);
    function.object = merger_text(merger, function.object);
    // An MPI function has an entry for each binding, and a result keeps the first that it met.
    struct function_row key = has_prefix(function.name, "MPI_")
                                  ? (struct function_row){.name = function.name, .object = function.object}
                                  : function;
    size_t row = merger->joins_functions ? intern(&merger->function_keys, &key, sizeof key) : merger->functions.count;
    if (row == merger->functions.count)
        *VECTOR_PUSH(&merger->functions) = function;
    return row;
}

void merger_add_property(struct merger *merger, const char *key, const char *value)
{
    *VECTOR_PUSH(&merger->properties) =
        (struct property_row){merger->rank->rank, merger_text(merger, key), merger_text(merger, value)};
}

void merger_note_damage(struct merger *merger, const char *path, const char *problem)
{
    const char *line = intern_format(&merger->texts, "%s %s", path, problem);
    *VECTOR_PUSH(&merger->damage) = merger->properties.count;
    merger_add_property(merger, PROPERTY_DAMAGE, line);
}
