// The stand-ins that the profiling tools need besides the fake guest.
#include "tests/profile/fake_profiler.h"

#include <string.h>

#include "runtime/core/calls/observer.h"
#include "runtime/core/hook.h"
#include "runtime/core/probes.h"
#include "runtime/core/space.h"
#include "runtime/findings/output.h"
#include "runtime/services/costs/code_info.h"
#include "runtime/tools/cache/cache.h"
#include "runtime/tools/callgraph/callgraph.h"
#include "tests/unit/unit.h"

struct recorded_phase recorded[MAX_PHASES];
bool recorded_context_cap;
struct block_profile guest_blocks[MAX_BLOCKS];

bool has_second_observer;

static struct probe_set wants_calls(void)
{
    return (struct probe_set){.calls = true};
}

void profiler_start(const char *options)
{
    static char words[512];
    guest_start();
    snprintf(words, sizeof words, "%s", options);
    char *error = NULL;
    for (char *rest = words, *word; (word = strsep(&rest, " ")) && *word;)
        ck_assert_msg(options_apply(&process.options, word, &error) == OPTION_TAKEN, "%s", word);
    // The fake guest traces its calls even while instrumentation is off, as it would for the memory checker.
    static const struct trace_observer second_observer;
    static struct tool other_tool = {.wanted_probes = wants_calls};
    other_tool.observer = has_second_observer ? &second_observer : NULL;
    tools_offer(&other_tool);
    tools_offer(&callgraph_tool);
    tools_arrange();
    TOOLS_CALL(start);
    probes_choose();
    FOR_EACH_TOOL (tool, thread_started)
        if (tool != &call_stack_tool)
            tool->thread_started(&guest, NULL);
}

void profiler_finish(void)
{
    trace_drain(&guest);
    callgraph_tool.finish(&guest, &(struct ending){.kind = ENDING_EXIT});
}

void guest_run_block(struct block_profile *block, const uint64_t *words, size_t count)
{
    if (guest.trace_next + 1 + count >= guest.trace_limit)
        trace_drain(&guest);
    thread_add_instructions(&guest, block->instruction_count);
    *guest.trace_next++ = trace_block_head(block);
    for (size_t i = 0; i < count; i++)
        *guest.trace_next++ = words[i];
}

// Returns the size of the row.
static size_t read_row(struct recorded_phase *phase, enum record_type type, const void *row)
{
    size_t cost_size = events.count * sizeof(uint64_t);
    if (type == RECORD_FUNCTIONS) {
        const struct record_function *function = row;
        unsigned number = function_of(function->function);
        phase->calls[number] += function->calls;
        cost_add(phase->self[number], function->cost);
        cost_add(phase->inclusive[number], function->cost + events.count);
        return sizeof *function + 2 * cost_size;
    }
    if (type == RECORD_EDGES) {
        const struct record_edge *edge = row;
        phase->edge_calls[function_of(edge->caller)][function_of(edge->callee)] += edge->calls;
        phase->edge_ir[function_of(edge->caller)][function_of(edge->callee)] += edge->cost[EVENT_IR];
        return sizeof *edge + cost_size;
    }
    if (type == RECORD_CONTEXTS) {
        const struct record_context *context = row;
        if (context->parent > phase->context_count++)
            ck_abort_msg("a context comes before its parent");
        phase->context_ir[function_of(context->function)] += context->cost[EVENT_IR];
        phase->context_calls[function_of(context->function)] += context->calls;
        return sizeof *context + cost_size;
    }
    if (type == RECORD_INSTRUCTIONS) {
        const struct record_instruction *instruction = row;
        cost_add(phase->instructions[code_ref_offset(instruction->address) - entry_of(1)], instruction->cost);
        return sizeof *instruction + cost_size;
    }
    const struct record_data *data = row;
    cost_add(phase->data[data->kind][data->kind == DATA_HEAP ? function_of(data->place) : 0], data->cost);
    return sizeof *data + cost_size;
}

void record_append(enum record_type type, const void *payload, size_t size)
{
    static struct recorded_phase *phase = recorded;
    if (type == RECORD_PROFILE) {
        const struct record_profile *profile = payload;
        ck_assert_uint_lt(profile->phase, MAX_PHASES);
        phase = &recorded[profile->phase];
        snprintf(phase->name, sizeof phase->name, "%s", profile->phase_name);
        return;
    }
    for (size_t at = 0; at < size;)
        at += read_row(phase, type, (const char *)payload + at);
}

void record_property(const char *key, const char *value)
{
    (void)value;
    recorded_context_cap |= !strcmp(key, PROPERTY_CONTEXT_CAP);
}

code_ref code_info_line_ref(uint64_t address)
{
    return module_code_ref(address);
}

bool code_info_function(uint64_t address, struct symbol_match *match)
{
    static char name[16];
    snprintf(name, sizeof name, "f%u", function_of(address));
    *match = (struct symbol_match){.name = name, .symbol = name};
    return true;
}

void probes_harvest(struct thread *owner)
{
    for (struct block_profile *block = guest_blocks; block < guest_blocks + MAX_BLOCKS && block->address; block++)
        probes_harvest_block(owner, block);
}

struct thread *thread_current(void)
{
    return &guest;
}

bool output_wants_costs(void)
{
    return true;
}

char *guest_string(uint64_t address)
{
    return xstrdup((const char *)address);
}

// These have nothing to do with one thread, no translations and no symbols.
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
// clang-format off
void probes_changed(void) {}
void hook_add(uint64_t address, unsigned modes, hook_function function, void *data) {}
void hook_on_return(struct thread *thread, void (*returned)(struct thread *, void *), void *data) {}
uint64_t hook_stack_argument(const struct thread *thread, unsigned index) { return 0; }
bool guest_read(void *to, uint64_t from, size_t size) { return false; }
bool module_find_symbol(const struct module *module, const char *name, struct symbol *symbol) { return false; }
const struct parameters *code_info_parameters(uint64_t function) { return NULL; }
void world_stop(void) {}
void world_resume(void) {}
void log_line(const char *format, ...) {}
bool log_note_once(enum note_kind kind, const char *key, stack_id stack, const char *format, ...) { return true; }
void module_visit_symbols(const struct module *module, void (*visit)(const struct symbol *, void *), void *context) {}
// clang-format on
// NOLINTEND(misc-unused-parameters)
