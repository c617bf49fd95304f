// Makes new stack frames undefined, and marks those that a pointer may outlive when their function returns.
//
// Most functions keep nothing below the stack pointer, so a frame is just the bytes that the pointer moves over. A
// function that uses the red zone has that marked on entry, and from then on the bytes that the zone moves over.
#include "runtime/arch/amd64/decode.h"
#include "runtime/arch/amd64/emitter.h"
#include "runtime/core/services.h"

enum { LARGEST_INLINE_FRAME = 384, LARGEST_RELEASE = 1 << 16 };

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

// Only pops may follow: other code could still be reading the red zone that a rise of the stack pointer uncovers.
static bool is_in_epilogue(const struct block_source *source, unsigned index)
{
    while (++index < source->count)
        if (source->instructions[index].access_count && source->instructions[index].stack_effect != STACK_PUSH_POP)
            return false;
    return source_last(source)->flow == FLOW_RETURN;
}

// A function that takes no address can leave no pointer to its frame behind.
static void emit_release(struct emitter *emitter)
{
    const struct instruction *instruction = current_instruction(emitter);
    const struct block_source *source = emitter->source;
    bool is_leave = instruction->arch.decoded.mnemonic == ZYDIS_MNEMONIC_LEAVE;
    bool is_rise = instruction->stack_effect == STACK_CONSTANT && instruction->stack_change > 0;
    if (!source->frame.escapes || (!is_leave && !is_rise) || !is_in_epilogue(source, emitter->index))
        return;
    uint32_t size = is_leave ? source->frame.size : (uint32_t)instruction->stack_change;
    struct memory start = is_leave ? memory_at(RBP, -(int64_t)size) : memory_at(RSP, 0);
    if (size > LARGEST_INLINE_FRAME)
        emitter_call(emitter, emitter->code,
                     (struct service){.function = service_release_frame,
                                      .numbers = {(int32_t)start.displacement, (int32_t)min_u64(size, LARGEST_RELEASE),
                                                  start.base}});
    else if (size)
        emit_fill_shadow(emitter->code, emitter_scratch(emitter, TEMPORARY), start, size,
                         SHADOW_UNDEFINED | SHADOW_RELEASED);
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
    else if (may_allocate(emitter->source, emitter->index))
        emit_store(emitter->code, 8, variable(&emitter->engine->arch.previous), RSP);
}

void emit_frame_after(struct emitter *emitter)
{
    if (marks_frames(emitter) && may_allocate(emitter->source, emitter->index))
        emitter_call(emitter, emitter->code, (struct service){.function = service_stack_moved});
}
