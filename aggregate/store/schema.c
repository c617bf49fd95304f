// The names and types under which rows are stored.
#include "aggregate/store/schema.h"

#include <signal.h>

#include "common/compare.h"

// clang-format off
#define FIELD(member) {#member, offsetof(struct ROW, member), \
    _Generic(((struct ROW *)0)->member, int64_t: FIELD_INTEGER, uint64_t: FIELD_UNSIGNED, const char *: FIELD_TEXT)}
#define LINK(member, type) {#member, offsetof(struct ROW, member), type}
#define TABLE(path, ...) {path, sizeof(struct ROW), (const struct field[]){__VA_ARGS__, {0}}}

#define ROW rank_row
const struct table_layout rank_table = TABLE("ranks",
    FIELD(rank), FIELD(pid), FIELD(host), FIELD(state), FIELD(complete), FIELD(has_counts), FIELD(exit_status),
    FIELD(signal), FIELD(start_ns), FIELD(end_ns), FIELD(command), FIELD(arch), FIELD(binding), FIELD(mpi_library),
    FIELD(cache_model), FIELD(log), FIELD(failure), FIELD(failure_ns), FIELD(first_frame), FIELD(frame_count),
    FIELD(clock), FIELD(clock_instructions), FIELD(clock_wall_ns), FIELD(heap_peak),
    FIELD(heap_peak_instructions));
#undef ROW
#define ROW property_row
const struct table_layout property_table = TABLE("properties", FIELD(rank), FIELD(key), FIELD(value));
#undef ROW
#define ROW object_row
const struct table_layout object_table = TABLE("objects", FIELD(path), FIELD(build_id), FIELD(state));
#undef ROW
#define ROW input_row
const struct table_layout input_table = TABLE("inputs",
    FIELD(path), FIELD(rank), FIELD(size), FIELD(start_ns), FIELD(checkpoint));
#undef ROW
#define ROW job_row
const struct table_layout job_table = TABLE("jobs", FIELD(job), FIELD(rank), FIELD(command), FIELD(state), FIELD(failed));
#undef ROW
#define ROW function_row
const struct table_layout function_table = TABLE("functions",
    FIELD(name), FIELD(file), FIELD(line), FIELD(object), FIELD(offset));
#undef ROW
#define ROW frame_row
const struct table_layout frame_table = TABLE("frames",
    FIELD(function), FIELD(file), FIELD(line), FIELD(object), FIELD(offset), FIELD(inlined));
#undef ROW
#define ROW related_row
const struct table_layout related_table = TABLE("findings/related",
    FIELD(finding), FIELD(what), FIELD(first_frame), FIELD(frame_count), FIELD(rank));
#undef ROW

#define LEDGER(group, ...) group, TABLE(group "/rows", __VA_ARGS__)

const struct ledger_layout ledger_layouts[LEDGER_COUNT] = {
    [LEDGER_FUNCTIONS] = {"summary", {0}, 1, 2, {"calls"}},
#define ROW finding_row
    [LEDGER_FINDINGS] = {LEDGER("findings", FIELD(kind), FIELD(severity), FIELD(headline), FIELD(detail), FIELD(rank),
                                FIELD(thread), FIELD(first_frame), FIELD(frame_count), FIELD(own_frame),
                                FIELD(excerpt), FIELD(excerpt_line), FIELD(job)),
                         3, 0, {"count", "leaked_bytes", "leaked_blocks"}},
#undef ROW
#define ROW edge_row
    [LEDGER_EDGES] = {LEDGER("edges", LINK(caller, FIELD_FUNCTION), LINK(callee, FIELD_FUNCTION)), 1, 1, {"calls"}},
#undef ROW
#define ROW context_row
    [LEDGER_CONTEXTS] = {LEDGER("contexts", FIELD(parent), LINK(function, FIELD_FUNCTION)), 1, 1, {"calls"}},
#undef ROW
#define ROW line_row
    [LEDGER_LINES] = {LEDGER("lines", LINK(function, FIELD_FUNCTION_OR_NONE), FIELD(file), FIELD(line)), 0, 1, {0}},
#undef ROW
#define ROW data_row
    [LEDGER_DATA] = {LEDGER("data", FIELD(kind), FIELD(name), FIELD(file), FIELD(line), FIELD(object)), 0, 1, {0}},
#undef ROW
#define ROW part_row
    [LEDGER_PARTS] = {LEDGER("parts", FIELD(phase), FIELD(phase_name), FIELD(thread), LINK(function, FIELD_FUNCTION)),
                      1, 2, {"calls"}},
#undef ROW
#define ROW mpi_call_row
    [LEDGER_MPI_CALLS] = {LEDGER("mpi_calls", LINK(function, FIELD_FUNCTION), FIELD(caller), FIELD(file), FIELD(line)),
                          4, 0, {"calls", "bytes_sent", "bytes_received", "wall_ns"}},
#undef ROW
#define ROW message_row
    [LEDGER_MESSAGES] = {LEDGER("messages", FIELD(to)), 2, 0, {"count", "bytes"}},
#undef ROW
#define ROW message_size_row
    [LEDGER_MESSAGE_SIZES] = {LEDGER("message_sizes", FIELD(min_bytes), FIELD(max_bytes)), 1, 0, {"count"}},
#undef ROW
#define ROW wait_row
    [LEDGER_WAITS] = {LEDGER("waits", LINK(function, FIELD_FUNCTION), FIELD(caller), FIELD(file), FIELD(line), FIELD(path)),
                      4, 0, {"instructions", "wall_ns", "rank_plus_one", "for_that_rank"}},
#undef ROW
#define ROW blocked_row
    [LEDGER_BLOCKED] = {LEDGER("blocked", FIELD(path)), 2, 0, {"calls", "wall_ns"}},
#undef ROW
#define HEAP_COLUMNS 4, 0, {"bytes_at_peak", "total_bytes", "blocks", "short_lived_blocks"}
#define ROW heap_site_row
    [LEDGER_HEAP_SITES] = {LEDGER("heap_sites", FIELD(name), FIELD(function), FIELD(file), FIELD(line)), HEAP_COLUMNS},
#undef ROW
#define ROW heap_stack_row
    [LEDGER_HEAP_STACKS] = {LEDGER("heap_stacks", FIELD(site), FIELD(path)), HEAP_COLUMNS},
#undef ROW
#define ROW numbered_row
    [LEDGER_HEAP_STEPS] = {LEDGER("heap_steps", FIELD(number)), 2, 0, {"end", "bytes"}},
    [LEDGER_TIMELINE_WAITS] = {LEDGER("timeline_waits", FIELD(number), LINK(function, FIELD_FUNCTION)),
                               3, 0, {"start", "end", "rank"}},
    [LEDGER_TIMELINE_MESSAGES] = {LEDGER("timeline_messages", FIELD(number)),
                                  5, 0, {"sent", "received", "rank", "bytes", "tag"}},
    [LEDGER_TIMELINE_SLICES] = {LEDGER("timeline_slices", FIELD(number), LINK(function, FIELD_FUNCTION_OR_NONE)),
                                3, 0, {"start", "end", "instructions"}},
#undef ROW
#define ROW sample_row
    [LEDGER_SAMPLES] = {LEDGER("samples", FIELD(number), LINK(function, FIELD_FUNCTION_OR_NONE), FIELD(path)),
                        5, 0, {"start", "end", "instructions", "waited", "rank"}},
#undef ROW
};
// clang-format on

const struct table_layout *table_layout_at(const char *path)
{
    static const struct table_layout *const tables[] = {&rank_table,  &property_table, &object_table, &function_table,
                                                        &frame_table, &related_table,  &input_table,  &job_table};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (equal(tables[i]->path, path))
            return tables[i];
    for (enum ledger_id id = LEDGER_FUNCTIONS + 1; id < LEDGER_COUNT; id++)
        if (equal(ledger_layouts[id].rows.path, path))
            return &ledger_layouts[id].rows;
    return NULL;
}

bool is_object(const struct object_row *row, const char *path, const char *build_id)
{
    return equal(row->build_id, build_id) && (*build_id || equal(row->path, path));
}

int object_detail(const char *state)
{
    return equal(state, OBJECT_WITH_LINES) ? 2 : equal(state, OBJECT_WITHOUT_LINES);
}

static bool was_ended_from_outside(const struct rank_row *rank)
{
    return rank->signal == SIGTERM || rank->signal == SIGINT || rank->signal == SIGKILL || rank->signal == SIGHUP;
}

bool rank_has_exited(const struct rank_row *rank)
{
    return rank->complete || (equal(rank->state, RANK_UNCHECKED) && rank->end_ns);
}

uint64_t rank_failure_time(const struct rank_row *rank)
{
    if (rank->failure[0])
        return max_u64(rank->failure_ns, 1);
    bool has_failed = rank->signal ? !was_ended_from_outside(rank) : rank_has_exited(rank) && rank->exit_status;
    return has_failed ? rank->end_ns : 0;
}
