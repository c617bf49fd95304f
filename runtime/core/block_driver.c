// Emits a block. This is the one place that says what comes in which order; the port emits each piece (see port.h),
// and the tools add their probes (see instrumenter.h).
//
//     clean version                         precise version
//       poll, self-check, AT_BLOCK_ENTRY
//       start of the trace event              the same
//       for each instruction:                 for each instruction:
//         counters, AT_INSTRUCTION_START        the same
//         AT_CHECKS ------ on failure ------->  AT_CHECKS, pause for a debugger
//         its addresses, into the trace         the same
//         BEFORE, the instruction, AFTER        the same
//       end of the event, transfer            the same
#include <string.h>

#include "runtime/core/port.h"
#include "runtime/core/rules.h"
#include "runtime/core/translate.h"

struct emitter emitter_start(struct engine *engine, uint64_t pc, enum mode mode)
{
    static const uint8_t scratch[] = {ARCH_PREFIX_SCRATCH};
    return (struct emitter){.engine = engine,
                            .thread = engine->thread,
                            .code = &engine->cache.hot,
                            .cold = &engine->cache.cold,
                            .arena = &engine->cache.arena,
                            .start = engine->cache.hot.at,
                            .scratch = scratch,
                            .mode = mode,
                            .pc = pc};
}

void instrumenters_emit(struct emitter *emitter, enum probe_point point)
{
    FOR_EACH_TOOL (tool, instrumenter)
        if (tool->instrumenter->emit[point])
            tool->instrumenter->emit[point](emitter);
}

uint32_t instrumenters_wanting_entry(struct thread *thread, struct destination destination)
{
    uint32_t wanting = 0, bit = 1;
    FOR_EACH_TOOL (tool, instrumenter) {
        if (tool->instrumenter->wants_entry && tool->instrumenter->wants_entry(thread, destination))
            wanting |= bit;
        bit <<= 1;
    }
    return wanting;
}

void instrumenters_emit_entry(struct emitter *emitter, uint32_t wanting)
{
    FOR_EACH_TOOL (tool, instrumenter) {
        if (wanting & 1)
            tool->instrumenter->emit_entry(emitter);
        wanting >>= 1;
    }
}

static void move_to(struct emitter *emitter, unsigned index)
{
    emitter->index = index;
    emitter->instruction = &emitter->source->instructions[index];
    emitter->pc = emitter->instruction->address;
}

static void emit_poll(struct emitter *emitter)
{
    if (emitter->source->polls)
        arch_emit_poll(emitter);
}

static bool loops_to_itself(const struct block_source *source)
{
    const struct instruction *last = source_last(source);
    return last->target == source->destination.pc && !source->live_flags[0] && !source->may_change &&
           source->destination.entry == ENTRY_DIRECT && source->taken_entry == ENTRY_DIRECT &&
           last->flow != FLOW_CALL && last->flow != FLOW_EMULATED;
}

// A block that loops to itself passes its entry, and spills its scratch registers, only once.
static void emit_clean_opening(struct emitter *emitter)
{
    if (ARCH_KEEPS_LOOPS && emitter->loops) {
        instrumenters_emit(emitter, AT_BLOCK_ENTRY);
        arch_emit_loop_head(emitter);
        emit_poll(emitter);
        return;
    }
    emit_poll(emitter);
    if (emitter->source->may_change)
        arch_emit_self_check(emitter);
    instrumenters_emit(emitter, AT_BLOCK_ENTRY);
}

// A clean version that keeps its loop may leave for this one before it has polled.
static void emit_precise_opening(struct emitter *emitter)
{
    emitter->block->entry_offsets = arena_alloc(emitter->arena, emitter->source->count * sizeof(uint16_t));
    if (ARCH_KEEPS_LOOPS)
        emit_poll(emitter);
}

static void emit_instruction(struct emitter *emitter)
{
    if (emitter->source->counts && emitter->index == emitter->block->counted_before)
        arch_emit_counters(emitter);
    instrumenters_emit(emitter, AT_INSTRUCTION_START);
    if (emitter->precise) {
        arch_emit_precise_entry(emitter);
        emitter->block->entry_offsets[emitter->index] = emitter->code->at - emitter->start;
    }
    instrumenters_emit(emitter, AT_CHECKS);
    if (emitter->precise && emitter->source->pauses)
        arch_emit_pause(emitter);
    if (emitter->source->traces_accesses)
        arch_emit_access_trace(emitter);
    instrumenters_emit(emitter, BEFORE_INSTRUCTION);
    if (emitter->instruction->flow != FLOW_NEXT)
        return;
    arch_emit_instruction(emitter);
    instrumenters_emit(emitter, AFTER_INSTRUCTION);
}

void block_emit(struct engine *engine, struct code_block *block, bool precise)
{
    CHECK_RULE(rules_require_host_context(__func__));
    const struct block_source *source = engine->source;
    struct fault_site sites[ARCH_SITES_PER_INSTRUCTION * BLOCK_MAX_INSTRUCTIONS + ARCH_SITES_PER_BLOCK];
    struct emitter emitter = emitter_start(engine, source->destination.pc, source->destination.mode);
    emitter.source = source;
    emitter.block = block;
    emitter.precise = precise;
    emitter.loops = ARCH_KEEPS_LOOPS && !precise && loops_to_itself(source);
    emitter.sites = sites;
    move_to(&emitter, 0);

    block->destination = source->destination;
    block->instruction_count = source->count;
    block->traces_accesses = source->traces_accesses;
    block->has_inline_accesses = source->has_inline_accesses;
    block->code = emitter.start;
    block->site_count = 0;
    if (source->counts && !precise) {
        block->profile = block_profile_new(engine, source->instructions, source->count);
        arch_describe_block(&emitter);
    }
    arch_start_block(&emitter);
    instrumenters_emit(&emitter, AT_PLANNING);

    (precise ? emit_precise_opening : emit_clean_opening)(&emitter);
    if (source->traces_accesses)
        arch_emit_block_event_start(&emitter);
    for (unsigned index = 0; index < source->count; index++) {
        move_to(&emitter, index);
        emit_instruction(&emitter);
    }
    arch_emit_ending(&emitter);

    size_t size = block->site_count * sizeof *sites;
    block->sites = memcpy(arena_alloc(&engine->cache.arena, size), sites, size);
    block->code_size = engine->cache.hot.at - block->code;
    *VECTOR_PUSH(&engine->cache.blocks) = block;
}
