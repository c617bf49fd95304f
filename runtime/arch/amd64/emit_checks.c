// The inline part of memory checking: tests of the taint mask and of shadow memory. When one fails, a clean block
// jumps into its precise version, and the precise version calls the tool's step for that one instruction.
#include "runtime/arch/amd64/emitter.h"
#include "runtime/core/services.h"

static const uint32_t forbidding_flags = (uint8_t) ~(SHADOW_UNDEFINED | SHADOW_PARTIAL) * 0x01010101U;

static bool same_registers(struct memory a, struct memory b)
{
    return a.base == b.base && a.index == b.index && a.scale == b.scale && a.segment == b.segment &&
           a.is_32_bit == b.is_32_bit;
}

// Rewrites an address for the registers as they were before `instruction`. False if that cannot be done, or if the
// instruction can make shadow other than zero.
static bool move_address_up(struct memory *memory, const struct instruction *instruction)
{
    if (instruction->stack_effect > STACK_CONSTANT ||
        (instruction->stack_effect == STACK_CONSTANT && instruction->stack_change < 0))
        return false;
    uint32_t changed = instruction->gprs_written;
    if (memory->base == RSP && !memory->is_32_bit) {
        memory->displacement += instruction->stack_change;
        changed &= ~(1U << RSP);
    }
    return !(memory->base != NO_REGISTER && changed >> memory->base & 1) &&
           !(memory->index != NO_REGISTER && changed >> memory->index & 1);
}

// After a probe has passed, its bytes have zero shadow, and nothing in a clean block changes that.
static bool is_already_known(const struct emitter *emitter, const struct probe *probe)
{
    struct memory memory = probe->memory;
    unsigned index = probe->instruction;
    for (unsigned i = emitter->probe_count; i-- > 0;) {
        const struct probe *earlier = &emitter->probes[i];
        for (; index > earlier->instruction; index--)
            if (!move_address_up(&memory, &emitter->source->instructions[index - 1]))
                return false;
        int64_t start = earlier->memory.displacement - earlier->shift;
        if (earlier->shape != SHAPE_GATHER && same_registers(memory, earlier->memory) && memory.displacement >= start &&
            memory.displacement + probe->size <= start + earlier->size)
            return true;
    }
    return false;
}

// Saving the flags costs more than the test, so a read is tested earlier if they are dead there.
static void hoist(const struct emitter *emitter, struct probe *probe)
{
    const struct block_source *source = emitter->source;
    struct memory memory = probe->memory;
    for (unsigned index = probe->instruction; source->live_flags[index] && index-- > 0;) {
        const struct instruction *instruction = &source->instructions[index];
        if (writes_memory(instruction) || !move_address_up(&memory, instruction))
            return;
        if (!source->live_flags[index]) {
            probe->anchor = index;
            probe->shift = (int32_t)(memory.displacement - probe->memory.displacement);
            probe->memory = memory;
        }
    }
}

static void plan_access(struct emitter *emitter, unsigned index, const struct access *access)
{
    const struct instruction *instruction = &emitter->source->instructions[index];
    if (access->kind == ACCESS_READ && emitter->source->check < CHECK_LOADER && access->shape <= SHAPE_GATHER)
        return;
    struct probe probe = {
        .memory = operand_memory(emitter, instruction, access->operand),
        .size = access->size,
        .kind = emitter->source->check < CHECK_LOADER && access->shape == SHAPE_PLAIN ? ACCESS_WRITE : access->kind,
        .shape = access->shape,
        .operand = access->operand,
        .anchor = index,
        .instruction = index,
        .is_push = access->kind == ACCESS_WRITE && instruction->stack_effect == STACK_PUSH_POP &&
                   instruction->stack_change < 0,
    };
    if (!emitter->precise && probe.shape <= SHAPE_MASKED) {
        if (is_already_known(emitter, &probe))
            return;
        if (probe.kind & ACCESS_READ && probe.shape == SHAPE_PLAIN)
            hoist(emitter, &probe);
    }
    emitter->probes[emitter->probe_count++] = probe;
}

void plan_probes(struct emitter *emitter)
{
    if (emitter->source->check == CHECK_NOTHING)
        return;
    for (unsigned index = 0; index < emitter->source->count; index++) {
        const struct instruction *instruction = &emitter->source->instructions[index];
        for (unsigned i = 0; i < instruction->access_count; i++)
            plan_access(emitter, index, &instruction->accesses[i]);
    }
}

static void fail_if_not_zero(struct emitter *emitter)
{
    emitter->failures[emitter->failure_count++] = emit_jump_if(emitter->code, IF_NOT_EQUAL, NULL);
}

// Points the failed tests at the way to the precise step, which goes on at the current place.
static void resolve_failures(struct emitter *emitter, unsigned precise_entry)
{
    struct engine *engine = emitter->engine;
    struct area *cold = &engine->cold;
    if (!emitter->failure_count)
        return;
    while (emitter->failure_count)
        arch_patch_jump(emitter->failures[--emitter->failure_count], cold->at);
    if (emitter->precise) {
        const void *plan = probes.memory->plan(&engine->arena, current_instruction(emitter), emitter->source->check);
        if (!probes.memory->steps_everywhere)
            emit_shortcut(emitter, plan);
        emitter_emit_flags_restore(emitter, cold);
        emitter_call(emitter, cold, (struct service){.function = service_step, .data = plan});
        emitter_restore_flags(emitter);
        emit_jump(cold, emitter->code->at);
        return;
    }
    emitter_emit_flags_restore(emitter, cold);
    if (!(emitter->state & SITE_SCRATCH_0))
        emit_store(cold, 8, variable(&engine->arch.scratch[TEMPORARY]), emitter->block->arch.scratch[TEMPORARY]);
    uint8_t *patch = emit_jump(cold, NULL);
    emit_exit_stub(engine, (struct exit){.reason = EXIT_PRECISE, .detail = precise_entry, .block = emitter->block},
                   patch);
}

static void emit_taint_test(struct emitter *emitter, struct taint_mask touched)
{
    if (probes.memory->steps_everywhere) {
        emitter->failures[emitter->failure_count++] = emit_jump(emitter->code, NULL);
        return;
    }
    for (unsigned word = 0; word < ARCH_TAINT_WORDS; word++) {
        if (!touched.words[word])
            continue;
        emitter_free_flags(emitter);
        emit_test_constant(emitter->code, 4, variable(&emitter->engine->thread->taint.words[word]),
                           touched.words[word]);
        fail_if_not_zero(emitter);
    }
}

void emit_taint_guard(struct emitter *emitter)
{
    if (emitter->source->check < CHECK_VDSO)
        return;
    struct taint_mask touched = {0};
    for (unsigned index = 0; index < emitter->source->count; index++) {
        struct taint_mask own = probes.memory->touched(&emitter->source->instructions[index]);
        for (unsigned word = 0; word < ARCH_TAINT_WORDS; word++)
            touched.words[word] |= own.words[word];
    }
    emit_taint_test(emitter, touched);
    resolve_failures(emitter, PRECISE_FROM_START);
}

static unsigned piece_size(unsigned left, unsigned largest)
{
    return left >= largest ? largest : 1U << (31 - __builtin_clz(left));
}

static void emit_clear(struct area *code, struct memory shadow, unsigned size)
{
    for (unsigned done = 0; done < size; done += piece_size(size - done, 8))
        emit_store_constant(code, piece_size(size - done, 8), memory_plus(shadow, done), 0);
}

static void emit_or_of_words(struct area *code, int reg, struct memory shadow, unsigned size)
{
    emit_load(code, 8, reg, shadow);
    for (unsigned done = 8; done < size; done += 8)
        emit_arithmetic(code, OP_OR, 8, reg, memory_plus(shadow, done));
}

// Fails unless the shadow is all zero.
static void emit_zero_test(struct emitter *emitter, struct memory shadow, unsigned size)
{
    int scratch = emitter->block->arch.scratch[TEMPORARY];
    bool has_scratch = (emitter->state & SITE_SCRATCH_0) || size > 16;
    if (size >= 16 && size % 8 == 0 && has_scratch && shadow.base != scratch && shadow.index != scratch) {
        emit_or_of_words(emitter->code, emitter_scratch(emitter, TEMPORARY), shadow, size);
        fail_if_not_zero(emitter);
        return;
    }
    for (unsigned done = 0; done < size; done += piece_size(size - done, 8)) {
        emit_arithmetic_constant(emitter->code, OP_CMP, piece_size(size - done, 8), memory_plus(shadow, done), 0);
        fail_if_not_zero(emitter);
    }
}

// Sends the failures from `first_failure` on to cold code that defines the bytes if they are merely undefined.
static void emit_first_write(struct emitter *emitter, struct memory shadow, unsigned size, unsigned first_failure)
{
    struct arch_engine *arch = &emitter->engine->arch;
    struct area *cold = &emitter->engine->cold;
    while (emitter->failure_count > first_failure)
        arch_patch_jump(emitter->failures[--emitter->failure_count], cold->at);
    if (emitter->source->check == CHECK_STORES_DEFINE) {
        // The library is filling a posted buffer, which the wrappers mark when the operation ends.
        emit_test_constant(cold, 1, shadow, SHADOW_PENDING);
        emit_jump_if(cold, IF_NOT_EQUAL, emitter->code->at);
    }
    if (size >= 16 && size % 8 == 0) {
        int reg = RAX;
        while (reg == shadow.base || reg == shadow.index)
            reg++;
        emit_store(cold, 8, variable(&arch->borrowed), reg);
        emit_or_of_words(cold, reg, shadow, size);
        emit_test(cold, 8, variable(&arch->forbidding_flags), reg);
        emit_load(cold, 8, reg, variable(&arch->borrowed));
        emitter->failures[emitter->failure_count++] = emit_jump_if(cold, IF_NOT_EQUAL, NULL);
    } else {
        for (unsigned done = 0; done < size; done += piece_size(size - done, 4)) {
            emit_test_constant(cold, piece_size(size - done, 4), memory_plus(shadow, done), forbidding_flags);
            emitter->failures[emitter->failure_count++] = emit_jump_if(cold, IF_NOT_EQUAL, NULL);
        }
    }
    emit_clear(cold, shadow, size);
    emit_jump(cold, emitter->code->at);
}

// Lanes that are masked off are tested too: the precise step sorts them out.
static void emit_gather_probe(struct emitter *emitter, const struct probe *probe)
{
    struct access access = {.size = probe->size, .operand = probe->operand};
    emitter_free_flags(emitter);
    emit_save_lane_indexes(emitter, &access);
    for (unsigned lane = 0; lane < gather_lanes(current_instruction(emitter), &access); lane++)
        emit_zero_test(emitter, shadow_of(emit_lane_address(emitter, &access, lane)), probe->size);
}

static void emit_probe(struct emitter *emitter, const struct probe *probe)
{
    if (probe->shape > SHAPE_GATHER) {
        emitter->failures[emitter->failure_count++] = emit_jump(emitter->code, NULL);
        return;
    }
    if (probe->shape == SHAPE_GATHER) {
        emit_gather_probe(emitter, probe);
        return;
    }
    if (probe->is_push) {
        emit_clear(emitter->code, shadow_of(probe->memory), probe->size);
        return;
    }
    emitter_free_flags(emitter);
    struct memory memory = probe->memory;
    if (!memory_is_reachable(emitter, memory))
        memory = emitter_reachable(emitter, memory, emitter_scratch(emitter, TEMPORARY));
    unsigned first_failure = emitter->failure_count;
    emit_zero_test(emitter, shadow_of(memory), probe->size);
    if (probe->kind == ACCESS_WRITE && probe->shape == SHAPE_PLAIN)
        emit_first_write(emitter, shadow_of(memory), probe->size, first_failure);
}

// A failed test must find the emitter's state as the stub expects it, so the state settles before the first.
static void settle_state(struct emitter *emitter)
{
    for (unsigned i = 0; i < emitter->probe_count; i++) {
        const struct probe *probe = &emitter->probes[i];
        if (probe->anchor != emitter->index || probe->is_push)
            continue;
        emitter_free_flags(emitter);
        if (probe->size > 16 || probe->shape == SHAPE_GATHER || !memory_is_reachable(emitter, probe->memory))
            emitter_scratch(emitter, TEMPORARY);
    }
}

void emit_checks(struct emitter *emitter)
{
    if (emitter->source->check == CHECK_NOTHING)
        return;
    settle_state(emitter);
    if (emitter->precise && emitter->source->check >= CHECK_VDSO)
        emit_taint_test(emitter, probes.memory->touched(current_instruction(emitter)));
    // Probes that may write shadow come last, so that a failure leaves everything as it was.
    for (int writes = 0; writes <= 1; writes++) {
        for (unsigned i = 0; i < emitter->probe_count; i++) {
            const struct probe *probe = &emitter->probes[i];
            if (probe->anchor != emitter->index || (probe->kind == ACCESS_WRITE) != writes)
                continue;
            if (!emitter->precise && emitter->failure_count > COUNT_OF(emitter->failures) - 20)
                resolve_failures(emitter, emitter->index);
            emit_probe(emitter, probe);
        }
    }
    resolve_failures(emitter, emitter->index);
}
