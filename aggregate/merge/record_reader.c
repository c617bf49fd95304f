// Reads a rank record (common/formats/record.h). Nothing in it is trusted: every size and number is checked before use.
#include <stdlib.h>

#include "aggregate/merge/readers.h"
#include "aggregate/merge/segment.h"

static bool read_process(struct segment *segment, const void *head)
{
    const struct record_process *process = head;
    struct rank_row *rank = segment->merger->rank;
    if (segment->is_ranks_own) {
        rank->pid = process->pid;
        rank->start_ns = rank->start_ns ? rank->start_ns : process->start_ns;
        rank->state = RANK_INCOMPLETE;
        rank->exit_status = rank->signal = 0;
        rank->end_ns = 0;
    }
    return true;
}

static bool read_end(struct segment *segment, const void *head)
{
    const struct record_end *end = head;
    struct rank_row *rank = segment->merger->rank;
    if (segment->is_ranks_own) {
        rank->state = end->complete ? RANK_COMPLETE : RANK_INCOMPLETE;
        rank->exit_status = end->exit_status;
        rank->signal = end->signal;
        rank->end_ns = end->end_ns;
        rank->has_counts |= end->complete && !segment->file->problem[0];
    }
    return true;
}

static bool read_failure(struct segment *segment, const void *head)
{
    const struct record_failure *failure = head;
    struct rank_row *rank = segment->merger->rank;
    frame_list stack = {0};
    const char *reason = take_stack(segment, &stack) ? take_text(&segment->rest) : NULL;
    if (reason && segment->is_ranks_own && !rank->failure[0]) {
        rank->failure = merger_text(segment->merger, reason);
        rank->failure_ns = failure->time_ns;
        merger_keep_stack(segment->merger, &stack, &rank->first_frame, &rank->frame_count);
    }
    free(stack.items);
    return reason != NULL;
}

static const char **rank_field(struct rank_row *rank, const char *key)
{
    static const char *const keys[] = {PROPERTY_HOST,        PROPERTY_COMMAND,     PROPERTY_ARCH, PROPERTY_BINDING,
                                       PROPERTY_MPI_LIBRARY, PROPERTY_CACHE_MODEL, PROPERTY_LOG};
    const char **fields[] = {&rank->host,        &rank->command,     &rank->arch, &rank->binding,
                             &rank->mpi_library, &rank->cache_model, &rank->log};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (equal(key, keys[i]))
            return fields[i];
    return NULL;
}

static void set_property(struct segment *segment, const char *key, const char *value)
{
    struct merger *merger = segment->merger;
    for (size_t i = segment->first_property; i < merger->properties.count; i++) {
        if (equal(merger->properties.items[i].key, key)) {
            merger->properties.items[i].value = merger_text(merger, value);
            return;
        }
    }
    merger_add_property(merger, key, value);
}

static bool read_standing(struct segment *segment, const void *head)
{
    const char *key = take_text(&segment->rest);
    const char *value = take_text(&segment->rest);
    (void)head;
    if (key && value && equal(key, PROPERTY_HELPER))
        segment->is_helper = equal(value, HELPER_YES) || (equal(value, HELPER_IF_NOT_ALONE) && !segment->is_ranks_own);
    if (key && value && equal(key, PROPERTY_KEPT))
        segment->kept = equal(value, KEPT_ALL) ? KEEPS_ALL : KEEPS_FINDINGS;
    return true;
}

// The script that launches jobs is the main process of a rank 0, but is no part of their profile.
static bool keeps_costs(const struct segment *segment)
{
    bool is_main = segment->is_ranks_own && (segment->merger->job || !segment->merger->has_jobs);
    return segment->kept != KEEPS_FINDINGS || is_main;
}

static bool is_about_checks(const char *key)
{
    return after_prefix(key, PROPERTY_NOTE_PREFIX) || after_prefix(key, PROPERTY_OFF_PREFIX);
}

static bool read_property(struct segment *segment, const void *head)
{
    struct merger *merger = segment->merger;
    const char *key = take_text(&segment->rest);
    const char *value = take_text(&segment->rest);
    (void)head;
    if (!key || !value)
        return false;
    if (equal(key, PROPERTY_HELPER) || equal(key, PROPERTY_KEPT) || (segment->is_helper && is_about_checks(key)))
        return true;
    bool names_profile = equal(key, PROPERTY_CALLGRIND_FILE) || equal(key, PROPERTY_CACHEGRIND_FILE);
    if (names_profile && !(segment->is_ranks_own && keeps_costs(segment)))
        return true;
    if (equal(key, PROPERTY_EVENTS))
        return merger_map_events(merger, value, &segment->events);
    const char **field = rank_field(merger->rank, key);
    if (equal(key, PROPERTY_TOOL))
        merger->tool = merger_text(merger, value);
    else if (!field)
        set_property(segment, key, value);
    else if (segment->is_ranks_own)
        *field = merger_text(merger, value);
    return true;
}

static bool read_module(struct segment *segment, const void *head)
{
    const struct record_module *module = head;
    if (!take_text(&segment->rest) || !module->id)
        return false;
    map_put(&segment->objects, module->id, places_object(segment->places, module));
    return true;
}

static bool read_name(struct segment *segment, const void *head)
{
    const struct record_name *name = head;
    if (!take_text(&segment->rest))
        return false;
    places_name(segment->places, to_place(segment, name->function), name->name, name->overrides_symbol);
    return true;
}

static bool read_frames(struct segment *segment, const void *head)
{
    const struct record_frames *frames = head;
    return places_recorded_frames(segment->places, to_place(segment, frames->place), frames, segment->chunk->size);
}

static bool index_finding(struct segment *segment, const void *head)
{
    map_put(&segment->findings, ((const struct record_finding *)head)->id, (uintptr_t)head);
    return true;
}

static bool index_count(struct segment *segment, const void *row)
{
    map_put(&segment->counts, ((const struct record_finding_count *)row)->id, (uintptr_t)row);
    return true;
}

static bool describe_finding(struct segment *segment, const struct record_finding *finding,
                             struct finding_report *report)
{
    if (finding->kind >= FINDING_KIND_COUNT || finding->severity > SEVERITY_WARNING ||
        finding->related_count > MAX_RELATED || !take_stack(segment, &report->stack))
        return false;
    for (; report->related_count < finding->related_count; report->related_count++) {
        const struct record_stack *stack = take_stack(segment, &report->related[report->related_count].stack);
        if (!stack || stack->role >= RELATED_ROLE_COUNT)
            return false;
        report->related[report->related_count].role = stack->role;
        report->related[report->related_count].rank_plus_one = stack->rank_plus_one;
    }
    report->kind = finding_kind_name(finding->kind);
    report->headline = take_text(&segment->rest);
    report->detail = take_text(&segment->rest);
    return report->headline && report->detail;
}

static bool read_finding(struct segment *segment, const void *head)
{
    const struct record_finding *finding = head;
    const struct record_finding_count *count = map_get_pointer(&segment->counts, finding->id);
    if (map_get_pointer(&segment->findings, finding->id) != head || (count && !count->count))
        return true;
    if (segment->is_helper && segment->kept != KEEPS_ALL && !finding_kind_is_invalid_access(finding->kind))
        return true;
    struct finding_report report = {.severity = segment->is_helper ? SEVERITY_WARNING : finding->severity,
                                    .job = segment->merger->job,
                                    .thread = finding->thread,
                                    .count = count ? count->count : 1,
                                    .leaked_bytes = finding->leaked_bytes,
                                    .leaked_blocks = finding->leaked_blocks};
    bool is_whole = describe_finding(segment, finding, &report);
    if (is_whole)
        merger_add_finding(segment->merger, &report);
    finding_report_free(&report);
    return is_whole;
}

static bool read_profile(struct segment *segment, const void *head)
{
    const struct record_profile *profile = head;
    const char *name = take_text(&segment->rest);
    segment->part = (struct part_row){profile->phase, merger_text(segment->merger, name), profile->thread, 0};
    segment->contexts.count = 0;
    segment->merger->rank->has_counts = true;
    return true;
}

static bool expect_function(struct segment *segment, const void *row)
{
    code_ref entry = ((const struct record_function *)row)->function;
    places_expect_function(segment->places,
                           place_make(map_get(&segment->objects, code_ref_module(entry)), code_ref_offset(entry)));
    return true;
}

static bool read_function(struct segment *segment, const void *row)
{
    const struct record_function *function = row;
    segment->part.function = to_function(segment, function->function);
    segment->merger->rank->has_counts = true;
    merger_add_function_costs(segment->merger, &segment->part, &segment->events, function->calls, function->cost,
                              function->cost + segment->events.count);
    return true;
}

static bool read_edge(struct segment *segment, const void *row)
{
    const struct record_edge *edge = row;
    struct edge_row key = {to_function(segment, edge->caller), to_function(segment, edge->callee)};
    return add_numbers(segment, LEDGER_EDGES, row_number(segment, LEDGER_EDGES, &key), NUMBERS_FROM(edge, calls));
}

static bool read_context(struct segment *segment, const void *row)
{
    const struct record_context *context = row;
    if (context->parent > segment->contexts.count)
        return false;
    struct context_row key = {context->parent ? (int64_t)segment->contexts.items[context->parent - 1] : NO_ROW,
                              to_function(segment, context->function)};
    size_t number = row_number(segment, LEDGER_CONTEXTS, &key);
    *VECTOR_PUSH(&segment->contexts) = number;
    return add_numbers(segment, LEDGER_CONTEXTS, number, NUMBERS_FROM(context, calls));
}

static bool read_instruction(struct segment *segment, const void *row)
{
    const struct record_instruction *instruction = row;
    int64_t line = places_line(segment->places, to_place(segment, instruction->address));
    return line == NO_ROW || add_numbers(segment, LEDGER_LINES, line, instruction->cost);
}

static bool read_data(struct segment *segment, const void *row)
{
    const struct record_data *data = row;
    return data->kind <= DATA_OTHER &&
           add_numbers(segment, LEDGER_DATA, places_data(segment->places, data->kind, to_place(segment, data->place)),
                       data->cost);
}

static bool read_mpi_call(struct segment *segment, const void *row)
{
    const struct record_mpi_call *call = row;
    size_t number = places_mpi_call(segment->places, to_place(segment, call->function), to_place(segment, call->site));
    return add_numbers(segment, LEDGER_MPI_CALLS, number, NUMBERS_FROM(call, calls));
}

static bool read_messages(struct segment *segment, const void *row)
{
    const struct record_mpi_messages *messages = row;
    return messages->to < MAX_RANKS &&
           add_numbers(segment, LEDGER_MESSAGES,
                       row_number(segment, LEDGER_MESSAGES, &(struct message_row){messages->to}),
                       NUMBERS_FROM(messages, count));
}

static bool read_sizes(struct segment *segment, const void *row)
{
    const struct record_mpi_sizes *sizes = row;
    if (sizes->bits > 64)
        return false;
    uint64_t smallest = sizes->bits ? 1ULL << (sizes->bits - 1) : 0;
    struct message_size_row key = {smallest, smallest ? 2 * smallest - 1 : 0};
    return add_numbers(segment, LEDGER_MESSAGE_SIZES, row_number(segment, LEDGER_MESSAGE_SIZES, &key), &sizes->count);
}

// A segment is read in passes, so that the order of its chunks matters only within a profile.
enum pass {
    PASS_STANDING,
    PASS_DEFINITIONS,
    PASS_NAMES,
    PASS_EXPECTED,
    PASS_RESULTS,
    PASS_COSTS,
    PASS_LINES,
    PASS_COUNT
};
enum shape { SINGLE = -1, ROWS, ROWS_WITH_COSTS, ROWS_WITH_TWO_COSTS }; // from 0, how many costs each event has

static const struct chunk_reader {
    enum pass pass;
    enum record_type type;
    enum shape shape;
    size_t size;
    chunk_reading *read;
} chunk_readers[] = {
    {PASS_STANDING, RECORD_PROPERTY, SINGLE, 0, read_standing},
    {PASS_DEFINITIONS, RECORD_PROCESS, SINGLE, sizeof(struct record_process), read_process},
    {PASS_DEFINITIONS, RECORD_PROPERTY, SINGLE, 0, read_property},
    {PASS_DEFINITIONS, RECORD_MODULE, SINGLE, sizeof(struct record_module), read_module},
    {PASS_DEFINITIONS, RECORD_FINDING, SINGLE, sizeof(struct record_finding), index_finding},
    {PASS_DEFINITIONS, RECORD_FINDING_COUNT, ROWS, sizeof(struct record_finding_count), index_count},
    {PASS_NAMES, RECORD_NAME, SINGLE, sizeof(struct record_name), read_name},
    {PASS_NAMES, RECORD_FRAMES, SINGLE, sizeof(struct record_frames), read_frames},
    {PASS_EXPECTED, RECORD_FUNCTIONS, ROWS_WITH_TWO_COSTS, sizeof(struct record_function), expect_function},
    {PASS_RESULTS, RECORD_FINDING, SINGLE, sizeof(struct record_finding), read_finding},
    {PASS_RESULTS, RECORD_FAILURE, SINGLE, sizeof(struct record_failure), read_failure},
    {PASS_COSTS, RECORD_PROFILE, SINGLE, sizeof(struct record_profile), read_profile},
    {PASS_COSTS, RECORD_FUNCTIONS, ROWS_WITH_TWO_COSTS, sizeof(struct record_function), read_function},
    {PASS_COSTS, RECORD_EDGES, ROWS_WITH_COSTS, sizeof(struct record_edge), read_edge},
    {PASS_COSTS, RECORD_CONTEXTS, ROWS_WITH_COSTS, sizeof(struct record_context), read_context},
    {PASS_COSTS, RECORD_DATA, ROWS_WITH_COSTS, sizeof(struct record_data), read_data},
    {PASS_COSTS, RECORD_MPI_CALLS, ROWS, sizeof(struct record_mpi_call), read_mpi_call},
    {PASS_COSTS, RECORD_MPI_MESSAGES, ROWS, sizeof(struct record_mpi_messages), read_messages},
    {PASS_COSTS, RECORD_MPI_SIZES, ROWS, sizeof(struct record_mpi_sizes), read_sizes},
    {PASS_COSTS, RECORD_CLOCK, SINGLE, sizeof(struct record_clock), read_clock},
    {PASS_COSTS, RECORD_WAIT, SINGLE, sizeof(struct record_wait), read_wait},
    {PASS_COSTS, RECORD_SAMPLE, SINGLE, sizeof(struct record_sample), read_sample},
    {PASS_COSTS, RECORD_BLOCKED, SINGLE, sizeof(struct record_blocked), read_blocked},
    {PASS_COSTS, RECORD_HEAP, SINGLE, sizeof(struct record_heap), read_heap},
    {PASS_COSTS, RECORD_HEAP_STACK, SINGLE, sizeof(struct record_heap_stack), read_heap_stack},
    {PASS_COSTS, RECORD_TIMELINE_WAITS, ROWS, sizeof(struct record_timeline_wait), read_timeline_wait},
    {PASS_COSTS, RECORD_TIMELINE_MESSAGES, ROWS, sizeof(struct record_timeline_message), read_timeline_message},
    {PASS_COSTS, RECORD_TIMELINE_SLICE, SINGLE, sizeof(struct record_timeline_slice), read_timeline_slice},
    {PASS_RESULTS, RECORD_END, SINGLE, sizeof(struct record_end), read_end},
    {PASS_LINES, RECORD_INSTRUCTIONS, ROWS_WITH_COSTS, sizeof(struct record_instruction), read_instruction},
};

static bool read_chunk(struct segment *segment, const struct chunk_reader *reader)
{
    segment->rest = (struct cursor){segment->chunk->payload, segment->chunk->size};
    if (reader->shape == SINGLE) {
        const void *head = take(&segment->rest, reader->size);
        return head && reader->read(segment, head);
    }
    size_t row_size = reader->size + reader->shape * segment->events.count * sizeof(uint64_t);
    if (segment->rest.left % row_size || (segment->rest.left && reader->shape != ROWS && !segment->events.count))
        return false;
    for (const void *row; (row = take(&segment->rest, row_size));)
        if (!reader->read(segment, row))
            return false;
    return true;
}

static void read_pass(struct segment *segment, enum pass pass, const struct chunk *first, const struct chunk *end)
{
    const struct chunk_reader *readers[RECORD_TYPE_END] = {0};
    for (const struct chunk_reader *reader = chunk_readers; reader < chunk_readers + COUNT_OF(chunk_readers); reader++)
        if (reader->pass == pass)
            readers[reader->type] = reader;
    for (segment->chunk = first; segment->chunk < end; segment->chunk++) {
        const struct chunk_reader *reader =
            segment->chunk->type < RECORD_TYPE_END ? readers[segment->chunk->type] : NULL;
        if (reader && !read_chunk(segment, reader) && pass != PASS_EXPECTED)
            damaged(segment);
    }
}

static void read_segment(struct segment *segment, const struct chunk *first, const struct chunk *end)
{
    segment->part.phase_name = merger_text(segment->merger, "");
    for (enum pass pass = 0; pass < (keeps_costs(segment) ? PASS_COUNT : PASS_COSTS); pass++) {
        if (pass != PASS_EXPECTED || keeps_costs(segment))
            read_pass(segment, pass, first, end);
        if (pass == PASS_EXPECTED)
            places_prefetch(segment->places);
    }
    segment->merger->has_seen_program |= !segment->is_helper;
    map_clear(&segment->objects);
    map_clear(&segment->findings);
    map_clear(&segment->counts);
    free(segment->contexts.items);
    free(segment->waits.items);
}

void read_record(struct merger *merger, struct places *places, const char *path, bool is_ranks_own)
{
    struct record_chunks file;
    record_chunks_read(&file, path);
    size_t first_property = merger->properties.count;
    for (size_t first = 0, end = 0; first < file.chunks.count; first = end) {
        for (end = first + 1; end < file.chunks.count && file.chunks.items[end].type != RECORD_PROCESS;)
            end++;
        struct segment segment = {.merger = merger,
                                  .places = places,
                                  .file = &file,
                                  .is_ranks_own = is_ranks_own,
                                  .first_property = first_property};
        read_segment(&segment, file.chunks.items + first, file.chunks.items + end);
    }
    if (file.problem[0]) {
        merger_note_damage(merger, path, file.problem);
        if (is_ranks_own && file.chunks.count)
            merger->rank->state = RANK_INCOMPLETE;
    }
    record_chunks_free(&file);
}
