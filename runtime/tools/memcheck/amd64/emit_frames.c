// Makes new stack frames undefined, and marks those that a pointer may outlive when their function returns.
//
// Most functions keep nothing below the stack pointer, so a frame is just the bytes that the pointer moves over. A
// function that uses the red zone has that marked on entry, and from then on the bytes that the zone moves over.
#include "runtime/arch/amd64/decode.h"
#include "runtime/tools/memcheck/probes.h"

enum { LARGEST_INLINE_FRAME = 384 };

static void emit_fill_shadow(struct area *code, int scratch, struct memory start, uint32_t size, uint8_t flags)
{
    if (size >= 8)
        emit_move_constant(code, scratch, flags * 0x0101010101010101ULL);
    uint32_t done = 0;
    for (; done + 8 <= size; done += 8)
        emit_store(code, 8, memory_plus(shadow_operand(start), done), scratch);
    for (; done < size; done++)
        emit_store_constant(code, 1, memory_plus(shadow_operand(start), done), flags);
}

static void emit_mark(struct emitter *emitter, int32_t offset, uint32_t size)
{
    if (size > LARGEST_INLINE_FRAME || memory_probes.reports_every_frame)
        emitter_call(emitter, emitter->code,
                     (struct service){.function = service_mark_frame, .numbers = {offset, (int32_t)size}});
    else
        emit_fill_shadow(emitter->code, emitter_scratch(emitter, TEMPORARY), memory_at(RSP, offset), size,
                         SHADOW_UNDEFINED);
}

// The alignment that `and rsp, -N` asks for, or 0.
static uint32_t stack_alignment(const struct instruction *instruction)
{
    const ZydisDecodedOperand *mask = &instruction->arch.operands[1];
    if (instruction->arch.decoded.mnemonic != ZYDIS_MNEMONIC_AND || mask->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return 0;
    return (uint32_t)-mask->imm.value.s;
}

static bool may_allocate(const struct block_source *source, unsigned index)
{
    const struct instruction *instruction = &source->instructions[index];
    if (instruction->stack_effect == STACK_LOADED)
        return !may_switch_stacks(source, index);
    ZydisMnemonic mnemonic = instruction->arch.decoded.mnemonic;
    return instruction->stack_effect == STACK_COMPUTED &&
           (mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_ADD ||
            (mnemonic == ZYDIS_MNEMONIC_LEA && instruction->arch.operands[1].mem.base == ZYDIS_REGISTER_RSP));
}

static bool raises_stack(const struct instruction *instruction)
{
    return instruction->stack_effect == STACK_COMPUTED || instruction->stack_change > 0;
}

// The function leaves next, by a return or a tail call. One that uses the red zone could still be reading what a rise
// of the stack pointer uncovers, so there only pops may come between.
static bool is_in_epilogue(const struct emitter *emitter)
{
    const struct block_source *source = emitter->source;
    const struct instruction *next = emitter->instruction;
    while (next->flow == FLOW_NEXT && next < source_last(source)) {
        next++;
        if (checks_of(emitter)->frame.uses_red_zone && next->access_count && next->stack_effect != STACK_PUSH_POP)
            return false;
    }
    bool is_jump = next->flow == FLOW_JUMP || next->flow == FLOW_INDIRECT_JUMP;
    return next->flow == FLOW_RETURN ||
           (is_jump && (source->taken_entry == ENTRY_TAIL || !checks_of(emitter)->frame.uses_red_zone));
}

// `leave`, or its like where registers are popped afterwards.
static bool restores_from_frame_pointer(const struct instruction *instruction, int64_t *offset)
{
    const ZydisDecodedOperand *from = &instruction->arch.operands[1];
    ZydisMnemonic mnemonic = instruction->arch.decoded.mnemonic;
    bool is_lea = mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.base == ZYDIS_REGISTER_RBP && !from->mem.index;
    bool is_move = mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_REGISTER;
    *offset = is_lea ? from->mem.disp.value : 0;
    return instruction->stack_effect == STACK_COMPUTED && (mnemonic == ZYDIS_MNEMONIC_LEAVE || is_lea || is_move);
}

static enum stack_rise rise_of(const struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    int64_t offset;
    // The lazy resolver, which would wipe out the marks of a frame that is about to be passed to libc.
    if (checks_of(emitter)->level == CHECK_LOADER && may_switch_stacks(emitter->source, emitter->index))
        return RISE_ABANDONS;
    if (!checks_of(emitter)->frame.allocates ||
        (instruction->stack_effect != STACK_COMPUTED && instruction->stack_effect != STACK_LOADED) ||
        stack_alignment(instruction))
        return RISE_IGNORED;
    return restores_from_frame_pointer(instruction, &offset) && is_in_epilogue(emitter) ? RISE_RELEASES : RISE_ABANDONS;
}

static void emit_released(struct emitter *emitter, int base, int64_t start, int64_t end)
{
    if (end - start > LARGEST_INLINE_FRAME)
        emitter_call(
            emitter, emitter->code,
            (struct service){.function = service_release_frame,
                             .numbers = {(int32_t)start, (int32_t)min_u64(end - start, LARGEST_RELEASE), base}});
    else if (start < end)
        emit_fill_shadow(emitter->code, emitter_scratch(emitter, TEMPORARY), memory_at(base, start), end - start,
                         SHADOW_UNDEFINED | SHADOW_RELEASED);
}

// A function that takes no address can leave no pointer to its frame behind.
static void emit_release(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    if (!checks_of(emitter)->frame.escapes || !raises_stack(instruction) || !is_in_epilogue(emitter))
        return;
    if (!emitter->index || !raises_stack(instruction - 1))
        emit_released(emitter, RSP, -checks_of(emitter)->frame.exposed, 0);
    int64_t offset;
    if (instruction->stack_effect == STACK_CONSTANT)
        emit_released(emitter, RSP, 0, instruction->stack_change);
    else if (restores_from_frame_pointer(instruction, &offset) && !checks_of(emitter)->frame.allocates)
        emit_released(emitter, RBP, -(int64_t)checks_of(emitter)->frame.size, offset);
}

void arch_emit_frame_before(struct emitter *emitter)
{
    const struct instruction *instruction = emitter->instruction;
    emit_release(emitter);
    int32_t red_zone = checks_of(emitter)->frame.uses_red_zone ? ARCH_RED_ZONE : 0;
    int32_t change = instruction->stack_change;
    uint32_t alignment = stack_alignment(instruction);
    if (change < 0 && change > INT32_MIN + ARCH_RED_ZONE &&
        (instruction->stack_effect == STACK_CONSTANT || (red_zone && instruction->flow == FLOW_NEXT)))
        emit_mark(emitter, change - red_zone, -change);
    else if (red_zone && alignment && alignment <= LARGEST_INLINE_FRAME)
        emit_mark(emitter, -(int32_t)alignment - red_zone, alignment);
    else if (may_allocate(emitter->source, emitter->index) || rise_of(emitter))
        emit_store(emitter->code, 8, variable(&checks_of(emitter)->previous_stack_pointer), RSP);
}

void arch_emit_frame_after(struct emitter *emitter)
{
    bool may_grow = may_allocate(emitter->source, emitter->index);
    enum stack_rise rise = rise_of(emitter);
    if (may_grow || rise)
        emitter_call(emitter, emitter->code,
                     (struct service){.function = service_stack_moved, .numbers = {may_grow, rise}});
}

void arch_emit_red_zone_mark(struct emitter *emitter)
{
    emit_mark(emitter, -ARCH_RED_ZONE, ARCH_RED_ZONE);
}

// The return moves the stack pointer, so emit_release() has seen to it.
void arch_emit_red_zone_release(struct emitter *emitter)
{
    (void)emitter;
}
