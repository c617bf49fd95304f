// Copies a block's instructions into the cache, with its probes between them, and rewrites the one that ends it.
#include <string.h>

#include "runtime/arch/ppc64le/emit_block.h"
#include "runtime/arch/ppc64le/linkage.h"
#include "runtime/core/module.h"

enum {
    RESERVED_REGISTERS = 1U << R0 | 1U << R1 | 1U << R2 | 1U << R12 | 1U << THREAD,
    EVEN_REGISTERS = 0x55555555,
    // How far below the caller's stack pointer the lazy resolver's frame is said to be, so that the jump into the
    // function that it finds ends it.
    RESOLVER_DEPTH = 16,
};

static uint32_t free_registers(const struct block_source *source)
{
    uint32_t used = RESERVED_REGISTERS;
    for (unsigned i = 0; i < source->count; i++)
        used |= source->instructions[i].gprs_used;
    return ~used;
}

static uint32_t pairs_among(uint32_t registers)
{
    return registers & registers >> 1 & EVEN_REGISTERS;
}

bool arch_block_has_room(const struct block_source *source)
{
    uint32_t available = free_registers(source);
    return pairs_among(available) && __builtin_popcount(available) >= SCRATCH_COUNT;
}

bool arch_block_must_end(const struct instruction *instruction)
{
    return instruction->flow != FLOW_NEXT || may_switch_stacks(instruction);
}

static void choose_scratch(struct code_block *block, const struct block_source *source)
{
    uint32_t available = free_registers(source);
    int pair = __builtin_ctz(pairs_among(available));
    block->arch.scratch[ADDRESS] = pair;
    block->arch.scratch[VALUE] = pair + 1;
    available &= ~(3U << pair);
    for (enum scratch which = VALUE + 1; which < SCRATCH_COUNT; which++, available &= available - 1)
        block->arch.scratch[which] = __builtin_ctz(available);
}

static void emit_link_to(struct emitter *emitter, uint64_t pc, enum entry entry)
{
    emit_link(emitter, (struct destination){pc, emitter->mode, entry});
}

static void emit_exit_for(struct emitter *emitter, enum exit_reason reason)
{
    emit_release(emitter);
    emit_exit(emitter, (struct exit){reason, emitter->mode, emitter->instruction->length, .pc = emitter->pc});
}

// The vDSO finds the kernel's data from the address that a branch to the next instruction gives it.
static void emit_link_register(struct emitter *emitter)
{
    const uint64_t beyond_vdso = 1ULL << 32;
    uint64_t next = source_end(emitter->source);
    if (!emitter->instruction->arch.branch.links)
        return;
    if (emitter->instruction->flow == FLOW_JUMP)
        next = source_data_address(emitter->source, next + beyond_vdso) - beyond_vdso;
    int value = emitter_scratch(emitter, VALUE);
    emit_constant(emitter->code, value, next);
    emit_mtspr(emitter->code, SPR_LR, value);
}

// How the block's last instruction enters its target, as the call graph is to see it.
static enum entry entry_of(const struct block_source *source)
{
    const struct instruction *last = source_last(source);
    switch (last->flow) {
    case FLOW_CALL:
        return is_register_helper(last->target) ? ENTRY_DIRECT : ENTRY_CALL;
    case FLOW_INDIRECT_CALL:
        return source->in_plt ? ENTRY_PLT_JUMP : ENTRY_INDIRECT_CALL;
    case FLOW_RETURN:
        return ends_register_helper(last->address) ? ENTRY_INDIRECT_JUMP : ENTRY_RETURN;
    case FLOW_INDIRECT_JUMP:
        return resumes_context(last->address) ? ENTRY_RETURN : source->taken_entry;
    default:
        if (source->traces_calls && source->in_plt && is_function_entry(module_at(last->target), last->target))
            return ENTRY_TAIL;
        return source->taken_entry;
    }
}

// The resolver's own entry must make no event, so the dispatcher carries the jump out.
static void emit_resolver_entry(struct emitter *emitter)
{
    emit_trace_event(emitter, TRACE_RESOLVER, 0, -RESOLVER_DEPTH);
    emit_exit_for(emitter, EXIT_EMULATE);
}

static void emit_taken(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    const struct instruction *last = emitter->instruction;
    enum entry entry = entry_of(source);
    if (last->arch.branch.through)
        emit_set_lookup_target(emitter, last->arch.branch.through == BRANCH_LR ? SPR_LR : SPR_CTR);
    emit_link_register(emitter);
    emit_block_event_end(emitter, true);
    if (source->notes_jump_site)
        emit_set(emitter, 8, &emitter->engine->transfer.jump_site, source_end(source));

    if (entry == ENTRY_RETURN) {
        instrumenters_emit(emitter, AT_RETURN);
        emit_return(emitter);
    } else if (entry == ENTRY_PLT_JUMP && enters_resolver(last->address)) {
        emit_resolver_entry(emitter);
    } else if (entry_is_indirect(entry)) {
        emit_lookup(emitter, entry);
    } else {
        emit_link_to(emitter, last->target, entry);
    }
}

// The copy of a conditional branch does its tests and its counting, and nothing else.
static void emit_branch(struct emitter *emitter)
{
    const struct branch_fields *branch = &emitter->instruction->arch.branch;
    if (is_conditional(emitter->instruction)) {
        uint8_t *taken = emit_skip_if(emitter->code, branch->bo << 5 | branch->bi);
        struct emitter not_taken = *emitter;
        emit_link_register(&not_taken);
        emit_block_event_end(&not_taken, false);
        emit_link_to(&not_taken, source_end(emitter->source), ENTRY_DIRECT);
        emit_land(emitter->code, taken);
    }
    emit_taken(emitter);
}

static void emit_ending(struct emitter *emitter)
{
    enum flow flow = emitter->instruction->flow;
    if (flow != FLOW_NEXT && flow != FLOW_SYSCALL && flow != FLOW_CLIENT_REQUEST) {
        emit_branch(emitter);
        return;
    }
    emit_block_event_end(emitter, false);
    if (flow != FLOW_NEXT) {
        emit_exit_for(emitter, flow == FLOW_SYSCALL ? EXIT_SYSCALL : EXIT_CLIENT_REQUEST);
        return;
    }
    if (emitter->source->traces_calls && may_switch_stacks(emitter->instruction))
        emit_trace_event(emitter, TRACE_SWITCH, 0, 0);
    emit_link_to(emitter, source_end(emitter->source), ENTRY_DIRECT);
}

void arch_emit_self_check(struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    struct area *code = emitter->code;
    emitter_hold_for_probes(emitter);
    int start = emitter->scratch[ADDRESS], found = emitter->scratch[VALUE];
    size_t count = (source_end(source) - source->destination.pc) / INSTRUCTION_SIZE;
    uint8_t *changes[BLOCK_MAX_BYTES / INSTRUCTION_SIZE];
    emit_save_conditions(emitter);
    emit_constant(code, start, source->destination.pc);
    for (size_t i = 0; i < count; i++) {
        uint32_t expected = 0;
        memcpy(&expected, source->bytes + i * INSTRUCTION_SIZE, sizeof expected);
        emit_load(code, INSTRUCTION_SIZE, found, memory_at(start, (int64_t)i * INSTRUCTION_SIZE));
        emit_xoris(code, found, found, expected >> 16);
        emit_cmpldi(code, found, expected);
        changes[i] = emit_skip_if(code, IF_NOT_EQUAL);
    }
    uint8_t *unchanged = emit_skip_if(code, ALWAYS);
    for (size_t i = 0; i < count; i++)
        emit_land(code, changes[i]);
    emit_restore_conditions(emitter);
    emit_release(emitter);
    emit_exit(emitter, (struct exit){.reason = EXIT_STALE, .block = emitter->block});
    emit_land(code, unchanged);
    emit_restore_conditions(emitter);
}

// The poll page ends where the thread begins.
void arch_emit_poll(struct emitter *emitter)
{
    emitter_add_site(emitter);
    emit_store(emitter->code, 1, R0, memory_at(THREAD, -1));
}

void arch_emit_pause(struct emitter *emitter)
{
    int page = emitter->scratch[ADDRESS];
    emit_ld(emitter->code, page, variable(emitter, (const void *)&emitter->engine->cache.pause_page));
    emitter_add_site(emitter);
    emit_store(emitter->code, 1, R0, memory_at(page, 0));
}

void arch_start_block(struct emitter *emitter)
{
    choose_scratch(emitter->block, emitter->source);
    emitter->scratch = emitter->block->arch.scratch;
    emitter->arch.held = emitter->precise ? SCRATCH_FOR_PROBES : 0;
    emitter->arch.reserves = follows_load_reserve(emitter->pc);
}

// Both versions hold the same registers throughout, and no probe leaves the condition register spilled.
void arch_emit_precise_entry(struct emitter *emitter)
{
    (void)emitter;
}

void arch_emit_instruction(struct emitter *emitter)
{
    if (!emit_reserved_access(emitter))
        emit_copy(emitter);
}

void arch_emit_ending(struct emitter *emitter)
{
    emit_ending(emitter);
    emitter_finish(emitter);
}
