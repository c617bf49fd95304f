// Makes the fragment for a destination: a prefix if its entry needs one, and then a gate, a hook or a block.
#include <string.h>

#include "runtime/core/debugging.h"
#include "runtime/core/hook_table.h"
#include "runtime/core/port.h"
#include "runtime/core/services.h"
#include "runtime/core/signals.h"
#include "runtime/core/space.h"
#include "runtime/core/tool.h"
#include "runtime/core/translate.h"

// What lies at an address, for one mode.
struct place {
    struct destination body;
    const struct module *module;
    const struct hook *hook;
    enum { PLACE_BLOCK, PLACE_GATE, PLACE_HOOK, PLACE_STAND_IN } kind;
    struct destination beyond; // where a gate or a stand-in leads
    bool stops;                // the debugger comes first
};

static struct place look_at(const struct engine *engine, struct destination destination)
{
    uint64_t pc = destination.pc;
    enum mode mode = destination.mode;
    struct place place = {.body = {pc, mode, ENTRY_DIRECT}, .module = module_at(pc), .hook = hook_find(pc)};
    enum module_role role = place.module ? place.module->role : ROLE_PROGRAM;
    bool is_outside_mpi = mode == MODE_PROGRAM || mode == MODE_BINDING;
    bool is_library = role == ROLE_MPI_LIBRARY || role == ROLE_GPU_DRIVER;
    if (entry_is_body(destination.entry))
        place.body.entry = destination.entry;
    if (destination.entry == ENTRY_UNHOOKED || destination.entry == ENTRY_CHECKED)
        return place;
    if (is_outside_mpi && place.hook && place.hook->redirect) {
        place.kind = PLACE_GATE;
        place.beyond = (struct destination){place.hook->redirect, MODE_LIBRARY, ENTRY_DIRECT};
    } else if ((is_outside_mpi && is_library) || (mode == MODE_PROGRAM && role == ROLE_MPI_BINDING)) {
        place.kind = PLACE_GATE;
        place.beyond = (struct destination){pc, is_library ? MODE_LIBRARY : MODE_BINDING, ENTRY_DIRECT};
    } else if (place.hook && place.hook->function && hook_applies(place.hook, mode)) {
        place.kind = PLACE_HOOK;
    } else if (place.hook && place.hook->target) {
        place.kind = PLACE_STAND_IN;
        place.beyond = (struct destination){place.hook->target, mode, ENTRY_DIRECT};
    }
    // The debugger sees what lies beyond a gate, and no address that the runtime made up.
    place.stops = place.body.entry == ENTRY_DIRECT && place.kind != PLACE_GATE &&
                  !(place.hook && place.hook->is_new_address) && debugging_stops_at(engine, pc);
    return place;
}

static bool has_source(const struct place *place)
{
    return place->kind == PLACE_BLOCK && !place->stops;
}

struct block_profile *block_profile_new(struct engine *engine, const struct instruction *first, unsigned count)
{
    struct block_profile *profile = arena_alloc(&engine->cache.arena, sizeof *profile + count);
    uint8_t *lengths = (uint8_t *)(profile + 1);
    for (unsigned i = 0; i < count; i++)
        lengths[i] = first[i].length;
    profile->address = first->address;
    profile->executions = cache_data(engine, sizeof *profile->executions);
    profile->instruction_count = count;
    profile->last_flow = first[count - 1].flow;
    profile->lengths = lengths;
    return profile;
}

static struct fragment *emit_body(struct engine *engine, const struct place *place)
{
    uint64_t pc = place->body.pc;
    uint64_t end = has_source(place) ? source_end(engine->source) : pc + 1;
    struct fragment *fragment = fragment_add(engine, place->body, engine->cache.hot.at, pc, end);
    struct service service = {.pc = pc, .mode = place->body.mode, .data = place->hook};
    engine->cache.last_entry = engine->cache.hot.at;
    if (place->stops) {
        fragment->needs_flags = true;
        arch_emit_link(engine, (struct destination){pc, place->body.mode, ENTRY_STOP});
        return fragment;
    }
    switch (place->kind) {
    case PLACE_BLOCK:
        fragment->needs_flags = engine->source->live_flags[0] || engine->source->may_change;
        fragment->block = arena_alloc(&engine->cache.arena, sizeof(struct code_block));
        block_emit(engine, fragment->block, false);
        break;
    case PLACE_HOOK:
        service.function = service_hook;
        arch_emit_hook(engine, &service, hook_continuation(place->hook, pc, place->body.mode, HOOK_RUN),
                       hook_continuation(place->hook, pc, place->body.mode, HOOK_RUN_UNCHECKED));
        break;
    case PLACE_GATE:
        service.function = service_enter_mode;
        service.numbers[0] = place->beyond.mode;
        arch_emit_service(engine, &service);
        if (place->beyond.pc == pc)
            arch_emit_link(engine, place->beyond);
        else
            arch_emit_redirect(engine, place->beyond, true);
        break;
    case PLACE_STAND_IN:
        arch_emit_redirect(engine, place->beyond, false);
        break;
    }
    return fragment;
}

// The function that profiles see when a call arrives here; 0 for a stub.
static uint64_t function_entered(const struct place *place)
{
    if (place->hook && place->hook->alias)
        return place->hook->alias;
    if (place->hook && place->hook->is_new_address)
        return place->hook->target;
    if (!place->module)
        return place->body.pc;
    return module_in_plt(place->module, place->body.pc) ? 0 : arch_function_entered(place->module, place->body.pc);
}

static bool traces_calls_in(enum mode mode)
{
    return probes.calls && !probes.calls_paused && mode_is_counted(mode);
}

// A debugger may stop in a stub, and then needs its frame.
static bool is_called_stub(struct engine *engine, struct destination destination, const struct place *place)
{
    if (!ARCH_JOINS_STUB_CALLS || !entry_is_call(destination.entry) || !traces_calls_in(destination.mode) ||
        debugging || engine->stops_everywhere || place->kind != PLACE_BLOCK || !place->module ||
        !module_in_plt(place->module, destination.pc))
        return false;
    const struct block_source *source = engine->source;
    if (source_read(engine, place->body, BLOCK_MAX_INSTRUCTIONS) != SOURCE_OK || source->taken_entry != ENTRY_PLT_JUMP)
        return false;
    for (unsigned i = 0; i < source->count; i++)
        if (source->instructions[i].stack_effect != STACK_UNCHANGED)
            return false;
    return true;
}

static struct prefix plan_prefix(struct engine *engine, struct destination destination, const struct place *place)
{
    struct prefix prefix = {.destination = destination, .event = TRACE_RETURN, .function = destination.pc};
    bool is_hidden = (place->module && place->module->role == ROLE_MPI_WRAPPERS) ||
                     (place->hook && place->hook->is_new_address && !place->hook->target);
    bool is_traced = traces_calls_in(destination.mode);
    if (destination.entry == ENTRY_RETURN) {
        prefix.has_event = is_traced;
        return prefix;
    }
    if (!is_traced || is_hidden || place->body.entry == ENTRY_CALLED_STUB)
        return prefix;
    prefix.event = entry_traces_call(destination.entry) ? TRACE_CALL : TRACE_JUMP;
    prefix.function = function_entered(place);
    prefix.has_event = prefix.event == TRACE_CALL ||
                       (prefix.function &&
                        (destination.entry != ENTRY_INDIRECT_JUMP || is_function_entry(place->module, destination.pc)));
    if (prefix.has_event && prefix.function && place->kind == PLACE_BLOCK)
        prefix.entry_probes = instrumenters_wanting_entry(engine->thread, destination);
    return prefix;
}

// A call that goes nowhere still belongs on the stack that is reported.
static void trace_failed_call(struct thread *thread)
{
    size_t arguments = probes.call_arguments ? COUNT_OF(((int[]){ARCH_ARGUMENT_REGISTERS})) : 0;
    trace_drain(thread);
    struct trace_transfer *call = (struct trace_transfer *)thread->trace_next;
    memset(call, 0, sizeof *call + arguments * sizeof(uint64_t));
    call->mark = (struct trace_mark){max_u64(thread->registers.pc, 1) << TRACE_EVENT_BITS | TRACE_CALL,
                                     thread_stack_pointer(thread), thread_instructions(thread)};
    call->site = arch_return_address(thread);
    thread->trace_next = (uint64_t *)(call + 1) + arguments;
}

static void refuse(struct thread *thread, enum source_result result)
{
    uint64_t pc = thread->registers.pc;
    if (result == SOURCE_NOT_EXECUTABLE) {
        TOOLS_CALL(jumped_to_nowhere, thread);
        signal_raise_fault(thread, SIGSEGV, pc);
        return;
    }
    TOOLS_CALL(met_unknown_instruction, thread, result == SOURCE_ABSENT);
    signal_raise_fault(thread, SIGILL, pc);
}

struct fragment *translate(struct thread *thread, struct destination destination)
{
    struct engine *engine = thread->engine;
    struct place place = look_at(engine, destination);
    if (is_called_stub(engine, destination, &place))
        place.body.entry = ENTRY_CALLED_STUB;
    bool has_prefix = destination.entry != place.body.entry;
    struct fragment *body = has_prefix ? fragment_find(engine, place.body) : NULL;
    enum source_result result = SOURCE_OK;
    if (!body && has_source(&place))
        result = source_read(engine, place.body, BLOCK_MAX_INSTRUCTIONS);
    if (result != SOURCE_OK) {
        if (entry_traces_call(destination.entry) && traces_calls_in(destination.mode))
            trace_failed_call(thread);
        refuse(thread, result);
        return NULL;
    }
    if (!has_prefix)
        return emit_body(engine, &place);

    struct prefix prefix = plan_prefix(engine, destination, &place);
    prefix.takes_shortcut = probes.has_shortcuts && prefix.has_event && prefix.function;
    if (body)
        prefix.needs_flags = body->needs_flags;
    else if (place.stops)
        prefix.needs_flags = true;
    else if (place.kind == PLACE_BLOCK)
        prefix.needs_flags = engine->source->live_flags[0] || engine->source->may_change;
    uint8_t *code = engine->cache.last_entry = engine->cache.hot.at;
    arch_emit_prefix(engine, &prefix);
    if (body)
        arch_emit_link(engine, place.body);
    else
        body = emit_body(engine, &place);
    // It was made for this body's use of the flags, so it goes when the body does.
    return fragment_add(engine, destination, code, fragment_start(body), fragment_end(body));
}

bool translate_precise(struct thread *thread, struct code_block *block)
{
    struct engine *engine = thread->engine;
    struct block_source *source = engine->source;
    if (source_read(engine, block->destination, block->instruction_count) != SOURCE_OK ||
        source->count != block->instruction_count)
        return false;
    // The tools may have changed what is counted since the block was made.
    source->counts = block->profile;
    source->traces_accesses = block->traces_accesses;
    source->has_inline_accesses = block->has_inline_accesses;
    struct code_block *precise = arena_alloc(&engine->cache.arena, sizeof *precise);
    *precise = *block;
    engine->cache.last_entry = engine->cache.hot.at;
    block_emit(engine, precise, true);
    block->precise = precise;
    return true;
}
