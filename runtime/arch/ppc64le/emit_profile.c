// The inline part of profiling: counters, and the trace of a block's data addresses.
#include "runtime/arch/ppc64le/emitter.h"

// The branch simulator sees a conditional return or call as the conditional branch that it is.
static enum flow profiled_flow(const struct block_source *source)
{
    const struct instruction *last = source_last(source);
    return last->flow != FLOW_NEXT && is_conditional(last) ? FLOW_BRANCH : last->flow;
}

static bool traces_branch(const struct block_source *source)
{
    enum flow flow = profiled_flow(source);
    return probes.branches && (flow == FLOW_BRANCH || flow == FLOW_INDIRECT_JUMP || flow == FLOW_INDIRECT_CALL);
}

static struct block_profile *describe_block(struct engine *engine, const struct block_source *source)
{
    struct block_profile *profile = block_profile_new(engine, source->instructions, source->count);
    profile->last_flow = profiled_flow(source);
    if (!source->traces_accesses)
        return profile;
    struct block_access *accesses = arena_alloc(&engine->arena, source->count * sizeof *accesses);
    for (unsigned index = 0; index < source->count; index++) {
        const struct access *access = &source->instructions[index].accesses[0];
        if (source->instructions[index].access_count)
            accesses[profile->access_count++] = (struct block_access){access->size, access->kind, index};
    }
    profile->accesses = accesses;
    return profile;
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

static void emit_block_event_start(struct emitter *emitter)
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
    emit_service_call(emitter, (struct service){.function = service_drain});
    emit_ld(code, pointer, next);
    emit_land(code, has_room);
    emit_restore_conditions(emitter);
    emit_constant(code, value, (uint64_t)profile << TRACE_EVENT_BITS | TRACE_BLOCK);
    emit_event_word(emitter, value);
    emitter->event_size = 8 * (1 + profile->access_count + traces_branch(emitter->source));
}

void emit_profile_start(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    struct code_block *block = emitter->block;
    if (!source->counts)
        return;
    if (!emitter->precise)
        block->profile = describe_block(emitter->engine, source);
    if (source->traces_accesses)
        emit_block_event_start(emitter);
    else if (probes_want_executions(source->destination.pc))
        emit_increase(emitter, block->profile->executions, 1);
    emit_increase(emitter, &emitter->engine->thread->instructions, source->count);
}

void emit_access_trace(struct emitter *emitter)
{
    if (emitter->event_size && emitter->instruction->access_count)
        emit_event_word(emitter, emit_address(emitter, ADDRESS));
}

void emit_block_event_end(struct emitter *emitter, bool is_taken)
{
    struct area *code = emitter->code;
    int pointer = emitter->scratch[TRACE_POINTER], value = emitter->scratch[VALUE];
    if (!emitter->event_size)
        return;
    if (traces_branch(emitter->source)) {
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
