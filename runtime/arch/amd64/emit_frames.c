// Makes new stack frames undefined, and marks those that a pointer may outlive when their function returns.
//
// Most functions keep nothing below the stack pointer, so a frame is just the bytes that the pointer moves over. A
// function that uses the red zone has that marked on entry, and from then on the bytes that the zone moves over.
#include "runtime/arch/amd64/decode.h"
#include "runtime/arch/amd64/emitter.h"
#include "runtime/core/services.h"

enum { LARGEST_INLINE_FRAME = 384 };

static bool marks_frames(const struct emitter *emitter)
{
    return emitter->source->check >= CHECK_LOADER;
}

static void emit_mark(struct emitter *emitter, int32_t offset, uint32_t size)
{
    if (size > LARGEST_INLINE_FRAME || probes.memory->reports_every_frame)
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

// Clang computes an alloca in another register, from a copy of the stack pointer.
static bool comes_from_stack_pointer(const struct block_source *source, unsigned index)
{
    const ZydisDecodedOperand *from = &source->instructions[index].arch.operands[1];
    if (from->type != ZYDIS_OPERAND_TYPE_REGISTER || gpr_of(from->reg.value) < 0)
        return false;
    uint32_t wanted = 1U << gpr_of(from->reg.value);
    while (index-- > 0) {
        const struct instruction *earlier = &source->instructions[index];
        if (!(earlier->gprs_written & wanted) || earlier->access_count)
            continue;
        if (earlier->gprs_used & (1U << RSP))
            return true;
        wanted |= earlier->gprs_used;
    }
    return false;
}

bool may_switch_stacks(const struct block_source *source, unsigned index)
{
    return source->instructions[index].stack_effect == STACK_LOADED && !comes_from_stack_pointer(source, index);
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
static bool is_in_epilogue(const struct block_source *source, unsigned index)
{
    const struct instruction *next = &source->instructions[index];
    while (next->flow == FLOW_NEXT && next < source_last(source)) {
        next++;
        if (source->frame.uses_red_zone && next->access_count && next->stack_effect != STACK_PUSH_POP)
            return false;
    }
    bool is_jump = next->flow == FLOW_JUMP || next->flow == FLOW_INDIRECT_JUMP;
    return next->flow == FLOW_RETURN ||
           (is_jump && (source->taken_entry == ENTRY_TAIL || !source->frame.uses_red_zone));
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

static enum stack_rise rise_of(const struct block_source *source, unsigned index)
{
    const struct instruction *instruction = &source->instructions[index];
    int64_t offset;
    // The lazy resolver, which would wipe out the marks of a frame that is about to be passed to libc.
    if (source->check == CHECK_LOADER && may_switch_stacks(source, index))
        return RISE_ABANDONS;
    if (!source->frame.allocates ||
        (instruction->stack_effect != STACK_COMPUTED && instruction->stack_effect != STACK_LOADED) ||
        stack_alignment(instruction))
        return RISE_IGNORED;
    return restores_from_frame_pointer(instruction, &offset) && is_in_epilogue(source, index) ? RISE_RELEASES
                                                                                              : RISE_ABANDONS;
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
    const struct instruction *instruction = current_instruction(emitter);
    const struct block_source *source = emitter->source;
    if (!source->frame.escapes || !raises_stack(instruction) || !is_in_epilogue(source, emitter->index))
        return;
    if (!emitter->index || !raises_stack(instruction - 1))
        emit_released(emitter, RSP, -source->frame.exposed, 0);
    int64_t offset;
    if (instruction->stack_effect == STACK_CONSTANT)
        emit_released(emitter, RSP, 0, instruction->stack_change);
    else if (restores_from_frame_pointer(instruction, &offset) && !source->frame.allocates)
        emit_released(emitter, RBP, -(int64_t)source->frame.size, offset);
}

void emit_frame_before(struct emitter *emitter)
{
    const struct instruction *instruction = current_instruction(emitter);
    if (!marks_frames(emitter) || instruction->stack_effect == STACK_UNCHANGED)
        return;
    emit_release(emitter);
    int32_t red_zone = emitter->source->frame.uses_red_zone ? ARCH_RED_ZONE : 0;
    int32_t change = instruction->stack_change;
    uint32_t alignment = stack_alignment(instruction);
    if (change < 0 && change > INT32_MIN + ARCH_RED_ZONE &&
        (instruction->stack_effect == STACK_CONSTANT || (red_zone && instruction->flow == FLOW_NEXT)))
        emit_mark(emitter, change - red_zone, -change);
    else if (red_zone && alignment && alignment <= LARGEST_INLINE_FRAME)
        emit_mark(emitter, -(int32_t)alignment - red_zone, alignment);
    else if (may_allocate(emitter->source, emitter->index) || rise_of(emitter->source, emitter->index))
        emit_store(emitter->code, 8, variable(&emitter->engine->arch.previous), RSP);
}

void emit_frame_after(struct emitter *emitter)
{
    if (!marks_frames(emitter))
        return;
    bool may_grow = may_allocate(emitter->source, emitter->index);
    enum stack_rise rise = rise_of(emitter->source, emitter->index);
    if (may_grow || rise)
        emitter_call(emitter, emitter->code,
                     (struct service){.function = service_stack_moved, .numbers = {may_grow, rise}});
}
