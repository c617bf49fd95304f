// The inline part of profiling: counters, and the trace of a block's data addresses.
#include "runtime/arch/ppc64le/emit_block.h"

// The branch simulator sees a conditional return or call as the conditional branch that it is.
static enum flow profiled_flow(const struct block_source *source)
{
    const struct instruction *last = source_last(source);
    return last->flow != FLOW_NEXT && is_conditional(last) ? FLOW_BRANCH : last->flow;
}

void arch_describe_block(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    struct block_profile *profile = emitter->block->profile;
    profile->last_flow = profiled_flow(source);
    if (!source->traces_accesses)
        return;
    struct block_access *accesses = arena_alloc(emitter->arena, source->count * sizeof *accesses);
    for (unsigned index = 0; index < source->count; index++) {
        const struct access *access = &source->instructions[index].accesses[0];
        if (source->instructions[index].access_count)
            accesses[profile->access_count++] = (struct block_access){access->size, access->kind, index};
    }
    profile->accesses = accesses;
}

// The counter is anywhere in the cache's mapping.
static void emit_increase(struct emitter *emitter, const uint64_t *counter, unsigned amount)
{
    struct area *code = emitter->code;
    int64_t distance = (const uint8_t *)counter - (const uint8_t *)emitter->engine->thread;
    struct memory place = memory_at(THREAD, distance);
    int value = emitter_scratch(emitter, VALUE);
    if (place.offset != distance) {
        place.base = emitter_scratch(emitter, ADDRESS);
        emit_addis(code, place.base, THREAD, (distance - place.offset) >> 16);
    }
    emit_ld(code, value, place);
    emit_addi(code, value, value, amount);
    emit_std(code, value, place);
}

static void emit_event_word(struct emitter *emitter, int reg)
{
    emit_std(emitter->code, reg, memory_at(emitter->scratch[TRACE_POINTER], emitter->event_used));
    emitter->event_used += 8;
}

void arch_emit_block_event_start(struct emitter *emitter)
{
    struct thread *thread = emitter->engine->thread;
    struct area *code = emitter->code;
    const struct block_profile *profile = emitter->block->profile;
    struct memory next = variable(emitter, (const void *)&thread->trace_next);
    int pointer = emitter_scratch(emitter, TRACE_POINTER), value = emitter_scratch(emitter, VALUE);
    emit_save_conditions(emitter);
    emit_ld(code, pointer, next);
    emit_ld(code, value, variable(emitter, (const void *)&thread->trace_limit));
    emit_cmpld(code, pointer, value);
    uint8_t *has_room = emit_skip_if(code, IF_LESS);
    arch_emit_call(emitter, (struct service){.function = service_drain});
    emit_ld(code, pointer, next);
    emit_land(code, has_room);
    emit_restore_conditions(emitter);
    emit_constant(code, value, trace_block_head(profile));
    emit_event_word(emitter, value);
    emitter->event_size = 8 * trace_block_words(profile);
}

void arch_emit_counters(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    if (!source->traces_accesses && probes_want_executions(source->destination.pc))
        emit_increase(emitter, emitter->block->profile->executions, 1);
    emit_increase(emitter, emitter->thread->instruction_counters, source->count);
}

void arch_emit_access_trace(struct emitter *emitter)
{
    if (emitter->instruction->access_count)
        emit_event_word(emitter, emit_address(emitter, ADDRESS));
}

void emit_block_event_end(struct emitter *emitter, bool is_taken)
{
    struct area *code = emitter->code;
    int pointer = emitter->scratch[TRACE_POINTER], value = emitter->scratch[VALUE];
    if (!emitter->event_size)
        return;
    if (trace_has_outcome(emitter->block->profile)) {
        if (profiled_flow(emitter->source) == FLOW_BRANCH)
            emit_constant(code, value, is_taken);
        else
            emit_ld(code, value, variable(emitter, &emitter->engine->arch.lookup_target));
        emit_event_word(emitter, value);
    }
    emit_addi(code, pointer, pointer, emitter->event_size);
    emit_std(code, pointer, variable(emitter, (const void *)&emitter->engine->thread->trace_next));
    emitter->event_size = 0;
}
