// Rows are copied by their layouts in schema.c, so a new ledger or field needs nothing here unless it holds an index.
#include "aggregate/merge/carry_over.h"

#include <stdlib.h>

#include "aggregate/support/text.h"

void carry_over_row(struct carry_over *carry, const struct table_layout *layout, void *row)
{
    for (const struct field *field = layout->fields; field->name; field++) {
        void *member = (char *)row + field->offset;
        if (field->type == FIELD_TEXT)
            *(const char **)member = merger_text(carry->merger, *(const char **)member);
        if ((field->type == FIELD_FUNCTION || field->type == FIELD_FUNCTION_OR_NONE) && *(int64_t *)member != NO_ROW)
            *(int64_t *)member = (int64_t)carry_over_row_number(carry, LEDGER_FUNCTIONS, *(int64_t *)member);
    }
}

// The caller frees the list.
static frame_list copy_stack(struct carry_over *carry, uint64_t first_frame, uint64_t frame_count)
{
    frame_list stack = {0};
    for (size_t i = 0; i < frame_count; i++) {
        *VECTOR_PUSH(&stack) = carry->earlier->frames[first_frame + i];
        carry_over_row(carry, &frame_table, &stack.items[i]);
    }
    return stack;
}

static const struct related_row *first_related(struct carry_over *carry, size_t finding)
{
    const struct run *earlier = carry->earlier;
    for (size_t i = carry->related.count ? 0 : earlier->related_count; i-- > 0;)
        map_put(&carry->related, earlier->related[i].finding, (uintptr_t)&earlier->related[i]);
    return map_get_pointer(&carry->related, finding);
}

struct finding_report carry_over_report(struct carry_over *carry, size_t number)
{
    const struct finding_row *row =
        (const struct finding_row *)run_rows(carry->earlier, LEDGER_FINDINGS, &(size_t){0}) + number;
    struct finding_report report = {.kind = row->kind,
                                    .headline = row->headline,
                                    .detail = row->detail,
                                    .severity = equal(row->severity, "error") ? SEVERITY_ERROR : SEVERITY_WARNING,
                                    .job = row->job,
                                    .thread = row->thread,
                                    .stack = copy_stack(carry, row->first_frame, row->frame_count)};
    const struct related_row *end = carry->earlier->related + carry->earlier->related_count;
    for (const struct related_row *related = first_related(carry, number);
         related && related < end && (size_t)related->finding == number && report.related_count < MAX_RELATED;
         related++) {
        enum related_role role = 0;
        while (role + 1 < RELATED_ROLE_COUNT && !equal(related_role_name(role), related->what))
            role++;
        report.related[report.related_count].role = role;
        report.related[report.related_count].rank_plus_one = related->rank + 1;
        report.related[report.related_count++].stack = copy_stack(carry, related->first_frame, related->frame_count);
    }
    return report;
}

static size_t add_finding(struct carry_over *carry, size_t number)
{
    const struct rank_row *rank = carry->merger->rank;
    struct finding_report report = carry_over_report(carry, number);
    size_t added = merger_finding_row(carry->merger, &report, rank->rank, rank->start_ns);
    finding_report_free(&report);
    return added;
}

static size_t add_row(struct carry_over *carry, enum ledger_id id, size_t number)
{
    if (id == LEDGER_FUNCTIONS)
        return merger_add_function(carry->merger, carry->earlier->functions[number]);
    if (id == LEDGER_FINDINGS)
        return add_finding(carry, number);
    const struct table_layout *layout = &ledger_layouts[id].rows;
    const void *earlier = (const char *)run_rows(carry->earlier, id, &(size_t){0}) + number * layout->row_size;
    void *row = memcpy(xmalloc(layout->row_size), earlier, layout->row_size);
    carry_over_row(carry, layout, row);
    // A rank's entries list a context after its parent, so this does not recurse deeply.
    struct context_row *context = row;
    if (id == LEDGER_CONTEXTS && context->parent != NO_ROW)
        context->parent = (int64_t)carry_over_row_number(carry, id, context->parent);
    size_t added = ledger_row(&carry->merger->ledgers[id], row);
    free(row);
    return added;
}

size_t carry_over_row_number(struct carry_over *carry, enum ledger_id id, size_t row)
{
    if (!map_get(&carry->rows[id], row))
        map_put(&carry->rows[id], row, 1 + add_row(carry, id, row));
    return map_get(&carry->rows[id], row) - 1;
}

struct column_copy {
    struct carry_over *carry;
    enum ledger_id id;
    size_t column; // in the new ledger
};

static void copy_values(const struct rank_values *rank, void *context)
{
    const struct column_copy *copy = context;
    struct ledger *ledger = &copy->carry->merger->ledgers[copy->id];
    struct ledger *functions = &copy->carry->merger->ledgers[LEDGER_FUNCTIONS];
    for (size_t i = 0; i < rank->count; i++) {
        size_t row = carry_over_row_number(copy->carry, copy->id, rank->rows[i]);
        size_t entry = ledger_entry(ledger, row);
        // The rank's records may have counted the same occurrences of a finding already.
        uint64_t counted = copy->id == LEDGER_FINDINGS ? ledger->entry_values[copy->column][entry] : 0;
        ledger_add(ledger, entry, copy->column, rank->values[i] - min_u64(counted, rank->values[i]));
        // A function's numbers are the sum of its parts', which are much quicker to read for one rank.
        if (copy->id == LEDGER_PARTS) {
            const struct part_row *part = row_set_at(&ledger->keys, row);
            ledger_add(functions, ledger_entry(functions, part->function), copy->column, rank->values[i]);
        }
    }
}

static void copy_ledger(struct carry_over *carry, enum ledger_id id, const struct event_map *events)
{
    const struct ledger_layout *layout = &ledger_layouts[id];
    run_choose_one_rank(carry->earlier, carry->merger->rank->rank);
    for (size_t column = 0; column < layout->fixed; column++)
        run_visit(carry->earlier, id, column, copy_values, &(struct column_copy){carry, id, column});
    for (size_t event = 0; event < events->count; event++)
        for (size_t shift = 0; shift < layout->per_event; shift++)
            run_visit(carry->earlier, id, event_column(id, event) + shift, copy_values,
                      &(struct column_copy){carry, id, event_column(id, events->events[event]) + shift});
}

void carry_over_findings(struct carry_over *carry)
{
    if ((size_t)carry->merger->rank->rank < carry->earlier->rank_count)
        copy_ledger(carry, LEDGER_FINDINGS, &(struct event_map){0});
}

static void copy_lists(struct carry_over *carry, int64_t rank)
{
    struct run *earlier = carry->earlier;
    for (size_t i = 0; i < earlier->property_count; i++)
        if (earlier->properties[i].rank == rank)
            merger_add_property(carry->merger, earlier->properties[i].key, earlier->properties[i].value);
    for (size_t i = 0; i < earlier->input_count; i++)
        if (earlier->inputs[i].rank == rank)
            *VECTOR_PUSH(&carry->merger->inputs) = earlier->inputs[i];
    for (size_t i = 0; i < earlier->job_count; i++)
        if (earlier->jobs[i].rank == rank)
            *VECTOR_PUSH(&carry->merger->jobs) = earlier->jobs[i];
}

bool carry_over_events(struct carry_over *carry, struct event_map *events)
{
    const char *names = "";
    for (size_t event = 0; event < carry->earlier->event_count; event++)
        names = intern_format(&carry->merger->texts, "%s %s", names, carry->earlier->events[event]);
    return merger_map_events(carry->merger, names, events);
}

void carry_over_rank(struct carry_over *carry)
{
    struct merger *merger = carry->merger;
    struct run *earlier = carry->earlier;
    int64_t number = merger->rank->rank;
    struct rank_row *rank = merger->rank;
    *rank = earlier->ranks[number];
    rank->rank = number;
    carry_over_row(carry, &rank_table, rank);
    frame_list stack = copy_stack(carry, rank->first_frame, rank->frame_count);
    merger_keep_stack(merger, &stack, &rank->first_frame, &rank->frame_count);
    free(stack.items);
    copy_lists(carry, number);

    merger->tool = merger->tool[0] ? merger->tool : merger_text(merger, earlier->tool);
    struct event_map events;
    carry_over_events(carry, &events);
    for (enum ledger_id id = LEDGER_FUNCTIONS + 1; id < LEDGER_COUNT; id++)
        copy_ledger(carry, id, &events);
}

void carry_over_excerpts(struct carry_over *carry)
{
    size_t count = 0;
    const struct finding_row *rows = run_rows(carry->earlier, LEDGER_FINDINGS, &count);
    for (const struct finding_row *row = rows; row < rows + count; row++)
        if (row->own_frame != NO_ROW && row->excerpt[0])
            merger_lend_excerpt(carry->merger, &carry->earlier->frames[row->first_frame + row->own_frame], row);
}

void carry_over_rest(struct carry_over *carry)
{
    struct merger *merger = carry->merger;
    const struct run *earlier = carry->earlier;
    for (const struct object_row *known = earlier->objects; known < earlier->objects + earlier->object_count; known++) {
        size_t i = 0;
        while (i < merger->objects.count && !is_object(&merger->objects.items[i], known->path, known->build_id))
            i++;
        if (i == merger->objects.count)
            *VECTOR_PUSH(&merger->objects) = *known;
        else if (object_detail(known->state) > object_detail(merger->objects.items[i].state))
            merger->objects.items[i].state = known->state;
    }
    store_copy_missing_bytes(&merger->store, &carry->earlier->store, TOPOLOGY_GROUP);
}

void carry_over_free(struct carry_over *carry)
{
    for (enum ledger_id id = 0; id < LEDGER_COUNT; id++)
        map_clear(&carry->rows[id]);
    map_clear(&carry->related);
}
